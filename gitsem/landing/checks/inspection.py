"""What every check is given, and what it may find."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem.accord import overrides
from gitsem.accord.overrides import Override
from gitsem.accord.review import ReviewItem
from gitsem.gate.run import Gate
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Oid
from gitsem.history import arrival, authorship, landed, work_start
from gitsem.history.arrival import Copy
from gitsem.history.work_start import Start
from gitsem.landing.build import parts
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.build.intake import Intake
from gitsem.landing.build.merger import Merger
from gitsem.landing.build.parts import Part
from gitsem.landing.change import Change
from gitsem.landing.model import Problem
from gitsem.landing.target_view import TargetView
from gitsem.pins.owed import Pin
from gitsem.settle.merges import would_settle
from gitsem.store.landing_note import Adapted, Landing, Settled, SettledBy, Via


class PlacedPart(NamedTuple):
    """A part of the candidate, with the landings (newest first) that it must respect."""

    part: Part
    concurrent: Sequence[Landing]  # landed after its work began
    earlier: Sequence[Landing]  # the parts before it in the same candidate
    known: Sequence[Landing]  # both of those, and the landings of the `protect` period
    overrides: Sequence[Override]  # those that its agent has declared
    began: Oid | None = None  # the target as it was then


class Inspection(NamedTuple):
    change: Change
    parts: Sequence[PlacedPart] = ()  # the request's own last; none if the branch does not merge
    commits: Sequence[Commit] = ()  # all its unlanded commits, as the branch has them
    carried_agents: Sequence[str] = ()
    ahead: Sequence[Landing] = ()  # stacked beneath it in the batch, newest first
    lacked: Sequence[Landing] = ()  # what the target has and the branch has not
    settled: Sequence[Settled] = ()
    copies: Sequence[Copy] = ()  # those of its commits that have landed under other ids
    gate: Gate | None = None  # None where no test may be run
    # If it takes an upstream in: the candidate as a change of that, among colleagues' landings.
    upstream: PlacedPart | None = None

    @property
    def sides(self) -> list[PlacedPart]:
        """All that must keep others' work."""
        return [*self.parts, *filter(None, [self.upstream])]


class Lifted(NamedTuple):
    """Another's work that the candidate removes, under an override."""

    override: Override
    landing: Landing
    path: str
    at_stake: Sequence[str] = ()  # what is lost, worded for a reader


# A problem bounces the request, a pin is run after the gate, what is adapted is noted, and the
# rest go to a person.
Finding = Problem | Pin | Adapted | Lifted | ReviewItem


def inspect(
    view: TargetView, merger: Merger, candidate: Candidate, ahead: Sequence[Landing]
) -> Inspection:
    """Split the candidate into its parts, and place each among the landings."""
    placed: list[PlacedPart] = []
    taken_in = candidate.divergence.intake
    own_copies = {copy.commit for copy in candidate.divergence.copies}  # made by hand
    for part in parts.split(view, merger, candidate):
        mine = part.landing
        view.remember_paths(mine, part.changes)
        if taken_in:  # what colleagues have seen, they may change
            seen = arrival.with_originals(view.git, taken_in.commit, taken_in.originals)
            began: Start | None = Start(view.git.merge_base(candidate.base, seen) or candidate.base)
            concurrent, protected = [*ahead, *view.landed_since(seen)], []
        else:
            began, protected = _work_began(view, candidate, mine), view.protected
            concurrent = [*ahead, *_landed_since_work_began(view, began, mine)]
        concurrent = [x for x in concurrent if x.is_noted or x.commit not in own_copies]
        earlier = [before.part.landing for before in reversed(placed)]
        known = list({x.commit: x for x in (*earlier, *concurrent, *protected)}.values())
        declared = _declared(view, part, [*known, *(taken_in.landings if taken_in else ())])
        placed.append(PlacedPart(part, concurrent, earlier, known, declared, began and began.fork))
    return Inspection(
        change=candidate.change,
        parts=placed,
        commits=candidate.divergence.commits,
        carried_agents=[author.agent for author in candidate.carried.values()],
        ahead=ahead,
        lacked=candidate.divergence.lacked,
        copies=candidate.divergence.copies,
        settled=candidate.settled,
        upstream=_against_the_upstream(view, taken_in, placed[-1]) if taken_in else None,
    )


