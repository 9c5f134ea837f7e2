"""From the sidecar onto the board: what the next version would be."""

import time

from gitsem.claims import leases, waiters
from gitsem.claims.leases import Lease
from gitsem.remote import mirror
from gitsem.remote.shared_claims import Board, Key, record
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_ENDED_KEPT = 200
_CLONES_KEPT = 500
_IDLE_SECONDS = leases.HISTORY_SECONDS  # after which a clone, its names and its tips are forgotten
_ALIVE_SECONDS = 86400
_SEEN_SECONDS = 30


def updated(session: Session, board: Board, me: str) -> Board:
    """Equal to `board` if nothing is worth a push. The sidecar must have taken `board` in."""
    db, now = session.db, time.time()
    with db.transaction():
        leases.sweep(db)
        listed = _leases(session, board, me)
        own = _section(session, board, me)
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


def _leases(session: Session, board: Board, me: str) -> dict[Key, Record]:
    db, now = session.db, time.time()
    found = {key: x for key, x in board.leases.items() if x["home"] != me}
    for lease in mirror.in_play(db, board):
        key = mirror.key(lease, me)
        listed = board.leases.get(key)
        if lease.home:
            # By our clock alone we end nobody's lease; see below.
            if listed and not listed.get("ending") and lease.ending not in (None, "expired"):
                found[key] = listed | {"ending": lease.ending, "ended_epoch": lease.ended_epoch}
        elif listed or not lease.ending:
            found[key] = _own(lease, listed, me)
        if not (lease.sent or lease.ending or lease.mode == "intent"):
            # The grant and the end of what it passes over are one version: no clock is trusted.
            for theirs in leases.meeting(
                db, lease.scope, session.repo.ignore_case, "home NOT NULL"
            ):
                other = found.get(mirror.key(theirs, me))
                rival = theirs.agent != lease.agent and leases.excludes(theirs.mode, lease.mode)
                if rival and other and not other.get("ending") and theirs.ending != "stolen":
                    fate = {"ending": "expired", "ended_epoch": lease.epoch - 1}
                    found[mirror.key(theirs, me)] = other | fate

    # Fencing and catch-up ask who held a scope before. What has landed matters least to them.
    past = [x for x in found.values() if x.get("ending") and x["mode"] != "intent"]
    past.sort(key=lambda x: (x["ending"] != "landed", x["epoch"], x["scope"]))
    remembered = {id(x) for x in past[-_ENDED_KEPT:]}
    return {
        key: x
        for key, x in found.items()
        if (id(x) in remembered if x.get("ending") else x["expires"] > now - _ALIVE_SECONDS)
    }


def _own(lease: Lease, listed: Record | None, me: str) -> Record:
    fields = (*mirror.TERMS, "epoch", "worktree", "ending", "ended_epoch")
    new = record("lease", home=me, scope=lease.scope.text, glob=bool(lease.scope.is_glob))
    new |= {name: getattr(lease, name) for name in fields}
    if not listed:
        return new
    # Renewals go in batches: once they add up to a tenth of the TTL.
    slight = 0 <= lease.expires - listed["expires"] < lease.ttl / 10
    return new | {name: listed[name] for name in ("granted", *["expires"] * slight)}


def _section(session: Session, board: Board, me: str) -> Record:
    old = board.clones.get(me) or record("clone", id=me, token="", at=0, waiters=[])
    before = {waiter["id"]: waiter for waiter in old["waiters"]}
    line = []
    for w in (w for w in waiters.everyone(session.db) if not w.home):
        was = before.get(w.id, {"ticket": board.serial + 1, "seen": 0})
        seen = w.seen if w.seen > was["seen"] + _SEEN_SECONDS else was["seen"]
        line.append(
            {"id": w.id, "ticket": was["ticket"], "seen": seen, "agent": w.agent, "mode": w.mode}
            | {"intent": w.intent}
            | {"scopes": [{"scope": s.text, "glob": bool(s.is_glob)} for s in w.scopes]}
        )
    members = [
        {"id": m.id, "name": m.derived, "agent": m.agent, "branch": m.worktree.branch}
        for m in session.members
        if m.id
    ]
    now = time.time()
    at = old["at"] if old["at"] > now - _ALIVE_SECONDS else now
    return old | {"members": members, "waiters": line, "at": at}
