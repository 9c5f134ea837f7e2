"""git sem mcp"""

from collections.abc import Sequence

from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser


def parser() -> Parser:
    p = subparser("mcp")
    p.add_argument("--guard", action="store_true", help="also serve the write guard, for a hook")
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    from gitsem.mcp import server  # the SDK takes a second to import

    server.serve(with_guard=args.guard)
    return Reply()
