"""Plant clashes in real code, and count how many `git radar` reports as SEMANTIC.

Cases are picked with regular expressions, not with gitsem's outlines. A case is a function or
method that is defined once in the repository, and one of its real calls, in another file if there
is one. On the target that call goes to a placeholder. One worktree puts the real name back, and so
adds a use. Each of the others does one thing to the definition:

  rename      it gets another name, in every file
  delete      it is cut out
  move        it is cut out, and put in a new module or class
  required    it gets one more required parameter (only plain parameter lists)
  optional    it gets an optional one: harmless (not in Rust, which has none)
  unrelated   its namesake in a copy of its file, in another package, is renamed: harmless

A method that is called on some other object counts only if its name is compound, since nothing
here could tell whose `get` it is. Nor does a Python call of a parameter, or of a library's
function of the same name. A clash is found if the radar names the symbol and the line of
the use. A pair that conflicts as text is left out. The clones are only read.

Exits 1 if under 90% are found, or if a harmless twin is flagged.
"""

import argparse
import json
import random
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import Sandbox, sandbox

CLASHES, TWINS = ("rename", "delete", "move", "required"), ("optional", "unrelated")
LEAST_FOUND = 0.9
PLACEHOLDER = "placeholder"

_STRING = r'"(?:\\.|[^"\\\n])*"'
_QUOTED = r"'(?:\\.|[^'\\\n])*'"
_C_NOISE = rf"//[^\n]*|/\*[\s\S]*?\*/|{_STRING}|'(?:\\.|[^'\\\n])'"
_TYPED = (
    r"^[ \t]+(?:(?:public|private|protected|internal|static|final) )+[^=;(\n]* (\w+)(?:<.*>)?\("
)


class Dialect(NamedTuple):
    extensions: tuple[str, ...]
    noise: str  # comments and strings
    definition: str  # up to the opening parenthesis
    required: str
    optional: str
    module: str = "{}"  # a new file with a definition in it
    holder: str = ""  # the same for a method


DIALECTS = {
    "Python": Dialect(
        (".py",),
        rf'#[^\n]*|"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|{_STRING}|{_QUOTED}',
        r"^[ \t]*(?:async )?def (\w+)\(",
        *("planted", "planted=None", "{}", "class Moved:\n{}"),
    ),
    "TypeScript": Dialect(
        (".ts", ".tsx"),
        rf"{_C_NOISE}|{_QUOTED}|`[^`]*`",
        r"^(?:export )?(?:(?:async )?function (\w+)|const (\w+) = (?:async )?)(?:<.*>)?\(",
        *("planted: number", "planted?: number"),
    ),
    "JavaScript": Dialect(
        (".js", ".mjs"),
        rf"{_C_NOISE}|{_QUOTED}|`[^`]*`",
        r"^(?:export )?(?:(?:async )?function (\w+) ?|const (\w+) = (?:async )?)\(",
        *("planted", "planted = 0"),
    ),
    "Go": Dialect(
        (".go",),
        rf"{_C_NOISE}|`[^`]*`",
        r"^func (?:\([^)]*\) )?(\w+)(?:\[.*\])?\(",
        *("planted int", "planted ...int", "package moved\n\n{}"),
    ),
    "Rust": Dialect(
        (".rs",),
        rf'{_C_NOISE}|"(?:\\[\s\S]|[^"\\])*"',
        r"^[ \t]*(?:pub(?:\(\w+\))? )?(?:const |async )?fn (\w+)(?:<.*>)?\(",
        *("planted: u8", "", "{}", "struct Moved;\nimpl Moved {{\n{}}}\n"),
    ),
    "Java": Dialect(
        (".java",),
        _C_NOISE,
        _TYPED,
        *("int planted", "int... planted", "", "package moved;\nclass Moved {{\n{}}}\n"),
    ),
    "C#": Dialect(
        (".cs",),
        _C_NOISE,
        _TYPED,
        *("int planted", "int planted = 0", "", "namespace Moved;\nclass Moved {{\n{}}}\n"),
    ),
    "Ruby": Dialect(
        (".rb",),
        rf"#[^\n]*|{_STRING}|{_QUOTED}",
        r"^[ \t]*def (?:self\.)?(\w+)\(",
        *("planted", "planted = nil", "{}", "class Moved\n{}end\n"),
    ),
}

