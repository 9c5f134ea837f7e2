"""git sem: one module for each subcommand, imported only when it runs.

Each has `run(args)` and, if it takes any, `add_options(parser)`.
"""

from collections.abc import Sequence
from importlib import import_module

from gitsem.cli import SEM_COMMANDS
from gitsem.cli.parser import Parser

_EXAMPLES = """examples:
  git sem init --gate "pytest -q"    once: the tests that every landing must pass
  git sem start limits -m "add rate limits" -- claude
  git sem run -j 4 --agent claude    work through the backlog
  git sem report                     the page to read in the morning
  git sem install claude             a write guard and MCP tools inside Claude Code
  git sem init --remote origin       work with other clones of this remote
  git sem status                     who holds what, and what waits for you"""


def parser() -> Parser:
    listing = "\n".join(f"  {name:<12}{words}" for name, words in SEM_COMMANDS.items())
    epilog = f"commands:\n{listing}\n\n`git sem COMMAND -h` says more.\n\n{_EXAMPLES}"
    p = Parser("git sem", description="Set gitsem up, and see what is going on.", epilog=epilog)
    p.add_argument(
        "command", nargs="?", choices=SEM_COMMANDS, metavar="COMMAND", help="default: status"
    )
    return p


def subparser(name: str) -> Parser:
    summary = SEM_COMMANDS[name]
    p = Parser(f"git sem {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    if add_options := getattr(import_module(f"{__name__}.{name}"), "add_options", None):
        add_options(p)
    return p


def split(argv: Sequence[str]) -> tuple[str, list[str]]:
    """The subcommand's name, and the arguments that are left for it."""
    rest = list(argv)
    name = next((word for word in rest if word != "--json"), "")
    if name not in SEM_COMMANDS:
        return parser().parse(rest).command or "status", rest
    rest.remove(name)
    return name, rest
