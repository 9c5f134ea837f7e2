"""Remembering the runs that passed, so that they need not be repeated."""

import json

from gitsem.store.landing_note import GateRecord
from gitsem.store.sidecar import Sidecar

KEPT = 2000


def recall(db: Sidecar, key: str) -> GateRecord | None:
    stored = db.value("SELECT record FROM passes WHERE key = ?", key)
    return GateRecord.from_json(json.loads(stored)[0]) if stored else None


def remember(db: Sidecar, key: str, record: GateRecord) -> None:
    stored = json.dumps([record.to_json(), []])  # format 1 has a pair here
    added = db.run("INSERT OR REPLACE INTO passes VALUES (NULL, ?, ?)", key, stored)
    db.run("DELETE FROM passes WHERE id <= ? - ?", added.lastrowid, KEPT)


def forget(db: Sidecar, key: str) -> None:
    db.run("DELETE FROM passes WHERE key = ?", key)