Files = dict[str, str]


class Case(NamedTuple):
    name: str
    path: str
    user: str
    at: int  # of the call
    on_object: bool


class Source:
    """The files of a repository's main language."""

    def __init__(self, root: Path, paths: list[str]) -> None:
        def own(dialect: Dialect) -> list[str]:
            return [p for p in paths if p.endswith(dialect.extensions)]

        self.language = max(DIALECTS, key=lambda name: len(own(DIALECTS[name])))
        self.dialect = DIALECTS[self.language]
        regular = (p for p in own(self.dialect) if not (root / p).is_symlink())
        self.files = {p: (root / p).read_bytes().decode("latin-1") for p in regular}

    def code(self, text: str) -> str:
        """With comments and strings blanked out."""
        return re.sub(self.dialect.noise, lambda m: re.sub(r"[^\n]", " ", m[0]), text)

    def definitions(self, code: str) -> Iterator[tuple[str, re.Match[str]]]:
        for match in re.finditer(self.dialect.definition, code, re.MULTILINE):
            yield next(filter(None, match.groups())), match

    def cases(self, chance: random.Random) -> Iterator[Case]:
        codes = {path: self.code(text) for path, text in self.files.items()}
        defined = [(n, p, m) for p, code in codes.items() for n, m in self.definitions(code)]
        counts = Counter(name for name, _, _ in defined)
        chance.shuffle(defined)
        for name, path, match in defined:
            nested = self.language == "Python" and _is_in_function(codes[path], match)
            if counts[name] > 1 or nested or name.startswith("__") or name == Path(path).stem:
                continue
            compound, calls = re.search(r"[a-z](_[a-z]|[A-Z])", name), []
            start, end = self.extent(codes[path], match)
            for user, code in codes.items():
                for call in re.finditer(rf"(?<![\w@$]){name}\(", code) if name in code else ():
                    before = code[code.rfind("\n", 0, call.start()) + 1 : call.start()]
                    after = code[_closing(code, call.end() - 1) :].lstrip(" ")
                    if user == path and start <= call.start() < end:
                        continue
                    if self._declares(before, after):
                        calls = None
                        break
                    member = re.search(r"(\.|::)\s*$", code[: call.start()][-80:])
                    on_object = bool(member) and not re.search(r"\b(self|this)\.$", before)
                    if (compound or not on_object) and (member or self._is_free(code, name, match)):
                        calls.append(Case(name, path, user, call.start(), on_object))
                if calls is None:
                    break
            if calls:
                yield chance.choice([case for case in calls if case.user != path] or calls)

    def _is_free(self, code: str, name: str, definition: re.Match[str]) -> bool:
        """Whether a bare call in this file can only mean that definition."""
        if self.language != "Python":
            return True
        folders = {folder for path in self.files for folder in Path(path).with_suffix("").parts}
        imported = re.findall(rf"(?m)^\s*from (\w+)\S* import .*\b{name}\b", code)
        parameter = re.search(rf"\bdef \w+\([^)]*\b{name}\b", code)
        return not (definition[0].startswith(" ") or parameter or set(imported) - folders)

    def _declares(self, before: str, after: str) -> bool:
        """A second definition, such as one in an interface, of a form that `definition` lacks."""
        if self.language in ("Java", "C#"):
            typed = re.search(r"(\w|\w[>\]?]) $", before)
            return bool(typed) and not re.search(r"\b(return|await|else|throw|in) $", before)
        if self.language == "Go":
            return not before.strip() and bool(re.match(r"[\w(*\[]", after))
        return bool(re.search(r"\b(function|def|fn) $", before)) or (
            self.language.endswith("Script") and not before.strip() and after[:1] in "{:"
        )

    def extent(self, code: str, match: re.Match[str]) -> tuple[int, int]:
        """Its lines, by indentation, with the annotations above them."""
        indent = re.match(r"[ \t]*", match[0])[0]
        start, end = match.start(), _closing(code, match.end() - 1)
        while re.match(
            r"\s*(@|#\[|\[)", code[(above := code.rfind("\n", 0, start - 1) + 1) : start]
        ):
            start = above
        end = code.find("\n", end) + 1 or len(code)
        inner = (
            rf"(?:[ \t\r]*\n)*(?:{indent}(?:[ \t]+\S|[{{}}>)]|where\b|end\b|rescue|ensure)|#).*\n"
        )
        while line := re.compile(inner).match(code, end):
            end = line.end()
            if re.fullmatch(rf"(\s*\n)?{indent}(}}\)?;?|end)\s*", line[0]):
                break
        return start, end

    def plantings(self, case: Case, base: Files) -> dict[str, Files]:
        dialect, text = self.dialect, base[case.path]
        code = self.code(text)
        match = next(m for name, m in self.definitions(code) if name == case.name)
        start, end = self.extent(code, match)
        cut, body = text[:start] + text[end:], text[start:end]
        form = dialect.holder if body[0] in " \t" and dialect.holder else dialect.module
        moved = form.format(body if form == dialect.holder else textwrap.dedent(body))
        made = {
            "rename": {p: _renamed(t, case.name) for p, t in base.items() if case.name in t},
            "delete": {case.path: cut},
            "move": {case.path: cut, f"moved/moved{Path(case.path).suffix}": moved},
        }
        close = _closing(code, match.end() - 1) - 1
        listed = code[match.end() : close].rstrip()
        if not re.search(
            r"=(?!>)|\.\.\.|\?:|params |(^|[\s,])[*&]+\w*\s*(,|$|:)(?<!self)", listed
        ) or (self.language in ("Go", "Rust") and "..." not in listed):
            at, comma = match.end() + len(listed), ", " if listed.strip()[-1:] not in "," else " "
            for kind, added in (("required", dialect.required), ("optional", dialect.optional)):
                if added:
                    made[kind] = {case.path: text[:at] + comma + added + text[at:]}
        return made

    def namesake(self, case: Case) -> Files:
        text = re.sub(r"(?m)^(package|namespace) [\w.]+", r"\1 unrelated", self.files[case.path])
        wrapped = f"module Unrelated\n{text}\nend\n" if self.language == "Ruby" else text
        return {f"unrelated/unrelated{Path(case.path).suffix}": wrapped}


