"""Work that a hook leaves to a short-lived process. Requests made meanwhile share one round.

A job is a module that is run with `python -m` and calls `serve`.
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable

from gitsem import detached
from gitsem.git.run import neutral_environment
from gitsem.store.locks import is_held, locked
from gitsem.store.session import Session

SYNC_LOCK = "sync"


def radar_lock(session: Session) -> str:
    return f"radar-{session.me.id}"


def request_sync(session: Session) -> None:
    """Have this clone send to the others, and fetch from them, soon."""
    _request(session, SYNC_LOCK, "gitsem.app.background_sync")


def request_radar(session: Session) -> None:
    """Have the caller's worktree scanned for conflicts soon."""
    _request(session, radar_lock(session), "gitsem.app.background_radar")


def defer_conflicts(session: Session, paths: Iterable[str]) -> None:
    """Leave these paths of a commit to the radar, which then tells of any conflict in them."""
    with session.db.transaction():
        deferred = sorted({*paths, *take_deferred(session)})
        session.db.put(f"deferred {session.me.id}", json.dumps(deferred))
    request_radar(session)


def take_deferred(session: Session) -> set[str]:
    key = f"deferred {session.me.id}"
    if session.db.get(key) is None:  # the usual case, which needs no write lock
        return set()
    with session.db.transaction():
        stored = session.db.get(key)
        session.db.put(key, None)
    return set(json.loads(stored or "[]"))


def serve(session: Session, lock: str, work: Callable[[Session], float]) -> None:
    """Do `work` for as long as it is requested. It returns how many seconds to rest afterwards."""
    requested = _request_file(session, lock)
    while os.path.exists(requested):  # looked at with the lock free, so no request is missed
        with locked(session.db.folder, lock, wait=False) as is_mine:
            if not is_mine or not os.path.exists(requested):
                return
            os.unlink(requested)
            session.refresh()
            time.sleep(work(session))


def lower_priority(steps: int) -> None:
    """Give way to the agents' own work. The sandboxes on macOS forbid it, which does no harm."""
    with contextlib.suppress(OSError):
        os.nice(steps)


def _request(session: Session, lock: str, module: str) -> None:
    """Leave a request, and start the job unless one is running that will pick it up."""
    with open(_request_file(session, lock), "w"):
        pass
    if is_held(session.db.folder, lock):
        return
    detached.start(
        [sys.executable, "-P", "-m", module, session.repo.here.path],
        cwd=session.repo.common_dir,
        env=neutral_environment(),
    )


def _request_file(session: Session, lock: str) -> str:
    return os.path.join(session.db.folder, f"{lock}.wanted")
