"""Finding out what a failed test is due to: the branch, a pair, the target or the machine."""

from collections.abc import Callable, Sequence

from gitsem import config, text
from gitsem.errors import Hint
from gitsem.gate.run import Gate, GateResult
from gitsem.gate.selection import can_select
from gitsem.git.merge import commit_tree
from gitsem.git.run import Oid
from gitsem.landing import advice, red
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.model import Cause, Problem, Reason
from gitsem.landing.target_view import TargetView
from gitsem.landing.verify import batch, suspects
from gitsem.pins.run import BrokenPin
from gitsem.settle.merges import Rules
from gitsem.store.landing_note import Landing, Via


def problems(
    view: TargetView, merger: Merger, gate: Gate, stack: Sequence[Checked]
) -> list[Problem]:
    """What is wrong with the top of the stack, given that all beneath it pass.

    Nothing, if its failure turns out to have been a flake.
    """
    culprit, candidate = stack[-1], stack[-1].candidate
    tested = batch.test(view, gate, stack)  # the gate remembers its runs
    failed = tested.gate
    if failed.passed:
        return _broke_tests(view, culprit, tested.broken)
    if not_its_fault := _fails_without_it(view, gate, candidate, failed):
        return [not_its_fault]
    if red_upstream := _upstream_fails_alone(view, gate, candidate):
        return [red_upstream]
    if failed.was_warm:  # that failure is forgotten, if a kept folder has proved to be at fault
        tested = batch.test(view, gate, stack)
        failed = tested.gate
        if failed.passed:
            return _broke_tests(view, culprit, tested.broken)
    if not failed.answered:
        lines = [*failed.failure, *_lacked_landings(view, candidate, failed)]
        return [Problem(Reason.GATE, lines, hints=[_fix(view)], cause=Cause.BRANCH)]

    partner = _clashing_landing(view, merger, gate, stack)
    if partner and _passes_again(gate, stack):
        return []
    failing_pins = batch.pinned_tests(gate, stack).broken_after_failure(failed)
    broken, _ = batch.apply_overrides(view, culprit, failing_pins)
    found = _broke_tests(view, culprit, broken)
    lines = list(failed.failure)
    if found and found[0].lines[-1] == lines[-1]:
        lines = lines[:1]  # the same run: its output has been given
    if partner:
        lines.append(f"it passes alone, and fails together with {partner.agent}'s {partner.branch}")
        lines.append(advice.goal_line(partner))
    elif len(stack) == 1:
        lines += _lacked_landings(view, candidate, failed)
    hints = [*_take_in(view, candidate), _fix(view)]
    against = [partner.agent] if partner else []
    return [*found, Problem(Reason.GATE, lines, hints=hints, against=against, cause=Cause.BRANCH)]


def first_trial(
    view: TargetView, merger: Merger, stack: Sequence[Checked]
) -> Callable[[Gate], None]:
    """The first new run that `problems` will ask for. The gate remembers it, if made sooner."""
    candidate = stack[-1].candidate
    earlier, steps = _queued_with_it(view, stack)
    alone = _moved_onto(view, merger, candidate, steps[0]) if earlier else None

    def run(gate: Gate) -> None:
        batch.act_for(gate, stack)
        if alone:
            gate.run(alone, may_select=True)
        elif len(stack) == 1:
            gate.run_baseline(candidate.base, since=candidate.request.created)

    return run


def _passes_again(gate: Gate, stack: Sequence[Checked]) -> bool:
    may_select = not batch.pinned_tests(gate, stack).need_a_full_run
    return gate.run_again(stack[-1].candidate.commit, may_select=may_select).passed


def _fix(view: TargetView) -> Hint:
    command = text.script_command(view.settings.gate_run)
    return Hint("run the gate, fix what fails, and commit:", command)


def _take_in(view: TargetView, candidate: Candidate) -> list[Hint]:
    if not candidate.divergence.lacked:
        return []
    target = view.onto.name
    command = candidate.divergence.take_in_command(view)
    return [Hint(f"take in {target}:", command)]


def _lacked_landings(view: TargetView, candidate: Candidate, failed: GateResult) -> list[str]:
    if not (lacked := candidate.divergence.lacked):
        return []
    lines = [f"it was tested with {text.counted(len(lacked), 'landing')} that it lacks"]
    for landing, why in suspects.among(view.git, lacked, candidate, failed.output):
        lines.append(f"  {landing.agent} {why}: {text.quoted(landing.goal)}")
    return lines


