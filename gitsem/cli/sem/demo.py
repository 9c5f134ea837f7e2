"""git sem demo: a day and a night of scripted agents, and the real commands."""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from gitsem import text
from gitsem.app.reply import Reply
from gitsem.errors import GitsemError

_LEAD = "you"
_SHOP = """TAX = 0.20


def total(prices):
    return round(sum(prices) * (1 + TAX), 2)
"""
_RECEIPT = """from shop import TAX


def footer():
    return f"includes {TAX:.0%} tax"
"""
_CHANGES = "# Changes\n\n- Open the shop.\n"
_RUNNER = """import glob, runpy, sys

for test in sorted(glob.glob("test_*.py")):
    try:
        runpy.run_path(test)
    except Exception as error:
        sys.exit(f"FAILED {test}: {str(error).split(' (')[0]}")
"""
_TODO = """## tips: add tips
## refunds: add refunds
## manual: document the refunds
After: refunds
## licences: check the licences
"""
_AGENT = """case $GITSEM_AGENT-$GITSEM_ATTEMPT in
tips-1) echo "TIP = 0.1" > tips.py; echo "out of memory"; exit 1 ;;
refunds-1) git plan --ask -m "Does a refund include the VAT?" ;;
licences-1) git plan --done -m "all are MIT" ;;
*) touch "$GITSEM_AGENT.py" && git add -A && git commit -qm "$GITSEM_GOAL" && git land ;;
esac
"""


def run(args: Namespace) -> Reply:
    with tempfile.TemporaryDirectory(prefix="gitsem-demo-", ignore_cleanup_errors=True) as folder:
        stage = _Stage(Path(folder).resolve(), live=not args.json)
        _play(stage)
        _play_a_night(stage)
    return Reply({"steps": stage.steps}, ["", "Now in a repository of your own: git sem init"])


