"""The detached process that empties one lane of the queue: python -m gitsem.landing.worker."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from gitsem import text
from gitsem.errors import GitsemError
from gitsem.landing import entries, outcome, pipeline, upkeep
from gitsem.landing.entries import Entry, Result
from gitsem.landing.scratch import Scratch
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_FOLLOWED_SECONDS = 5


def work(session: Session, lane: str) -> None:
    """Returns when the lane has nothing for this realm, or another worker is seeing to it."""
    db, realm = session.db, upkeep.realm()
    lock = FileLock(os.path.join(db.folder, f"{upkeep.lock_name(lane)}.lock"))
    # Asked again after the lock is given up: an entry may have come in just before.
    while any(entry.realm == realm for entry in entries.active(db, lane)):
        try:
            with lock.acquire(timeout=0.1, poll_interval=0.02), _renewing(db.folder):
                db.put(upkeep.lock_name(lane), realm)
                _recover(session, lane)
                while entry := _take(db, lane, realm):
                    _process(session, entry)
        except Timeout:
            if db.get(upkeep.lock_name(lane)) == realm:
                return
        if entries.active(db, lane):
            time.sleep(0.2)  # another realm's turn


def _take(db: Sidecar, lane: str, realm: str) -> Entry | None:
    """The first entry, unless it is another realm's and somebody there is waiting for it."""
    with db.transaction():
        for entry in entries.active(db, lane):
            if entry.realm == realm:
                return entries.set_state(db, entry, "running")
            if entry.followed > time.time() - _FOLLOWED_SECONDS:
                break
    return None


def _process(session: Session, entry: Entry) -> None:
    try:
        pipeline.process(session, Scratch(session.repo, entry.lane), entry)
    except Exception as error:
        traceback.print_exc()
        if not _finish_if_landed(session, entries.get(session.db, entry.id) or entry):
            broke = GitsemError(f"{type(error).__name__}: {text.clean(str(error))}")
            known = error if isinstance(error, GitsemError) else broke
            failure = Result(error=(known.exit_code, known.reason, known.message))
            outcome.conclude(session, entry, "failed", failure)


def _recover(session: Session, lane: str) -> None:
    """Whatever is running when the lock is free was left by a worker that died."""
    for entry in entries.active(session.db, lane):
        if entry.state == "running" and not _finish_if_landed(session, entry):
            entries.set_state(session.db, entry, "queued")


def _finish_if_landed(session: Session, entry: Entry) -> bool:
    session.refresh()
    commit, record = entry.result.commit, entry.result.record
    tip = session.repo.tip(record["target"]) if record else None
    if not (commit and tip and session.repo.git.contains(tip, commit)):
        return False
    outcome.landed(session, entry, entry.result)
    return True


@contextmanager
def _renewing(state_dir: str) -> Iterator[None]:
    """A place in the queue keeps an agent's leases alive, however long the gates ahead take."""
    stop = threading.Event()

    def renew() -> None:
        db = Sidecar(state_dir)
        while not stop.wait(0.25):
            db.run(
                "UPDATE leases SET expires = ?1 + ttl "
                "WHERE ending IS NULL AND expires > ?1 AND expires < ?1 + ttl * 0.9 "
                f"AND agent IN (SELECT agent FROM queue WHERE {entries.ACTIVE} AND renews)",
                time.time(),
            )
        db.close()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


if __name__ == "__main__":
    if os.fork() == 0:  # no longer the caller's child, for those who kill a whole process tree
        work(Session(sys.argv[1]), sys.argv[2])
