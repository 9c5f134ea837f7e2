"""Combining a branch with the target: as it is, rebased, merged or squashed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.errors import Hint
from gitsem.gate.run import Gate, GateResult
from gitsem.git import log, replay, shallow, trees
from gitsem.git.merge import Merge, commit_tree
from gitsem.git.run import Oid
from gitsem.history import authorship
from gitsem.history.authorship import Author
from gitsem.landing import gating
from gitsem.landing.build import conflicts, squash
from gitsem.landing.build.candidate import Candidate, Divergence
from gitsem.landing.build.merger import Merger
from gitsem.landing.model import Problem, Reason, Request, Strategy
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import Landing


class _Combined(NamedTuple):
    commit: Oid
    rebased: Mapping[Oid, Oid] = {}


def build(
    view: TargetView,
    merger: Merger,
    request: Request,
    *,
    onto: Oid,
    ahead: Sequence[Landing] = (),
    gate: Gate | None = None,
) -> Candidate | Problem:
    """The request's candidate on top of `onto`, or why there can be none.

    `onto` is the target with the landings `ahead` (newest first) stacked on it. `gate` runs the
    commands of [regenerate]; without one, their conflicts stay conflicts.
    """
    git, target = view.git, view.onto.name
    fork = git.merge_base(onto, request.source)
    if fork is None:
        why, hints = shallow.no_common_history(view.session.repo, request.branch, target)
        return Problem(Reason.CONFLICT, [why], hints=hints)
    divergence = _divergence(view, request.source, onto, fork, ahead)
    if not divergence.commits:
        return Candidate(request, onto, onto, {}, divergence, rebased={}, carried={})
    if request.mode.host_merges and divergence.landed_tip:
        line = f"its first commits are on {target} already, and a pull request would repeat them"
        hint = Hint("leave them out:", divergence.take_in_command(git, target, request.source))
        return Problem(Reason.CONFLICT, [line], hints=[hint])

    carried = _carried(view, request, divergence)
    strategy = request.mode.strategy or Strategy(view.settings.land_strategy)
    if strategy is Strategy.SQUASH and carried:
        strategy = Strategy.MERGE  # other agents' commits keep their own identity
    combined = _combine(view, merger, gate, request, onto, divergence, strategy)
    if isinstance(combined, Problem):
        return combined
    [changes] = log.changes_between(git, [(onto, combined.commit)])
    return Candidate(request, onto, combined.commit, changes, divergence, combined.rebased, carried)


def _divergence(
    view: TargetView, source: Oid, onto: Oid, fork: Oid, ahead: Sequence[Landing]
) -> Divergence:
    git = view.git
    lacked = []
    if fork != onto:
        lacked = [x for x in ahead if x.commit != fork] + view.landed_since(fork)
    commits = []
    if fork != source:
        # What has landed under new ids is still on a branch that was not brought up to date.
        landed_sources = {f"^{landing.source}" for landing in lacked if landing.is_noted}
        commits = log.commits(git, [source, f"^{onto}", *landed_sources])

    can_rebase = all(len(commit.parents) == 1 for commit in commits)
    landed_tip = None
    if commits and can_rebase:
        start = commits[-1].parents[0]
        if start != fork and not git.contains(onto, start):
            landed_tip = start
    if view.is_staging and fork != onto:
        target = view.session.repo.target.tip
        if git.contains(source, target) and not git.contains(onto, target):
            can_rebase = False  # that would copy the target's own commits
    return Divergence(fork, commits, lacked, can_rebase, landed_tip)


def _carried(view: TargetView, request: Request, divergence: Divergence) -> dict[Oid, Author]:
    """The branch's commits that another agent made, on another branch."""
    plain = [commit for commit in divergence.commits if len(commit.parents) == 1]
    authors = authorship.authors(view.session, plain, request.branch, view.reflogs)
    return {
        commit: author
        for commit, author in authors.items()
        if author.agent != request.agent and author.branch != request.branch
    }


def _combine(
    view: TargetView,
    merger: Merger,
    gate: Gate | None,
    request: Request,
    onto: Oid,
    divergence: Divergence,
    strategy: Strategy,
) -> _Combined | Problem:
    source = request.source
    if divergence.fork == onto and strategy in (Strategy.REBASE, Strategy.KEEP_COMMITS):
        return _Combined(source)

    merged = merger.merge(onto, source, divergence.landed_tip)
    base = divergence.landed_tip or divergence.fork
    dropped = merger.dropped_by_drivers(merged, base=base, onto=onto, side=source)
    if len(view.settings.regenerators(dropped)) < len(dropped):
        return conflicts.dropped_by_driver(view, divergence, dropped)
    if dropped:  # a command can make those files again
        merged = merged._replace(clean=False, paths=tuple(sorted({*merged.paths, *dropped})))
    if request.mode.host_merges and not merged.clean:
        return conflicts.with_target(view, request, divergence, merged.paths)

    may_rebase = divergence.can_rebase and strategy is not Strategy.KEEP_COMMITS and not dropped
    # A conflict may be no more than a commit that the target already has, which a rebase skips.
    if may_rebase and (strategy is Strategy.REBASE or not merged.clean):
        git = merger.prepared_git()
        if placed := replay.rebase(git, merger.committer, divergence.commits, onto, merged):
            return _Combined(placed[source], rebased=placed)

    tree = merged.tree
    if not merged.clean:
        regenerated = _regenerated(view, gate, request, onto, merged)
        if regenerated is None or isinstance(regenerated, GateResult):
            problem = conflicts.with_target(view, request, divergence, merged.paths)
            failure = regenerated.failure if regenerated else []
            return problem._replace(lines=[*problem.lines, *failure])
        tree = regenerated
    return _Combined(_commit(view, merger, request, onto, divergence, tree, strategy))


def _commit(
    view: TargetView,
    merger: Merger,
    request: Request,
    onto: Oid,
    divergence: Divergence,
    tree: Oid,
    strategy: Strategy,
) -> Oid:
    """The one commit that brings the target to the merged tree."""
    git, committer = view.git, merger.committer
    if tree == git.tree(onto):
        return onto
    if strategy is Strategy.SQUASH:
        return squash.commit(git, committer, divergence.commits, tree, onto, request.intent)
    message = f"Merge branch '{request.branch}' into {view.onto.name}"
    return committer.commit(tree, [onto, request.source], like=request.source, message=message)


def _regenerated(
    view: TargetView, gate: Gate | None, request: Request, onto: Oid, merged: Merge
) -> Oid | GateResult | None:
    """Settle a conflict that lies only in files which a command makes. None if it does not."""
    commands = view.settings.regenerators(merged.paths)
    if gate is None or not merged.paths or len(commands) < len(merged.paths):
        return None
    git = view.git
    on_target = trees.entries(git, onto, merged.paths)
    start = trees.edited(git, merged.tree, {path: on_target.get(path) for path in merged.paths})
    gate.act_for(gating.caller_for(view.session.db, [request]))
    unique = list(dict.fromkeys(commands.values()))
    return gate.regenerate(commit_tree(git, start, [onto]), unique, merged.paths)
