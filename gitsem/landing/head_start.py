"""Starting the queue's worker, also while `git land` is still loading. It has few imports."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Sequence

from gitsem import detached, text
from gitsem.errors import GitsemError
from gitsem.git import discovery
from gitsem.git.run import neutral_environment
from gitsem.guard.paths import root_of
from gitsem.store import locks

ARRIVING_LOCK = "arriving"  # shared by callers who are about to add a request
ARRIVAL_SECONDS = 5  # how long a worker waits for them
_STARTED_FROM = "GITSEM_WORKER_STARTED_FROM"  # for the worker, which runs in no worktree
_MAX_LOG_BYTES = 1 << 20
_SANDBOX_MARKS = (
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CURSOR_SANDBOX",
    "SANDBOX_RUNTIME",
    "SANDBOX",
)

arriving = contextlib.ExitStack()  # to be left once the caller's requests are in the queue


def begin(argv: Sequence[str]) -> None:
    """Announce a landing that will be waited for, and start a worker unless one runs."""
    options = {word.partition("=")[0] for word in argv if word.startswith("-")}
    if options - {"--json", "--timeout"}:
        return
    if "GITSEM_RUN" in os.environ:  # the run starts its agents' workers
        return
    with contextlib.suppress(GitsemError, OSError):  # the verb meets it again, and explains it
        common_dir = discovery.locate(".").common_dir
        folder = os.path.join(common_dir, "gitsem")
        arriving.enter_context(locks.locked(folder, ARRIVING_LOCK, shared=True))
        if not locks.is_held(folder, "queue-land"):
            start_worker(common_dir, "land")


def this_sandbox() -> str:
    """A name that is equal for processes with the same confinement.

    A worker gates only its own sandbox's requests, so an agent's code never runs with more
    rights than the agent had.
    """
    links = filter(os.path.islink, ("/proc/self/ns/mnt", "/proc/self/ns/net"))
    namespaces = [os.readlink(link) for link in links]
    marks = [name for name in _SANDBOX_MARKS if os.environ.get(name)]
    if marks and not namespaces:  # as on macOS, where each may write to its own worktree
        marks.append(text.shown(_home_worktree()))
    return " ".join([f"uid:{os.getuid()}", *namespaces, *marks])


def _home_worktree() -> str:
    return os.environ.get(_STARTED_FROM) or root_of(os.getcwd()) or os.getcwd()


def log_path(common_dir: str) -> str:
    return os.path.join(common_dir, "gitsem", "worker.log")


def start_worker(common_dir: str, lane: str) -> "subprocess.Popen[bytes] | None":
    """None if one is on its way for this sandbox, and has yet to look at the queue.

    A locked file with the sandbox's name shows that. It is the worker's stdin, and the worker
    frees it before it looks.
    """
    env = neutral_environment()
    env.pop("GITSEM_AGENT", None)
    with contextlib.suppress(FileNotFoundError):  # the caller's folder has been removed
        env[_STARTED_FROM] = _home_worktree()
    sandbox = os.fsencode(this_sandbox())
    starting = locks.path(os.path.join(common_dir, "gitsem"), f"starting-{lane}")
    with open(starting, "a+b", buffering=0) as lock, open(log_path(common_dir), "ab") as log:
        if locks.take(lock.fileno()):
            lock.truncate(0)
            lock.write(sandbox)
        elif os.pread(lock.fileno(), len(sandbox) + 1, 0) == sandbox:
            return None
        if log.tell() > _MAX_LOG_BYTES:
            log.truncate(0)
        argv = [sys.executable, "-P", "-m", "gitsem.landing.worker", common_dir, lane]
        return detached.start(argv, cwd=common_dir, env=env, stdin=lock, log=log)
