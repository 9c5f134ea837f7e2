"""The check on changes to the rules: they must be valid, and a person hears of them.

If the task was started by `git sem run`, the person must accept them first.
"""

from collections.abc import Iterator

from gitsem import config, text
from gitsem.accord import review
from gitsem.accord.review import ReviewKind
from gitsem.errors import ConfigError, Hint
from gitsem.landing import own_rules
from gitsem.landing.change import Change
from gitsem.landing.checks import rule_files
from gitsem.landing.checks.inspection import Finding, Inspection
from gitsem.landing.model import Cause, Problem, Reason
from gitsem.landing.target_view import TargetView
from gitsem.store import attempts


def check(view: TargetView, inspection: Inspection) -> Iterator[Finding]:
    change = inspection.change
    changed = [path for path in own_rules.FILES if path in change.paths]
    if config.FILE in changed and (fault := _fault(view, change)):
        # Every later landing is judged by this file, so it would stop the queue for good.
        yield Problem(
            Reason.GATE,
            [f"after it nothing could land: {fault}"],
            paths=[config.FILE],
            hints=[Hint(f"repair {config.FILE}, and commit")],
            cause=Cause.BRANCH,
        )
    if not inspection.parts:
        return
    changed = [path for path in changed if path in change.own_paths]
    request, landings = change.request, [placed.part.landing for placed in inspection.parts]
    is_unattended = any(attempts.were_made_on(view.session.db, x.agent, x.branch) for x in landings)
    if is_unattended:
        changed = rule_files.among(view, change.own_paths)
    if request.vouched:
        changed = [path for path in changed if path not in own_rules.FILES]
    if changed:
        whole = landings[-1]._replace(base=change.before)
        words = f"changed {text.listed(changed)}"
        item = review.about_landing(ReviewKind.CONFIG, whole, words=words, paths=changed)
        yield item._replace(held_branch=request.branch if is_unattended else None)


def _fault(view: TargetView, change: Change) -> str | None:
    source = f"{config.FILE} on {change.request.branch}"
    [content] = view.git.blobs([f"{change.after}:{config.FILE}"])
    try:
        config.require_gate(config.load(content or b"", source))
    except ConfigError as error:
        return error.message
    return None
