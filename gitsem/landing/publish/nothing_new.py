"""The result for a branch that would change nothing. It is `landed` only if its work is there."""

import os
from pathlib import Path

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import diff
from gitsem.git.worktrees import Worktree
from gitsem.history.standing import Stage, Standing, TargetHistory
from gitsem.landing import advice
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks import checklist
from gitsem.landing.model import Outcome, Problem, Reason, Request, Result, State
from gitsem.landing.publish import release_claims
from gitsem.landing.publish.release_claims import LandedWork
from gitsem.landing.target_view import TargetView


def outcome(view: TargetView, merger: Merger, candidate: Candidate) -> Outcome:
    request, target = candidate.request, view.onto
    if candidate.settled:  # settling may be the reason why nothing is left of it
        problems = checklist.check(view, merger, candidate).problems
        if lost := [problem for problem in problems if problem.reason is Reason.LOST_WORK]:
            return Outcome.bounced(request, target.tip, lost)
    if request.mode.is_undo:
        remarks = [f"nothing of that landing is left on {target.name} to undo"]
    elif request.mode.is_plain_land and (problem := _problem(view, candidate)):
        return Outcome.bounced(request, target.tip, [problem])
    else:
        remarks = [f"{target.name} already has everything that {request.branch} has committed"]
        work = LandedWork.of(request)
        remarks += release_claims.release(view.session, work, target.tip, target.name)
    return Outcome(request, State.LANDED, Result(target.tip, target.tip, remarks=remarks))


def _problem(view: TargetView, candidate: Candidate) -> Problem | None:
    request = candidate.request
    owner = view.session.member(request.worktree)
    worktree = owner.worktree if owner and owner.worktree.head == request.source else None
    standing = _standing(view, candidate, worktree)
    if standing.undo:
        is_held = not view.git.contains(request.source, standing.undo)
        return advice.undone(view, request.branch, standing.undo, is_held=is_held)
    if worktree and worktree.present() and (paths := _uncommitted(worktree, standing.landed_at)):
        commit = text.command("git", "commit", "-m", request.intent[:72])
        line = f"only commits land, and this is not committed: {text.listed(paths)}"
        hint = Hint("commit it:", f"git add -A && {commit}")
        return Problem(Reason.UNCOMMITTED, [line], paths=paths, hints=[hint])
    if standing.stage is Stage.NOTHING_YET:
        return _nothing(request)
    return None


def _standing(view: TargetView, candidate: Candidate, worktree: Worktree | None) -> Standing:
    request, history = candidate.request, TargetHistory(view.session)
    if worktree:
        standing = history.of_worktree(worktree)
    elif request.branch == request.source:  # a commit that the target has
        return Standing(Stage.LANDED)
    else:
        standing = history.of_branch(request.branch, request.source)
    if standing.stage is Stage.UNLANDED:  # its commits cancel out, or the target did the same
        start = candidate.divergence.base
        has_work = candidate.divergence.copies or diff.changed_paths(
            view.git, start, request.source
        )
        return Standing(Stage.LANDED if has_work else Stage.NOTHING_YET)
    return standing


def _uncommitted(worktree: Worktree, landed_at: float) -> list[str]:
    """Without what was already left out of its landing."""

    def changed_at(path: str) -> float:
        file = Path(worktree.path, path)
        return next(x for x in (file, *file.parents) if os.path.lexists(x)).lstat().st_mtime

    return [path for path in worktree.dirty_paths() if changed_at(path) >= landed_at]


def _nothing(request: Request) -> Problem:
    done = text.command("git", "plan", "--done", "-m", "it needs no change")
    hints = [Hint("do the work, and commit it"), Hint("or, if it needs no commit, say why:", done)]
    return Problem(Reason.NOTHING, [f"{request.branch} has no work of its own"], hints=hints)
