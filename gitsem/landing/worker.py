"""The detached process that empties one lane of the queue: python -m gitsem.landing.worker."""

import fcntl
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from gitsem import text
from gitsem.claims import leases
from gitsem.errors import GitsemError
from gitsem.git import journal
from gitsem.git.refs import Overtaken
from gitsem.landing import head_start, outcomes, pipeline, queue, worker_control
from gitsem.landing.model import Lane, Outcome, Request, StartOver, State, StoredError
from gitsem.landing.publish import after_landing, pushes
from gitsem.landing.worker_control import EVERY_SANDBOX
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_FOLLOWED_SECONDS = 5  # a caller who has looked within this time is still waiting


def work(session: Session, lane: Lane) -> None:
    """Work until the lane has nothing for this sandbox, or another worker is seeing to it."""
    db, sandbox = session.db, worker_control.this_sandbox()
    # Asked again after the lock is given up: a request may have come in just before.
    while any(request.sandbox == sandbox for request in queue.active(db, lane)):
        with locked(db.folder, worker_control.lock_name(lane), wait=0.1) as is_ours:
            if is_ours:
                db.put(worker_control.lock_name(lane), sandbox)
                _empty(session, lane, sandbox, report=lambda _: None)
            elif worker_control.serves_this_sandbox(db, lane):
                return
        if queue.active(db, lane):
            time.sleep(0.2)  # another sandbox's turn


def serve(session: Session, report: Callable[[Outcome], None]) -> NoReturn:
    """Land every sandbox's requests, until interrupted."""
    db = session.db
    with locked(db.folder, worker_control.lock_name(Lane.LAND)):
        db.put(worker_control.lock_name(Lane.LAND), EVERY_SANDBOX)
        while True:
            if queue.active(db, Lane.LAND):
                _empty(session, Lane.LAND, EVERY_SANDBOX, report)
            time.sleep(0.1)


def _empty(session: Session, lane: Lane, sandbox: str, report: Callable[[Outcome], None]) -> None:
    """Run rounds until nothing waits. The caller holds the lane's lock."""
    db = session.db
    single_rounds = 0  # after an error in a batch, its requests go one by one to show whose it is

    def store(decided: Sequence[Outcome]) -> None:
        outcomes.store(session, decided)
        for outcome in decided:
            if outcome.changes_lane:
                worker_control.revive(session)
            else:
                report(outcome)

    with _renewing_leases(db.folder):
        while True:
            _let_callers_arrive(db)
            _recover(session, lane)
            most = 1 if single_rounds else None
            single_rounds = max(single_rounds - 1, 0)
            if not (batch := _waiting(db, lane, sandbox)[:most]):
                return
            try:
                with _turn_among_clones(session, lane):
                    if session.repo.shared:  # more may have come, or gone, while it waited
                        batch = _waiting(db, lane, sandbox)[:most]
                    for decided in pipeline.run_round(session, batch):
                        store(decided)
            except (StartOver, Overtaken):
                continue
            except Exception as error:
                _log(error)
                _recover(session, lane)
                if len(batch) > 1:
                    single_rounds = len(batch)
                else:
                    store([Outcome.failed(request, _explained(error)) for request in batch])


def _let_callers_arrive(db: Sidecar) -> None:
    """Branches that come together should share a gate run."""
    with locked(db.folder, head_start.ARRIVING_LOCK, wait=head_start.ARRIVAL_SECONDS):
        pass


def _waiting(db: Sidecar, lane: Lane, sandbox: str) -> list[Request]:
    """This sandbox's requests, up to one from another for which somebody there is waiting."""
    found = []
    for request in queue.active(db, lane):
        if sandbox in (request.sandbox, EVERY_SANDBOX):
            found.append(request)
        elif request.followed > time.time() - _FOLLOWED_SECONDS:
            break
    return found


@contextmanager
def _turn_among_clones(session: Session, lane: Lane) -> Iterator[None]:
    """Where clones share the target, wait for this one's turn at it."""
    if not session.repo.shared or lane is not Lane.LAND:
        yield
        return
    from gitsem.remote import sync, turns

    with turns.ours(session, lambda: bool(queue.active(session.db, Lane.LAND))):
        pushes.complete(session)
        yield
    with suppress(GitsemError):
        sync.send(session, 0)  # the plans that have closed


def _log(error: Exception) -> None:
    sys.excepthook(type(error), error, error.__traceback__)  # `traceback` is slow to import


def _explained(error: Exception) -> StoredError:
    if isinstance(error, GitsemError):
        return StoredError.of(error)
    return StoredError.of(GitsemError(f"{type(error).__name__}: {text.clean(str(error))}"))


def _recover(session: Session, lane: Lane) -> None:
    """Deal with the requests that the last round, or a worker that died, left running.

    One whose commit is on the target has landed. The rest are queued again.
    """
    session.refresh()
    repo, db = session.repo, session.db
    journal.recover(repo)
    session.record_worktrees()
    leases.sweep(db)
    about_to_land = [request for request in queue.running(db, lane) if request.result.commit]
    if about_to_land and repo.shared and lane is Lane.LAND:
        from gitsem.landing.publish import remote

        outcomes.store(session, remote.look_up(session, about_to_land))
    landed = [
        Outcome(request, State.LANDED, request.result)
        for request in queue.running(db, lane)
        if _is_on_the_target(session, request)
    ]
    if landed:
        outcomes.store(session, after_landing.follow_up(session, landed))
    with db.transaction():
        for request in queue.running(db, lane):
            queue.transition(db, request, State.QUEUED)


def _is_on_the_target(session: Session, request: Request) -> bool:
    repo, commit = session.repo, request.result.commit
    if commit is None:
        return False
    repo.refresh()  # the dead worker's git may only just have finished
    onto = repo.target if request.mode.skips_staging else repo.destination
    return repo.git.contains(onto.tip, commit)


@contextmanager
def _renewing_leases(state_dir: str) -> Iterator[None]:
    """A place in the queue keeps an agent's leases alive, however long the gates ahead take."""
    stop = threading.Event()

    def renew() -> None:
        db = Sidecar(state_dir)
        while not stop.wait(0.25):
            leases.keep_alive(db, queue.agents_whose_leases_renew(db))
        db.close()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def main(common_dir: str, lane: Lane) -> NoReturn:
    """Fork the worker. Whoever started this process reads exit code 0 as "it is on its way"."""
    gc.freeze()  # what has been imported is no garbage
    is_there = os.path.isdir(common_dir)  # a head start may have been for nothing
    if is_there and os.fork() == 0:  # no longer the caller's child, for those who kill a whole tree
        # Apple's SQLite can crash in the child of a process that has used it.
        session = Session(common_dir, is_common_dir=True)
        try:
            _let_callers_arrive(session.db)
            fcntl.flock(sys.stdin, fcntl.LOCK_UN)  # see `head_start.start_worker`
            work(session, lane)
        except Exception as error:  # between rounds, so its successor would meet the same
            _log(error)
            _fail_queued(session, lane, _explained(error))
    os._exit(0)  # nothing is left to write, and taking the interpreter down twice is slow


def _fail_queued(session: Session, lane: Lane, error: StoredError) -> None:
    sandbox = worker_control.this_sandbox()
    for request in queue.in_state(session.db, State.QUEUED):
        if request.lane is lane and request.sandbox == sandbox:
            outcomes.store(session, [Outcome.failed(request, error)])


if __name__ == "__main__":
    main(sys.argv[1], Lane(sys.argv[2]))
