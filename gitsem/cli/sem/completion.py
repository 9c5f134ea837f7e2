"""git sem completion"""

from argparse import Namespace

from gitsem.app.reply import Reply
from gitsem.cli import manual
from gitsem.cli.manual import completion
from gitsem.cli.parser import Parser


def add_options(p: Parser) -> None:
    p.add_argument("shell", choices=["bash", "zsh", "fish"], type=str.lower, help="the shell")


def run(args: Namespace) -> Reply:
    script = completion.script(args.shell, manual.commands())
    return Reply({"script": script}, script.splitlines())
