"""The line for held scopes: first come, first served, and never in a circle."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.claims import leases
from gitsem.claims.leases import Mode
from gitsem.claims.scopes import Scope
from gitsem.store.sidecar import Sidecar

# A waiter's call may be killed and run again. For this long its turn is kept free...
RESERVED_SECONDS = 120
# ...and for this long it gets its old place back.
REMEMBERED_SECONDS = 3600


class Waiter(NamedTuple):
    id: int | None  # None: not in the line, so behind everyone
    agent: str
    scopes: tuple[Scope, ...]
    mode: Mode
    intent: str
    seen: float = 0
    home: str | None = None  # the other clone that it waits in

    def clashes(self, other: "Waiter", ignore_case: bool) -> bool:
        return (
            self.agent != other.agent
            and leases.excludes(self.mode, other.mode)
            and any(a.meets(b, ignore_case) for a in self.scopes for b in other.scopes)
        )


def everyone(db: Sidecar) -> list[Waiter]:
    """The line, from its front."""
    rows = db.rows(
        "SELECT id, agent, scopes, mode, intent, seen, home FROM waiters "
        f"WHERE seen > ? AND {leases.HOLDER_LIVES} ORDER BY ticket IS NULL, ticket, id",
        time.time() - REMEMBERED_SECONDS,
    )
    return [
        Waiter(
            id=id_,
            agent=agent,
            scopes=tuple(Scope(text, is_glob) for text, is_glob in json.loads(scopes)),
            mode=Mode(mode),
            intent=intent,
            seen=seen,
            home=home,
        )
        for id_, agent, scopes, mode, intent, seen, home in rows
    ]


def place_of(db: Sidecar, agent: str, scopes: Sequence[Scope], mode: Mode, intent: str) -> Waiter:
    """The request, at the place that it already has in the line, if any."""
    wanted = (agent, mode, set(scopes), None)
    same = (w for w in everyone(db) if (w.agent, w.mode, set(w.scopes), w.home) == wanted)
    return Waiter(next((w.id for w in same), None), agent, tuple(scopes), mode, intent)


def join(db: Sidecar, waiter: Waiter, worktree: str) -> Waiter:
    """Put the waiter in the line, or refresh the place that it has."""
    now = time.time()
    scopes = json.dumps([(scope.text, scope.is_glob) for scope in waiter.scopes])
    row = (waiter.id, waiter.agent, scopes, waiter.mode, waiter.intent, worktree, now)
    ticket = "(SELECT ticket FROM waiters WHERE id = ?1)"
    added = db.run(f"REPLACE INTO waiters VALUES (?, ?, ?, ?, ?, ?, ?, NULL, {ticket})", *row)
    db.run("DELETE FROM waiters WHERE seen <= ?", now - REMEMBERED_SECONDS)
    return waiter._replace(id=added.lastrowid)


def leave(db: Sidecar, waiter: Waiter) -> None:
    if waiter.id is not None:
        db.run("DELETE FROM waiters WHERE id = ?", waiter.id)
        leases.stir(db)


def standing(db: Sidecar, me: Waiter, ignore_case: bool) -> tuple[list[Waiter], list[str]]:
    """Who is ahead of `me`; and the circle of holders that waiting would close, if any."""
    present = time.time() - RESERVED_SECONDS
    line = [me if w.id == me.id else w for w in everyone(db) if w.seen > present or w.id == me.id]
    if me.id is None:
        line.append(me)
    if len(line) == 1:
        return [], []
    waits_for: dict[str, set[str]] = {}
    for waiter in line:
        waits_for.setdefault(waiter.agent, set()).update(
            lease.agent
            for scope in waiter.scopes
            for lease in leases.near(db, scope, ignore_case)
            if lease.agent != waiter.agent and leases.excludes(lease.mode, waiter.mode)
        )
    circle = _route(waits_for, me.agent, me.agent)
    ahead: list[Waiter] = []
    for place, waiter in enumerate(line[: line.index(me) + 1]):
        # Nobody stands behind one who waits on them, however indirectly.
        ahead = [
            earlier
            for earlier in line[:place]
            if waiter.clashes(earlier, ignore_case)
            and not _route(waits_for, earlier.agent, waiter.agent)
        ]
        waits_for[waiter.agent].update(earlier.agent for earlier in ahead)
    return ahead, circle


def _route(waits_for: dict[str, set[str]], start: str, goal: str) -> list[str]:
    """The shortest chain of agents by which `start` waits for `goal`; empty if there is none."""
    routes, seen = [[start]], set[str]()
    for route in routes:
        for agent in sorted(waits_for.get(route[-1], set()) - seen):
            if agent == goal:
                return [*route, goal]
            seen.add(agent)
            routes.append([*route, agent])
    return []
