"""refs/notes/gitsem/review: what waits for a person, and what they have accepted."""

import hashlib
from collections.abc import Collection, Sequence

from gitsem.git.refs import RefUpdate
from gitsem.git.repo import Repo
from gitsem.store import ledger, shapes
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record
from gitsem.store.shapes import name, oid, words

REF = ledger.REVIEW
KEPT_ACCEPTED = 2000

_ITEM: shapes.Shape = {
    "agent": name,
    "against?": name,
    "text": words,
    "commit?": oid,
    "paths": [words],
    "goal?": words,
    "their_goal?": words,
    "branch?": name,
}


def item(
    kind: str, agent: str, against: str | None, words: str, key: str, **more: object
) -> Record:
    """`key` says which event it is, so that seeing an event twice makes one item."""
    record = ledger.new_record(kind, agent=agent, against=against, text=words, key=key, **more)
    return record | {"id": _id_of(record)}


def _id_of(record: Record) -> str:
    event = (record["kind"], record["agent"], record["against"], record["key"])
    return hashlib.sha256(ascii(event).encode()).hexdigest()[:8]


def about(
    kind: str, me: Landing, theirs: Landing | None, paths: Sequence[str], words: str, key: str = ""
) -> Record:
    """An item on a landing, with both agents' goals and the diff to read."""
    return item(
        *(kind, me.agent, theirs.agent if theirs else None, words, f"{me.source} {key or words}"),
        commit=me.commit,
        base=me.base,
        paths=list(paths[:50]),
        goal=me.goal,
        their_goal=theirs.goal if theirs else None,
    )


def waiting(repo: Repo) -> list[Record]:
    records = _well_formed(ledger.read(repo, [REF])[0])
    done = {record["id"] for record in records if record["kind"] == "accepted"}
    return [record for record in records if record["id"] not in done]


def accepted(repo: Repo) -> set[str]:
    return {r["id"] for r in _well_formed(ledger.read(repo, [REF])[0]) if r["kind"] == "accepted"}


def _well_formed(records: list[Record]) -> list[Record]:
    return [
        {"against": None} | r if r["kind"] != "accepted" else r
        for r in records
        if shapes.fits(r, {"kind": name, "id": name})
        and (r["kind"] == "accepted" or shapes.fits(r, _ITEM))
        and (not r.get("commit") or oid(r.get("base")))
    ]


def _with(items: Sequence[Record]) -> ledger.Change:
    def change(stored: list[Record]) -> list[Record]:
        records = _well_formed(stored)
        # A newer try from a branch takes the place of the one that was held.
        tried = {new.get("branch") for new in items if new.get("held")}
        stale = [r for r in records if r.get("held") and r.get("branch") in tried]
        kept = [r for r in records if r not in stale]
        known = {record["id"] for record in kept}
        return kept + [new for new in items if new["id"] not in known]

    return change


def adding(repo: Repo, items: Sequence[Record]) -> list[RefUpdate]:
    return ledger.changing(repo, {REF: _with(items)}, "List for review") if items else []


def add(repo: Repo, items: Sequence[Record]) -> None:
    if items:
        ledger.update(repo, {REF: _with(items)}, "List for review")


def withdraw_held(repo: Repo, branch: str) -> None:
    def change(records: list[Record]) -> list[Record]:
        return [r for r in records if not (r.get("held") and r.get("branch") == branch)]

    ledger.update(repo, {REF: change}, "Withdraw")


def accept(repo: Repo, ids: Collection[str], by: str) -> None:
    def change(stored: list[Record]) -> list[Record]:
        records = _well_formed(stored)
        # An item whose agent was renamed has another id when its branch is judged again.
        chosen = [r for r in records if r["id"] in ids and r.get("held") and "key" in r]
        every_id = dict.fromkeys([*ids, *map(_id_of, chosen)])
        done = [r for r in records if r["kind"] == "accepted" and r["id"] not in every_id]
        done += [ledger.new_record("accepted", by=by) | {"id": id_} for id_ in every_id]
        rest = [r for r in records if r["kind"] != "accepted" and r["id"] not in ids]
        return done[-KEPT_ACCEPTED:] + rest

    ledger.update(repo, {REF: change}, "Accept")
