"""Tasks that wait for a person's words: an agent has asked, or a run has given up.

Each is an item of the review list, so other clones see it. An answer takes the item's place there.
"""

import time
from collections.abc import Collection
from typing import NamedTuple

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.git.repo import Repo
from gitsem.store import ledger, notices, shapes
from gitsem.store.notices import Notice
from gitsem.store.session import Session

KINDS = (ReviewKind.QUESTION, ReviewKind.ABANDONED)

_NEWS_SECONDS = 7 * 86400
_ANSWER: shapes.Shape = {
    "id": shapes.name,
    "at": shapes.number,
    "by": shapes.name,
    "agent": shapes.name,
    "question": shapes.words,
    "answer": shapes.words,
}


class Answer(NamedTuple):
    id: str  # the item's
    at: float
    by: str
    agent: str
    question: str
    answer: str


def parked(repo: Repo) -> dict[str, ReviewItem]:
    """The item that each parked agent waits on; a question, if it has both kinds."""
    items = [item for item in review.waiting(repo) if item.kind in KINDS]
    items.sort(key=lambda item: item.kind == ReviewKind.QUESTION)
    return {item.agent: item for item in items}


def answers(repo: Repo) -> dict[str, list[Answer]]:
    """By the agent that was answered, oldest first."""
    [stored] = ledger.read(repo, [review.REF])
    found: dict[str, list[Answer]] = {}
    for record in sorted((x for x in stored if shapes.fits(x, _ANSWER)), key=lambda x: x["at"]):
        found.setdefault(record["agent"], []).append(Answer(*map(record.get, Answer._fields)))  # type: ignore[arg-type]
    return found


def tell_of_answers(session: Session) -> None:
    """Give this clone's agents the recent answers to them, each once."""
    by_agent, db = answers(session.repo), session.db
    for agent in by_agent.keys() & {member.agent for member in session.members}:
        for given in by_agent[agent]:
            is_recent = given.at > time.time() - _NEWS_SECONDS
            if is_recent and notices.first_time(db, agent, f"answer {given.id}"):
                words = (
                    f"a person has answered {text.quoted(given.question)}: "
                    f"{text.quoted(given.answer, text.MAX_TEXT)}"
                )
                notices.post(db, agent, Notice("answer", given.by, words), given.id)


def withdraw(repo: Repo, agent: str, kinds: Collection[str] = KINDS) -> None:
    """Take the agent's items off the list, since they wait for nobody any more."""
    review.withdraw(repo, lambda x: x.get("kind") in kinds and x.get("agent") == agent)
