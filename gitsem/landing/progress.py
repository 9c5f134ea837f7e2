"""What a lane is testing now, and the logs of its runs."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from gitsem.landing.queue import Entry
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

KEPT_LOGS = 100


class Testing(NamedTuple):
    branches: list[str]
    since: float
    log: str


@contextlib.contextmanager
def testing(session: Session, entries: Sequence[Entry]) -> Iterator[BinaryIO]:
    """A new log, which those who wait can follow."""
    folder = os.path.join(session.db.folder, "logs")
    os.makedirs(folder, exist_ok=True)
    for old in sorted(os.listdir(folder))[:-KEPT_LOGS]:
        with contextlib.suppress(FileNotFoundError):  # the other lane was quicker
            os.unlink(os.path.join(folder, old))
    now = time.time()
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{os.urandom(3).hex()}.log"
    with open(os.path.join(folder, name), "wb") as log:
        state = Testing([entry.branch for entry in entries], now, log.name)
        session.db.put(f"testing {entries[0].lane}", json.dumps(state))
        yield log


def current(db: Sidecar, lane: str, running: Sequence[Entry]) -> Testing | None:
    stored = db.get(f"testing {lane}")
    state = Testing(*json.loads(stored)) if stored else None
    oldest = min((entry.created for entry in running), default=float("inf"))
    fresh = state and state.since >= oldest and {e.branch for e in running} >= set(state.branches)
    return state if fresh else None
