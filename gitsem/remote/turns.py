"""The clones' line for landing. It spares lost races and gate runs; safety is not its job."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from gitsem.errors import GitsemError
from gitsem.remote import sync
from gitsem.remote.exchange import RemoteView, exchange
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_BEAT_SECONDS = 4
_SILENT_SECONDS = 15  # by the watcher's own clock
_POLL_SECONDS = 0.25


@contextlib.contextmanager
def ours(session: Session, wanted: Callable[[], bool]) -> Iterator[None]:
    """Wait until this clone is first, or until the turn is no longer `wanted`."""
    stop, watched = threading.Event(), dict[tuple[str, float], float]()

    def beat() -> None:
        own = Session(session.repo.common_dir, is_common_dir=True)
        while not stop.wait(_BEAT_SECONDS):
            with contextlib.suppress(GitsemError):
                own.record_worktrees()
                exchange(own, _beat)
        own.db.close()

    def ahead(remote: RemoteView) -> int:
        """Join the line, drop the clones that have gone silent, and count those ahead."""
        now, line = time.monotonic(), remote.board.line
        alive = [
            x
            for x in line
            if x["clone"] == remote.me.id
            or watched.setdefault((x["clone"], x["beat"]), now) > now - _SILENT_SECONDS
        ]
        if all(x["clone"] != remote.me.id for x in alive):
            alive.append({"clone": remote.me.id, "beat": time.time()})
        if alive != line:
            _push_line(remote, alive)
        return [x["clone"] for x in alive].index(remote.me.id)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        while True:
            asked = time.time()
            if not (place := exchange(session, ahead)) or not wanted():
                break
            time.sleep(_POLL_SECONDS * min(place, 8))
        sync.receive(session, asked)
        session.refresh()
        yield
    finally:
        stop.set()
        thread.join()
        with contextlib.suppress(GitsemError):
            exchange(session, _leave, 0)


def without_us(remote: RemoteView) -> list[Record]:
    """The line for landing, without this clone."""
    return [x for x in remote.board.line if x["clone"] != remote.me.id]


def _push_line(remote: RemoteView, line: list[Record]) -> None:
    remote.push(remote.next_board()._replace(line=line))


def _beat(remote: RemoteView) -> None:
    """Show the clones behind this one that it is alive."""
    me, line = remote.me.id, remote.board.line
    if without_us(remote) != line:
        _push_line(remote, [x | {"beat": time.time()} if x["clone"] == me else x for x in line])


def _leave(remote: RemoteView) -> None:
    if without_us(remote) != remote.board.line:
        _push_line(remote, without_us(remote))
