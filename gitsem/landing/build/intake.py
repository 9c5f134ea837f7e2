"""The upstream's commits that a request brings with it. They land as they are, by a merge."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import log, naming
from gitsem.git.run import Git, Oid
from gitsem.history import arrival, upstream
from gitsem.landing import queue
from gitsem.landing.build.merger import Merger
from gitsem.landing.model import SYNC_AGENT, Kind, Problem, Reason, Request, State
from gitsem.landing.target_view import TargetView
from gitsem.settle.merges import Rules
from gitsem.store.landing_note import Landing, Via


class Intake(NamedTuple):
    name: str  # of the upstream
    commit: Oid  # the newest of its commits that the request has
    landings: Sequence[Landing]  # colleagues' work in it that the target lacks, newest first
    originals: Sequence[Oid]  # the target's own commits, which it has squashed or rebased
    merge: Oid | None = None  # a commit that only takes it in, beneath a task's own work


def of(view: TargetView, request: Request, onto: Oid) -> Intake | None:
    """`onto` is the target, with whatever is ahead in the batch."""
    git = view.git
    if request.base or not request.mode.is_checked:
        return None
    followed = [
        x.theirs for x in upstream.links(view.session.repo) if x.theirs.ref != view.onto.ref
    ]
    found = [(x.name, git.merge_base(x.tip, request.source)) for x in followed]
    if request.mode.is_sync:
        found = [(request.branch, request.source)]
    for name, commit in found:
        if commit and not git.contains(onto, commit):
            colleagues = view.with_tests(upstream.incoming(git, onto, commit, name))
            originals = [x for x in upstream.copied(git, commit) if git.contains(onto, x)]
            return Intake(name, commit, colleagues, originals)
    return None


def is_only_for_that(request: Request) -> bool:
    """Whether it is a sync, or the task that stands in for one."""
    is_the_task = request.agent == upstream.TASK and request.intent.startswith(upstream.TASK_GOAL)
    return request.mode.is_sync or is_the_task


def merged_alone(view: TargetView, merger: Merger, onto: Oid, taken_in: Intake) -> Oid | None:
    """The merge that a sync would have made. None if that needs more than the rules."""
    git = view.git
    theirs = arrival.with_originals(git, taken_in.commit, taken_in.originals)
    merged = Rules(view.settings).apply(git, merger.merge(onto, theirs))
    if not merged.clean:
        return None
    message = f"Merge {taken_in.name} into {view.onto.branch}"
    return merger.committer.commit(merged.tree, [onto, taken_in.commit], like=None, message=message)


def note(view: TargetView, onto: Oid, taken_in: Intake, merge: Oid) -> Landing:
    """The landing that such a merge is."""
    return Landing(
        commit=merge,
        base=onto,
        source=merge,
        agent=SYNC_AGENT,
        branch=taken_in.name,
        intent=f"{upstream.TASK_GOAL}{taken_in.name}",
        via=Via.SYNC,
        took_in=taken_in.commit,
    )


def missing(view: TargetView, request: Request, onto: Oid) -> Problem | None:
    """The problem, if the task for a sync has not merged what that sync could not take in."""
    if request.mode.is_sync or not is_only_for_that(request):
        return None
    for link in upstream.links(view.session.repo):
        kind = Kind.SYNC if link.ours == view.session.repo.target else Kind.SYNC_STAGING
        last = queue.latest(view.session.db, kind, link.theirs.name)
        is_open = last and last.state is State.BOUNCED and not view.git.contains(onto, last.source)
        fork = view.git.merge_base(link.theirs.tip, request.source)
        name = link.theirs.name
        merge = text.command("git", "merge", "--no-edit", naming.unambiguous(view.git, name))
        if is_open and _was_rebased(view.git, request.source, onto, link.theirs.tip):
            line = f"it has to land as a merge of {name}, and was rebased instead"
            ours = naming.unambiguous(view.git, view.onto.name)
            again = f"{text.command('git', 'reset', '--keep', ours)} && {merge}"
            advice = f"begin again; what you have resolved stays readable in {request.source[:12]}:"
            return Problem(Reason.CONFLICT, [line], hints=[Hint(advice, again)])
        if is_open and (fork is None or view.git.contains(onto, fork)):
            line = f"it has to land as a merge of {name}, and has none of its new commits"
            return Problem(Reason.CONFLICT, [line], hints=[Hint("merge it, and commit:", merge)])
    return None


def _was_rebased(git: Git, source: Oid, ours: Oid, theirs: Oid) -> bool:
    """Whether it has, in place of a commit that only one side has, a copy of that."""
    own = {x.mark for x in log.commits(git, [source, f"^{ours}", f"^{theirs}"])}
    return not own.isdisjoint(x.mark for x in log.commits(git, [ours, theirs, f"^{source}"]))
