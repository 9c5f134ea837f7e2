"""The bounce `checkout`: the worktree that has the target checked out cannot follow it."""

import os
from collections.abc import Sequence

from gitsem import text
from gitsem.errors import Hint
from gitsem.git.working_tree import checkout
from gitsem.git.working_tree.checkout import Blocked, Missing
from gitsem.git.worktrees import Worktree
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.model import Outcome, Problem, Reason
from gitsem.landing.target_view import TargetView


def problems(view: TargetView, candidate: Candidate) -> list[Problem]:
    """Look ahead for a request that bounces for other reasons, so that one bounce says it all."""
    if not candidate.request.mode.moves_target or candidate.base != view.onto.tip:
        return []
    try:
        checkout.follower(view.session.repo, view.onto.name, view.onto.tip, candidate.commit)
    except Blocked as blocked:
        return [_problem(blocked, view.onto.name, blocked.paths)]
    return []


def bounces(view: TargetView, stack: Sequence[Candidate], blocked: Blocked) -> list[Outcome]:
    """Bounce the candidates whose paths are in the way or, if that is nobody's doing, all."""
    in_the_way = set(blocked.paths)
    at_fault = [candidate for candidate in stack if not in_the_way.isdisjoint(candidate.paths)]
    found = []
    for candidate in at_fault or stack:
        paths = sorted(in_the_way.intersection(candidate.paths)) or blocked.paths
        problem = _problem(blocked, view.onto.name, paths)
        found.append(Outcome.bounced(candidate.request, view.onto.tip, [problem]))
    return found


def _problem(blocked: Blocked, branch: str, paths: Sequence[str]) -> Problem:
    if isinstance(blocked, Missing):
        return _missing(blocked.worktree, branch)
    where = blocked.worktree.path
    named = f": {text.listed(paths, 10)}" if paths else ""
    line = f"{branch} is checked out in {text.shown(where)}, which {blocked.why}{named}"
    look = text.command("git", "-C", where, "status", "--short", "--ignored")
    hint = Hint("that work is not yours to discard; ask its owner to finish or move it:", look)
    return Problem(Reason.CHECKOUT, [line], paths=paths, hints=[hint])


def _missing(worktree: Worktree, branch: str) -> Problem:
    """The branch must not move without its files: the next commit there would undo the landing."""
    where = text.shown(worktree.path)
    if not worktree.is_linked:
        fault = f"{branch} is checked out in the main worktree, whose folder cannot be found"
        hints = [Hint("run this once in that folder, and land again:", "git sem status")]
    elif os.path.lexists(os.path.join(worktree.path, ".git")):
        # `git worktree repair` would take that folder away from the repository that owns it.
        fault = f"git lists {branch} as checked out in {where}, which holds another checkout"
        hints = []
    else:
        fault = f"{branch} is checked out in {where}, which cannot be reached from here"
        hints = [Hint("if it was moved, run this in its new place:", "git worktree repair")]
    detach = text.command(
        "git", f"--git-dir={worktree.git_dir}", "update-ref", "--no-deref", "HEAD", "HEAD"
    )
    hints.append(Hint(f"if nobody works on {branch} there, detach it; no file changes:", detach))
    return Problem(Reason.CHECKOUT, [fault], hints=hints)
