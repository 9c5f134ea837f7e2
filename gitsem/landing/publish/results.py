"""The result of a request that has passed: its notes, its review items and its remarks."""

from collections.abc import Iterator, Sequence

from gitsem import text
from gitsem.accord import review
from gitsem.accord.overrides import Override
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.checks.inspection import Lifted
from gitsem.landing.model import Request, Result
from gitsem.landing.publish import notes
from gitsem.landing.target_view import TargetView
from gitsem.landing.verify.batch import OverriddenPin, TestOutcome
from gitsem.store.landing_note import EndedPin, Landing, SettledBy


def of_pass(view: TargetView, checked: Checked, tested: TestOutcome) -> Result:
    """`tested` is the test of this candidate, or of a stack that contains it."""
    candidate = checked.candidate
    lifted = [*checked.lifted, *map(_as_lifted, tested.overridden)]
    known = [*(x.landing for x in lifted), *_coverable(view, checked)]
    last_of_agent = {landing.agent: landing for landing in checked.landings}
    noted, items = [], list(checked.review)
    for landing in checked.landings:
        declared = [
            override
            for override in checked.overrides
            if last_of_agent.get(override.by, checked.landings[-1]) is landing
            and not _is_given_up(view, checked, override, lifted)
        ]
        note, override_items = notes.for_landing(
            view.git, landing, tested.gate.record, declared, known=known, lifted=lifted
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
        review=_for_review(checked.request, items),
        closes=checked.closes,
    )


def _for_review(request: Request, items: Sequence[ReviewItem]) -> list[ReviewItem]:
    if request.by_person:
        return []
    if request.restores:  # it lands in the name of the owner, who has done nothing
        items = [item._replace(agent=request.agent, goal=request.purpose) for item in items]
    return review.one_per_dispute(items)


def _coverable(view: TargetView, checked: Checked) -> list[Landing]:
    """The landings that an override may cover."""
    if not checked.overrides:
        return []
    return [
        *checked.landings,
        *(pin.landing for pin in checked.pins),
        *view.protected,
        *checked.candidate.divergence.lacked,
    ]


def _as_lifted(overridden: OverriddenPin) -> Lifted:
    pin = overridden.pin
    words = f"{text.shown(pin.path)}, {pin.owner}'s test, fails and is no longer pinned"
    return Lifted(overridden.override, pin.landing, pin.path, [words])


def _is_given_up(
    view: TargetView, checked: Checked, override: Override, lifted: Sequence[Lifted]
) -> bool:
    """Whether a person rejected this override, and the branch now does without it.

    To call an agent's work kept is given up, too, if an override of that work does all the lifting.
    """
    if any(x.override.id == override.id for x in lifted):
        return False
    if override.is_kept and any(x.override.to == override.to for x in lifted):
        return not all(x.override.is_kept for x in lifted if x.override.to == override.to)
    return any(
        item.held_branch == checked.request.branch
        and (item.against == override.to or (override.is_kept and item.kind == ReviewKind.KEPT))
        and item.needed_for
        for item in (rejection.item for rejection in view.rejections)
    )


def _remarks(view: TargetView, checked: Checked, tested: TestOutcome) -> Iterator[str]:
    for step in SettledBy:
        if paths := [file.path for file in checked.candidate.settled if file.by == step]:
            yield f"settled by {step}: {text.listed(paths, 10)}"
    for file in (file for landing in checked.landings for file in landing.adapted):
        yield f"adapted {file.agent}'s lines in {text.shown(file.path)}"
    if checked.request.new_gate:
        yield "judged by its own [gate], as a person asked"
    if record := tested.gate.record:
        if record.attempts > 1:
            yield f"the gate passed at attempt {record.attempts}"
        if record.modified:
            yield f"the gate changed {text.listed(record.modified)}; those changes did not land"
        yield from (f"warning: {warning}" for warning in record.warnings)
    concerned = {*checked.candidate.paths, *(pin.path for pin in checked.pins)}
    if failing := [path for path in tested.failing_anyway if path in concerned]:
        command = text.quoted(view.settings.gate_test or view.settings.gate_run)
        fail, guard = ("does", "it guards") if len(failing) == 1 else ("do", "they guard")
        yield f"warning: {text.listed(failing)} {fail} not pass under {command}, so {guard} little"
