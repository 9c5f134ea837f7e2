"""The entry point of every `git-VERB` program.

It routes the arguments to a verb, a hook or the MCP server, prints the reply, and returns the
exit code. Each route is imported only when it is taken, since most calls last a tenth of a second.
"""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from gitsem.app.reply import Reply, emit, reply_of
from gitsem.errors import UsageError

_INTERRUPTED = 130
_BROKEN_PIPE = 141


def script(verb: str) -> NoReturn:
    """Be the program git-VERB."""
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    code = main(verb, sys.argv[1:])
    os._exit(code)  # taking the interpreter down in good order is a tenth of a claim


def main(verb: str, argv: Sequence[str]) -> int:
    """Run `git VERB ARGV...` and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = argv[: argv.index("--")] if "--" in argv else argv
    try:
        try:
            reply = reply_of(lambda: _route(verb, argv))
            code = emit(reply, as_json="--json" in options)
            if reply.then:
                reply.then()
            return code
        finally:
            sys.stdout.flush()  # also what -h has printed
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more on its way out
        return _BROKEN_PIPE


def _route(verb: str, argv: Sequence[str]) -> Reply:
    if sys.platform == "win32":  # the routes import fcntl, which is not there
        raise UsageError("gitsem does not run on native Windows; use it inside WSL")
    if verb == "sem":
        return _route_sem(argv)
    from gitsem.cli import dispatch

    return dispatch.run(verb, argv)


def _route_sem(argv: Sequence[str]) -> Reply:
    """`git sem` is also what installed hooks call, by three names that its help does not list."""
    match argv:
        case ["hook", *rest]:  # from hooks/git-hook
            from gitsem.handlers import git

            return git.run(rest)
        case ["agent-hook", *rest]:  # from bin/gitsem-hook
            from gitsem.handlers.agent import events

            return events.run(rest)
        case ["pre-receive", *_]:  # from the hook that install/server.py writes
            from gitsem.handlers import server as receiving

            return receiving.run()

    from gitsem.cli import dispatch, sem

    command, rest = sem.split(argv)
    if command != "mcp":
        return dispatch.run("sem", argv)
    args = sem.subparser("mcp").parse(rest)
    from gitsem.mcp import server  # the SDK takes a second to import, so bad usage comes first

    server.serve(with_guard=args.guard)
    return Reply()
