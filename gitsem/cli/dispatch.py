"""Running a verb by its name, for the shell and for the MCP tools."""

from collections.abc import Sequence
from importlib import import_module

from gitsem.app.reply import Reply


def run(verb: str, argv: Sequence[str]) -> Reply:
    """Run `git VERB ARGV...`. Each name in `cli.VERBS` is a module with `parser` and `run`."""
    if verb == "sem":
        return _run_sem(argv)
    reply: Reply = import_module(f"gitsem.cli.{verb}").run(argv)
    return reply


def _run_sem(argv: Sequence[str]) -> Reply:
    from gitsem.cli import sem

    name, rest = sem.split(argv)
    takes_a_command = name in ("start", "run") and "--" in rest
    end = rest.index("--") if takes_a_command else len(rest)
    args = sem.subparser(name).parse(rest[:end])
    args.command = rest[end + 1 :]
    reply: Reply = import_module(f"gitsem.cli.sem.{name}").run(args)
    return reply
