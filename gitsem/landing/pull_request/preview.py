"""Warning of what would bounce a branch that is being pushed. No test is run."""

from collections.abc import Sequence

from gitsem import text
from gitsem.accord import overrides
from gitsem.errors import Hint
from gitsem.landing.build import combine
from gitsem.landing.build.combine import AwaitsResolver
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks import checklist
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.model import Problem, Reason, Request
from gitsem.landing.pull_request import trailers
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import OverrideSource
from gitsem.store.session import Session


def problems(session: Session, request: Request) -> Sequence[Problem]:
    """What the checks have against the request, which need not be in the queue."""
    repo = session.repo
    view = TargetView(session, repo.target, session.config)
    merger = Merger(repo, scratch=None, attributes_of=repo.target.tip)
    built = combine.build(view, merger, request, onto=repo.target.tip)
    if isinstance(built, Problem):
        return [built]
    if isinstance(built, AwaitsResolver) or built.is_empty:
        return []
    checked = checklist.check(view, merger, built)
    return [*checked.problems, *_overrides_unknown_to_ci(view, checked)]


def _overrides_unknown_to_ci(view: TargetView, checked: Checked) -> list[Problem]:
    """CI has no notes, so it knows only the overrides that commits mention."""
    request = checked.request
    commits = trailers.lasting(checked.candidate.divergence.commits)
    stated = {(x.to, x.text) for x in overrides.by_trailer(view.git, request.agent, commits)}
    needed = [x.override for x in checked.lifted if x.override.source is not OverrideSource.REVERT]
    if not (losers := sorted({x.to for x in needed if (x.to, x.text) not in stated})):
        return []
    whom = text.listed(losers)
    line = f"no commit that changes a file mentions its override of {whom}, as CI needs"
    hint = Hint("add the trailer, and push:", text.command("git", "land", request.branch))
    return [Problem(Reason.LOST_WORK, [line], hints=[hint])]
