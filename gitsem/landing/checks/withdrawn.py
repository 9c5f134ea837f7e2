"""The check that a branch carries no commits which their maker has since amended or dropped.

To land those would bring back, in their maker's name, what it took out.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import diff, log, naming
from gitsem.git.log import Commit
from gitsem.git.run import Git, Oid
from gitsem.history import authorship
from gitsem.landing.build.parts import Part
from gitsem.landing.checks.inspection import Finding, Inspection
from gitsem.landing.model import Problem, Reason
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import Landing


class _Withdrawal(NamedTuple):
    evidence: str
    way_out: Hint


def check(view: TargetView, inspection: Inspection) -> Iterator[Finding]:
    for placed in inspection.parts[:-1]:
        part, maker = placed.part, placed.part.landing.agent
        paths = [path for path in part.changes if path in inspection.change.paths]
        if not paths:
            continue
        if later := _later_landing(view, inspection, part.landing):
            withdrawal = _landed_without(view, inspection, part, later)
        else:
            withdrawal = _replaced_on_its_branch(view, inspection, part)
        if withdrawal is None:
            continue
        intent = inspection.change.request.intent[:200]
        keep = text.command("git", "plan", f"--override={maker}", "-m", intent)
        yield Problem(
            Reason.LOST_WORK,
            [
                f"it carries an old version of {maker}'s commits, in {text.listed(paths)}",
                f"  {withdrawal.evidence}",
            ],
            paths=paths,
            hints=[withdrawal.way_out, Hint("or, if they are needed, say why:", keep)],
            against=[maker],
        )


def _later_landing(view: TargetView, inspection: Inspection, carried: Landing) -> Landing | None:
    """The maker's own landing of that branch, if there has been one since these commits."""
    for landing in (*inspection.ahead, *view.protected):
        same_branch = (landing.agent, landing.branch) == (carried.agent, carried.branch)
        if same_branch and not landing.is_carried and landing.at > carried.at:
            return landing
    return None


def _landed_without(
    view: TargetView, inspection: Inspection, part: Part, later: Landing
) -> _Withdrawal | None:
    git, newest = view.git, part.commits[0]
    if any(override.covers(git, later) for override in inspection.parts[-1].overrides):
        return None
    if tip := view.session.repo.tip(later.branch):
        unlanded = log.commits(git, [tip, f"^{view.onto.tip}", f"^{later.source}"])
        if _mark(newest) in map(_mark, unlanded):
            return None  # the maker has landed only a part so far
    beneath: str = part.commits[-1].parents[0]
    if all(commit.id != beneath for commit in inspection.commits):
        beneath = naming.unambiguous(git, view.onto.name)
    drop = text.command("git", "rebase", "--onto", beneath, newest.id)
    evidence = f"{later.agent} has landed since, without it: {text.quoted(later.goal)}"
    return _Withdrawal(evidence, Hint("leave those commits out:", drop))


def _replaced_on_its_branch(
    view: TargetView, inspection: Inspection, part: Part
) -> _Withdrawal | None:
    git, maker, newest = view.git, part.landing, part.commits[0]
    if any(override.to == maker.agent for override in inspection.parts[-1].overrides):
        return None
    tip = view.session.repo.tip(maker.branch)
    if tip is None or git.contains(tip, newest.id):
        return None
    unlanded = log.commits(git, [tip, f"^{inspection.change.before}"])
    current = [commit for commit in unlanded if len(commit.parents) == 1]
    current_changes = _changes(git, current)
    missing = [
        commit
        for commit, changes in zip(part.commits, _changes(git, part.commits), strict=True)
        if changes not in current_changes and not _only_the_copy_differs(view, commit, current)
    ]
    same_commits = set(map(_mark, current)) & set(map(_mark, part.commits))
    same_files = log.paths_of(current) & log.paths_of(missing)
    if not missing:
        return None  # it was only rebased
    if not (same_commits or same_files or _was_rewritten(git, maker.branch, maker.source)):
        return None  # the maker has gone on to other work
    gone = f"{missing[0].id[:12]} {text.quoted(missing[0].subject)}"
    move = text.command("git", "rebase", "--onto", naming.unambiguous(git, maker.branch), newest.id)
    hint = Hint("move your own commits onto the new version:", move)
    return _Withdrawal(f"{maker.branch} no longer has {gone}", hint)


def _was_rewritten(git: Git, branch: str, old_tip: Oid) -> bool:
    """Whether the branch left that commit by an amend or a rebase, rather than by a reset."""
    moves = git.text("reflog", "show", "--format=%H %gs", f"refs/heads/{branch}", "--").splitlines()
    for newer, older in pairwise(moves):
        if older.startswith(old_tip):
            return newer.partition(" ")[2].startswith(("commit (amend)", "rebase"))
    return False


def _only_the_copy_differs(view: TargetView, copy: Commit, current: Sequence[Commit]) -> bool:
    """Whether its maker never amended it, so that the carrier's rebase made the difference."""
    versions = {author.commit for mark, author in view.reflogs(None) if mark == _mark(copy)}
    return len(versions) == 1 and any(commit.id in versions for commit in current)


def _mark(commit: Commit) -> str:
    return authorship.mark(commit.authored, commit.message)


def _changes(git: Git, commits: Sequence[Commit]) -> list[object]:
    """What each commit changes, in a form that a rebase leaves as it is."""
    pairs = [(commit.parents[0], commit.id) for commit in commits]
    return [
        [(p.path, [(hunk.removed, hunk.added) for hunk in p.hunks] or p.blob) for p in patches]
        for patches in diff.patches_between(git, pairs, [])
    ]
