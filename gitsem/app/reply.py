"""A verb's answer, and its two renderings."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.errors import GitsemError, Refusal
from gitsem.store import notices
from gitsem.store.session import Session


class Reply(NamedTuple):
    data: Mapping[str, object] = {}  # the fields of --json
    lines: Sequence[str] = ()  # the result, for stdout
    remarks: Sequence[str] = ()  # asides, for stderr
    error: GitsemError | None = None
    session: Session | None = None  # whose pending notices go out with it


def say(lines: Iterable[str]) -> None:
    """Progress, asides and refusals."""
    for line in lines:
        print(text.shown(line), file=sys.stderr, flush=True)


def describe(error: GitsemError) -> list[str]:
    lines = (error.message if isinstance(error, Refusal) else f"error: {error.message}").split("\n")
    for hint in error.hints:
        if hint.text:
            lines.append(f"hint: {hint.text}")
        if hint.command:
            lines.append(f"hint:   {hint.command}")
    return lines


def emit(reply: Reply, *, as_json: bool) -> int:
    error = reply.error
    if as_json:
        answer = {"ok": error is None, **reply.data}
        if reply.remarks:
            answer["remarks"] = reply.remarks
        if error:
            commands = dict.fromkeys(hint.command for hint in error.hints if hint.command)
            answer |= {"reason": error.reason, "message": error.message, "next": list(commands)}
        print(json.dumps(answer), flush=True)
    else:
        for line in reply.lines:
            print(text.shown(line))
        sys.stdout.flush()
        say(reply.remarks)
        if reply.session:
            waiting = notices.take(reply.session.db, reply.session.agent)
            say(f"notice: {notice.text}" for notice in waiting)
        if error:
            say(describe(error))
    return error.exit_code if error else 0


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Aligned columns. The last runs on as far as it needs."""
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    return [
        indent + "  ".join(cell.ljust(w) for cell, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
