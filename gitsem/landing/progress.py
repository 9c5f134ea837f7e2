"""What a lane is testing now, so that those who wait can follow its log."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from gitsem.gate import logs
from gitsem.landing import queue
from gitsem.landing.model import Lane, Request
from gitsem.store.sidecar import Sidecar


class Testing(NamedTuple):
    branches: list[str]
    log: str


def new_log(db: Sidecar) -> BinaryIO:
    return logs.new_log(os.path.join(db.folder, "logs"))


@contextlib.contextmanager
def testing(db: Sidecar, requests: Sequence[Request]) -> Iterator[BinaryIO]:
    """Open a log for a run on behalf of these requests, and make it known."""
    branches = [request.branch for request in requests]
    with new_log(db) as log:
        db.put(f"testing {requests[0].lane}", json.dumps([branches, time.time(), log.name]))
        yield log


def current(db: Sidecar, lane: Lane) -> Testing | None:
    """The latest run in the lane, unless its requests have their results by now."""
    stored, running = db.get(f"testing {lane}"), queue.running(db, lane)
    if not stored or not running:
        return None
    branches, started, log = json.loads(stored)
    is_recent = started >= min(request.created for request in running)
    if is_recent and {request.branch for request in running}.issuperset(branches):
        return Testing(branches, log)
    return None
