"""git sem demo: three scripted agents, and the real commands."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gitsem import text
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser
from gitsem.errors import GitsemError

_SHOP = """TAX = 0.20


def total(prices):
    return round(sum(prices) * (1 + TAX), 2)
"""
_RECEIPT = """from shop import TAX


def footer():
    return f"includes {TAX:.0%} tax"
"""
_RUNNER = """import glob, runpy, sys

for test in sorted(glob.glob("test_*.py")):
    try:
        runpy.run_path(test)
    except Exception as error:
        sys.exit(f"FAILED {test}: {str(error).split(' (')[0]}")
"""


def parser() -> Parser:
    return subparser("demo")


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    with tempfile.TemporaryDirectory(prefix="gitsem-demo-", ignore_cleanup_errors=True) as folder:
        stage = _Stage(Path(folder).resolve(), live=not args.json)
        _play(stage)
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

    def write(self, who: str, path: str, content: str) -> None:
        file = self._folder / who / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)

    def git(self, who: str, *args: str, expect: int = 0, show: bool = True) -> None:
        command = text.command("git", *args)
        done = subprocess.run(
            ["git", *args],
            cwd=self._folder / who,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != expect:
            raise GitsemError(f"in the demo, `{command}` exited {done.returncode}:\n{done.stdout}")
        if show:
            step = {"agent": who, "command": command, "exit": expect, "output": done.stdout}
            self.steps.append(step)
            self.tell("\n    ".join([f"{who}$ {command}", *done.stdout.splitlines()]))

    def commit(self, who: str, message: str, why: str) -> None:
        self.git(who, "add", "-A", show=False)
        self.git(who, "commit", "-qm", message, "-m", f"Why: {why}")


def _play(stage: _Stage) -> None:
    stage.tell(
        "# A small shop, with its tests as the gate, and a worktree each for ann, bo and cy."
    )
    stage.write("shop", "shop.py", _SHOP)
    stage.write("shop", "test_shop.py", "import shop\nassert shop.total([10]) == 12\n")
    stage.write("shop", "check.py", _RUNNER)
    stage.write("shop", ".gitignore", "__pycache__/\n")
    stage.git("shop", "init", "-qb", "main", show=False)
    stage.git("shop", "sem", "init", "--gate", text.command(sys.executable, "check.py"))
    stage.commit("shop", "Open the shop", "to sell things")
    for who in ("ann", "bo", "cy"):
        stage.git("shop", "worktree", "add", "-qb", f"agent/{who}", f"../{who}", show=False)

    stage.tell("\n# 1. A refused claim: bo learns who is in shop.py, and why.")
    stage.git("ann", "plan", "-m", "rename TAX to VAT", "--test", "test_vat.py")
    stage.git("ann", "claim", "shop.py", "-m", "rename TAX to VAT")
    stage.git("bo", "plan", "-m", "add discounts", "--test", "test_discount.py")
    stage.git("bo", "claim", "shop.py", "-m", "add discounts", expect=3)

    stage.tell("\n# 2. A predicted conflict: bo edits it anyway. Nothing is committed yet.")
    renamed = _SHOP.replace("TAX", "VAT")
    stage.write("ann", "shop.py", renamed)
    discount = (
        "(prices):\n    return round(sum(prices)",
        "(prices, off=0):\n    return round((sum(prices) - off)",
    )
    stage.write("bo", "shop.py", _SHOP.replace(*discount))
    stage.git("bo", "radar", "--diff", expect=3)

    stage.tell("\n# 3. Landings: bo backs off, ann lands, and bo builds on her work.")
    stage.git("bo", "restore", "shop.py")
    stage.write("ann", "test_vat.py", "import shop\nassert shop.VAT == 0.20\n")
    stage.commit("ann", "Rename TAX to VAT", "the invoices call it that")
    stage.git("ann", "land")
    stage.git("bo", "claim", "shop.py", "-m", "add discounts", "--wait")
    discounted = renamed.replace(*discount)
    stage.write("bo", "shop.py", discounted)
    stage.write("bo", "test_discount.py", "import shop\nassert shop.total([10], off=5) == 6\n")
    stage.commit("bo", "Add discounts", "for the spring sale")
    stage.git("bo", "land")

    stage.tell("\n# 4. A bounce: cy's receipt merges cleanly, but still uses the old name.")
    stage.git("cy", "plan", "-m", "add a receipt footer", "--test", "test_receipt.py")
    stage.write("cy", "receipt.py", _RECEIPT)
    stage.write("cy", "test_receipt.py", "import receipt\nassert '20%' in receipt.footer()\n")
    stage.commit("cy", "Add a receipt footer", "customers ask about tax")
    stage.git("cy", "land", expect=3)

    stage.tell("\n# 5. No silent override: cy 'fixes' it by undoing ann's work, test and all.")
    stage.git("cy", "claim", "--catch-up")
    stage.write("cy", "shop.py", discounted.replace("VAT", "TAX"))
    stage.git("cy", "rm", "-q", "test_vat.py")
    stage.commit("cy", "Bring TAX back", "my test needs it")
    stage.git("cy", "land", expect=3)

    stage.tell("\n# cy keeps her behaviour instead.")
    stage.git("cy", "reset", "-q", "--hard", "HEAD~")
    stage.write("cy", "receipt.py", _RECEIPT.replace("TAX", "VAT"))
    stage.commit("cy", "Follow the rename", "ann renamed TAX")
    stage.git("cy", "land")

    stage.tell("\n# main only ever moved to trees that passed the tests.")
    stage.git("shop", "land", "--log")