def _fails_without_it(
    view: TargetView, gate: Gate, candidate: Candidate, failed: GateResult
) -> Problem | None:
    """The problem, if the target or the machine is at fault rather than the candidate."""
    if candidate.request.new_gate:
        return None  # it claims to be the repair
    # Those ahead in the stack have just passed, but perhaps only the tests for their own paths.
    has_passed = candidate.base != view.onto.tip
    may_select = has_passed and not can_select(view.git, view.settings.gate_run, candidate.base)
    # A pass from before the branch was queued says nothing of the machine as it is now.
    without = gate.run_baseline(
        candidate.base, since=candidate.request.created, may_select=may_select
    )
    if without.passed:
        if candidate.base == view.session.repo.destination.tip:
            red.note_pass(view.session)
        return None
    target = view.onto.name
    if failed.answered or without.answered or without.timed_out:
        cause = Cause.TARGET
        opening = f"the target {target} is already red: it fails the gate without this branch"
        hint = Hint(f"that is not this branch's fault; you will be told when {target} is green")
        red.note_failure(view.session, candidate.base)
    else:
        cause = Cause.ENVIRONMENT
        opening = f"the gate cannot be run here, with this branch or on {target} alone"
        words = "that is not this branch's fault; tell the person you work for. To try the gate:"
        hint = Hint(words, "git sem doctor --gate")
    first, *rest = failed.failure
    hints = [hint]
    if config.FILE in candidate.paths:
        command = text.command("git", "land", "--new-gate", candidate.request.branch)
        hints.append(Hint(f"if this branch repairs [gate], a person can land it: {command}"))
    return Problem(Reason.GATE, [opening, f"  with it, {first}", *rest], hints=hints, cause=cause)


def _upstream_fails_alone(view: TargetView, gate: Gate, candidate: Candidate) -> Problem | None:
    """It may only lack the gate's own script. So it counts if it passed before its new commits."""
    request, taken_in = candidate.request, candidate.divergence.intake
    if not (request.mode.is_sync and taken_in):
        return None
    alone = gate.run_baseline(request.source, since=request.created)
    fork = view.git.merge_base(candidate.base, request.source)
    if alone.passed or not fork or not gate.run_baseline(fork, since=request.created).passed:
        return None
    first, *rest = alone.failure
    lines = [f"{request.branch} is red by itself: it fails the gate with no work from here"]
    lines += [
        f"  {x.agent} pushed {x.commit[:12]}: {text.quoted(x.goal)}" for x in taken_in.landings[:5]
    ]
    hint = Hint("tell them. Work goes on landing here meanwhile")
    return Problem(Reason.GATE, [*lines, f"  {first}", *rest], hints=[hint], cause=Cause.UPSTREAM)


def _queued_with_it(view: TargetView, stack: Sequence[Checked]) -> tuple[list[Landing], list[Oid]]:
    """The landings that went ahead of the stack's top, and the target before and after each."""
    candidate = stack[-1].candidate
    landed_meanwhile = [
        x
        for x in reversed(candidate.divergence.lacked)
        if x.via is Via.LAND and x.gate and x.gate.tree and x.at > candidate.request.created
    ]
    earlier = [
        *landed_meanwhile,
        *(checked.landings[-1] for checked in stack[:-1] if checked.landings),
    ]
    start = landed_meanwhile[0].base if landed_meanwhile else view.onto.tip
    return earlier, [start, *(landing.commit for landing in earlier)]


def _moved_onto(view: TargetView, merger: Merger, candidate: Candidate, base: Oid) -> Oid | None:
    """The candidate's own change on another base; None if it conflicts there."""
    merged = merger.merge(base, candidate.commit, candidate.base)
    if not merged.clean:  # as when its changelog entry was settled beside one that `base` lacks
        merged = Rules(view.settings).apply(view.git, merger.merge(base, candidate.request.source))
    return commit_tree(view.git, merged.tree, [base]) if merged.clean else None


def _clashing_landing(
    view: TargetView, merger: Merger, gate: Gate, stack: Sequence[Checked]
) -> Landing | None:
    """Of those that were queued with it, the one with which the top of the stack first fails."""
    earlier, steps = _queued_with_it(view, stack)

    def passes_on(step: int, run: Callable[..., GateResult] = gate.run) -> bool:
        commit = _moved_onto(view, merger, stack[-1].candidate, steps[step])
        return commit is not None and run(commit, may_select=True).passed

    if not earlier or not passes_on(0):
        return None
    good, bad = 0, len(earlier)
    while bad - good > 1:
        middle = (good + bad) // 2
        if passes_on(middle):
            good = middle
        else:
            bad = middle
        if bad - good == 1 and bad < len(earlier) and passes_on(bad, gate.run_again):
            good, bad = bad, len(earlier)  # a flake led the search astray
    return earlier[bad - 1]


def _broke_tests(view: TargetView, culprit: Checked, broken: Sequence[BrokenPin]) -> list[Problem]:
    """One problem for each agent whose tests it breaks."""
    by_owner: dict[str, list[BrokenPin]] = {}
    for failure in broken:
        by_owner.setdefault(failure.pin.owner, []).append(failure)
    found = []
    for owner, failures in by_owner.items():
        pins = [failure.pin for failure in failures]
        paths = [pin.path for pin in pins]
        carried = sorted({pin.owed_by for pin in pins if pin.owed_by})
        lines = [
            f"it breaks {owner}'s {text.listed(paths)}, run as {owner} landed it",
            advice.goal_line(pins[0].landing),
            *(f"  {agent}'s commits, which it carries, were made without it" for agent in carried),
            *failures[0].result.failure[1:],
        ]
        hints = (
            advice.keep_or_override(view, culprit.landings[-1], [pin.landing for pin in pins])
            if culprit.landings
            else []
        )
        found.append(Problem(Reason.BROKE_TESTS, lines, paths=paths, hints=hints, against=[owner]))
    return found
