"""The review list: what waits for a person, and what they have accepted.

It is kept in refs/notes/gitsem/review.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitsem import text
from gitsem.git.refs import RefUpdate
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store import ledger, shapes
from gitsem.store.landing_note import Landing
from gitsem.store.ledger import Record

REF = ledger.REVIEW
KEPT_ACCEPTED = 2000
MOST_PATHS = 50
MOST_LINES_AT_STAKE = 16

_ACCEPTED = "accepted"  # the kind of record that takes an accepted item's place
_ITEM_SHAPE: shapes.Shape = {
    "agent": shapes.name,
    "against?": shapes.name,
    "text": shapes.words,
    "commit?": shapes.oid,
    "paths": [shapes.words],
    "goal?": shapes.words,
    "their_goal?": shapes.words,
    "branch?": shapes.name,
    "at_stake?": [shapes.words],
    "covers?": [shapes.oid],
    "needed_for?": [shapes.oid],
}


class ReviewKind(StrEnum):
    OVERRIDE = "override"
    KEPT = "kept"
    APPROVAL = "approval"
    TEST_CHANGED = "test-changed"
    CONFIG = "config"
    BYPASS = "bypass"
    ABANDONED = "abandoned"
    QUESTION = "question"


# What an agent declares to get past the protection of another's work.
DECLARED = (ReviewKind.OVERRIDE, ReviewKind.KEPT)


class ReviewItem(NamedTuple):
    id: str
    kind: str  # a ReviewKind, or one that a later release wrote
    agent: str
    against: str | None
    text: str
    key: str | None  # which event it is, so that seeing an event twice makes one item
    at: float
    paths: Sequence[str] = ()
    goal: str | None = None
    their_goal: str | None = None
    base: Oid | None = None  # the diff to read is from here...
    commit: Oid | None = None  # ...to here
    held_branch: str | None = None  # the branch that lands only once this is accepted
    at_stake: Sequence[str] = ()  # for a reader: the lines and tests that the loser loses
    covers: Sequence[Oid] = ()  # the sources of the landings that an override covers...
    needed_for: Sequence[Oid] = ()  # ...and of those from which it takes lines or breaks tests

    @classmethod
    def from_json(cls, record: Record) -> "ReviewItem":
        return cls(
            id=record["id"],
            kind=record["kind"],
            agent=record["agent"],
            against=record.get("against"),
            text=record["text"],
            key=record.get("key"),
            at=record.get("at", 0),
            paths=record["paths"],
            goal=record.get("goal"),
            their_goal=record.get("their_goal"),
            base=record.get("base"),
            commit=record.get("commit"),
            held_branch=record.get("branch") if record.get("held") else None,
            at_stake=record.get("at_stake") or (),
            covers=record.get("covers") or (),
            needed_for=record.get("needed_for") or (),
        )

    def to_json(self) -> Record:
        record: Record = {
            "v": ledger.FORMAT,
            "kind": self.kind,
            "id": self.id,
            "at": self.at,
            "agent": self.agent,
            "against": self.against,
            "text": self.text,
            "key": self.key,
            "commit": self.commit,
            "base": self.base,
            "paths": list(self.paths),
            "goal": self.goal,
            "their_goal": self.their_goal,
            "at_stake": list(self.at_stake),
            "covers": list(self.covers),
            "needed_for": list(self.needed_for),
        }
        if self.held_branch:
            record |= {"held": True, "branch": self.held_branch}
        return record


def new_item(
    kind: ReviewKind,
    *,
    agent: str,
    words: str,
    key: str,
    against: str | None = None,
    paths: Sequence[str] = (),
    goal: str | None = None,
) -> ReviewItem:
    return ReviewItem(
        id=_id_of(kind.value, agent, against, key),
        kind=kind.value,
        agent=agent,
        against=against,
        text=words,
        key=key,
        at=time.time(),
        paths=list(paths[:MOST_PATHS]),
        goal=goal,
    )


def about_landing(
    kind: ReviewKind,
    landing: Landing,
    *,
    words: str,
    theirs: Landing | None = None,
    paths: Sequence[str] = (),
    key: str = "",
) -> ReviewItem:
    """An item on a landing, with both agents' goals and the diff to read."""
    item = new_item(
        kind,
        agent=landing.agent,
        against=theirs.agent if theirs else None,
        words=words,
        key=f"{landing.source} {key or words}",
        paths=paths,
        goal=landing.goal,
    )
    their_goal = theirs.goal if theirs else None
    return item._replace(base=landing.base, commit=landing.commit, their_goal=their_goal)


def one_per_dispute(items: Sequence[ReviewItem]) -> list[ReviewItem]:
    """Join the items of one landing that set the same two agents against each other.

    All that it declares as kept is one item, whoever the owners are.
    """
    joined: dict[object, ReviewItem] = {}
    for item in sorted(items, key=lambda item: item.kind != ReviewKind.OVERRIDE):
        key: object = (item.agent, item.against) if item.against else item.id
        if item.kind == ReviewKind.KEPT:
            key = item.kind
        joined[key] = _joined(joined[key], item) if key in joined else item
    return list(joined.values())


