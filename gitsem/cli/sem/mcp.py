"""The options of `git sem mcp`. main.py starts the server, since its tools run the verbs."""

from gitsem.cli.parser import Parser


def add_options(p: Parser) -> None:
    p.add_argument("--guard", action="store_true", help="also serve the write guard, for a hook")
