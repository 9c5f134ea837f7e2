"""What the guard would have written to the database. The next verb or hook takes it in."""

import json
import os
import time
from collections.abc import Mapping

from gitsem.claims import open_work
from gitsem.claims.leases import Mode
from gitsem.claims.scopes import Scope
from gitsem.guard import paths
from gitsem.store import audit
from gitsem.store.sidecar import Sidecar


def add(
    worktree: paths.WorktreePaths,
    agent: str,
    event: str,
    detail: str,
    *,
    refused: Mapping[str, str | None] = {},
    intent: str = "",
) -> None:
    """Leave an event for the audit trail. `refused` gives each scope's holder, if it has one."""
    name = f"{time.time_ns()}-{os.getpid()}.json"
    content = json.dumps([agent, event, detail, refused, intent])
    paths.write_whole(os.path.join(worktree.folder, "spool", name), content)


def take_in(db: Sidecar, folder: str) -> None:
    """Move the events into the database."""
    with db.transaction():  # also keeps two callers from taking the same file
        for name in sorted(n for n in os.listdir(folder) if n.endswith(".json")):
            path = os.path.join(folder, name)
            with open(path) as file:
                content = file.read()
            os.unlink(path)
            try:
                agent, event, detail, refused, intent = json.loads(content)
            except ValueError:  # emptied by a power cut
                continue
            audit.record(db, agent, event, detail)
            for written, holder in refused.items():
                open_work.note(db, agent, Scope(written), Mode.EXCLUSIVE, intent, holder)
