"""Testing a stack of candidates, and finding out whose fault a failure is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord.overrides import Override
from gitsem.errors import Hint
from gitsem.gate.run import Verdict
from gitsem.git.merge import commit_tree, merge
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.landing.checks import checklist
from gitsem.landing.checks.checklist import Link
from gitsem.landing.queue import Problem
from gitsem.landing.target_view import Scene
from gitsem.pins.owed import Pin
from gitsem.pins.run import Failure, PinnedTests
from gitsem.store.landings import UNNOTED, Landing


class Trial(NamedTuple):
    verdict: Verdict
    broken: Sequence[Failure] = ()
    ended: Sequence[tuple[Override, Pin]] = ()  # pins that failed, and were overridden
    idle: Sequence[str] = ()  # pinned and acceptance tests that fail through no fault of the stack

    @property
    def passed(self) -> bool:
        return not self.verdict.failure and not self.broken


def test(scene: Scene, stack: Sequence[Link]) -> Trial:
    """The gate and every pinned test that any member owes, on the top of the stack."""
    settings, verdict = scene.settings, Verdict(record={"result": "skipped"})
    if not (settings.gate_run or settings.gate_test):  # a pull request, with nothing to run
        return Trial(verdict)
    scene.gate.acting_for([link.candidate.entry for link in stack])
    pinned = _pinned(scene, stack)
    fresh = [
        pin["path"]
        for link in stack
        for landing in link.landings
        for pin in landing.pins
        if pin["acceptance"] and pin["path"] in link.candidate.changes
    ]
    if settings.gate_run:
        verdict = scene.gate.run(stack[-1].candidate.commit)
    if verdict.failure:
        return Trial(verdict)
    trial = _lift(scene, stack[-1], verdict, pinned.after_pass())
    unrun = sorted(set(fresh) - set(pinned.paths)) if settings.gate_test else []
    idle = [pin.path for pin in pinned.idle] + (pinned.failing(unrun) if trial.passed else [])
    return trial._replace(idle=idle)


def longest_passing(scene: Scene, stack: Sequence[Link]) -> tuple[int, Trial | None]:
    """How many members can land, by bisection, and their trial. The next one is the culprit."""
    good, bad, passed, size = 0, len(stack) + 1, None, len(stack)
    while bad - good > 1:
        if (trial := test(scene, stack[:size])).passed:
            good, passed = size, trial
        else:
            bad = size
        size = (good + bad) // 2
    return good, passed


def _pinned(scene: Scene, stack: Sequence[Link]) -> PinnedTests:
    owed: dict[tuple[str, str], Pin] = {}
    for link in stack:
        owed |= {(pin.landing.agent, pin.path): pin for pin in link.pins}
        for landing in link.landings if link is not stack[0] else ():  # an owner's newer version
            for newer in landing.pins:
                old = owed.pop((landing.agent, newer["path"]), None)
                if old and "blob" in newer:
                    entry = Entry(newer["mode"], newer["blob"])
                    owed[landing.agent, old.path] = old._replace(
                        entry=entry, baseline=landing.commit
                    )
    return PinnedTests(scene.gate, stack[-1].candidate.commit, list(owed.values()))


def _lift(scene: Scene, link: Link, verdict: Verdict, failures: Sequence[Failure]) -> Trial:
    broken, ended = [], []
    for failure in failures:
        covering = (o for o in link.overrides if o.covers(scene.git, failure.pin.landing))
        if override := next(covering, None):
            ended.append((override, failure.pin))
        else:
            broken.append(failure)
    return Trial(verdict, broken, ended)


def blame(scene: Scene, stack: Sequence[Link]) -> list[Problem]:
    """What is wrong with the top of the stack, given that all beneath it pass.

    Nothing, if its failure turns out to have been a flake.
    """
    link, trial = stack[-1], test(scene, stack)
    if not trial.verdict.failure:
        return _broke_tests(scene, link, trial.broken)
    if not_its_fault := _fails_without_it(scene, stack, trial.verdict):
        return [not_its_fault]
    lines, run = list(trial.verdict.failure), scene.settings.gate_run
    hints = [Hint("run the gate, fix what fails, and commit:", text.command("sh", "-c", run))]
    if not trial.verdict.ran:
        return [Problem("gate", lines, hints=hints, cause="branch")]

    other = _clash(scene, stack)
    if other and not scene.gate.run_again(link.candidate.commit).failure:
        return []
    failures = _pinned(scene, stack).after_failure(trial.verdict)
    problems = _broke_tests(scene, link, _lift(scene, link, trial.verdict, failures).broken)
    if problems and problems[0].lines[-1] == lines[-1]:
        lines = lines[:1]  # the same run: its output has been given
    against = []
    if other:
        against = [other.agent]
        lines += [
            f"it passes alone, and fails together with {other.agent}'s {other.branch}",
            checklist.whose(other),
        ]
    elif len(stack) == 1 and (lacked := [x for x in link.candidate.lacked if x.via != UNNOTED]):
        lines.append(f"it was tested with {text.counted(len(lacked), 'landing')} that it lacks:")
        lines += [checklist.whose(landing) for landing in lacked[:3]]
    if link.candidate.lacked:
        hints.insert(0, Hint(f"take in {scene.onto.name}:", link.candidate.take_in))
    return [*problems, Problem("gate", lines, hints=hints, against=against, cause="branch")]


def _fails_without_it(scene: Scene, stack: Sequence[Link], verdict: Verdict) -> Problem | None:
    """The problem, if the target or the machine is at fault rather than the top of the stack."""
    candidate, name = stack[-1].candidate, scene.onto.name
    # A pass from before the branch was queued says nothing of the machine as it is now.
    without = scene.gate.run(candidate.base, since=candidate.entry.created)
    if not without.failure:
        return None
    first, *rest = verdict.failure
    if verdict.ran or without.ran or without.timed_out:
        opening = f"the target {name} is already red: it fails the gate without this branch"
        hint = Hint(f"that is not this branch's fault; a branch that repairs {name} can land")
        cause = "target"
    else:
        opening = f"the gate cannot be run here, with this branch or on {name} alone"
        advice = "that is not this branch's fault; tell the person you work for. To try the gate:"
        hint = Hint(advice, "git sem doctor --gate")
        cause = "environment"
    return Problem("gate", [opening, f"  with it, {first}", *rest], hints=[hint], cause=cause)


def _clash(scene: Scene, stack: Sequence[Link]) -> Landing | None:
    """Of those that were queued with it, the one with which the last member first fails."""
    *ahead, last = stack
    queued = last.candidate.entry.created
    landed = [
        x for x in last.candidate.lacked if x.via == "land" and x.gate.get("tree") and x.at > queued
    ]
    earlier = [*reversed(landed), *(link.landings[-1] for link in ahead)]

    def passes_on(size: int, run: Callable[[Oid], Verdict]) -> bool:
        under = (
            earlier[size - 1].commit if size else (landed[-1].base if landed else scene.onto.tip)
        )
        merged = merge(scene.merging, under, last.candidate.commit, last.candidate.base)
        return merged.clean and not run(commit_tree(scene.git, merged.tree, [under])).failure

    if not earlier or not passes_on(0, scene.gate.run):
        return None
    good, bad = 0, len(earlier)
    while bad - good > 1:
        size = (good + bad) // 2
        if passes_on(size, scene.gate.run):
            good = size
        else:
            bad = size
        if bad - good == 1 and bad < len(earlier) and passes_on(bad, scene.gate.run_again):
            good, bad = bad, len(earlier)  # a flake led the search astray
    return earlier[bad - 1]


def _broke_tests(scene: Scene, link: Link, broken: Sequence[Failure]) -> list[Problem]:
    problems = []
    for agent in dict.fromkeys(failure.pin.landing.agent for failure in broken):
        theirs = [failure for failure in broken if failure.pin.landing.agent == agent]
        paths, owner = [failure.pin.path for failure in theirs], theirs[0].pin.landing
        carried = sorted({failure.pin.owed_by for failure in theirs} - {""})
        lines = [
            f"it breaks {agent}'s {text.listed(paths)}, run as {agent} landed it",
            checklist.whose(owner),
            *(f"  {by}'s commits, which it carries, were made without it" for by in carried),
            *theirs[0].verdict.failure[1:],
        ]
        hints = checklist.ways_out(scene, link.landings[-1], [f.pin.landing for f in theirs], [])
        problems.append(Problem("broke-tests", lines, paths, hints, [agent]))
    return problems
