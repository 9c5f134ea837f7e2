"""When the gate has run, and how that went."""

import time
from typing import NamedTuple

from gitsem.store.sidecar import Sidecar

_KEPT = 2000


class GateRun(NamedTuple):
    started: float
    ended: float
    passed: bool


def record(db: Sidecar, started: float, *, passed: bool) -> None:
    db.append("gate_runs", started, time.time(), passed, kept=_KEPT)


def since(db: Sidecar, moment: float) -> list[GateRun]:
    query = "SELECT started, ended, passed FROM gate_runs WHERE ended >= ? ORDER BY id"
    return [GateRun(*row) for row in db.rows(query, moment)]