class _Stage:
    def __init__(self, folder: Path, *, live: bool) -> None:
        self._folder, self._live = folder, live
        self.steps: list[dict[str, object]] = []
        (folder / ".gitconfig").write_text("[user]\nname = demo\nemail = demo@localhost\n")
        scripts = os.path.dirname(os.path.abspath(sys.argv[0]))
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("GIT")} | {
            "PATH": scripts + os.pathsep + os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_GLOBAL": str(folder / ".gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def tell(self, words: str) -> None:
        if self._live:
            print(words, flush=True)

    def _folder_of(self, who: str) -> Path:
        return self._folder / ("shop" if who == _LEAD else f"shop.worktrees/{who}")

    def write(self, who: str, path: str, content: str, mode: int = 0o644) -> None:
        file = self._folder_of(who) / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
        file.chmod(mode)

    def git(self, who: str, *args: str, expect: int = 0, show: bool = True) -> str:
        command = text.command("git", *args)
        done = subprocess.run(
            ["git", *args],
            cwd=self._folder_of(who),
            env=self._env | ({"GITSEM_HUMAN": "1"} if who == _LEAD else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != expect:
            raise GitsemError(f"in the demo, `{command}` exited {done.returncode}:\n{done.stdout}")
        if show:
            output = done.stdout.replace(f"{self._folder}/", "")
            step = {"agent": who, "command": command, "exit": expect, "output": output}
            self.steps.append(step)
            self.tell("\n    ".join([f"{who}$ {command}", *output.splitlines()]))
        return done.stdout

    def commit(self, who: str, message: str) -> None:
        self.git(who, "add", "-A", show=False)
        self.git(who, "commit", "-qm", message)


def _play(stage: _Stage) -> None:
    stage.tell(
        "# A small shop, with its tests as the gate. You start a task for each of three agents."
    )
    stage.write(_LEAD, "shop.py", _SHOP)
    stage.write(_LEAD, "CHANGELOG.md", _CHANGES)
    stage.write(_LEAD, "test_shop.py", "import shop\nassert shop.total([10]) == 12\n")
    stage.write(_LEAD, "check.py", _RUNNER)
    stage.write(_LEAD, ".gitignore", "__pycache__/\n")
    stage.git(_LEAD, "init", "-qb", "main", show=False)
    stage.git(_LEAD, "sem", "init", "--gate", text.command(sys.executable, "check.py"))
    stage.commit(_LEAD, "Open the shop")
    stage.git(_LEAD, "sem", "start", "ann", "-m", "rename TAX to VAT")
    stage.git(_LEAD, "sem", "start", "bo", "-m", "add discounts")
    stage.git(_LEAD, "sem", "start", "cy", "-m", "add a receipt footer")

    stage.tell("\n# 1. A refused claim: bo learns who is in shop.py, and why.")
    stage.git("ann", "claim", "shop.py", "-m", "rename TAX to VAT")
    stage.git("bo", "claim", "shop.py", "-m", "add discounts", expect=3)

    stage.tell("\n# 2. A predicted conflict: bo edits it anyway. Nothing is committed yet.")
    renamed = _SHOP.replace("TAX", "VAT")
    stage.write("ann", "shop.py", renamed)
    stage.write("bo", "shop.py", _SHOP.replace("sum(prices)", "(sum(prices) - 5)"))
    stage.git("bo", "radar", "--diff", expect=3)

    stage.tell(
        "\n# 3. A settled conflict: bo moves to a file of his own. Both add a changelog line."
    )
    stage.git("bo", "restore", "shop.py")
    stage.write(
        "bo", "discount.py", "def discounted(prices):\n    return [p * 0.9 for p in prices]\n"
    )
    stage.write("bo", "CHANGELOG.md", f"{_CHANGES}- Add discounts.\n")
    stage.commit("bo", "Add discounts")
    stage.write("ann", "test_vat.py", "import shop\nassert shop.VAT == 0.20\n")
    stage.write("ann", "CHANGELOG.md", f"{_CHANGES}- Call the tax VAT.\n")
    stage.commit("ann", "Rename TAX to VAT")
    stage.git("ann", "land")
    stage.git("bo", "land")

    stage.tell("\n# 4. A bounce: cy's receipt merges cleanly, but still uses the old name.")
    stage.write("cy", "receipt.py", _RECEIPT)
    stage.write("cy", "test_receipt.py", "import receipt\nassert '20%' in receipt.footer()\n")
    stage.commit("cy", "Add a receipt footer")
    stage.git("cy", "land", expect=3)

    stage.tell("\n# 5. No silent override: cy 'fixes' it by undoing ann's work, test and all.")
    stage.git("cy", "claim", "--catch-up")
    stage.write("cy", "shop.py", _SHOP)
    stage.git("cy", "rm", "-q", "test_vat.py")
    stage.commit("cy", "Bring TAX back")
    stage.git("cy", "land", expect=3)

    stage.tell("\n# 6. A rejected override: cy declares it, and you have the last word.")
    stage.git("cy", "plan", "--override", "ann", "-m", "my receipt needs the old name")
    stage.git("cy", "land")
    stage.git(_LEAD, "plan", "--review")
    [item] = json.loads(stage.git(_LEAD, "plan", "--review", "--json", show=False))["review"]
    stage.git(_LEAD, "plan", "--review", "--reject", item["id"], "-m", "the invoices say VAT")

    stage.tell("\n# cy hears of it, and keeps ann's name this time.")
    stage.git("cy", "claim", "--catch-up")
    stage.write("cy", "receipt.py", _RECEIPT.replace("TAX", "VAT"))
    stage.write("cy", "test_receipt.py", "import receipt\nassert '20%' in receipt.footer()\n")
    stage.commit("cy", "Add a receipt footer, with VAT")
    stage.git("cy", "land")

    stage.tell("\n# 7. main only ever moved to trees that passed the tests. Read it, and clean up.")
    stage.git(_LEAD, "sem", "report")
    stage.git(_LEAD, "sem", "clean")


def _play_a_night(stage: _Stage) -> None:
    stage.tell("\n# 8. A night: you hand over a list. One agent crashes, and one has to ask you.")
    stage.write(_LEAD, "../TODO.md", _TODO)
    stage.write(_LEAD, "../agent", f"#!/bin/sh\n{_AGENT}", mode=0o755)
    stage.git(_LEAD, "plan", "--import", "../TODO.md")
    stage.git(_LEAD, "sem", "run", "--", "../agent", expect=3)

    stage.tell("\n# 9. The morning: you answer, and the same command goes on.")
    stage.git(_LEAD, "plan", "--review", "--answer", "refunds", "-m", "Yes, all of it")
    stage.git(_LEAD, "sem", "run", "--", "../agent")
