"""The list of checks. `git land`, `git land --check` and the push hooks all come here.

To add a check: write a module in this folder with `check(view, inspection)`, and list it in
CHECKS. A new reason for a bounce goes into `model.Reason`.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gitsem.accord.overrides import Override
from gitsem.accord.records import RecordId
from gitsem.accord.review import ReviewItem
from gitsem.gate.run import Gate
from gitsem.history import arrival, file_kinds
from gitsem.landing import change, fence
from gitsem.landing.build import intake, parts
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks import (
    clash,
    configuration,
    locked_versions,
    lost_work,
    markers,
    paperwork,
    pinned_tests,
    signatures,
    taken_back,
    withdrawn,
)
from gitsem.landing.checks.inspection import Finding, Inspection, Lifted, inspect, inspect_unmerged
from gitsem.landing.model import Problem, Request
from gitsem.landing.target_view import TargetView
from gitsem.pins.owed import Pin
from gitsem.store.landing_note import Adapted, GateRecord, GateStatus, Landing


def _fence(view: TargetView, inspection: Inspection) -> Iterable[Finding]:
    """Claims change, so this check is repeated after the gate."""
    return fence.problems(view.session, inspection.change)


CHECKS: Sequence[Callable[[TargetView, Inspection], Iterable[Finding]]] = (
    taken_back.check,
    signatures.check,
    markers.check,
    clash.check,
    _fence,
    paperwork.check,
    lost_work.check,
    locked_versions.check,
    withdrawn.check,
    pinned_tests.check,
    configuration.check,
)


class Checked(NamedTuple):
    """A candidate, and what the checks found."""

    candidate: Candidate
    problems: Sequence[Problem] = ()
    pins: Sequence[Pin] = ()
    lifted: Sequence[Lifted] = ()
    review: Sequence[ReviewItem] = ()  # apart from overrides
    landings: Sequence[Landing] = ()  # its notes to be, the carried ones first
    overrides: Sequence[Override] = ()
    closes: Sequence[RecordId] = ()

    @property
    def request(self) -> Request:
        return self.candidate.request

    def as_if_landed(self) -> list[Landing]:
        """Its landings as those behind it in a batch see them, newest first."""
        pending = GateRecord(GateStatus.PENDING)
        return [x._replace(at=time.time(), gate=pending) for x in reversed(self.landings)]


def check(
    view: TargetView,
    merger: Merger,
    candidate: Candidate,
    ahead: Sequence[Landing] = (),
    gate: Gate | None = None,
) -> Checked:
    """Run every check. `ahead`, newest first, are the landings stacked beneath the candidate."""
    if not candidate.request.mode.is_checked:
        return Checked(candidate)
    inspection = inspect(view, merger, candidate, ahead)._replace(gate=gate)
    findings = _findings(view, inspection)
    repo, landings = view.session.repo, _notes(view, inspection)
    if (taken_in := candidate.divergence.intake) and taken_in.merge:
        note = intake.note(view, candidate.base, taken_in, taken_in.merge)
        landings.insert(-1, note._replace(target=landings[-1].target))
    if landings:  # none, if it only follows an upstream whose commits all have their notes
        adapted = [x for x in findings if isinstance(x, Adapted)]
        landings[-1] = landings[-1]._replace(adapted=adapted)
    return Checked(
        candidate=candidate,
        problems=[x for x in findings if isinstance(x, Problem)],
        pins=[x for x in findings if isinstance(x, Pin)],
        lifted=[x for x in findings if isinstance(x, Lifted)],
        review=[x for x in findings if isinstance(x, ReviewItem)],
        landings=landings,
        overrides=[override for placed in inspection.parts for override in placed.overrides],
        closes=[id_ for placed in inspection.parts for id_ in parts.used_up(repo, placed.part)],
    )


def check_unmerged(view: TargetView, request: Request) -> list[Problem]:
    """What else is wrong with a branch that does not merge, so that one bounce says it all."""
    if intake.of(view, request, view.onto.tip):
        return []  # which changes are its own shows only in the merge
    arrived = arrival.find(view.git, request.source, [view.onto.tip])
    inspection = Inspection(
        change.on_its_branch(view.git, request, view.onto.tip),
        lacked=view.landed_since(request.source),
        copies=arrived.copies,
    )
    findings = _findings(view, inspection)
    if file_kinds.required(view.settings, request.branch):
        findings += paperwork.check(view, inspect_unmerged(view, inspection.change))
    return [finding for finding in findings if isinstance(finding, Problem)]


def _findings(view: TargetView, inspection: Inspection) -> list[Finding]:
    return [finding for run in CHECKS for finding in run(view, inspection)]


def _notes(view: TargetView, inspection: Inspection) -> list[Landing]:
    *carried, own = [placed.part.landing for placed in inspection.parts]
    theirs = inspection.upstream.known if inspection.upstream else ()
    landings = [
        *(x._replace(target=own.target) for x in reversed(theirs) if x.gate is None),
        *carried,
    ]
    is_upstreams = inspection.upstream and own.commit == inspection.upstream.part.before
    if not is_upstreams and all(
        own.commit != landing.commit for landing in carried
    ):  # a commit has one note
        landings.append(own)
    if signatures.are_required(view, inspection):
        return [landing._replace(signed=True) for landing in landings]
    return landings
