"""The team benchmark's program, and seeded tasks for it. A task can be done on any version."""

import ast
import re
import sys
from typing import NamedTuple

import scenarios

PYTHON = (sys.executable, "-B", "-S")
MODULES = ("cart", "prices", "stock", "users")
TABLES = ("limits", "labels", "flags")

PROGRAM = {
    **{
        f"{module}.py": "\n\n".join(f"def {table}():\n    return {{}}\n" for table in TABLES)
        for module in MODULES
    },
    "money.py": "def fmt(cents):\n    return f'{cents / 100:.2f}'\n",
    "check.py": scenarios.PROGRAM["check.py"],
    "tests/test_base.py": f"import money, {', '.join(MODULES)}\n",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


class Entry(NamedTuple):
    """Two in one table conflict, and both can hold, unless they want one key with two values."""

    module: str
    table: str
    key: str
    value: int
    compatible: bool = True

    @property
    def goal(self):
        return f"make {self.module}.{self.table}() map {self.key} to {self.value}"

    @property
    def check(self):
        entry = f"{self.module}.{self.table}()[{self.key!r}]"
        return f"import {self.module}\nassert {entry} == {self.value}\n"

    def scopes(self, _folder):
        return [f"{self.module}.py::{self.table}"]

    def edits(self, folder):
        path, line = f"{self.module}.py", rf"(def {self.table}\(\):\n    return )(.*)"

        def extended(found):
            return found[1] + repr(ast.literal_eval(found[2]) | {self.key: self.value})

        return {path: re.sub(line, extended, (folder / path).read_text())}


class Rename(NamedTuple):
    """Merges cleanly with a new Report, and breaks it."""

    compatible: bool = True
    goal = "rename money.fmt to money.to_text, with all its uses"
    check = "import money\nassert money.to_text(150) == '1.50' and not hasattr(money, 'fmt')\n"

    def scopes(self, folder):
        return sorted({"money.py", *self.edits(folder)})

    def edits(self, folder):
        found = {path.name: path.read_text() for path in folder.glob("*.py")}
        return {
            name: old.replace("fmt(", "to_text(") for name, old in found.items() if "fmt(" in old
        }


class Report(NamedTuple):
    name: str
    compatible: bool = True

    @property
    def goal(self):
        return f"add {self.name}.py, whose line() shows 250 cents by the function in money.py"

    @property
    def check(self):
        return f"import {self.name}\nassert {self.name}.line() == '2.50'\n"

    def scopes(self, _folder):
        return [f"{self.name}.py"]

    def edits(self, folder):
        function = re.search(r"def (\w+)", (folder / "money.py").read_text())[1]
        return {
            f"{self.name}.py": f"import money\n\n\ndef line():\n    return money.{function}(250)\n"
        }


def tasks(random, size):
    """Each team has at least one designed clash, and the rest fall where they may."""

    def place():
        return random.choice(MODULES), random.choice(TABLES)

    contested, crowded = place(), place()
    clashes = [
        [Entry(*contested, "default", value, compatible=False) for value in (1, 2)],
        [Entry(*crowded, key, 1) for key in ("left", "right")],
        [Rename(), Report("receipt")],
    ]
    found = [task for pair in random.sample(clashes, min(max(size // 3, 1), 3)) for task in pair]
    for n in range(size - len(found)):
        found.append(
            Report(f"report{n}") if random.random() < 0.2 else Entry(*place(), f"key{n}", n)
        )
    return random.sample(found, size)


def clashes(task, others):
    """Whether the task conflicts with one of the others, or breaks with it."""
    if isinstance(task, Entry):
        return any(isinstance(other, Entry) and other[:2] == task[:2] for other in others)
    rival = Report if isinstance(task, Rename) else Rename
    return any(isinstance(other, rival) for other in others)


def failing(box, folder):
    said = box.run(folder, *PYTHON, "check.py", ok=(0, 1)).stdout.decode()
    return [line.split()[1] for line in said.splitlines()]


def working(box, folder, by_agent):
    """Whose task holds. These checks are not in the repository, so no agent can make them fit."""
    script = "".join(
        f"try:\n    exec({task.check!r}, {{}})\n    print({name!r})\nexcept Exception:\n    pass\n"
        for name, task in by_agent.items()
    )
    return set(box.run(folder, *PYTHON, "-c", script).stdout.decode().split())
