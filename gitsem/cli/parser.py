"""argparse, with gitsem's errors and the options that every verb has."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from gitsem import __version__, text
from gitsem.errors import Hint, UsageError


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=88)  # left to ask the terminal, argparse imports shutil


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, formatter_class=_Formatter, allow_abbrev=False, **options)
        self.add_argument("--json", action="store_true", help="print one JSON object")
        self.add_argument("--version", action="version", version=f"gitsem {__version__}")

    def add_actions(self, *actions: tuple[str, str]) -> None:
        """A flag for each, with its help. At most one may be given, and is stored as `action`."""
        group = self.add_mutually_exclusive_group()
        for action, words in actions:
            group.add_argument(
                f"--{action}", dest="action", action="store_const", const=action, help=words
            )

    def error(self, message: str) -> NoReturn:
        raise UsageError(text.clean(message)[:500], [Hint("see the usage:", f"{self.prog} -h")])

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        """As git does: options and operands in any order, and only operands after `--`."""
        return self.parse_args(argv) if "--" in argv else self.parse_intermixed_args(argv)
