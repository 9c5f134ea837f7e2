"""Running pinned tests on a candidate, out of the candidate's reach."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.gate.run import Gate, Verdict
from gitsem.git import diff, trees
from gitsem.git.merge import commit_tree
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.history import file_kinds
from gitsem.pins import test_selection
from gitsem.pins.owed import Pin
from gitsem.pins.test_selection import Files

# Given several files, these run the first and pass it the rest.
_ONE_AT_A_TIME = (
    r"(^|[\s/])((ba|z)?sh|python[\d.]*|node|ruby|perl)['\"]?(\s+-[BIESuex]+)*\s+\{paths\}"
)
_PATHS_PER_RUN = 500


class Failure(NamedTuple):
    pin: Pin
    verdict: Verdict


class _Way(NamedTuple):
    """How a pinned test is run."""

    files: Files  # put in place around it: what selects tests, and what its owner's tests read
    whole: bool  # by gate.run, rather than gate.test


class PinnedTests:
    def __init__(self, gate: Gate, commit: Oid, pins: Sequence[Pin]) -> None:
        self._gate, self._commit, self._settings = gate, commit, gate.settings
        self._pins = sorted((pin for pin in pins if pin.runs), key=lambda pin: -pin.landing.at)
        self._support: dict[str, dict[str, Entry]] = {}
        for pin in (pin for pin in pins if not pin.runs):
            self._support.setdefault(pin.landing.agent, {})[pin.path] = pin.entry
        self._present = trees.entries(gate.git, commit, [pin.path for pin in pins])
        bases = list(dict.fromkeys(pin.landing.commit for pin in self._pins))
        self._harness = test_selection.as_at(gate.git, gate.settings, bases, commit)
        self.idle: list[Pin] = []  # those that fail without the candidate as well

    @property
    def paths(self) -> list[str]:
        return [pin.path for pin in self._pins]

    def after_pass(self) -> list[Failure]:
        """The gate has passed. That it ran the pinned tests cannot be known, so they run now."""
        return self._failures(self._pins, gate_passes=True)

    def after_failure(self, verdict: Verdict) -> list[Failure]:
        """The gate has failed. Are pinned tests the reason?"""
        if self._settings.gate_test:
            return self._failures(self._pins, gate_passes=False)
        intact = [pin for pin in self._pins if self._present.get(pin.path) == pin.entry]
        named = [pin for pin in intact if _blamed(pin, verdict)]
        owners = {pin.landing.agent for pin in intact}
        if not named and len(owners) == 1:
            without = self._edited(self._commit, dict.fromkeys(pin.path for pin in intact))
            named = [] if self._gate.run(self._commit, overlay=without).failure else intact
        return [Failure(pin, verdict) for pin in named]

    def failing(self, paths: Sequence[str]) -> list[str]:
        """Those of the candidate's own tests that gate.test does not pass."""
        return [p for p in paths if self._gate.run(self._commit, self._command([p])).failure]

    def _as_landed(self, pin: Pin) -> _Way:
        return self._way(pin, self._harness[pin.landing.commit])

    def _way(self, pin: Pin, selecting: Files) -> _Way:
        support = self._support.get(pin.landing.agent, {})
        differing = {
            path: entry for path, entry in support.items() if self._present.get(path) != entry
        }
        return _Way({**differing, **selecting}, whole=not self._settings.gate_test)

    def _failures(self, pins: Sequence[Pin], *, gate_passes: bool) -> list[Failure]:
        most = 1 if re.search(_ONE_AT_A_TIME, self._settings.gate_test) else _PATHS_PER_RUN
        groups: list[tuple[_Way, dict[str, Pin]]] = []  # one version of a file to a run
        for pin in pins:
            way = self._as_landed(pin)
            fits = (g for w, g in groups if w == way and pin.path not in g and len(g) < most)
            if (group := next(fits, None)) is None:
                groups.append((way, group := {}))
            group[pin.path] = pin
        suspects = [f for way, group in groups for f in self._narrow(list(group.values()), way)]
        new = [found for f in suspects if (found := self._confirmed(f, gate_passes=gate_passes))]
        # Without gate.test, one test that fails makes the run of every other fail.
        named = [f for f in new if _blamed(f.pin, f.verdict)]
        return new if self._settings.gate_test else named or new

    def _narrow(self, pins: Sequence[Pin], way: _Way) -> list[Failure]:
        verdict = self._run(self._commit, pins, way)
        if not verdict.failure:
            return []
        if len(pins) == 1:
            return [Failure(pins[0], verdict)]
        half = len(pins) // 2
        found = self._narrow(pins[:half], way) + self._narrow(pins[half:], way)
        return found or [Failure(pin, verdict) for pin in pins]  # they fail only together

    def _confirmed(self, suspect: Failure, *, gate_passes: bool) -> Failure | None:
        """By the first way in which the test passes without the candidate."""
        pin = suspect.pin
        for number, way in enumerate(self._ways(pin, gate_passes=gate_passes)):
            if self._run(pin.baseline, [pin], way).failure:
                self.idle += [pin] * (number == 1)
                continue
            verdict = self._run(self._commit, [pin], way) if number else suspect.verdict
            if not verdict.failure:
                return None
            # The files that were put back may be what failed some other test.
            named = (word for line in _failing(verdict) for word in re.findall(r"[\w./-]+", line))
            other = (
                way.whole
                and way.files
                and any(file_kinds.is_test(self._settings, w) for w in named)
            )
            if not other or _blamed(pin, verdict):
                return Failure(pin, verdict)
        return None

    def _ways(self, pin: Pin, *, gate_passes: bool) -> Iterator[_Way]:
        yield self._as_landed(pin)
        # The project may have moved on from its owner's set-up, or gate.test may be at fault.
        now = test_selection.as_at(self._gate.git, self._settings, [pin.baseline], self._commit)
        yield self._way(pin, now[pin.baseline])
        if gate_passes and self._settings.gate_run:
            yield self._as_landed(pin)._replace(whole=True)
            yield _Way({}, whole=True)

    def _command(self, paths: Sequence[str]) -> str:
        spelled = [f"./{path}" if path.startswith("-") else path for path in paths]
        return self._settings.gate_test.replace("{paths}", text.command(*spelled))

    def _run(self, commit: Oid, pins: Sequence[Pin], way: _Way) -> Verdict:
        wanted = self._overlay(pins, way)
        if commit != self._commit:
            support = self._support.get(pins[0].landing.agent, {}) if way.files else {}
            wanted = {**support, **way.files, **{pin.path: pin.entry for pin in pins}}
        present = trees.entries(self._gate.git, commit, list(wanted))
        changes = {path: entry for path, entry in wanted.items() if present.get(path) != entry}
        command = "" if way.whole else self._command([pin.path for pin in pins])
        return self._gate.run(commit, command, self._edited(commit, changes))

    def _overlay(self, pins: Sequence[Pin], way: _Way) -> dict[str, Entry | None]:
        newer: list[str] = []
        if way.whole and way.files:  # the candidate's own tests may need what is being put back
            changed = diff.changed_paths(self._gate.git, pins[-1].baseline, self._commit)
            newer = [path for path in changed if file_kinds.is_test(self._settings, path)]
        return {**dict.fromkeys(newer), **way.files, **{pin.path: pin.entry for pin in pins}}

    def _edited(self, commit: Oid, changes: Files) -> Oid | None:
        git = self._gate.git
        return commit_tree(git, trees.edited(git, commit, changes), [commit]) if changes else None


def _failing(verdict: Verdict) -> list[str]:
    telling = r'(?i)\b(fail|error|not ok)|^\s*File "'
    return [line for line in verdict.output.splitlines() if re.search(telling, line)]


def _blamed(pin: Pin, verdict: Verdict) -> bool:
    """Whether a line of the output names the test as failing."""
    stem = re.escape(os.path.splitext(os.path.basename(pin.path))[0])
    return any(re.search(rf"\b{stem}\b", line) for line in _failing(verdict))
