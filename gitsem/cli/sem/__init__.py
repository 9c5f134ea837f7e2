"""git sem: one module for each subcommand, imported only when it runs."""

from collections.abc import Sequence
from importlib import import_module

from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply

COMMANDS = {
    "init": "write the configuration and install the git hooks",
    "install": "install gitsem's hooks into another program",
    "uninstall": "take them out again",
    "status": "agents, claims and the queue",
    "inbox": "read your notices; each comes once",
    "log": "the audit trail",
    "ignore": "leave a parked worktree out of the radar",
    "enroll": "give this agent a signing key, and register it",
    "doctor": "check the set-up, with a fix for each fault",
    "mcp": "serve the verbs as MCP tools, over stdio",
    "demo": "watch three scripted agents in a throwaway repository",
}


def parser() -> Parser:
    listing = "\n".join(f"  {name:<11}{words}" for name, words in COMMANDS.items())
    epilog = f"commands:\n{listing}\n\n`git sem COMMAND -h` says more."
    p = Parser("git sem", description="Set gitsem up, and see what is going on.", epilog=epilog)
    p.add_argument(
        "command", nargs="?", choices=COMMANDS, metavar="COMMAND", help="default: status"
    )
    return p


def subparser(name: str) -> Parser:
    return Parser(f"git sem {name}", description=f"{COMMANDS[name].capitalize()}.")


def run(argv: Sequence[str]) -> Reply:
    if argv[:1] == ["hook"]:  # called by the hooks' shim, not by users
        from gitsem.adapters import git_hooks

        return git_hooks.run(argv[1:])
    if argv[:1] == ["agent-hook"]:  # called by gitsem-hook
        from gitsem.adapters.agents import events

        return events.run(argv[1:])
    rest = list(argv)
    name = next((word for word in rest if word != "--json"), "")
    if name in COMMANDS:
        rest.remove(name)
    else:
        name = parser().parse(rest).command or "status"
    reply: Reply = import_module(f"gitsem.cli.sem.{name}").run(rest)
    return reply
