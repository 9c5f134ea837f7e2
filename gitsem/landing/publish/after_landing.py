"""What follows a landing: plans close, claims are released, and those concerned are told."""

from collections.abc import Sequence

from gitsem import text
from gitsem.accord import overlap_notices, records, review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.claims import leases
from gitsem.git.run import Oid
from gitsem.history import authorship, work_start
from gitsem.landing import queue, red
from gitsem.landing.model import SYNC_AGENT, Outcome, Request
from gitsem.landing.publish import announce, release_claims
from gitsem.landing.publish.release_claims import LandedWork
from gitsem.lost_work import handed_over
from gitsem.store import intents, notices
from gitsem.store.landing_note import Landing, Via
from gitsem.store.session import Session


def follow_up(
    session: Session, batch: Sequence[Outcome], remarks: Sequence[str] = ()
) -> list[Outcome]:
    """Do what is due now that the target has moved, and return the outcomes with remarks on it.

    It is safe to repeat after a crash, so the outcomes are stored only afterwards.
    """
    every = [landing for outcome in batch for landing in outcome.result.landings]
    used = {record for outcome in batch for record in outcome.result.closes}
    records.close(session.repo, [x for x in every if x.agent != SYNC_AGENT], used)
    announce.target_moved(session, [x for x in every if x.via is not Via.SYNC])
    finished = []
    for request, state, result in batch:
        said = [*result.remarks, *remarks]
        if result.landings:
            said += _finish_work(session, request, result.landings, every[-1].commit)
        for landing in result.landings:
            _announce_rewrites(session, landing, result.review)
            if landing.by_person:
                announce.undone(session, landing)
            elif request.restores not in (None, request.agent):
                announce.restored(session, landing, by=request.agent)
        said += _announce_review_items(session, result.review)
        if result.landings and (victims := red.note_landing(session, every[-1])):
            waiting = text.listed([victim.branch for victim in victims])
            said.append(f"the target is green again; to queue {waiting} again: git land --retry")
        finished.append(Outcome(request, state, result._replace(remarks=said)))
    _forget_old(session)
    return finished


def _announce_rewrites(session: Session, landing: Landing, items: Sequence[ReviewItem]) -> None:
    """Tell each owner whose work was adapted, or declared kept. One item stands for all those."""
    announce.adapted(session, landing)
    if kept := [override for override in landing.overrides if override.is_kept and override.covers]:
        ids = {item.id for item in items if item.kind == ReviewKind.KEPT}
        accepted = ids <= review.accepted(session.repo)
        for override in kept:
            announce.noted_override(session, landing, override, accepted=accepted)


def _announce_review_items(session: Session, items: Sequence[ReviewItem]) -> list[str]:
    """Tell those whose work was overridden. Returns the remarks for the lander."""
    accepted = review.accepted(session.repo) if items else set()
    for item in items:
        covers_anothers = item.their_goal is not None and item.against != item.agent
        if item.kind == ReviewKind.OVERRIDE and covers_anothers:
            announce.override_item(session, item, accepted=item.id in accepted)
    return [f"listed for review ({x.kind}): {x.id}" for x in items if x.id not in accepted]


def _finish_work(
    session: Session, request: Request, landings: Sequence[Landing], tip: Oid
) -> list[str]:
    """Finish each agent's share of one request. Returns the remarks on the last."""
    remarks: list[str] = []
    for landing in () if request.mode.is_sync else landings:
        if landing.via is Via.UPSTREAM:
            continue
        work = LandedWork.of(request)
        if landing.is_carried and landing.agent != request.agent:
            owners = (m.id for m in session.members if m.worktree.branch == landing.branch)
            work = _carried_work(landing, next(owners, None), request.created)
            announce.carried(session, landing, by=request.agent)
        remarks = release_claims.release(session, work, tip, landing.target)
        _start_afresh(session, work, landing)
    return remarks


def follow_up_from_elsewhere(session: Session, found: Sequence[Landing]) -> None:
    """Do this clone's share for landings (oldest first) that another clone has made."""
    announce.target_moved(session, [x for x in found if x.via not in (Via.SYNC, Via.PUBLISH)])
    agents_here = {member.agent: member for member in session.members}
    for landing in found:
        announce.adapted(session, landing)
        for message in landing.agreements:
            overlap_notices.deliver(session, landing.agent, message.to, message)
        if landing.by_person:
            announce.undone(session, landing)
        else:
            accepted = session.config.accord_overrides == "hold"
            for override in landing.overrides:
                if override.covers:
                    announce.noted_override(session, landing, override, accepted=accepted)
        if landing.is_carried and (owner := agents_here.get(landing.agent)):
            announce.carried(session, landing, by="another clone")
            work = _carried_work(landing, owner.id, landing.at)
            release_claims.release(session, work, found[-1].commit, landing.target)
            _start_afresh(session, work, landing)


def _carried_work(landing: Landing, worktree: str | None, sent_at: float) -> LandedWork:
    return LandedWork(landing.agent, landing.branch, landing.source, worktree, sent_at)


def _start_afresh(session: Session, work: LandedWork, landing: Landing) -> None:
    """Note where the branch's next piece of work begins."""
    git = session.repo.git
    is_detached = work.branch == work.source
    key = work.worktree if work.worktree and is_detached else work.branch
    # Whatever the branch still has to land was written without the landings that it lacks.
    had = git.merge_base(landing.source, landing.commit) if git.resolve(landing.source) else None
    work_start.note(session, key, work.worktree, had or landing.commit, begun=False)
    if landing.plan and intents.noted_goal(session, work.agent) == landing.goal:
        intents.note_goal(session, work.agent, "")


def _forget_old(session: Session) -> None:
    with session.db.transaction():
        queue.forget_old(session.db)
        notices.forget_old(session.db)
        leases.forget_old(session.db)
        authorship.forget_old(session)
        handed_over.forget_old(session)
