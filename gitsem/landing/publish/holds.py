"""A person's say in a request that has passed: what they must accept, and what they rejected."""

from collections.abc import Sequence

from gitsem import text
from gitsem.accord import review
from gitsem.accord.rejections import Rejection
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.errors import Hint
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.model import Problem, Reason, Result
from gitsem.landing.publish import notes
from gitsem.landing.target_view import TargetView


def rejected(view: TargetView, checked: Checked, result: Result) -> list[Problem]:
    """A problem for each item that held this branch, was rejected, and is still needed."""
    asked_for = [*_overrides(result), *_approval(view, checked), *_rule_changes(result)]
    if not asked_for:
        return []
    return [
        problem(rejection)
        for rejection in view.rejections
        if rejection.item.held_branch == checked.request.branch
        and any(_repeats(view, item, rejection) for item in asked_for)
    ]


def problem(rejection: Rejection) -> Problem:
    item = rejection.item
    if item.against:
        what = f"its {item.kind} of {item.against}'s work"
        advice = f"keep {item.against}'s behaviour beside yours, and commit"
    else:
        what = "it"
        advice = "change it as they ask, and commit"
    lines = [f"a person rejected {what}: {text.quoted(rejection.why, 1000)}"]
    lines += [f"  {line}" for line in item.at_stake]
    against = [item.against] if item.against else []
    return Problem(Reason.REJECTED, lines, paths=item.paths, hints=[Hint(advice)], against=against)


def awaiting_a_person(view: TargetView, checked: Checked, result: Result) -> list[ReviewItem]:
    """The review items that must be accepted before this may land."""
    overrides, approval = _overrides(result), _approval(view, checked)
    if approval and approval[0].id not in view.accepted_review_ids:
        needed = overrides or approval  # whoever accepts an override has read the same diff
    elif view.settings.accord_overrides == "hold":
        needed = overrides
    else:
        needed = [
            item
            for item in overrides
            if any(_is_about_the_same_work(view, item, earlier) for earlier in view.rejections)
        ]
    return [
        item._replace(held_branch=checked.request.branch)
        for item in (*needed, *_rule_changes(result))
        if item.id not in view.accepted_review_ids
    ]


def _overrides(result: Result) -> list[ReviewItem]:
    return [item for item in result.review if item.kind in review.DECLARED]


def _rule_changes(result: Result) -> list[ReviewItem]:
    """Those that an unattended agent has made."""
    return [x for x in result.review if x.kind == ReviewKind.CONFIG and x.held_branch]


def _approval(view: TargetView, checked: Checked) -> Sequence[ReviewItem]:
    """The item that land.approve asks for, if it does."""
    request = checked.request
    is_reviewed = request.by_person or request.mode.is_sync
    if not view.settings.land_approve or not checked.landings or is_reviewed:
        return []
    own = notes.by_content(view.git, checked.landings[-1])
    whole = own._replace(base=checked.candidate.base)
    return [review.about_landing(ReviewKind.APPROVAL, whole, words=whole.goal)]


def _repeats(view: TargetView, item: ReviewItem, rejection: Rejection) -> bool:
    if item.id == rejection.item.id:
        return True
    return bool(item.needed_for) and _is_about_the_same_work(view, item, rejection)


def _is_about_the_same_work(view: TargetView, item: ReviewItem, rejection: Rejection) -> bool:
    """Whether this override goes against the work that the person has stood by."""
    earlier = rejection.item
    if earlier.against is None:
        return False
    upheld = set(earlier.needed_for or earlier.covers)
    if not upheld:  # the item names only the agent
        return item.against == earlier.against
    if rejection.undone:  # the undo has put that work back
        upheld.update(x.source for x in view.protected if x.undoes == rejection.undone)
    return not upheld.isdisjoint(item.covers)
