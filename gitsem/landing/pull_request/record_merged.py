"""Recording the landings that a host has made, by merging this clone's pull requests."""

from collections.abc import Sequence

from gitsem.accord import overrides, review
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.throwaway import throwaway_objects
from gitsem.history import landed
from gitsem.history.arrival import Copy, moves_of
from gitsem.landing import client, notify, queue
from gitsem.landing.build import parts
from gitsem.landing.model import Kind, Request, Result, State
from gitsem.landing.publish import announce, notes, pushes
from gitsem.landing.pull_request import find_merged, offered
from gitsem.landing.pull_request.offered import Offer
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import GateRecord, GateStatus, Landing, Via
from gitsem.store.session import Session

_FIRST_LOOK = 200  # commits of the target
_MOST_MOVES = 2000
_HOOK_SECONDS = 2  # a commit is dated before its hooks claim what it holds


def record(session: Session, target: Target, last: Oid | None) -> None:
    """Find this clone's branches among what the target has gained since it stood at `last`.

    Each is queued as a finished push, so that a crash leaves it for the next command.
    """
    db, git = session.db, session.repo.git
    pushes.complete(session)  # those have their notes already
    if not (last and git.resolve(last)):
        last = log.ids(git, [target.tip], most=_FIRST_LOOK, first_parent=True)[-1]
    unnoted = [x for x in landed.between(git, last, target.tip, _MOST_MOVES) if not x.is_noted]
    if not unnoted:
        return
    view = TargetView(session, target, session.config)
    gained = set(log.ids(git, [target.tip, f"^{last}"]))
    for copy, offer in _arrivals(view, last, unnoted[::-1], gained):
        commits = log.reachable(offer.commits, copy.original).values()
        own_commits = [commit for commit in commits if commit.id in offer.own]
        request = _request(session, copy, offer, own_commits)
        at = next(move.at for move in unnoted if move.commit == copy.commit)
        result = _result(view, request, copy, offer, own_commits, at)
        with db.transaction():
            queue.forget(db, request.branch, State.PROPOSED)
            queue.transition(db, queue.add(db, request), State.PUSHING, result)
    pushes.complete(session)
    _report_overrides(view, last, gained)


def _arrivals(
    view: TargetView, last: Oid, unnoted: Sequence[Landing], gained: set[Oid]
) -> list[tuple[Copy, Offer]]:
    """The branches that arrived with these moves of the target. Both are oldest first."""
    moves = moves_of(view.git, [(x.base, x.commit) for x in unnoted])
    found = []
    with throwaway_objects(view.session.repo, view.git) as git:
        for offer in offered.since(view.session, last, view.reflogs):
            if copy := find_merged.find(git, moves, gained, offer):
                found.append((copy, offer))
    # A commit has one note. Of a stack that was merged in one piece, the top gets it.
    order = {landing.commit: place for place, landing in enumerate(unnoted)}
    return sorted(found, key=lambda pair: (order[pair[0].commit], -len(pair[1].commits)))


def _request(session: Session, copy: Copy, offer: Offer, commits: Sequence[Commit]) -> Request:
    """It is dated when the work was sent: claims and plans since are for the agent's next task."""
    request = client.draft(session, offer.branch, copy.original, Kind.MERGED)
    proposal = offer.proposal
    if proposal and proposal.source == copy.original:
        return request._replace(agent=proposal.agent, intent=proposal.intent, created=proposal.at)
    if session.repo.tip(offer.branch) != copy.original:
        newest = commits[0]
        return request._replace(intent=newest.subject, created=newest.authored + _HOOK_SECONDS)
    return request


def _result(
    view: TargetView,
    request: Request,
    copy: Copy,
    offer: Offer,
    commits: Sequence[Commit],
    at: float,
) -> Result:
    git, agent = view.git, request.agent
    landing = Landing(
        commit=copy.commit,
        base=copy.base,
        source=_as_its_agent_has_it(view.session, copy.original, offer),
        agent=agent,
        branch=offer.branch,
        intent=request.intent,
        target=view.onto.name,
        via=Via.PULL_REQUEST,
    )
    part = parts.new_part(view, landing, commits, as_of=request.created)
    written = overrides.in_paperwork(git, landing, part.paperwork)
    declared = [override for override in written if override.declared <= request.created]
    declared += overrides.by_trailer(git, agent, commits, known=declared)
    declared += overrides.by_revert(git, landing, commits, view.protected, view.protected)
    note, items = notes.for_landing(
        git,
        part.landing,
        GateRecord(GateStatus.LEFT_TO_HOST),
        declared,
        known=[part.landing, *view.protected],
        lifted=[],
    )
    ended_pins = offer.proposal.ended_pins if offer.proposal else []
    written_later = {x.id for x in part.paperwork.messages if x.at > request.created}
    return Result(
        commit=copy.commit,
        base=copy.base,
        landings=[note._replace(at=at, ended_pins=ended_pins)],
        review=review.one_per_dispute(items),
        closes=[x for x in parts.used_up(view.session.repo, part) if x.id not in written_later],
    )


def _as_its_agent_has_it(session: Session, merged: Oid, offer: Offer) -> Oid:
    """The branch's own commit, if a sync has pushed a copy of that in its place."""
    tip = session.repo.tip(offer.branch)
    if tip is None or offer.proposal is None or offer.proposal.source != merged:
        return merged
    own, wanted = log.reachable(offer.commits, tip), offer.commits[merged].mark
    return next((id_ for id_, x in own.items() if id_ in offer.sent and x.mark == wanted), merged)


def _report_overrides(view: TargetView, last: Oid, gained: set[Oid]) -> None:
    """Report those that people elsewhere have declared, by trailer, against landings from here."""
    session, git, tip = view.session, view.git, view.onto.tip
    if not log.with_trailer(git, [tip, f"^{last}"], "Override", "Kept-work"):
        return
    known = landed.recent(git, tip, view.now - view.settings.accord_protect, unnoted=True)
    ours = [landing for landing in reversed(known) if landing.is_noted]
    new_moves = [x for x in known if not x.is_noted and x.commit in gained]
    items = []
    for move in new_moves:
        commits = log.commits(git, [move.commit, f"^{move.base}"])
        for override in overrides.by_trailer(git, move.agent, commits):
            newest_by_loser = {x.agent: x for x in ours if override.covers(git, x)}
            items += [
                review.about_landing(
                    override.review_kind, move, words=override.text, theirs=theirs, key=override.id
                )
                for theirs in newest_by_loser.values()
            ]
    review.add(session.repo, items)
    for item in items:
        announce.override_item(session, item, accepted=False)
    notify.review_items(session, items)