def _against_the_upstream(view: TargetView, taken_in: Intake, own: PlacedPart) -> PlacedPart:
    [changes] = log.changes_between(view.git, [(taken_in.commit, own.part.after)])
    part = own.part._replace(before=taken_in.commit, changes=changes)
    return PlacedPart(part, taken_in.landings, (), taken_in.landings, own.overrides)


def inspect_unmerged(view: TargetView, change: Change) -> Inspection:
    """A branch that does not merge, as far as its paperwork can be judged from where it forks.

    One that has others' commits, or commits that have landed, is left for when it merges.
    """
    request, git = change.request, view.git
    lacked = view.landed_since(change.before)
    commits = log.commits(git, [request.source, f"^{view.onto.tip}"])
    authors = authorship.authors(view.session, commits, request.branch, view.reflogs).values()
    has_landed_in_part = not {x.source for x in lacked}.isdisjoint(x.id for x in commits)
    if has_landed_in_part or any(author.agent != request.agent for author in authors):
        return Inspection(change)
    landing = Landing(
        commit=request.source,
        base=change.before,
        source=request.source,
        agent=request.agent,
        branch=request.branch,
        intent=request.intent,
    )
    part = parts.new_part(view, landing, commits, as_of=request.created)
    [merged] = merge_many(git, [(request.source, view.onto.tip)])
    settling = would_settle(git, merged, view.settings) if isinstance(merged, Merge) else []
    return Inspection(
        change=change,
        parts=[PlacedPart(part, concurrent=lacked, earlier=(), known=lacked, overrides=())],
        settled=[Settled(path, SettledBy.RULES) for path in settling],
    )


def _declared(view: TargetView, part: Part, known: Sequence[Landing]) -> list[Override]:
    git, mine = view.git, part.landing
    others = [landing for landing in known if landed.is_anothers(landing, mine)]
    found = overrides.in_paperwork(git, mine, part.paperwork)
    found += overrides.by_trailer(git, mine.agent, part.commits, known=found)
    if mine.undoes:  # what it takes back may be a sync, which is nobody's work
        known = [*known, *(x for x in view.recent if x.via is Via.SYNC)]
    return found + overrides.by_revert(git, mine, part.commits, others, known)


def _landed_since_work_began(view: TargetView, began: Start | None, mine: Landing) -> list[Landing]:
    git = view.git
    if began is None:
        return []
    found = view.landed_since(began.fork)
    if began.since:
        found = found + view.with_tests(landed.after(git, began.fork, began.since))
    own = next((x for x in found if not landed.is_anothers(x, mine)), None)
    if own is None:
        return found
    # Its own last landing was a new start, from as much of the target as the branch had then.
    had = git.merge_base(own.source, own.commit) if git.resolve(own.source) else None
    lacked = {x.commit for x in view.landed_since(had or own.commit)}
    return [x for x in found if x.commit in lacked and landed.is_anothers(x, mine)]


def _work_began(view: TargetView, candidate: Candidate, mine: Landing) -> Start | None:
    divergence = candidate.divergence
    if view.has_history_alone:  # this clone's reflog says only when the clone was made
        first_commit = min((commit.authored for commit in divergence.commits), default=None)
        return Start(divergence.fork, first_commit)
    worktree = None if mine.is_carried else candidate.request.worktree
    is_detached = mine.branch == mine.source
    return work_start.find(
        view.session,
        key=worktree if worktree and is_detached else mine.branch,
        worktree=worktree,
        tip=mine.source,
        target=view.onto.tip,
        landed=[x.source for x in (*divergence.lacked, *view.protected)],
        fork=None if mine.is_carried else divergence.fork,
    )
