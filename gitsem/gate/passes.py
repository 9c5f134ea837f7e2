"""Remembering the runs that passed, so that they need not be repeated."""

import json
from collections.abc import Collection

from gitsem.store.landing_note import GateRecord
from gitsem.store.sidecar import Sidecar

KEPT = 2000


def recall(db: Sidecar, key: str, changed: Collection[str] = ()) -> GateRecord | None:
    """The pass under this key, if its run was told of at least these changed paths."""
    if not (stored := db.value("SELECT record FROM passes WHERE key = ?", key)):
        return None
    record, told_of = json.loads(stored)
    return GateRecord.from_json(record) if not changed or set(changed) <= set(told_of) else None


def remember(db: Sidecar, key: str, record: GateRecord, changed: Collection[str] = ()) -> None:
    db.append("passes", key, json.dumps([record.to_json(), list(changed)]), kept=KEPT)


def forget(db: Sidecar, key: str) -> None:
    db.run("DELETE FROM passes WHERE key = ?", key)
