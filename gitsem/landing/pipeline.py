"""One round of the queue: build, check, verify, publish."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import nullcontext

from gitsem import config
from gitsem.accord import review, signing
from gitsem.claims import leases
from gitsem.gate.run import Gate
from gitsem.gate.worktree import Scratch
from gitsem.landing import fence, gating, new_gate, queue, red, sync, target_view
from gitsem.landing.build import combine, order
from gitsem.landing.build.combine import AwaitsResolver
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks import checklist
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.model import (
    Finish,
    Lane,
    Outcome,
    Problem,
    Reason,
    Request,
    Result,
    StartOver,
    State,
)
from gitsem.landing.publish import blocked_checkout, holds, move_target, nothing_new, results
from gitsem.landing.pull_request import propose
from gitsem.landing.target_view import TargetView
from gitsem.landing.verify import blame, search
from gitsem.landing.verify.batch import TestOutcome
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

# A request ahead in the stack may be the cause of these, and may yet bounce itself.
_DEPENDS_ON_THE_STACK = {Reason.CONFLICT, Reason.FENCED, Reason.NO_AGREEMENT, Reason.LOST_WORK}


def run_round(session: Session, waiting: Sequence[Request]) -> Iterator[list[Outcome]]:
    """Decide about the first request, and about those that can share its gate run.

    Outcomes come as soon as they are known, for the worker to store. A request that gets none
    waits for the next round.
    """
    if not waiting:
        return
    repo, first = session.repo, waiting[0]
    if first.lane is Lane.LAND:
        sync.fast_forward_staging(repo)
        if first.mode.is_plain_land and sync.queue_before(session, first):
            raise StartOver
    view = target_view.for_request(session, first)
    config.require_gate(view.settings)
    scratch = Scratch(repo, first.lane)
    together = [x for x in waiting if x.may_share_a_gate] if first.may_share_a_gate else [first]

    merger = Merger(repo, scratch, attributes_of=view.onto.tip)
    caller = gating.caller_for(session.db, [first])
    # Only a full pass shows that a red target is repaired.
    may_select = not first.mode.skips_staging and red.last_seen(session) is None
    since = view.onto.tip if may_select else None
    gate = Gate(
        session, scratch, view.settings, target=view.onto.tip, caller=caller, changes_since=since
    )
    if first.new_gate:
        new_gate.require_red(gate, view.onto.tip, first)
        settings = new_gate.settings_for(view.git, view.settings, first.branch, first.source)
        view = TargetView(session, view.onto, settings, is_staging=view.is_staging)
        gate = Gate(session, scratch, settings, target=view.onto.tip, caller=caller)  # in full
    if first.lane is Lane.RESOLVE:
        # Building runs the resolver and stores its answer. The request's own lane does the rest.
        combine.build(view, merger, first, onto=view.onto.tip, gate=gate)
        yield [Outcome(first, State.QUEUED, Result())]
        return
    requests = _take(session, order.by_dependency(view, together)[: view.settings.land_batch])

    stack = yield from _build_and_check(view, merger, gate, requests)
    if not stack:
        return
    with nullcontext() if first.mode.only_reports else gate.going_first():
        yield from _test_and_finish(view, merger, gate, stack)


def _test_and_finish(
    view: TargetView, merger: Merger, gate: Gate, stack: Sequence[Checked]
) -> Iterator[list[Outcome]]:
    """Finish as much of the stack as passes, and bounce the request after that."""
    passing, tested = search.longest_passing(view, merger, gate, stack)
    _look_again(view, stack[0].request)

    if tested:
        finished = _finish(view, stack[:passing], tested)
        yield finished
        if [outcome.state for outcome in finished].count(State.LANDED) < passing:
            return  # the next request was tested on top of something that has not landed
    if passing < len(stack):
        yield _bounce_culprit(view, merger, gate, stack[: passing + 1])


def _take(session: Session, requests: Sequence[Request]) -> list[Request]:
    """Mark them as running, and leave out those that have been cancelled or replaced."""
    with session.db.transaction():
        return [x for x in requests if queue.transition(session.db, x, State.RUNNING)]


def _build_and_check(
    view: TargetView, merger: Merger, gate: Gate, requests: Sequence[Request]
) -> Generator[list[Outcome], None, list[Checked]]:
    """Stack each request that passes the checks on those before it, and return the stack."""
    stack: list[Checked] = []
    ahead: list[Landing] = []  # the stack's landings, newest first
    for request in requests:
        top = stack[-1].candidate.commit if stack else view.onto.tip
        built = combine.build(view, merger, request, onto=top, ahead=ahead, gate=gate)
        if isinstance(built, AwaitsResolver):
            if not stack:  # otherwise the target is about to move
                yield [Outcome(request, State.RESOLVING, Result())]
            continue
        if isinstance(built, Problem):
            if not stack:
                problems = [built, *checklist.check_unmerged(view, request)]
                yield [Outcome.bounced(request, view.onto.tip, problems)]
            continue
        if built.is_empty and (request.mode.moves_target or request.mode.is_plain_land):
            if not stack:
                yield [nothing_new.outcome(view, merger, built)]
            continue

        checked = checklist.check(view, merger, built, ahead, gate)
        if checked.problems:
            if not (stack and _DEPENDS_ON_THE_STACK & {p.reason for p in checked.problems}):
                in_the_way = blocked_checkout.problems(view, built)
                yield [Outcome.bounced(request, view.onto.tip, [*checked.problems, *in_the_way])]
            continue
        if _goes_alone(view, checked):
            return stack or [checked]
        stack.append(checked)
        ahead = checked.as_if_landed() + ahead
    return stack


def _goes_alone(view: TargetView, checked: Checked) -> bool:
    """Whether it changes the rules for those behind it, or must not lend them its exemptions."""
    changes_rules = not {config.FILE, signing.SIGNERS}.isdisjoint(checked.candidate.paths)
    may_be_held = view.settings.land_approve or any(item.held_branch for item in checked.review)
    takes_in = checked.candidate.divergence.intake is not None
    return changes_rules or may_be_held or takes_in or bool(checked.overrides)


def _look_again(view: TargetView, first: Request) -> None:
    """While a gate runs, worktrees come and go and the target can move."""
    session = view.session
    session.refresh()
    session.record_worktrees()
    leases.sweep(session.db)
    if first.mode.moves_target and session.repo.git.resolve(view.onto.ref) != view.onto.tip:
        raise StartOver


def _finish(view: TargetView, stack: Sequence[Checked], tested: TestOutcome) -> list[Outcome]:
    """Do with a stack that has passed what its kind of request asks for."""
    session, first = view.session, stack[0]
    request, mode = first.request, first.request.mode
    if not mode.moves_target and (fenced := fence.problems(session, first.candidate.change)):
        return [Outcome.bounced(request, view.onto.tip, fenced)]

    passed = [results.of_pass(view, checked, tested) for checked in stack]
    result = passed[0]
    if rejected := holds.rejected(view, first, result):
        return [Outcome.bounced(request, view.onto.tip, rejected)]
    if mode.finish is Finish.REPORT:
        return [Outcome(request, State.PASSED, result)]
    if items := holds.awaiting_a_person(view, first, result):  # such a request goes alone
        review.add(session.repo, items)
        return [Outcome(request, State.HELD, result._replace(review=items))]
    if mode.finish is Finish.AWAIT_PUSH:
        return [Outcome(request, State.PUSHING, result)]
    if mode.finish is Finish.OPEN_PULL_REQUEST:
        return [propose.propose(view, request, result)]
    moved = move_target.move(view, [checked.candidate for checked in stack], passed)
    if mode.skips_staging:  # a promotion may have added a merge commit
        session.refresh()
        sync.fast_forward_staging(session.repo)
    return moved


def _bounce_culprit(
    view: TargetView, merger: Merger, gate: Gate, stack: Sequence[Checked]
) -> list[Outcome]:
    """The top of the stack has failed, and all beneath it have passed."""
    culprit = stack[-1]
    if not (problems := blame.problems(view, merger, gate, stack)):
        return []  # a flake: the next round finds its pass
    if culprit.request.mode.is_checked:
        problems += fence.problems(view.session, culprit.candidate.change)
    problems += blocked_checkout.problems(view, culprit.candidate)
    return [Outcome.bounced(culprit.request, culprit.candidate.base, problems)]