def _is_in_function(code: str, match: re.Match[str]) -> bool:
    indent = len(match[0]) - len(match[0].lstrip())
    above = re.findall(rf"(?m)^ {{0,{max(indent - 1, 0)}}}(\w+)", code[: match.start()])
    return indent > 0 and (indent > 4 or above[-1] != "class")


def _closing(code: str, opening: int) -> int:
    """Just past the parenthesis that matches."""
    depth = 0
    for bracket in re.compile(r"[()]").finditer(code, opening):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return len(code)


def _renamed(text: str, name: str) -> str:
    return re.sub(rf"(?<![\w/-]){name}\b", f"{name}2", text)


class Stage:
    def __init__(self, box: Sandbox, clone: Path) -> None:
        self.box, self.main = box, box.folder / "project"
        box.git(box.folder, "clone", "-q", "--shared", clone, self.main)
        box.git(self.main, "checkout", "-qB", "planting")
        box.git(self.main, "config", "gitsem.target", "planting")
        self.tip = box.git(self.main, "rev-parse", "HEAD")
        self.source = Source(self.main, box.git(self.main, "ls-files", "-z").split("\0")[:-1])
        names = ("user", *CLASHES, *TWINS)
        self.worktrees = {name: box.worktree(self.main, name, "planting") for name in names}

    def verdicts(self, case: Case) -> dict[str, dict[str, object] | None]:
        """The radar's conflict between the new use and each planting."""
        files = self.source.files
        text = files[case.user]
        without = {case.user: text[: case.at] + PLACEHOLDER + text[case.at + len(case.name) :]}
        namesake = self.source.namesake(case)
        twin = {"unrelated": {path: _renamed(x, case.name) for path, x in namesake.items()}}
        use = {case.user: text}
        found = self._radar(without, use, self.source.plantings(case, files | without))
        return found | self._radar(without | namesake, use, twin)

    def _radar(self, base: Files, use: Files, others: dict[str, Files]) -> dict:
        git = self.box.git
        git(self.main, "reset", "-q", "--hard", self.tip)
        _write(self.main, base)
        git(self.main, "add", "-Af")
        git(self.main, "commit", "-qm", "Base")
        for name, files in {"user": use, **others}.items():
            git(self.worktrees[name], "reset", "-q", "--hard", "planting")
            git(self.worktrees[name], "clean", "-qfd")
            _write(self.worktrees[name], files)
        report = json.loads(git(self.worktrees["user"], "radar", "--mine", "--json", ok=(0, 3)))
        assert not report["skipped"] and not report["unread"], report
        conflicts = {conflict["b"]: conflict for conflict in report["conflicts"]}
        return {name: conflicts.get(name) for name in others}


