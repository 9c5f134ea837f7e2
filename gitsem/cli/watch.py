"""git radar --watch"""

import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli import overview
from gitsem.store.session import Session

_SECONDS = 2
_IDLE_FACTOR = 20  # while nothing changes, it rests this many times as long as a look takes
_BUSY_FACTOR = 3
_TICK_SECONDS = 1

Look = Callable[[Session], Reply]


def run(session: Session, look: Look) -> NoReturn:
    """Until Ctrl-C. A pipe gets the radar's lines, each time that they change."""
    if not sys.stdout.isatty():
        shown, reader = None, select.poll()
        reader.register(sys.stdout, select.POLLOUT)
        for _, reply in _looks(session, look):
            if reply.lines != shown:
                shown = reply.lines
                print(time.strftime("-- %H:%M:%S"), *map(text.shown, shown), sep="\n", flush=True)
            if any(event & (select.POLLERR | select.POLLHUP) for _, event in reader.poll(0)):
                raise BrokenPipeError

    from rich.console import Console
    from rich.live import Live

    from gitsem.cli import view

    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        for facts, reply in _looks(session, look):
            live.update(view.picture(console, facts, reply.data, console.height), refresh=True)
    raise AssertionError("the looks never end")


def _looks(session: Session, look: Look) -> Iterator[tuple[dict[str, Any], Reply]]:
    """One for each tick. It is made afresh when it is due, or when the sidecar has changed."""
    last = None
    while True:
        began = time.monotonic()
        session.close()
        session = Session()  # the sidecar may have been deleted or rebuilt
        session.started -= 5 * _SECONDS  # a fetch of that age will do
        housekeeping.before_command(session)
        reply, facts = look(session), overview.facts(session)
        cost, written = time.monotonic() - began, _written(session)
        factor = _IDLE_FACTOR if last == (reply.lines, facts) else _BUSY_FACTOR
        last = (reply.lines, facts)
        soonest = began + max(_SECONDS, _BUSY_FACTOR * cost)
        due = began + max(_SECONDS, factor * cost)
        while True:
            yield facts, reply
            time.sleep(_TICK_SECONDS)
            stirred = _written(session) != written
            if time.monotonic() >= (soonest if stirred else due):
                break


def _written(session: Session) -> int | None:
    try:
        return os.stat(session.db.path).st_mtime_ns
    except FileNotFoundError:
        return None
