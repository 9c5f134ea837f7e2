"""Combining a branch with the target: as it is, rebased, merged or squashed."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gitsem.errors import Hint
from gitsem.gate.run import Gate
from gitsem.git import diff, drivers, log, replay, shallow
from gitsem.git.merge import commit_tree, merge
from gitsem.git.run import Git, Oid
from gitsem.history import arrival, authorship, returned, upstream
from gitsem.history.arrival import Arrival
from gitsem.history.authorship import Author
from gitsem.landing.build import conflicts, intake, settling, squash
from gitsem.landing.build.candidate import Candidate, Divergence
from gitsem.landing.build.intake import Intake
from gitsem.landing.build.merger import Merger
from gitsem.landing.build.settling import Settlement
from gitsem.landing.model import Problem, Reason, Request, Strategy
from gitsem.landing.target_view import TargetView
from gitsem.settle.merges import Rules
from gitsem.store.landing_note import Landing, Settled, SettledBy


class _Combined(NamedTuple):
    commit: Oid
    rebased: Mapping[Oid, Oid] = {}
    settled: Sequence[Settled] = ()


class AwaitsResolver:
    """There can be no candidate until land.resolve has answered."""


def build(
    view: TargetView,
    merger: Merger,
    request: Request,
    *,
    onto: Oid,
    ahead: Sequence[Landing] = (),
    gate: Gate | None = None,
) -> Candidate | Problem | AwaitsResolver:
    """The request's candidate on top of `onto`, or why there can be none.

    `onto` is the target with the landings `ahead` (newest first) stacked on it. `gate` runs the
    project's commands that settle conflicts; without one, only the rules do.
    """
    git, target = view.git, view.onto.name
    fork = git.merge_base(onto, request.source)
    if fork is None:
        why, hints = shallow.no_common_history(view.session.repo, request.branch, target)
        return Problem(Reason.CONFLICT, [why], hints=hints)
    if problem := intake.missing(view, request, onto):
        return problem
    divergence = _divergence(view, request, onto, fork, ahead)
    if not (divergence.commits or divergence.intake):
        return Candidate(divergence, onto, changes={})
    if request.mode.host_merges and divergence.landed_tip:
        line = f"its first commits are on {target} already, and a pull request would repeat them"
        hint = Hint("leave them out:", divergence.take_in_command(view))
        return Problem(Reason.CONFLICT, [line], hints=[hint])

    carried = _carried(view, divergence)
    strategy = request.mode.strategy or Strategy(view.settings.land_strategy)
    if strategy is Strategy.SQUASH and carried:
        strategy = Strategy.MERGE  # other agents' commits keep their own identity
    if strategy is Strategy.MERGE and divergence.copies:
        strategy = Strategy.REBASE  # a merge would land those commits a second time
    if divergence.intake:
        strategy = Strategy.KEEP_COMMITS
    combined = _combine(view, merger, gate, divergence, strategy)
    if not isinstance(combined, _Combined):
        return combined
    commit = combined.commit
    if _must_leave_out_copies(divergence) and not combined.rebased:
        carried = {}  # it was squashed
    if divergence.intake and not (request.mode.is_sync or request.mode.is_pushed_as_it_is):
        if divergence.copies:
            carried = {}  # it is squashed
        if not carried:
            commit, taken_in = _above_the_upstream(view, merger, divergence, commit)
            divergence = divergence._replace(intake=taken_in)
    [changes] = log.changes_between(git, [(onto, commit)])
    return Candidate(
        divergence=divergence,
        commit=commit,
        changes=changes,
        rebased=combined.rebased,
        carried=carried,
        settled=combined.settled,
        from_upstream=_from_upstream(git, divergence, commit, changes),
    )


def _above_the_upstream(
    view: TargetView, merger: Merger, divergence: Divergence, combined: Oid
) -> tuple[Oid, Intake]:
    """The same tree, in commits that tell the branch's own work from what it takes in.

    A branch that was rebased on the upstream has copies of landings, and so is not a parent.
    """
    git, committer, taken_in = view.git, merger.committer, divergence.intake
    request, onto = divergence.request, divergence.onto
    assert taken_in
    below: Oid | None = None
    if upstream.is_on_first_parent_line(git, onto, taken_in.commit):
        below = taken_in.commit
    elif not intake.is_only_for_that(request):
        below = intake.merged_alone(view, merger, onto, taken_in)
        taken_in = taken_in._replace(merge=below)
    if not (taken_in.merge or divergence.copies):
        return combined, taken_in

    tree, message = git.tree(combined), f"Merge branch '{request.branch}' into {view.onto.name}"
    if not divergence.copies:
        parents = [below or onto, request.source]
    elif below and divergence.commits:
        commits = divergence.commits
        return squash.commit(git, committer, commits, tree, below, request.intent), taken_in
    else:
        parents, taken_in = [onto, taken_in.commit], taken_in._replace(merge=None)
    return committer.commit(tree, parents, like=request.source, message=message), taken_in


def _from_upstream(
    git: Git, divergence: Divergence, commit: Oid, paths: Collection[str]
) -> set[str]:
    if divergence.intake is None:
        return set()
    if divergence.request.mode.is_sync:
        return set(paths)
    return set(paths).difference(diff.changed_paths(git, divergence.intake.commit, commit))


def _divergence(
    view: TargetView, request: Request, onto: Oid, fork: Oid, ahead: Sequence[Landing]
) -> Divergence:
    git, source = view.git, request.source
    if taken_in := intake.of(view, request, onto):
        commits, copies = arrival.find(git, source, [onto, taken_in.commit])
        side = arrival.with_originals(git, source, taken_in.originals)
        fork = git.merge_base(onto, side) or onto
        lacked = [*ahead, *view.landed_since(side)]
        return Divergence(request, onto, fork, commits, lacked, copies, intake=taken_in)
    lacked = []
    if fork != onto:
        lacked = [x for x in ahead if x.commit != fork] + view.landed_since(fork)
    commits, copies = arrival.find(git, source, [onto]) if fork != source else Arrival([])
    landed_tip = replay.left_behind(git, commits, onto) if copies else None
    return Divergence(request, onto, fork, commits, lacked, copies, landed_tip)


def _carried(view: TargetView, divergence: Divergence) -> dict[Oid, Author]:
    """The branch's commits that another agent made, on another branch."""
    request = divergence.request
    plain = [commit for commit in divergence.commits if len(commit.parents) == 1]
    authors = authorship.authors(view.session, plain, request.branch, view.reflogs)
    return {
        commit: author
        for commit, author in authors.items()
        if author.agent != request.agent and author.branch != request.branch
    }


