"""Messages that wait for an agent's next command. Each is delivered once."""

import time
from collections.abc import Callable
from typing import NamedTuple

from gitsem.store.sidecar import Sidecar

MOVED = "target-moved"  # its topic ends in the landed commit

_KEPT_PER_AGENT = 100


class Notice(NamedTuple):
    kind: str
    sender: str
    text: str

    def as_json(self) -> dict[str, str]:
        return {"kind": self.kind, "from": self.sender, "text": self.text}


def post(db: Sidecar, agent: str, notice: Notice, topic: str | None = None) -> None:
    """Leave a notice for an agent, in place of any unread one on the same topic."""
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


def withdraw_moves(db: Sidecar, agent: str, is_taken_in: Callable[[str], bool]) -> None:
    """Drop the notices that the target has moved to a commit which the agent has by now."""
    for (topic,) in db.rows("SELECT topic FROM notices WHERE agent = ? AND kind = ?", agent, MOVED):
        if is_taken_in(topic.rpartition(" ")[2]):
            withdraw(db, agent, topic)


def withdraw_conflicts(db: Sidecar, agent: str) -> None:
    """Drop the unread warnings of a conflict that this agent has, or that others have with it."""
    db.run("DELETE FROM notices WHERE kind = 'conflict' AND ? IN (agent, sender)", agent)


def pending(db: Sidecar, agent: str) -> int:
    return int(db.value("SELECT count(*) FROM notices WHERE agent = ?", agent))


def take(db: Sidecar, agent: str, room: float = float("inf")) -> list[Notice]:
    """Deliver the oldest notice, and as many more as fit in `room` characters."""
    if not pending(db, agent):
        return []
    taken: list[Notice] = []
    query = "SELECT id, kind, sender, text FROM notices WHERE agent = ? ORDER BY id"
    with db.transaction():
        for id_, kind, sender, words in db.rows(query, agent):
            room -= len(words)
            if taken and room < 0:
                break
            taken.append(Notice(kind, sender, words))
            db.run("DELETE FROM notices WHERE id = ?", id_)
    return taken


def was_told(db: Sidecar, agent: str, what: str) -> bool:
    return bool(db.value("SELECT 1 FROM told WHERE agent = ? AND what = ?", agent, what))


def first_time(db: Sidecar, agent: str, what: str) -> bool:
    """Record that the agent is told `what`. True only the first time."""
    added = db.run("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", agent, what, time.time())
    return added.rowcount > 0


def forget_old(db: Sidecar) -> None:
    """Forget what agents were told over a month ago, so that they may be told again."""
    db.run("DELETE FROM told WHERE at < ?", time.time() - 30 * 86400)
