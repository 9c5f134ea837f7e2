"""The result of a request that has passed: its notes, its review items and its remarks."""

from collections.abc import Iterator

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.model import Result
from gitsem.landing.publish import notes
from gitsem.landing.target_view import TargetView
from gitsem.landing.verify.batch import TestOutcome
from gitsem.store.landing_note import EndedPin, Landing, SettledBy


def of_pass(view: TargetView, checked: Checked, tested: TestOutcome) -> Result:
    """`tested` is the test of this candidate, or of a stack that contains it."""
    candidate = checked.candidate
    known = _coverable(view, checked)
    lifted_paths = _lifted_paths(checked, tested)
    last_of_agent = {landing.agent: landing for landing in checked.landings}
    noted, items = [], list(checked.review)
    for landing in checked.landings:
        declared = [
            override
            for override in checked.overrides
            if last_of_agent.get(override.by, checked.landings[-1]) is landing
        ]
        note, override_items = notes.for_landing(
            view.git, landing, tested.gate.record, declared, known=known, lifted_paths=lifted_paths
        )
        noted.append(note)
        items += override_items
    if noted:
        ended = [EndedPin(x.pin.path, x.pin.owner) for x in tested.overridden]
        noted[-1] = noted[-1]._replace(ended_pins=ended)
    return Result(
        commit=candidate.commit,
        base=candidate.base,
        remarks=list(_remarks(view, checked, tested)),
        landings=noted,
        review=items,
        closes=checked.closes,
    )


def _coverable(view: TargetView, checked: Checked) -> list[Landing]:
    """The landings that an override may cover. Those that it was needed for come first."""
    if not checked.overrides:
        return []
    return [
        *(lifted.landing for lifted in checked.lifted),
        *checked.landings,
        *(pin.landing for pin in checked.pins),
        *view.protected,
        *checked.candidate.divergence.lacked,
    ]


def _lifted_paths(checked: Checked, tested: TestOutcome) -> dict[str, list[str]]:
    needed = {(lifted.override.id, lifted.path) for lifted in checked.lifted}
    needed |= {(x.override.id, x.pin.path) for x in tested.overridden}
    by_override: dict[str, list[str]] = {}
    for id_, path in sorted(needed):
        by_override.setdefault(id_, []).append(path)
    return by_override


def _remarks(view: TargetView, checked: Checked, tested: TestOutcome) -> Iterator[str]:
    for step in SettledBy:
        if paths := [file.path for file in checked.candidate.settled if file.by == step]:
            yield f"settled by {step}: {text.listed(paths, 10)}"
    if record := tested.gate.record:
        if record.attempts > 1:
            yield f"the gate passed at attempt {record.attempts}"
        if record.modified:
            yield f"the gate changed {text.listed(record.modified)}; those changes did not land"
        yield from (f"warning: {warning}" for warning in record.warnings)
    concerned = {*checked.candidate.paths, *(pin.path for pin in checked.pins)}
    if failing := [path for path in tested.failing_anyway if path in concerned]:
        command = text.quoted(view.settings.gate_test or view.settings.gate_run)
        yield f"warning: {text.listed(failing)} does not pass under {command}, so it guards little"


def awaiting_a_person(view: TargetView, checked: Checked, result: Result) -> list[ReviewItem]:
    """The review items that must be accepted before this may land."""
    needed = []
    if view.settings.accord_overrides == "hold":
        needed += [item for item in result.review if item.kind == ReviewKind.OVERRIDE]
    if view.settings.land_approve and checked.landings:
        own = notes.by_content(view.git, checked.landings[-1])
        whole = own._replace(base=checked.candidate.base)
        needed.append(review.about_landing(ReviewKind.APPROVAL, whole, words=whole.goal))
    return [
        item._replace(held_branch=checked.request.branch)
        for item in needed
        if item.id not in view.accepted_review_ids
    ]