def _combine(
    view: TargetView, merger: Merger, gate: Gate | None, divergence: Divergence, strategy: Strategy
) -> _Combined | Problem | AwaitsResolver:
    request, onto = divergence.request, divergence.onto
    source, repaired = request.source, []
    arrived, taken_in = Arrival(divergence.commits, divergence.copies), divergence.intake
    if repair := returned.repair(view.git, source, arrived, taken_in.commit if taken_in else None):
        if request.mode.is_pushed_as_it_is:
            return conflicts.brought_back(view, repair.paths)
        source = commit_tree(view.git, repair.tree, [source])
        repaired = [Settled(path, SettledBy.RULES) for path in repair.paths]
    elif _can_fast_forward(view.git, divergence, strategy):
        return _Combined(source)

    settings = view.settings
    if _changes_separate_files(view.git, divergence):
        merger = merger.for_separate_files()
    ours = onto
    if divergence.copies and not (divergence.can_rebase or request.mode.is_pushed_as_it_is):
        ours = _with_originals(view, merger, divergence, source)
    if divergence.intake:
        source = arrival.with_originals(view.git, source, divergence.intake.originals)
    merged = merger.merge(ours, source, divergence.landed_tip)
    dropped = merger.dropped_by_drivers(merged, base=divergence.base, onto=onto, side=source)
    if settings.land_settle and set(dropped.values()) == {"union"}:
        # That driver only stands in for rules, and ours can also take a line out.
        git = merger.prepared_git().using(config=drivers.as_text_merges(dropped))
        merged, dropped = merge(git, ours, source, divergence.landed_tip), {}
    if len(settings.regenerators(dropped)) < len(dropped):
        return conflicts.dropped_by_driver(view, divergence, dropped)
    if dropped:  # a command can make those files again
        merged = merged._replace(clean=False, paths=tuple(sorted({*merged.paths, *dropped})))
    if request.mode.host_merges and not merged.clean and not settings.settles_conflicts:
        return conflicts.with_target(view, divergence, merged)

    so_far = settling.at_once(view, merger, gate, divergence, merged)
    so_far = so_far._replace(settled=[*repaired, *so_far.settled])
    may_flatten = _must_leave_out_copies(divergence) and so_far.merged.clean
    may_rebase = (divergence.can_rebase or may_flatten) and not dropped
    may_rebase = may_rebase and strategy is not Strategy.KEEP_COMMITS
    if may_rebase and (rebased := _rebased(view, merger, divergence, strategy, so_far)):
        return rebased
    if gate and not so_far.merged.clean:
        so_far = settling.by_commands(view, gate, divergence, so_far)
    if so_far.awaits_resolver:
        return AwaitsResolver()
    if not so_far.merged.clean:
        problem = conflicts.with_target(view, divergence, so_far.merged)
        return problem._replace(lines=[*problem.lines, *so_far.failure])
    commit = _commit(view, merger, divergence, so_far.merged.tree, strategy)
    return _Combined(commit, settled=so_far.settled)


