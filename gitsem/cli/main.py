"""What all verbs share: parsing, exit codes, and the one place where errors become output."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gitsem import identity, text
from gitsem.app.reply import Reply, emit
from gitsem.errors import GitsemError, Hint, RepositoryError, UsageError


def script(verb: str) -> NoReturn:
    """Be the program git-VERB. Most calls are over in a tenth of a second, so each ms counts."""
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
            return emit(run(verb, argv), as_json="--json" in options)
        finally:
            sys.stdout.flush()  # also what -h has printed
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more on its way out
        return 141


def run(verb: str, argv: Sequence[str]) -> Reply:
    if sys.platform == "win32":  # the verbs import fcntl, which is not there
        return Reply(error=UsageError("gitsem does not run on native Windows; use it inside WSL"))
    try:
        reply: Reply = import_module(f"gitsem.cli.{verb}").run(argv)
        if reply.session and reply.session.repo.shared:
            from gitsem.app.housekeeping import finish

            reply = reply._replace(remarks=[*reply.remarks, *finish(reply.session)])
    except BrokenPipeError:
        raise
    except Exception as error:
        explained = explain(error)
        if explained.exit_code == 1 and identity.switched_on("GITSEM_DEBUG"):
            import traceback

            traceback.print_exc()
        return Reply(error=explained)
    return reply


def explain(error: Exception) -> GitsemError:
    if isinstance(error, GitsemError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        where = text.shown(str(error.filename))
        return RepositoryError(f"{where} is read-only or closed to you ({error.strerror})")
    return GitsemError(
        f"gitsem broke: {type(error).__name__}: {text.clean(str(error))}",
        [Hint("for a traceback, run it again with GITSEM_DEBUG=1")],
    )
