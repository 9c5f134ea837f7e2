"""What an agent was refused and has not come back to."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.claims import leases, waiters
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Mode
from gitsem.claims.scopes import Scope
from gitsem.store import notices
from gitsem.store.notices import Notice
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_TOPIC = "freed"


class Refused(NamedTuple):
    id: int
    scope: Scope
    agent: str
    mode: Mode
    intent: str
    holder: str | None  # None: it was refused for want of a claim on a hot class
    at: float
    freed: bool


def note(
    db: Sidecar, agent: str, scope: Scope, mode: Mode, intent: str, holder: str | None
) -> None:
    """Record that the agent was refused this scope."""
    db.run(
        "INSERT INTO open_work VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "(mode, intent, holder, at, freed) = "
        "(excluded.mode, excluded.intent, excluded.holder, excluded.at, excluded.freed)",
        scope.text,
        scope.is_glob,
        agent,
        mode,
        intent,
        holder,
        time.time(),
        holder is None,
    )


def listed(db: Sidecar, agent: str | None = None) -> list[Refused]:
    rows = db.rows("SELECT * FROM open_work WHERE ?1 IS NULL OR agent = ?1 ORDER BY id", agent)
    return [
        Refused(
            id=id_,
            scope=Scope(scope, is_glob),
            agent=agent,
            mode=Mode(mode),
            intent=intent,
            holder=holder,
            at=at,
            freed=bool(freed),
        )
        for id_, scope, is_glob, agent, mode, intent, holder, at, freed in rows
    ]


def close(db: Sidecar, ids: Sequence[int]) -> None:
    with db.transaction():
        for id_ in ids:
            db.run("DELETE FROM open_work WHERE id = ?", id_)


def resumed(session: Session, scopes: Sequence[Scope], *, granted: bool) -> None:
    """Close the open work among scopes that the caller was `granted`, or else has written."""
    db, ignore_case = session.db, session.repo.ignore_case
    may_write_anyway = session.config.claims_enforce == "warn"

    def is_taken_up(refused: Refused, scope: Scope) -> bool:
        if granted or refused.freed:
            return scope.meets(refused.scope, ignore_case)
        # Writing beside the holder is not yet the work that had to wait for them.
        return may_write_anyway and scope.contains(refused.scope, ignore_case)

    done = [x.id for x in listed(db, session.agent) if any(is_taken_up(x, s) for s in scopes)]
    if done:
        close(db, done)
        notices.withdraw(db, session.agent, f"{_TOPIC} {max(done)}")


def is_blocked(session: Session, refused: Refused) -> bool:
    db, ignore_case = session.db, session.repo.ignore_case
    me = waiters.place_of(db, refused.agent, [refused.scope], refused.mode, refused.intent)
    return any(
        lease.agent != refused.agent and leases.excludes(lease.mode, refused.mode)
        for lease in leases.near(db, refused.scope, ignore_case)
    ) or bool(waiters.standing(db, me, ignore_case)[0])


def command(session: Session, group: Sequence[Refused]) -> str:
    """The command that takes the work up again, from any folder."""
    mode = ("--mode", "shared") if group[0].mode is Mode.SHARED else ()
    intent = group[0].intent[:200]
    return claim_command([x.scope for x in group[:10]], None, "-m", intent, *mode, "--wait")


def tell_freed(session: Session) -> None:
    """Post a notice of whatever the caller was refused that is free now."""
    db, agent = session.db, session.agent
    freed = [x for x in listed(db, agent) if not x.freed and not is_blocked(session, x)]
    if not freed:
        return
    with db.transaction():
        for refused in freed:
            db.run("UPDATE open_work SET freed = 1 WHERE id = ?", refused.id)
        as_waiter = "SELECT sender FROM notices WHERE agent = ? AND kind = 'released'"
        heard_of = {sender for (sender,) in db.rows(as_waiter, agent)}
        if news := [x for x in freed if x.holder not in heard_of]:
            words = (
                f"{text.listed([x.scope.text for x in news])}, which {news[0].holder} held, is "
                f"free now. Take it, with their result, and go on: {command(session, news)}"
            )
            notice = Notice("freed", news[0].holder or "gitsem", words)
            notices.post(db, agent, notice, f"{_TOPIC} {news[-1].id}")
