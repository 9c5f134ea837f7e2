"""The audit trail: who did what, newest last."""

import time
from typing import NamedTuple

from gitsem.store.sidecar import Sidecar

KEPT = 20_000


class AuditEvent(NamedTuple):
    at: float
    agent: str
    event: str
    detail: str


def record(db: Sidecar, agent: str, event: str, detail: str) -> None:
    db.append("audit", time.time(), agent, event, detail, kept=KEPT)


def last_by_agent(db: Sidecar) -> dict[str, float]:
    """When each agent last did something that is on record."""
    return dict(db.rows("SELECT agent, max(at) FROM audit GROUP BY agent"))


def latest(db: Sidecar, most: int) -> list[AuditEvent]:
    rows = db.rows("SELECT at, agent, event, detail FROM audit ORDER BY id DESC LIMIT ?", most)
    return [AuditEvent(*row) for row in reversed(rows)]
