"""Starting the queue's worker when it is needed. There is no daemon: any command may do it."""

import contextlib
import os
import subprocess

from gitsem import text
from gitsem.errors import GitsemError, Hint
from gitsem.landing import head_start, queue
from gitsem.landing.head_start import this_sandbox as this_sandbox
from gitsem.landing.model import Lane
from gitsem.store import attempts, runs
from gitsem.store.locks import is_held
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

EVERY_SANDBOX = "*"  # what `git land --serve` works for

_START_SECONDS = 2.5
_MOST_STARTS = 3  # one that is killed on its way up says nothing of the next


def sandbox_for(session: Session) -> str:
    """Where the caller's requests are gated: in its own sandbox, unless a run serves them."""
    attempt = attempts.under_way(session.db, session.agent)
    return attempt.sandbox if attempt else this_sandbox()


def _is_left_to_a_run(session: Session) -> bool:
    """A run starts the workers for its agents, which may be sandboxed or killed at any time."""
    if attempts.under_way(session.db, session.agent) is None:
        return False
    runs.wake(session.db.folder)
    return True


def lock_name(lane: Lane) -> str:
    """The lane's worker holds this lock, and notes under the same name which sandbox it serves."""
    return f"queue-{lane}"


def is_worker_running(db: Sidecar, lane: Lane) -> bool:
    return is_held(db.folder, lock_name(lane))


def serves_this_sandbox(db: Sidecar, lane: Lane) -> bool:
    """Whether the lane's latest worker does."""
    return db.get(lock_name(lane)) in (this_sandbox(), EVERY_SANDBOX)


def revive(session: Session) -> None:
    """Start a worker for each lane in which this sandbox's requests wait with none running."""
    if _is_left_to_a_run(session):
        return
    sandbox = this_sandbox()
    for lane in {x.lane for x in queue.active(session.db) if x.sandbox == sandbox}:
        if not is_worker_running(session.db, lane):
            head_start.start_worker(session.repo.common_dir, lane)


def ensure_worker(session: Session, lane: Lane) -> None:
    """Have a worker for this sandbox, or raise with the reason why none can start."""
    if _is_left_to_a_run(session):
        return
    if is_worker_running(session.db, lane) and serves_this_sandbox(session.db, lane):
        return
    common_dir, code = session.repo.common_dir, 0
    for _ in range(_MOST_STARTS):
        if not (starter := head_start.start_worker(common_dir, lane)):
            return
        # That process ends once it has imported the worker and forked it, or failed to.
        with contextlib.suppress(subprocess.TimeoutExpired):
            starter.wait(_START_SECONDS)
        code = starter.returncode or 0
        if code >= 0:  # it was not killed
            break
    if not code:
        return
    with open(head_start.log_path(common_dir), "rb") as log:
        said = os.fsdecode(log.read()).strip().splitlines()
    why = text.clean(said[-1]) if said and code > 0 else f"it ended with code {code}"
    hint = Hint("the branch keeps its place. Read more:", text.command("tail", log.name))
    raise GitsemError(f"the queue's worker cannot start: {why}", [hint], reason="worker")
