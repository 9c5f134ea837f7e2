"""The check against other agents' claims. Claims change, so it is repeated after the gate."""

from collections.abc import Iterable

from gitsem.landing import fence
from gitsem.landing.checks.inspection import Finding, Inspection
from gitsem.landing.target_view import TargetView


def check(view: TargetView, inspection: Inspection) -> Iterable[Finding]:
    return fence.problems(view.session, inspection.change)
