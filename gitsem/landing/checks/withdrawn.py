"""The check that a branch carries no commits which their maker has since amended or dropped.

To land those would bring back, in their maker's name, what it took out.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import log, naming
from gitsem.history import superseded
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
    if any(x.covers(git, later) and not x.is_kept for x in inspection.parts[-1].overrides):
        return None
    if tip := view.session.repo.tip(later.branch):
        unlanded = log.commits(git, [tip, f"^{view.onto.tip}", f"^{later.source}"])
        if newest.mark in {x.mark for x in unlanded}:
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
    if any(x.to == maker.agent and not x.is_kept for x in inspection.parts[-1].overrides):
        return None
    tip = view.session.repo.tip(maker.branch)
    if tip is None or git.contains(tip, newest.id):
        return None
    change = superseded.compare(
        git,
        part.commits,
        branch=maker.branch,
        tip=tip,
        old_tip=maker.source,
        target=inspection.change.before,
        reflogs=view.reflogs,
    )
    if not change.missing or not change.is_rewritten:
        return None  # it was only rebased, or the maker has gone on to other work
    gone = f"{change.missing[0].id[:12]} {text.quoted(change.missing[0].subject)}"
    move = text.command("git", "rebase", "--onto", naming.unambiguous(git, maker.branch), newest.id)
    hint = Hint("move your own commits onto the new version:", move)
    return _Withdrawal(f"{maker.branch} no longer has {gone}", hint)
