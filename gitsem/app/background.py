"""Work that a hook leaves to a short-lived process. Requests made meanwhile share one round."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable

from gitsem.git.run import neutral_environment
from gitsem.store.locks import locked
from gitsem.store.session import Session


def _wanted(session: Session, name: str) -> str:
    return os.path.join(session.db.folder, f"{name}.wanted")


def request(session: Session, name: str, module: str) -> None:
    """`module` calls `serve`. One that is resting picks the request up."""
    with open(_wanted(session, name), "w"):
        pass
    with locked(session.db.folder, name, wait=False) as idle:
        if not idle:
            return
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, session.repo.here.path],
        cwd=session.repo.common_dir,
        env=neutral_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def serve(session: Session, name: str, work: Callable[[Session], float]) -> None:
    """`work` returns how long to rest afterwards."""
    wanted = _wanted(session, name)
    while os.path.exists(wanted):  # looked at with the lock free, so no request is missed
        with locked(session.db.folder, name, wait=False) as mine:
            if not mine or not os.path.exists(wanted):
                return
            os.unlink(wanted)
            session.refresh()
            time.sleep(work(session))


def lower_priority(steps: int) -> None:
    """Give way to the agents' own work. The sandboxes on macOS forbid it, which does no harm."""
    with contextlib.suppress(OSError):
        os.nice(steps)
