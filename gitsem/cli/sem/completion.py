"""git sem completion"""

from collections.abc import Sequence

from gitsem.app.reply import Reply
from gitsem.cli import manual
from gitsem.cli.manual import completion
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser


def parser() -> Parser:
    p = subparser("completion")
    p.add_argument("shell", choices=["bash", "zsh", "fish"], type=str.lower, help="the shell")
    return p


def run(argv: Sequence[str]) -> Reply:
    script = completion.script(parser().parse(argv).shell, manual.commands())
    return Reply({"script": script}, script.splitlines())
