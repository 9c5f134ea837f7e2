"""Wording the bounces of a branch that cannot be combined with the target."""

from collections.abc import Mapping, Sequence

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import drivers, log
from gitsem.landing.build import staging
from gitsem.landing.build.candidate import Divergence
from gitsem.landing.model import Kind, Problem, Reason, Request
from gitsem.landing.target_view import TargetView

_MOST_LANDINGS_READ = 500
_MOST_LANDINGS_NAMED = 5


def with_target(
    view: TargetView, request: Request, divergence: Divergence, paths: Sequence[str]
) -> Problem:
    """A conflict in these paths, with the landings that changed them."""
    target = view.onto.name
    where = f" in {text.listed(paths, 10)}" if paths else ""
    lines = [f"it conflicts with {target}{where}"]
    against: list[str] = []
    lacked = divergence.lacked[:_MOST_LANDINGS_READ]
    changes = log.changes_between(view.git, [(x.base, x.commit) for x in lacked])
    for landing, theirs in zip(lacked, changes, strict=True):
        shared = sorted(theirs.keys() & paths)
        if shared and len(against) < _MOST_LANDINGS_NAMED:
            against.append(landing.agent)
            origin = f" from {landing.branch}" if landing.branch else ""
            goal = text.quoted(landing.goal)
            lines.append(f"  {landing.agent} landed {text.listed(shared)}{origin}: {goal}")

    if request.kind is Kind.PROMOTE:
        hints = staging.reconcile_on_a_new_branch(view.session.repo)
    else:
        advice = "take in their work, and resolve the conflict so that both changes survive:"
        hints = [Hint(advice, divergence.take_in_command(view.git, target, request.source))]
    return Problem(Reason.CONFLICT, lines, paths=paths, hints=hints, against=against)


def dropped_by_driver(
    view: TargetView, divergence: Divergence, dropped: Mapping[str, str]
) -> Problem:
    """`dropped` has the merge driver of each file in which the branch's change would be lost."""
    target = view.onto.name
    names = text.listed(sorted(set(dropped.values())))
    line = f"the merge driver {names} would drop its changes to {text.listed(dropped, 10)}"
    command = drivers.without_drivers(dropped) + divergence.take_in_arguments(view.git, target)
    advice = f"take in {target} without that driver, so that both changes survive:"
    hint = Hint(advice, text.command(*command))
    return Problem(Reason.CONFLICT, [line], paths=list(dropped), hints=[hint])
