"""What a holder does with its leases: extend them and release them."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.claims import handover, hot, leases, waiters
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Ending, Lease, Mode, Origin
from gitsem.claims.scopes import Scope
from gitsem.claims.waiters import Waiter
from gitsem.errors import Hint
from gitsem.store import audit, notices
from gitsem.store.notices import Notice
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar


class Miss(NamedTuple):
    """Why nothing was done about a scope."""

    why: str
    hint: Hint | None = None


def extend(
    session: Session, scopes: Sequence[Scope], ttl: float | None
) -> tuple[list[Lease], list[Miss]]:
    """Renew the caller's leases within `scopes`; all of them if there are none."""
    db, agent = session.db, session.agent
    classes = hot.touched(session.config, scopes, session.repo.ignore_case)
    with db.transaction():
        leases.sweep(db)
        chosen, misses = _choose(session, scopes, "--extend")
        for lease in (x for x in chosen if x.home):
            why = f"your claim on {text.shown(lease.scope.text)} was granted in another clone"
            misses.append(Miss(why, _claim_again(session, lease)))
        chosen = [x for x in chosen if not x.home]
        members = {member for group in classes.values() for member in group} if chosen else set()
        chosen += [
            x
            for x in leases.live(db, agent)
            if x.scope in members and x not in chosen and not x.home
        ]
        now = time.time()
        chosen = [x._replace(ttl=ttl or x.ttl, expires=now + (ttl or x.ttl)) for x in chosen]
        for x in chosen:
            db.run("UPDATE leases SET ttl = ?, expires = ? WHERE id = ?", x.ttl, x.expires, x.id)
        if chosen:
            audit.record(db, agent, "extend", leases.scopes_of(chosen))
    return chosen, misses


def release(session: Session, scopes: Sequence[Scope]) -> tuple[list[Lease], list[Miss]]:
    """Give up leases, and places in line, within `scopes`; all of them if there are none."""
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    session.require_valid_config()  # it is read here, as no transaction may run git
    with db.transaction():
        leases.sweep(db)
        chosen, misses = _choose(session, scopes, "--release")
        if chosen:
            chosen += _needless_hot(session, [x for x in leases.live(db, agent) if x not in chosen])
        for waiter in _places_in_line(session, scopes):
            waiters.leave(db, waiter)
            if not scopes:
                misses = []  # that it holds no claims is then beside the point
            wanted = text.listed([scope.text for scope in waiter.scopes])
            misses.append(Miss(f"you no longer wait for {wanted}"))
        if chosen:
            leases.end(db, chosen, Ending.RELEASED)
            audit.record(db, agent, "release", leases.scopes_of(chosen))
            tell_waiters(db, chosen, chosen[0].branch, ignore_case)
    handover.record(session, chosen)
    return chosen, misses


def _needless_hot(session: Session, kept: Sequence[Lease]) -> list[Lease]:
    """The leases that came with a hot class which no kept claim reaches into any more."""
    reasons = [x.scope for x in kept if x.origin is not Origin.HOT and x.mode is Mode.EXCLUSIVE]
    classes = hot.touched(session.config, reasons, session.repo.ignore_case)
    needed = {member for members in classes.values() for member in members}
    return [x for x in kept if x.origin is Origin.HOT and x.scope not in needed]


def _places_in_line(session: Session, scopes: Sequence[Scope]) -> list[Waiter]:
    """The caller's places for any of `scopes`; all of them if there are none."""
    mine = [waiter for waiter in waiters.everyone(session.db) if waiter.agent == session.agent]
    if not scopes:
        return mine
    ignore_case = session.repo.ignore_case
    return [w for w in mine if any(a.meets(b, ignore_case) for a in scopes for b in w.scopes)]


def tell_waiters(
    db: Sidecar, freed: Sequence[Lease], branch: str | None, ignore_case: bool
) -> None:
    """Tell those in line that these leases are free, and that the result is on `branch`."""
    for waiter in waiters.everyone(db):
        awaited = [
            lease
            for lease in freed
            if lease.agent != waiter.agent
            and leases.excludes(lease.mode, waiter.mode)
            and any(lease.scope.meets(scope, ignore_case) for scope in waiter.scopes)
        ]
        if awaited:
            holder = awaited[0].agent
            result = f"; their result is on {branch}" if branch else ""
            words = f"{holder} released {leases.scopes_of(awaited)}{result}"
            notices.post(db, waiter.agent, Notice("released", holder, words))


def _choose(session: Session, scopes: Sequence[Scope], verb: str) -> tuple[list[Lease], list[Miss]]:
    """The caller's leases that lie within `scopes`, and why any scope has none."""
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    if not scopes:
        mine = leases.live(db, agent)
        last = leases.select(db, "agent = ? ORDER BY id DESC LIMIT 1", agent)
        why = f"; the last, on {text.shown(last[0].scope.text)}, {_fate(last[0])}" if last else ""
        again = _claim_again(session, last[0]) if last and verb == "--extend" else None
        return mine, [] if mine else [Miss(f"{agent} holds no claims{why}", again)]
    chosen: dict[int, Lease] = {}
    misses = []
    for scope in scopes:
        met = leases.near(db, scope, ignore_case)
        within = {x.id: x for x in met if x.agent == agent and scope.contains(x.scope, ignore_case)}
        chosen |= within
        if not within:
            misses.append(_explain(session, scope, met, verb))
    return list(chosen.values()), misses


def _explain(session: Session, scope: Scope, met: list[Lease], verb: str) -> Miss:
    agent, name = session.agent, text.shown(scope.text)
    if wider := [x for x in met if x.agent == agent]:
        command = claim_command([x.scope for x in wider], session.repo.prefix, verb)
        why = f"{name} is only part of your claim on {leases.scopes_of(wider)}"
        return Miss(why, Hint("name the whole claim:", command))
    past = leases.select(session.db, "agent = ? AND scope = ?", agent, scope.text)
    why = f"your claim on {name} {_fate(past[-1])}" if past else f"{agent} does not hold {name}"
    if met:
        why += f"; {met[0].agent} holds it ({met[0].terms()}): {text.quoted(met[0].intent)}"
    return Miss(why, _claim_again(session, past[-1]) if past and verb == "--extend" else None)


def _fate(lease: Lease) -> str:
    match lease.ending:
        case Ending.EXPIRED:
            return f"expired {text.duration(time.time() - lease.expires)} ago"
        case Ending.STOLEN:
            return "was stolen by a person"
        case Ending.DEAD:
            return "ended when its worktree was removed"
        case Ending.LANDED:
            return "ended when its work landed"
        case _:
            return "was already released"


def _claim_again(session: Session, lease: Lease) -> Hint:
    options = ("-m", lease.intent, "--mode", lease.mode, "--wait")
    return Hint("claim it again:", claim_command([lease.scope], session.repo.prefix, *options))