def _can_fast_forward(git: Git, divergence: Divergence, strategy: Strategy) -> bool:
    """The target's old tip must stay on its first-parent line, and no commit may land twice."""
    request, onto = divergence.request, divergence.onto
    if divergence.fork != onto or strategy not in (Strategy.REBASE, Strategy.KEEP_COMMITS):
        return False
    if request.mode.is_pushed_as_it_is or request.base:
        return True
    if divergence.intake:
        return upstream.is_on_first_parent_line(git, onto, request.source)
    commits, at = {commit.id: commit for commit in divergence.commits}, request.source
    while at in commits and commits[at].parents:
        at = commits[at].parents[0]
    return at == onto and not divergence.copies


def _must_leave_out_copies(divergence: Divergence) -> bool:
    """Whether the branch as a parent would land commits a second time, and need not be one."""
    mode = divergence.request.mode
    keeps_commits = mode.is_pushed_as_it_is or mode.strategy is Strategy.KEEP_COMMITS
    return bool(divergence.copies) and not (keeps_commits or divergence.intake)


def _with_originals(view: TargetView, merger: Merger, divergence: Divergence, source: Oid) -> Oid:
    git, onto, taken_in = view.git, divergence.onto, divergence.intake
    unknown = [x.original for x in divergence.copies if not git.contains(source, x.commit)]
    forks = [git.merge_base(taken_in.commit, x) for x in unknown] if taken_in else []
    if taken_in and any(fork and not git.contains(onto, fork) for fork in forks):
        # They stand on colleagues' commits, which the target would then seem to have reverted.
        both = intake.merged_alone(view, merger, onto, taken_in)
        return arrival.with_originals(git, both, unknown) if both else onto
    return arrival.with_originals(git, onto, unknown)


def _changes_separate_files(git: Git, divergence: Divergence) -> bool:
    """Whether no commit of the branch changes a path that the target has changed since."""
    if not divergence.can_rebase or divergence.commits[-1].parents[0] != divergence.fork:
        return False
    theirs = diff.changed_paths(git, divergence.fork, divergence.onto)
    return log.paths_of(divergence.commits).isdisjoint(theirs)


def _rebased(
    view: TargetView, merger: Merger, divergence: Divergence, strategy: Strategy, so_far: Settlement
) -> _Combined | None:
    """None if the rebase stops, or is not wanted.

    Any strategy tries one on a conflict, which may be only a commit that the target already has.
    """
    if strategy is not Strategy.REBASE and so_far.merged.clean:
        return None
    rules = Rules(view.settings)
    rules.settled = [file.path for file in so_far.settled]
    git, commits = merger.prepared_git(), [x for x in divergence.commits if len(x.parents) == 1]
    if not commits:
        return None
    settler = rules if strategy is Strategy.REBASE else None
    placed = replay.rebase(git, merger.committer, commits, divergence.onto, so_far.merged, settler)
    if not placed:
        return None
    in_single_commits = rules.settled[len(so_far.settled) :]
    settled = [*so_far.settled, *(Settled(path, SettledBy.RULES) for path in in_single_commits)]
    return _Combined(placed[commits[0].id], placed, settled)


def _commit(
    view: TargetView, merger: Merger, divergence: Divergence, tree: Oid, strategy: Strategy
) -> Oid:
    """The one commit that brings the target to the merged tree."""
    git, committer = view.git, merger.committer
    request, onto = divergence.request, divergence.onto
    if request.mode.is_sync:
        message = f"Merge {request.branch} into {view.onto.branch}"
        return committer.commit(tree, [onto, request.source], like=None, message=message)
    if tree == git.tree(onto) and not divergence.intake:
        return onto
    if strategy is Strategy.SQUASH or _must_leave_out_copies(divergence):
        return squash.commit(git, committer, divergence.commits, tree, onto, request.intent)
    message = f"Merge branch '{request.branch}' into {view.onto.name}"
    return committer.commit(tree, [onto, request.source], like=request.source, message=message)
