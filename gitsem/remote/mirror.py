"""From the board into the sidecar, where the guard and the hooks read without any network."""

import json

from gitsem import text
from gitsem.claims import holding, leases
from gitsem.claims.leases import Lease
from gitsem.remote.shared_claims import Board, Key, scope_of
from gitsem.store import audit, notices, roster
from gitsem.store.ledger import Record
from gitsem.store.notices import Notice
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

TERMS = ("agent", "granted_to", "mode", "intent", "branch", "origin", "ttl", "granted", "expires")


def key(lease: Lease, me: str) -> Key:
    return lease.home or me, lease.epoch, lease.scope.text


def in_play(db: Sidecar, board: Board) -> list[Lease]:
    """Every lease that is live here, or may be on the board."""
    oldest = min((epoch for _, epoch, _ in board.leases), default=board.epoch + 1)
    return leases.select(db, "ending IS NULL OR epoch >= ?", oldest)


def take_in(session: Session, board: Board, me: str) -> None:
    db, ignore_case = session.db, session.repo.ignore_case
    with db.transaction():
        db.put("epoch", max(db.get("epoch"), board.epoch))
        known = {key(lease, me): lease for lease in in_play(db, board)}
        _waiters(db, board, me)
        ended: dict[tuple[bool, str, str], list[Lease]] = {}
        for found, lease in known.items():
            record = board.leases.get(found)
            # One that was sent and is gone has ended long ago, or with the whole board.
            absent = None if not lease.sent else "released" if lease.home else "expired"
            if (ending := record.get("ending") if record else absent) and not lease.ending:
                ended.setdefault((bool(lease.home), lease.agent, ending), []).append(lease)
            if record:
                _update(db, lease, record)
        for (foreign, agent, ending), group in ended.items():
            leases.end(db, group, leases.Ending(ending))
            if foreign and ending in ("released", "landed"):
                where = group[0].branch if ending == "released" else session.repo.target.name
                holding.tell_waiters(db, group, where, ignore_case)
            elif not foreign and ending in leases.LOST:
                leases.tell_lost(db, agent, group, leases.Ending(ending))
        for found, record in board.leases.items():
            if found not in known and record["home"] != me:
                _insert(db, record)
        _confront(session, board)
        leases.stir(db)


def _update(db: Sidecar, lease: Lease, record: Record) -> None:
    if not lease.sent:
        db.run("UPDATE leases SET sent = 1 WHERE id = ?", lease.id)
    if not lease.home:
        return
    if any(getattr(lease, term) != record.get(term) for term in TERMS):
        terms = f"({', '.join(TERMS)}) = ({', '.join('?' * len(TERMS))})"
        db.run(f"UPDATE leases SET {terms} WHERE id = ?", *map(record.get, TERMS), lease.id)
    # It had run out only as far as this clone knew.
    if lease.ending == "expired" and (record.get("ending") or record["expires"] != lease.expires):
        fate = (record.get("ending"), record.get("ended_epoch"))
        db.run("UPDATE leases SET ending = ?, ended_epoch = ? WHERE id = ?", *fate, lease.id)


def _insert(db: Sidecar, record: Record) -> None:
    scope = scope_of(record)
    row = {name: record.get(name) for name in (*TERMS, "home", "epoch", "ending", "ended_epoch")}
    row |= {"scope": scope.text, "is_glob": scope.is_glob, "anchor": scope.anchor, "sent": 1}
    row |= {"worktree": f"{record['home']}/{record['worktree']}"}
    slots = ", ".join("?" * len(row))
    db.run(f"INSERT INTO leases ({', '.join(row)}) VALUES ({slots})", *row.values())


def _confront(session: Session, board: Board) -> None:
    """Hooks take claims without asking the remote. Those yield, or get their place in the order."""
    db, grants = session.db, dict[int, list[Lease]]()
    for lease in leases.select(db, "ending IS NULL AND NOT sent"):
        grants.setdefault(lease.epoch, []).append(lease)
    for epoch, group in grants.items():
        rivals = (
            theirs
            for mine in group
            if mine.mode != "intent"
            for theirs in leases.near(db, mine.scope, session.repo.ignore_case)
            if theirs.home
            and theirs.agent != mine.agent
            and leases.excludes(theirs.mode, mine.mode)
        )
        if rival := next(rivals, None):
            db.run("DELETE FROM leases WHERE epoch = ? AND NOT sent", epoch)
            audit.record(db, group[0].agent, "refused", f"{leases.scopes_of(group)} (automatic)")
            words = (
                f"your automatic claim on {leases.scopes_of(group)} came too late: {rival.agent} "
                f"holds {text.shown(rival.scope.text)} elsewhere: {text.quoted(rival.intent)}"
            )
            notices.post(db, group[0].agent, Notice("held", rival.agent, words))
        elif epoch <= board.epoch:
            db.run(
                "UPDATE leases SET epoch = ? WHERE epoch = ? AND NOT sent", db.next_epoch(), epoch
            )


def _waiters(db: Sidecar, board: Board, me: str) -> None:
    db.run("DELETE FROM waiters WHERE home IS NOT NULL")
    for home, clone in board.clones.items():
        for w in clone["waiters"]:
            if home == me:
                db.run("UPDATE waiters SET ticket = ? WHERE id = ?", w["ticket"], w["id"])
                continue
            wanted = json.dumps([(x["scope"], x["glob"]) for x in w["scopes"]])
            row = (w["agent"], wanted, w["mode"], w["intent"], "", w["seen"], home, w["ticket"])
            db.run("INSERT INTO waiters VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *row)


def yield_names(session: Session, board: Board, me: str) -> None:
    """A derived name belongs to the worktree that brought it to the board first."""
    taken = {m["name"] for home, c in board.clones.items() if home != me for m in c["members"]}
    clashing = [member for member in session.members if member.id and member.derived in taken]
    for member in clashing:
        roster.rename(session.db, member, f"{member.derived}-{me[:4]}")
    if clashing:
        session.refresh()


def disown(db: Sidecar, former: str) -> None:
    """This clone is a copy. What it had sent belongs to the other."""
    with db.transaction():
        db.run(
            "UPDATE leases SET home = ?1, worktree = ?1 || '/' || worktree "
            "WHERE sent AND home IS NULL",
            former,
        )
        db.run("DELETE FROM waiters WHERE ticket IS NOT NULL")
