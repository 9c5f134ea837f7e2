"""Messages that wait for an agent's next command. Each is delivered once."""

import time
from typing import NamedTuple

from gitsem.store.sidecar import Sidecar

_KEPT_PER_AGENT = 100


class Notice(NamedTuple):
    kind: str
    sender: str
    text: str

    def as_json(self) -> dict[str, str]:
        return {"kind": self.kind, "from": self.sender, "text": self.text}


def post(db: Sidecar, agent: str, notice: Notice, topic: str | None = None) -> None:
    with db.transaction():
        if topic:
            withdraw(db, agent, topic)
        db.run("INSERT INTO notices VALUES (NULL, ?, ?, ?, ?, ?)", agent, *notice, topic)
        db.run(
            "DELETE FROM notices WHERE id IN "
            "(SELECT id FROM notices WHERE agent = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            agent,
            _KEPT_PER_AGENT,
        )


def withdraw(db: Sidecar, agent: str, topic: str) -> bool:
    """Drop an unread notice. False if there was none."""
    return db.run("DELETE FROM notices WHERE agent = ? AND topic = ?", agent, topic).rowcount > 0


def pending(db: Sidecar, agent: str) -> int:
    return int(db.value("SELECT count(*) FROM notices WHERE agent = ?", agent))


def take(db: Sidecar, agent: str) -> list[Notice]:
    if not pending(db, agent):
        return []
    with db.transaction():
        rows = db.rows("SELECT kind, sender, text FROM notices WHERE agent = ? ORDER BY id", agent)
        db.run("DELETE FROM notices WHERE agent = ?", agent)
    return [Notice(*row) for row in rows]


def was_told(db: Sidecar, agent: str, what: str) -> bool:
    return bool(db.value("SELECT 1 FROM told WHERE agent = ? AND what = ?", agent, what))


def first_time(db: Sidecar, agent: str, what: str) -> bool:
    """True once for each agent and `what`."""
    added = db.run("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", agent, what, time.time())
    return added.rowcount > 0