def _joined(first: ReviewItem, other: ReviewItem) -> ReviewItem:
    words, at_stake = first.text, [*first.at_stake, *other.at_stake]
    if other.kind != first.kind:
        at_stake.insert(0, other.text)
    elif other.text not in words:
        words = f"{words}; {other.text}"[: text.MAX_TEXT]
    return first._replace(
        text=words,
        their_goal=first.their_goal or other.their_goal,
        paths=list(dict.fromkeys([*first.paths, *other.paths]))[:MOST_PATHS],
        at_stake=at_stake[:MOST_LINES_AT_STAKE],
        covers=list(dict.fromkeys([*first.covers, *other.covers])),
        needed_for=list(dict.fromkeys([*first.needed_for, *other.needed_for])),
    )


def _id_of(kind: str, agent: str, against: str | None, key: str) -> str:
    """Acceptances are stored by id, so every release must compute the same one."""
    import hashlib  # `git land` loads this module, and makes no item

    return hashlib.sha256(ascii((kind, agent, against, key)).encode()).hexdigest()[:8]


def waiting(repo: Repo) -> list[ReviewItem]:
    records = _read(repo)
    done = {record["id"] for record in records if record["kind"] == _ACCEPTED}
    return [ReviewItem.from_json(record) for record in records if record["id"] not in done]


def accepted(repo: Repo) -> set[str]:
    """The ids of the items that a person has accepted."""
    return {record["id"] for record in _read(repo) if record["kind"] == _ACCEPTED}


def _read(repo: Repo) -> list[Record]:
    [stored] = ledger.read(repo, [REF])
    return list(filter(_is_well_formed, stored))


def _is_well_formed(record: Record) -> bool:
    if not shapes.fits(record, {"kind": shapes.name, "id": shapes.name}):
        return False
    if record.get("commit") and not shapes.oid(record.get("base")):
        return False
    return record["kind"] == _ACCEPTED or shapes.fits(record, _ITEM_SHAPE)


def is_item(record: Record) -> bool:
    """Whether `ReviewItem.from_json` can read it."""
    return _is_well_formed(record) and record["kind"] != _ACCEPTED


def adding(repo: Repo, items: Sequence[ReviewItem]) -> list[RefUpdate]:
    """The update that would list these items, for the caller to make together with others."""
    if not items:
        return []
    return ledger.changing(repo, {REF: lambda stored: _with(items, stored)}, "List for review")


def add(repo: Repo, items: Sequence[ReviewItem]) -> None:
    if items:
        ledger.update(repo, {REF: lambda stored: _with(items, stored)}, "List for review")


def _with(items: Sequence[ReviewItem], stored: list[Record]) -> list[Record]:
    """A newer try from a branch takes the place of the one that was held."""
    tried_again = {item.held_branch for item in items if item.held_branch}
    kept = [r for r in stored if _is_well_formed(r) and not _holds_one_of(r, tried_again)]
    known = {record["id"] for record in kept}
    return kept + [item.to_json() for item in items if item.id not in known]


def _holds_one_of(record: Record, branches: Collection[str]) -> bool:
    return bool(record.get("held")) and record.get("branch") in branches


def without(item: ReviewItem, stored: list[Record]) -> list[Record]:
    """The stored list without this item, and without the others on the same branch or landing."""
    branches = [item.held_branch] if item.held_branch else []

    def is_moot(record: Record) -> bool:
        is_same_landing = item.commit is not None and record.get("commit") == item.commit
        return record.get("id") == item.id or is_same_landing or _holds_one_of(record, branches)

    return [record for record in stored if not is_moot(record)]


def withdraw_held(repo: Repo, branch: str) -> None:
    """Take off the list the items that hold this branch back."""
    withdraw(repo, lambda record: _holds_one_of(record, [branch]))


def withdraw(repo: Repo, is_moot: Callable[[Record], bool]) -> None:
    ledger.update(repo, {REF: lambda stored: [x for x in stored if not is_moot(x)]}, "Withdraw")


def accept(repo: Repo, ids: Collection[str], by: str, said: Mapping[str, str] = {}) -> None:
    """`said` goes into the record of each acceptance."""

    def with_acceptances(stored: list[Record]) -> list[Record]:
        records = list(filter(_is_well_formed, stored))
        items = [record for record in records if record["kind"] != _ACCEPTED]
        every_id = dict.fromkeys(ids)
        for item in map(ReviewItem.from_json, items):
            # If its agent was renamed, it gets another id when its branch is judged again.
            if item.id in ids and item.held_branch and item.key:
                every_id[_id_of(item.kind, item.agent, item.against, item.key)] = None
        done = [r for r in records if r["kind"] == _ACCEPTED and r["id"] not in every_id]
        done += [ledger.new_record(_ACCEPTED, by=by, **said) | {"id": id_} for id_ in every_id]
        return done[-KEPT_ACCEPTED:] + [record for record in items if record["id"] not in ids]

    ledger.update(repo, {REF: with_acceptances}, "Accept")
