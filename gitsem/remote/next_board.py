"""Working out the next version of the shared board from what the sidecar holds."""

import time

from gitsem.claims import leases, waiters
from gitsem.claims.leases import Ending, Lease, Mode
from gitsem.claims.scopes import Scope
from gitsem.remote import mirror
from gitsem.remote.shared_claims import Board, LeaseKey
from gitsem.store import ledger
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_ENDED_KEPT = 200
_CLONES_KEPT = 500
_IDLE_SECONDS = leases.HISTORY_SECONDS  # after which a clone, its names and its tips are forgotten
_ALIVE_SECONDS = 86400
_SEEN_SECONDS = 30


def updated(session: Session, board: Board, me: str) -> Board:
    """The board with this clone's news. It equals `board` if nothing is worth a push.

    The sidecar must have taken `board` in.
    """
    db, now = session.db, time.time()
    with db.transaction():
        leases.sweep(db)
        listed = _leases(session, board, me)
        own = _own_clone(session, board, me)
    busy = {x["home"] for x in listed.values() if not x.get("ending") and x["expires"] > now}
    clones = sorted((board.clones | {me: own}).values(), key=lambda clone: -clone["at"])
    kept = {
        clone["id"]: clone
        for place, clone in enumerate(clones)
        if clone["id"] in (me, *busy)
        or (place < _CLONES_KEPT and clone["at"] > now - _IDLE_SECONDS)
    }
    epoch = max([board.epoch, *(x["epoch"] for x in listed.values())])
    return board._replace(epoch=epoch, clones=kept, leases=listed)


def _leases(session: Session, board: Board, me: str) -> dict[LeaseKey, Record]:
    """The leases for the next board: the live ones, and some that have ended."""
    db, now = session.db, time.time()
    found = {key: x for key, x in board.leases.items() if x["home"] != me}
    for lease in mirror.in_play(db, board):
        key = mirror.key(lease, me)
        listed = board.leases.get(key)
        if lease.home:
            # By our clock alone we end nobody's lease; see below.
            if listed and not listed.get("ending") and lease.ending not in (None, Ending.EXPIRED):
                found[key] = listed | {"ending": lease.ending, "ended_epoch": lease.ended_epoch}
        elif listed or not lease.ending:
            found[key] = _own_lease(lease, listed, me)
        if not (lease.sent or lease.ending or lease.mode == Mode.INTENT):
            # The grant and the end of what it passes over are one version: no clock is trusted.
            for theirs in leases.meeting(
                db, lease.scope, session.repo.ignore_case, "home NOT NULL"
            ):
                other = found.get(mirror.key(theirs, me))
                rival = theirs.agent != lease.agent and leases.excludes(theirs.mode, lease.mode)
                if rival and other and not other.get("ending") and theirs.ending != Ending.STOLEN:
                    found[mirror.key(theirs, me)] = other | {
                        "ending": Ending.EXPIRED,
                        "ended_epoch": lease.epoch - 1,
                    }

    # Fencing and catch-up ask who held a scope before. What has landed matters least to them.
    past = [x for x in found.values() if x.get("ending") and x["mode"] != Mode.INTENT]
    past.sort(key=lambda x: (x["ending"] != Ending.LANDED, x["epoch"], x["scope"]))
    remembered = {id(x) for x in past[-_ENDED_KEPT:]}
    return {
        key: x
        for key, x in found.items()
        if (id(x) in remembered if x.get("ending") else x["expires"] > now - _ALIVE_SECONDS)
    }


def _own_lease(lease: Lease, listed: Record | None, me: str) -> Record:
    """The record for a lease of this clone. `listed` is the one on the board now."""
    record: Record = {"v": ledger.FORMAT, "kind": "lease", "home": me, **_scope(lease.scope)}
    record |= {name: getattr(lease, name) for name in (*mirror.TERMS, *mirror.FATE, "worktree")}
    if listed:
        record["granted"] = listed["granted"]
        # Renewals go in batches: once they add up to a tenth of the TTL.
        if 0 <= lease.expires - listed["expires"] < lease.ttl / 10:
            record["expires"] = listed["expires"]
    return record


def _scope(scope: Scope) -> Record:
    return {"scope": scope.text, "glob": bool(scope.is_glob)}


def _own_clone(session: Session, board: Board, me: str) -> Record:
    """What this clone says of itself: its worktrees and its waiters."""
    first: Record = {"v": ledger.FORMAT, "kind": "clone", "id": me, "token": "", "at": 0}
    old = board.clones.get(me, first)
    listed = {waiter["id"]: waiter for waiter in old.get("waiters", ())}
    waiting = [
        _own_waiter(waiter, listed.get(waiter.id), next_ticket=board.serial + 1)
        for waiter in waiters.everyone(session.db)
        if waiter.id is not None and not waiter.home
    ]
    members = [
        {"id": m.id, "name": m.derived, "agent": m.agent, "branch": m.worktree.branch}
        for m in session.members
        if m.id
    ]
    now = time.time()
    at = old["at"] if old["at"] > now - _ALIVE_SECONDS else now
    return old | {"members": members, "waiters": waiting, "at": at}


def _own_waiter(waiter: waiters.Waiter, listed: Record | None, *, next_ticket: int) -> Record:
    """The record for a waiter of this clone. Its sign of life changes only now and then."""
    seen = listed["seen"] if listed else 0
    if waiter.seen > seen + _SEEN_SECONDS:
        seen = waiter.seen
    return {
        "id": waiter.id,
        "ticket": listed["ticket"] if listed else next_ticket,
        "seen": seen,
        "agent": waiter.agent,
        "mode": waiter.mode,
        "intent": waiter.intent,
        "scopes": [_scope(scope) for scope in waiter.scopes],
    }
