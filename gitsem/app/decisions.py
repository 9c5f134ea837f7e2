"""What waits for a person, and carrying out what they decide."""

import time
from collections.abc import Sequence

from gitsem import text
from gitsem.accord import parking, rejections, review
from gitsem.accord.rejections import Rejection
from gitsem.accord.review import ReviewItem
from gitsem.app import abandoned, landing_report
from gitsem.errors import Hint, Refusal
from gitsem.git.run import Oid
from gitsem.history.standing import TargetHistory
from gitsem.landing import client, commands, undo
from gitsem.landing.model import Request, State
from gitsem.store import attempts, audit, notices
from gitsem.store.landing_note import UNDO_PREFIX
from gitsem.store.notices import Notice
from gitsem.store.session import Session


def waiting(session: Session) -> list[ReviewItem]:
    """One item for each dispute. Work that was dropped over a listed dispute is part of that."""
    items = review.waiting(session.repo)
    disputes = {frozenset((item.agent, item.against)) for item in items if item.against}
    parked = {item.agent for item in items if item.kind in parking.KINDS}
    dropped = [x for x in abandoned.abandoned(session) if x.agent not in parked]
    dropped = [x for x in dropped if not attempts.under_way(session.db, x.agent)]
    return items + [x for x in dropped if frozenset((x.agent, x.against)) not in disputes]


def can_be_rejected(item: ReviewItem) -> bool:
    """Whether there is a branch to bounce or a landing to undo."""
    return bool(item.held_branch or item.commit)


def accept_command(item: ReviewItem) -> str:
    return text.command("git", "plan", "--review", "--accept", item.id)


def reject_command(item: ReviewItem, why: str = "rejected") -> str:
    return text.command("git", "plan", "--review", "--reject", item.id, "-m", why)


def accept(session: Session, items: Sequence[ReviewItem]) -> list[Request]:
    """Returns the held requests that this has set going again."""
    ids = [item.id for item in items]
    abandoned.dismiss(session, ids)
    review.accept(session.repo, ids, session.agent)
    for rejection in rejections.read(session.repo):
        if (item := rejection.item).id in ids:
            words = f"a person has accepted your {item.kind} after all{way_back(session, item)}"
            notices.post(session.db, item.agent, Notice("accepted", session.agent, words), item.id)
    rejections.lift(session.repo, ids)
    for item in items:
        audit.record(session.db, session.agent, "accept", f"{item.id} ({item.kind})")
    return commands.resume_accepted(session)


def answer(session: Session, items: Sequence[ReviewItem], words: str) -> None:
    """Close the items with these words, and pass them on."""
    abandoned.dismiss(session, [item.id for item in items])
    for item in items:
        said = {"agent": item.agent, "question": item.text, "answer": words}
        review.accept(session.repo, [item.id], session.agent, said)
        audit.record(session.db, session.agent, "answer", f"{item.id}: {text.quoted(words)}")
    parking.tell_of_answers(session)


def way_back(session: Session, item: ReviewItem) -> str:
    """The end of a sentence, with the command that lands a rejected item's work after all."""
    if branch := item.held_branch:
        is_undo = branch.startswith(UNDO_PREFIX) and not session.repo.tip(branch)
        words = ["--undo", branch.removeprefix(UNDO_PREFIX)] if is_undo else [branch]
        return f"; to land it: {text.command('git', 'land', *words)}"
    landings = TargetHistory(session)
    if undoing := landings.undone.get(Oid(item.commit or "")):
        return f"; to bring it back: {text.command('git', 'land', '--undo', undoing.commit[:12])}"
    return ""


def reject(session: Session, item: ReviewItem, why: str, *, patience: float) -> Request | None:
    """Bounce the held branch, or undo the landing. Returns the undo, if there was one.

    Nothing is recorded until the undo has landed, so an item whose undo fails stays open.
    """
    undone = None if item.held_branch else _undo(session, item, why, patience)
    source = undone.undoes if undone else None
    rejection = Rejection(item, by=session.agent, why=why, at=time.time(), undone=source)
    _tell_the_other_losers(session, rejection)
    rejections.add(session.repo, rejection)
    audit.record(session.db, session.agent, "reject", f"{item.id}: {text.quoted(why)}")
    pass_on(session, rejection)
    return undone


def _tell_the_other_losers(session: Session, rejection: Rejection) -> None:
    """They were promised a review, and their items go with the landing that is undone."""
    item = rejection.item
    if item.held_branch:
        return
    others = {x.against for x in review.waiting(session.repo) if x.commit == item.commit}
    why = text.quoted(rejection.why, 1000)
    words = (
        f"a person rejected {item.agent}'s landing, which changed your work: {why}. Yours stands"
    )
    for agent in filter(None, others - {item.agent, item.against}):
        notices.post(session.db, agent, Notice("rejected", rejection.by, words), item.id)


def pass_on(session: Session, rejection: Rejection) -> None:
    """Let the queue and the agents know of a stored rejection. Doing it twice is harmless."""
    commands.bounce_rejected(session, rejection)
    rejections.tell(session, rejection)


def _undo(session: Session, item: ReviewItem, why: str, patience: float) -> Request:
    landing = undo.find(session.repo, Oid(item.commit or ""))
    request = undo.request_for(session, landing, by_person=True, winner=item.against)
    if item.kind in review.DECLARED and item.against:
        # What comes back is the loser's work, to be protected in their name.
        request = request._replace(restores=item.against, intent=item.their_goal or request.intent)
    queued = client.enqueue(session, request)
    [request] = client.follow(session, [queued], patience, landing_report.Progress(session))
    again = reject_command(item, why)
    if request.is_active:
        where = landing_report.place(session, request)
        message = f"timed out waiting for {request.branch}: {where}. {item.id} is still open"
        raise Refusal(message, [Hint("it keeps its place; to finish:", again)], reason="timeout")
    client.acknowledge(session, request)
    if request.state not in (State.LANDED, State.PROPOSED):
        opening = f"{item.id} stays open, as its undo bounced"
        raise landing_report.refusal(session, request, again, opening)
    return request
