"""The review items that a person has rejected, kept in refs/notes/gitsem/rejections."""

import time
from collections.abc import Collection
from typing import NamedTuple

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewItem
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store import ledger, notices, shapes
from gitsem.store.ledger import Record
from gitsem.store.notices import Notice
from gitsem.store.session import Session

REF = ledger.REJECTIONS

_KEPT = 2000
_NEWS_SECONDS = 7 * 86400
_SHAPE: shapes.Shape = {
    "kind": shapes.among("rejected"),
    "at": shapes.number,
    "by": shapes.name,
    "why": shapes.words,
    "undone?": shapes.oid,
    "item": lambda item: isinstance(item, dict) and review.is_item(item),
}


class Rejection(NamedTuple):
    item: ReviewItem
    by: str
    why: str
    at: float
    undone: Oid | None = None  # the source of the landing that was taken back; None if it was held

    @classmethod
    def from_json(cls, record: Record) -> "Rejection":
        item = ReviewItem.from_json(record["item"])
        return cls(item, record["by"], record["why"], record["at"], record.get("undone"))

    def to_json(self) -> Record:
        return {
            "v": ledger.FORMAT,
            "kind": "rejected",
            "id": self.item.id,
            "at": self.at,
            "by": self.by,
            "why": self.why,
            "undone": self.undone,
            "item": self.item.to_json(),
        }


def read(repo: Repo) -> list[Rejection]:
    [stored] = ledger.read(repo, [REF])
    return [Rejection.from_json(record) for record in stored if shapes.fits(record, _SHAPE)]


def add(repo: Repo, rejection: Rejection) -> None:
    """Store it and take its item off the review list, both or neither."""
    item = rejection.item

    def with_rejection(stored: list[Record]) -> list[Record]:
        others = [record for record in stored if record.get("id") != item.id]
        return [*others, rejection.to_json()][-_KEPT:]

    changes = {REF: with_rejection, review.REF: lambda stored: review.without(item, stored)}
    ledger.update(repo, changes, "Reject")


def lift(repo: Repo, ids: Collection[str]) -> None:
    """Forget these rejections, since a person has accepted the items after all."""
    ledger.update(repo, {REF: lambda stored: [x for x in stored if x.get("id") not in ids]}, "Lift")


def tell(session: Session, rejection: Rejection) -> None:
    """Give both agents the person's words, once."""
    item, db = rejection.item, session.db
    said = text.quoted(rejection.why, 1000)
    whose = f" of {item.against}'s work" if item.against else ""
    if item.held_branch:
        outcome = f"{item.held_branch} will not land as it is"
    else:
        outcome = "Your whole landing has been undone; the rest of it may land again"
    messages = {item.agent: f"a person rejected your {item.kind}{whose}: {said}. {outcome}"}
    if item.against and item.against != item.agent:
        words = f"a person rejected {item.agent}'s {item.kind} of your work: {said}. Yours stands"
        messages[item.against] = words
    with db.transaction():
        for agent, words in messages.items():
            if notices.first_time(db, agent, f"rejected {item.id} {rejection.at}"):
                notices.withdraw(db, agent, f"undone {rejection.undone}")
                notices.post(db, agent, Notice("rejected", rejection.by, words), item.id)


def tell_of_recent(session: Session) -> None:
    """For those that were made in another clone."""
    for rejection in read(session.repo):
        if rejection.at > time.time() - _NEWS_SECONDS:
            tell(session, rejection)
