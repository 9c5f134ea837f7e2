"""git sem uninstall"""

from collections.abc import Sequence

from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.cli.sem import install


def parser() -> Parser:
    return install.parser("uninstall")


def run(argv: Sequence[str]) -> Reply:
    return install.apply(parser().parse(argv).program, options=None)
