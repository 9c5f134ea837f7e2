"""Wording the bounces of a branch that cannot be combined with the target."""

from collections.abc import Mapping, Sequence

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import drivers
from gitsem.git.merge import Merge
from gitsem.landing.build import brief
from gitsem.landing.build.candidate import Divergence
from gitsem.landing.model import Kind, Problem, Reason
from gitsem.landing.target_view import TargetView


def with_target(view: TargetView, divergence: Divergence, merged: Merge) -> Problem:
    """What is left in conflict, with the landings that have a part in it."""
    request, target, paths = divergence.request, view.onto.name, merged.paths
    where = f" in {text.listed(paths, 10)}" if paths else ""
    lines = [f"it conflicts with {target}{where}"]
    against: list[str] = []
    for landing, shared in brief.landings_in(view.git, divergence.lacked, merged, paths):
        against.append(landing.agent)
        origin = f" from {landing.branch}" if landing.branch else ""
        goal = text.quoted(landing.goal)
        lines.append(f"  {landing.agent} landed {text.listed(shared)}{origin}: {goal}")

    if request.mode.is_sync and divergence.intake:
        theirs = brief.landings_in(view.git, divergence.intake.landings, merged, paths)
        for landing, shared in theirs:
            goal = text.quoted(landing.goal)
            lines.append(
                f"  {landing.agent} pushed {text.listed(shared)} to {request.branch}: {goal}"
            )

    if request.kind is Kind.PROMOTE:
        hints = [Hint("take the target in first:", "git land --sync")]
    elif request.mode.is_undo:
        pick = text.command("git", "cherry-pick", request.source)
        hints = [Hint(f"on a new branch from {target}, run `{pick}`, resolve, and land that")]
    else:
        advice = "take in their work, and resolve the conflict so that both changes survive:"
        hints = [Hint(advice, divergence.take_in_command(view))]
    return Problem(Reason.CONFLICT, lines, paths=paths, hints=hints, against=against)


def dropped_by_driver(
    view: TargetView, divergence: Divergence, dropped: Mapping[str, str]
) -> Problem:
    """`dropped` has the merge driver of each file in which the branch's change would be lost."""
    target = view.onto.name
    names = text.listed(sorted(set(dropped.values())))
    line = f"the merge driver {names} would drop its changes to {text.listed(dropped, 10)}"
    command = drivers.without_drivers(dropped) + divergence.take_in_arguments(view)
    advice = f"take in {target} without that driver, so that both changes survive:"
    hint = Hint(advice, text.command(*command))
    return Problem(Reason.CONFLICT, [line], paths=list(dropped), hints=[hint])


def brought_back(view: TargetView, paths: Sequence[str]) -> Problem:
    target = view.onto.name
    line = (
        f"its merge of {target} brought back lines that had been removed, in {text.listed(paths)}"
    )
    hint = Hint("take them out again:", "git claim --catch-up")
    return Problem(Reason.CONFLICT, [line], paths=paths, hints=[hint])
