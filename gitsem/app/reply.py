"""A verb's answer, and its two renderings."""

import errno
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gitsem import identity, text
from gitsem.errors import GitsemError, Hint, RepositoryError, describe
from gitsem.store import notices
from gitsem.store.session import Session


class Reply(NamedTuple):
    data: Mapping[str, object] = {}  # the fields of --json
    lines: Sequence[str] = ()  # the result, for stdout
    remarks: Sequence[str] = ()  # asides, for stderr
    error: GitsemError | None = None
    session: Session | None = None  # whose pending notices go out with it
    then: Callable[[], None] | None = None  # what the process goes on to, once this is printed


def say(lines: Iterable[str]) -> None:
    """Print progress, asides or a refusal to stderr."""
    for line in lines:
        print(text.shown(line), file=sys.stderr, flush=True)


def reply_of(command: Callable[[], Reply]) -> Reply:
    """Run a command and the housekeeping that follows it. What they raise becomes the reply."""
    try:
        reply = command()
        if reply.session and reply.session.repo.shared:
            from gitsem.app import housekeeping

            remarks = housekeeping.after_command(reply.session)
            reply = reply._replace(remarks=[*reply.remarks, *remarks])
    except BrokenPipeError:
        raise
    except Exception as error:
        explained = explain(error)
        if explained.exit_code == GitsemError.exit_code and identity.switched_on("GITSEM_DEBUG"):
            import traceback

            traceback.print_exc()
        return Reply(error=explained)
    return reply


def explain(error: Exception) -> GitsemError:
    """Any exception as an error with a reason, an exit code and words that are safe to show."""
    if isinstance(error, GitsemError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        where = text.shown(str(error.filename))
        return RepositoryError(f"{where} is read-only or closed to you ({error.strerror})")
    return GitsemError(
        f"gitsem broke: {type(error).__name__}: {text.clean(str(error))}",
        [Hint("for a traceback, run it again with GITSEM_DEBUG=1")],
    )


def to_json(reply: Reply) -> dict[str, Any]:
    """The object that --json prints, and that an MCP tool's answer starts from."""
    answer = {"ok": reply.error is None, **reply.data}
    if reply.remarks:
        answer["remarks"] = list(reply.remarks)
    if error := reply.error:
        commands = dict.fromkeys(hint.command for hint in error.hints if hint.command)
        answer |= {"reason": error.reason, "message": error.message, "next": list(commands)}
    return answer


def emit(reply: Reply, *, as_json: bool) -> int:
    """Print the reply, and return the exit code."""
    if as_json:
        print(json.dumps(to_json(reply)), flush=True)
    else:
        _print_text(reply)
    return reply.error.exit_code if reply.error else 0


def _print_text(reply: Reply) -> None:
    for line in reply.lines:
        print(text.shown(line))
    sys.stdout.flush()
    say(reply.remarks)
    if reply.session:
        waiting = notices.take(reply.session.db, reply.session.agent)
        say(f"notice: {notice.text}" for notice in waiting)
    if reply.error:
        say(describe(reply.error))


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Aligned columns. The last runs on as far as it needs."""
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    return [
        indent + "  ".join(cell.ljust(w) for cell, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