def _write(root: Path, files: Files) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_bytes(text.encode("latin-1"))


def measure(clone: Path, options: argparse.Namespace) -> Counter[tuple[str, bool]]:
    tally: Counter[tuple[str, bool]] = Counter()
    with sandbox() as box:
        stage = Stage(box, clone)
        cases = stage.source.cases(random.Random(options.seed))
        for _, case in zip(range(options.cases), cases, strict=False):
            line = stage.source.files[case.user].count("\n", 0, case.at) + 1
            missed = []
            for kind, conflict in stage.verdicts(case).items():
                if conflict and conflict["status"] != "SEMANTIC":
                    continue
                named = any(
                    x["symbol"].rpartition(".")[2] == case.name
                    and (x["used"]["path"], x["used"]["line"]) == (case.user, line)
                    for x in (conflict["symbols"] if conflict else ())
                )
                flagged = named if kind in CLASHES else bool(conflict)
                tally[kind, flagged] += 1
                missed += [kind] * (flagged != (kind in CLASHES))
            if missed and options.verbose:
                code = stage.source.files[case.user].split("\n")[line - 1].strip()[:100]
                print(
                    f"    wrong on {missed}: {case.name} of {case.path}, {case.user}:{line} {code}"
                )
        print(f"{stage.source.language} at {stage.tip[:10]}: {summary(tally)}", flush=True)
    return tally


def share(tally: Counter[tuple[str, bool]], *kinds: str) -> tuple[int, int]:
    flagged = sum(tally[kind, True] for kind in kinds)
    return flagged, flagged + sum(tally[kind, False] for kind in kinds)


def summary(tally: Counter[tuple[str, bool]]) -> str:
    found, planted = share(tally, *CLASHES)
    kinds = ", ".join("{} {}/{}".format(kind, *share(tally, kind)) for kind in CLASHES)
    twins = "{} of {} harmless twins flagged".format(*share(tally, *TWINS))
    return f"{found} of {planted} found ({found / max(planted, 1):.1%}; {kinds}); {twins}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--cases", type=int, default=25, help="definitions for each clone")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list what the radar got wrong")
    options = parser.parse_args()
    total = sum((measure(clone.resolve(), options) for clone in options.clones), Counter())
    print(f"all: {summary(total)}")
    found, planted = share(total, *CLASHES)
    return int(not planted or found < LEAST_FOUND * planted or share(total, *TWINS)[0] > 0)


if __name__ == "__main__":
    sys.exit(main())
