"""Copying the shared board into the sidecar, where the guard and the hooks need no network."""

import json

from gitsem import text
from gitsem.claims import holding, leases
from gitsem.claims.leases import Ending, Lease, Mode
from gitsem.claims.scopes import Scope
from gitsem.remote.shared_claims import Board, LeaseKey
from gitsem.store import audit, notices, roster
from gitsem.store.ledger import Record
from gitsem.store.notices import Notice
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

TERMS = ("agent", "granted_to", "mode", "intent", "branch", "origin", "ttl", "granted", "expires")
FATE = ("epoch", "ending", "ended_epoch")


def key(lease: Lease, me: str) -> LeaseKey:
    return lease.home or me, lease.epoch, lease.scope.text


def in_play(db: Sidecar, board: Board) -> list[Lease]:
    """Every lease that is live here, or may be on the board."""
    oldest = min((epoch for _, epoch, _ in board.leases), default=board.epoch + 1)
    return leases.select(db, "ending IS NULL OR epoch >= ?", oldest)


def take_in(session: Session, board: Board, me: str) -> None:
    """Make the sidecar's leases and waiters agree with the board, and tell those affected."""
    db, ignore_case = session.db, session.repo.ignore_case
    with db.transaction():
        db.put("epoch", max(db.get("epoch"), board.epoch))
        known = {key(lease, me): lease for lease in in_play(db, board)}
        _take_in_waiters(db, board, me)
        ended: dict[tuple[bool, str, Ending], list[Lease]] = {}
        for found, lease in known.items():
            record = board.leases.get(found)
            ending = _ending_on_board(lease, record)
            if ending and not lease.ending:
                ended.setdefault((bool(lease.home), lease.agent, ending), []).append(lease)
            if record:
                _update(db, lease, record)
        for (foreign, agent, ending), group in ended.items():
            leases.end(db, group, ending)
            if foreign and ending in (Ending.RELEASED, Ending.LANDED):
                where = group[0].branch if ending is Ending.RELEASED else session.repo.target.name
                holding.tell_waiters(db, group, where, ignore_case)
            elif not foreign and ending in leases.LOST:
                leases.tell_lost(db, agent, group, ending)
        for found, record in board.leases.items():
            if found not in known and record["home"] != me:
                _insert(db, record)
        _reconcile_automatic_claims(session, board)
        leases.stir(db)


def _ending_on_board(lease: Lease, record: Record | None) -> Ending | None:
    """How the lease has ended, as far as the board tells."""
    if record:
        ending = record.get("ending")
        return Ending(ending) if ending else None
    if not lease.sent:
        return None
    # One that was sent and is gone has ended long ago, or with the whole board.
    return Ending.RELEASED if lease.home else Ending.EXPIRED


def _update(db: Sidecar, lease: Lease, record: Record) -> None:
    if not lease.sent:
        db.run("UPDATE leases SET sent = 1 WHERE id = ?", lease.id)
    if not lease.home:
        return
    if any(getattr(lease, term) != record.get(term) for term in TERMS):
        terms = f"({', '.join(TERMS)}) = ({', '.join('?' * len(TERMS))})"
        db.run(f"UPDATE leases SET {terms} WHERE id = ?", *map(record.get, TERMS), lease.id)
    # It had run out only as far as this clone knew.
    if lease.ending == Ending.EXPIRED and (
        record.get("ending") or record["expires"] != lease.expires
    ):
        fate = (record.get("ending"), record.get("ended_epoch"))
        db.run("UPDATE leases SET ending = ?, ended_epoch = ? WHERE id = ?", *fate, lease.id)


def _insert(db: Sidecar, record: Record) -> None:
    scope = Scope(record["scope"], bool(record["glob"]))
    row = {name: record.get(name) for name in (*TERMS, "home", *FATE)}
    row |= {"scope": scope.text, "is_glob": scope.is_glob, "anchor": scope.anchor, "sent": 1}
    row |= {"worktree": f"{record['home']}/{record['worktree']}"}
    slots = ", ".join("?" * len(row))
    db.run(f"INSERT INTO leases ({', '.join(row)}) VALUES ({slots})", *row.values())


def _reconcile_automatic_claims(session: Session, board: Board) -> None:
    """Withdraw the claims that hooks took too late, and give the rest a fresh epoch.

    Hooks take claims without asking the remote.
    """
    db, grants = session.db, dict[int, list[Lease]]()
    for lease in leases.select(db, "ending IS NULL AND NOT sent"):
        grants.setdefault(lease.epoch, []).append(lease)
    for epoch, group in grants.items():
        rivals = (
            theirs
            for mine in group
            if mine.mode != Mode.INTENT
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


def _take_in_waiters(db: Sidecar, board: Board, me: str) -> None:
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
    """Rename the worktrees here whose derived name another clone brought to the board first."""
    taken = {m["name"] for home, c in board.clones.items() if home != me for m in c["members"]}
    clashing = [member for member in session.members if member.id and member.derived in taken]
    for member in clashing:
        roster.rename(session.db, member, f"{member.derived}-{me[:4]}")
    if clashing:
        session.refresh()


def disown(db: Sidecar, former: str) -> None:
    """Hand the leases that were sent as `former` to the clone that this one is a copy of."""
    with db.transaction():
        db.run(
            "UPDATE leases SET home = ?1, worktree = ?1 || '/' || worktree "
            "WHERE sent AND home IS NULL",
            former,
        )
        db.run("DELETE FROM waiters WHERE ticket IS NOT NULL")
