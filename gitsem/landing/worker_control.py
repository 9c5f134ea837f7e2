"""Keeping the queue moving with no daemon: any command may start a worker or finish a push."""

import contextlib
import os
import subprocess
import sys
import time

from gitsem import text
from gitsem.errors import GitsemError, Hint
from gitsem.git.run import neutral_environment
from gitsem.landing import queue
from gitsem.landing.queue import Entry
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_SANDBOX_MARKS = ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME", "SANDBOX")
EVERY_REALM = "*"
ARRIVING_LOCK = "arriving"  # shared by callers who are about to make an entry

_ARRIVAL_SECONDS = 5
_START_SECONDS = 2.5
_PUSH_SECONDS = 7 * 86400
_MAX_WORKER_LOG = 1 << 20


def realm() -> str:
    """Equal for processes with the same confinement.

    A worker gates only its own realm's entries, so an agent's code never runs with more rights
    than the agent had.
    """
    marks = [f"uid:{os.getuid()}"]
    marks += [os.readlink(p) for n in ("mnt", "net") if os.path.islink(p := f"/proc/self/ns/{n}")]
    return " ".join(marks + [name for name in _SANDBOX_MARKS if os.environ.get(name)])


def lock_name(lane: str) -> str:
    return f"queue-{lane}"


def let_callers_arrive(db: Sidecar) -> None:
    """Branches that come together should share a gate run."""
    deadline = time.monotonic() + _ARRIVAL_SECONDS
    while time.monotonic() < deadline:
        with locked(db.folder, ARRIVING_LOCK, wait=False) as all_in:
            if all_in:
                return
        time.sleep(0.02)


def worker_log(session: Session) -> str:
    return os.path.join(session.db.folder, "worker.log")


def ensure_worker(session: Session, lane: str, *, insist: bool = False) -> bool:
    """Start a worker if none runs. True if one was started.

    With `insist`, also start one if another realm's runs, and raise if it cannot start.
    """
    with locked(session.db.folder, lock_name(lane), wait=False) as idle:
        if not idle and not (
            insist and session.db.get(lock_name(lane)) not in (realm(), EVERY_REALM)
        ):
            return False
    env = {k: v for k, v in neutral_environment().items() if k != "GITSEM_AGENT"}
    with open(worker_log(session), "ab") as log:
        if log.tell() > _MAX_WORKER_LOG:
            log.truncate(0)
        logged = os.fstat(log.fileno()).st_size
        starter = subprocess.Popen(
            [sys.executable, "-P", "-m", "gitsem.landing.worker", session.repo.common_dir, lane],
            cwd=session.repo.common_dir,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    if insist:
        _require_started(session, starter, logged)
    return True


def _require_started(session: Session, starter: "subprocess.Popen[bytes]", logged: int) -> None:
    """The process ends once it has opened the repository and forked the worker, or failed to."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        starter.wait(_START_SECONDS)
    if not starter.returncode:
        return
    with open(worker_log(session), "rb") as log:
        log.seek(logged)
        said = os.fsdecode(log.read()).strip().splitlines()
    why = text.clean(said[-1]) if said else f"it ended with code {starter.returncode}"
    hint = Hint("the branch keeps its place. Read more:", text.command("tail", worker_log(session)))
    raise GitsemError(f"the queue's worker cannot start: {why}", [hint], reason="worker")


def resume(session: Session) -> None:
    db, own = session.db, realm()
    for lane in {e.lane for e in queue.select(db, f"{queue.ACTIVE} AND realm = ?", own)}:
        ensure_worker(session, lane)
    complete_pushes(session)


def complete_pushes(session: Session) -> None:
    for entry in queue.select(session.db, "state = 'pushing' ORDER BY id"):
        _complete_push(session, entry)


def _complete_push(session: Session, entry: Entry) -> None:
    """Git has no post-push hook, so a push counts as landed once its commit shows on a remote."""
    onto = session.repo.destination if entry.kind == "land" else session.repo.target
    tracking, commit = f"refs/remotes/*/{onto.branch}", entry.result.commit
    lacked = session.repo.git.attempt("rev-list", "-1", f"{commit}", "--not", f"--glob={tracking}")
    if lacked.returncode or lacked.stdout:
        if entry.created < time.time() - _PUSH_SECONDS:
            queue.set_state(session.db, entry, "passed", entry.result)
        return

    from gitsem.accord import review
    from gitsem.claims.grant import FENCE_LOCK
    from gitsem.git.refs import update_refs
    from gitsem.landing.publish import after_landing
    from gitsem.store import landings

    with locked(session.db.folder, FENCE_LOCK):
        if queue.select(session.db, "id = ? AND state = 'pushing'", entry.id):
            review.add(session.repo, entry.result.review)
            repo, new = session.repo, list(map(landings.from_record, entry.result.records))
            noted = {
                x.commit for x in landings.among(repo.git, "--no-walk", *(x.commit for x in new))
            }
            if new := [x for x in new if x.commit not in noted]:
                update_refs(repo.git, [landings.noting(repo, new)], "gitsem: push")
            after_landing.landed(session, [(entry, entry.result._replace(error=None))])
