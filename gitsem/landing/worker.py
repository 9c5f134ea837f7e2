"""The detached process that empties one lane of the queue: python -m gitsem.landing.worker."""

import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from filelock import FileLock, Timeout

from gitsem import text
from gitsem.claims import leases
from gitsem.errors import GitsemError
from gitsem.gate.worktree import Scratch
from gitsem.git import journal
from gitsem.git.refs import Overtaken
from gitsem.landing import pipeline, queue, worker_control
from gitsem.landing.publish import after_landing
from gitsem.landing.queue import Entry, Result
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_FOLLOWED_SECONDS = 5


def work(session: Session, lane: str) -> None:
    """Returns when the lane has nothing for this realm, or another worker is seeing to it."""
    db, realm = session.db, worker_control.realm()
    # Asked again after the lock is given up: an entry may have come in just before.
    while any(entry.realm == realm for entry in queue.active(db, lane)):
        try:
            with _lock(db, lane).acquire(timeout=0.1, poll_interval=0.02):
                db.put(worker_control.lock_name(lane), realm)
                _empty(session, lane, realm)
        except Timeout:
            if db.get(worker_control.lock_name(lane)) in (realm, worker_control.EVERY_REALM):
                return
        if queue.active(db, lane):
            time.sleep(0.2)  # another realm's turn


def serve(session: Session, report: Callable[[Entry], None]) -> NoReturn:
    """Land every realm's entries, until interrupted."""
    db = session.db
    with _lock(db, "land"):
        db.put(worker_control.lock_name("land"), worker_control.EVERY_REALM)
        while True:
            if queue.active(db):
                _empty(session, "land", worker_control.EVERY_REALM, report)
            time.sleep(0.1)


def _lock(db: Sidecar, lane: str) -> FileLock:
    return FileLock(os.path.join(db.folder, f"{worker_control.lock_name(lane)}.lock"))


def _empty(
    session: Session, lane: str, realm: str, report: Callable[[Entry], None] | None = None
) -> None:
    db, singly = session.db, 0
    with _renewing(db.folder):
        while True:
            worker_control.let_callers_arrive(db)
            _recover(session, lane)
            if not (waiting := _waiting(db, lane, realm)):
                return
            alone, singly = singly > 0, max(singly - 1, 0)
            waiting = waiting[:1] if alone else waiting
            try:
                with _turn(session, lane):
                    if session.repo.shared:  # more may have come, or gone, while it waited
                        waiting = _waiting(db, lane, realm)[: 1 if alone else None]
                    if waiting:
                        pipeline.run_round(session, Scratch(session.repo, lane), waiting)
            except Overtaken:
                continue
            except Exception as error:
                traceback.print_exc()
                _recover(session, lane)
                if len(waiting) > 1:  # one at a time, to learn whose it is
                    singly = len(waiting)
                elif waiting:
                    _fail(session, waiting[0], error)
            for entry in filter(None, (queue.get(db, e.id) for e in waiting if report)):
                if report and not entry.active:
                    report(entry)


@contextmanager
def _turn(session: Session, lane: str) -> Iterator[None]:
    """Where clones share the target, this one's turn at it."""
    if not session.repo.shared or lane != "land":
        yield
        return
    from gitsem.remote import sync, turns

    with turns.ours(session, lambda: bool(queue.active(session.db))):
        worker_control.complete_pushes(session)
        yield
    with suppress(GitsemError):
        sync.send(session, 0)  # the plans that have closed


def _waiting(db: Sidecar, lane: str, realm: str) -> list[Entry]:
    """This realm's entries, up to one of another realm for which somebody there is waiting."""
    found = []
    for entry in queue.active(db, lane):
        if realm in (entry.realm, worker_control.EVERY_REALM):
            found.append(entry)
        elif entry.followed > time.time() - _FOLLOWED_SECONDS:
            break
    return found


def _fail(session: Session, entry: Entry, error: Exception) -> None:
    broke = GitsemError(f"{type(error).__name__}: {text.clean(str(error))}")
    known = error if isinstance(error, GitsemError) else broke
    if (current := queue.get(session.db, entry.id)) and current.active:
        failure = Result(error=(known.exit_code, known.reason, known.message))
        after_landing.conclude(session, entry, "failed", failure)


def _recover(session: Session, lane: str) -> None:
    """Whatever is running between rounds was left by the last one, or by a worker that died."""
    session.refresh()
    repo, db = session.repo, session.db
    journal.recover(repo)
    if session.members:
        leases.sweep(db)
    left = [entry for entry in queue.active(db, lane) if entry.state == "running"]
    if any(entry.result.commit for entry in left):
        repo.refresh()
    if repo.shared and lane == "land":  # only the next fetch can tell
        from gitsem.landing.publish import remote

        for entry in (entry for entry in left if entry.result.commit):
            remote.look_up(session, entry)
        left = [entry for entry in queue.active(db, lane) if entry.state == "running"]
    landed = []
    for entry in left:
        tip = repo.target.tip if entry.kind == "promote" else repo.destination.tip
        if entry.result.commit and repo.git.contains(tip, entry.result.commit):
            landed.append((entry, entry.result))
    if landed:
        after_landing.landed(session, landed)
    with db.transaction():
        again = (
            "UPDATE queue SET state = 'queued', result = NULL WHERE id = ? AND state = 'running'"
        )
        for entry in left:
            db.run(again, entry.id)


@contextmanager
def _renewing(state_dir: str) -> Iterator[None]:
    """A place in the queue keeps an agent's leases alive, however long the gates ahead take."""
    stop = threading.Event()

    def renew() -> None:
        db = Sidecar(state_dir)
        while not stop.wait(0.25):
            db.run(
                "UPDATE leases SET expires = ?1 + ttl "
                "WHERE ending IS NULL AND home IS NULL "
                "AND expires > ?1 AND expires < ?1 + ttl * 0.9 "
                f"AND agent IN (SELECT agent FROM queue WHERE {queue.ACTIVE} AND renews)",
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


def main(common_dir: str, lane: str) -> NoReturn:
    """Whoever started this process reads its exit code: 0 once the worker is on its way."""
    gc.freeze()  # what has been imported is no garbage
    session = Session(common_dir, is_common_dir=True)
    if os.fork() == 0:  # no longer the caller's child, for those who kill a whole process tree
        try:
            work(session, lane)
        except Exception as error:  # between rounds, so its successor would meet the same
            traceback.print_exc()
            for entry in queue.active(session.db, lane):
                if entry.realm == worker_control.realm() and entry.state == "queued":
                    _fail(session, entry, error)
    os._exit(0)  # nothing is left to write, and taking the interpreter down twice is slow


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
