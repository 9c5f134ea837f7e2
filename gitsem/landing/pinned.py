"""Running pinned tests on a candidate, out of the candidate's reach."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import pins as pinning
from gitsem.accord.pins import Pin
from gitsem.git import trees
from gitsem.git.merge import commit_tree
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.landing.gate import Gate, Verdict

# Given several files, these run the first and pass it the rest.
_ONE_AT_A_TIME = (
    r"(^|[\s/])((ba|z)?sh|python[\d.]*|node|ruby|perl)['\"]?(\s+-[BIESuex]+)*\s+\{paths\}"
)
_PATHS_PER_RUN = 500


class Failure(NamedTuple):
    pin: Pin
    verdict: Verdict


class PinnedTests:
    def __init__(self, gate: Gate, base: Oid, commit: Oid, pins: Sequence[Pin]) -> None:
        self._gate, self._commit = gate, commit
        self._pins = [pin for pin in pins if pin.runs]
        self._support = [pin for pin in pins if not pin.runs]
        self._present = trees.entries(gate.git, commit, [pin.path for pin in pins])
        self._harness = pinning.harness(gate.git, gate.settings, base, commit) if self._pins else {}

    @property
    def paths(self) -> list[str]:
        return [pin.path for pin in self._pins]

    def after_pass(self, verdict: Verdict) -> list[Failure]:
        """The gate has passed. What it ran in the pinned version is not run again."""
        seen = verdict.read if self._gate.settings.gate_test else self.paths
        return self._failures([p for p in self._pins if self._overlay([p]) or p.path not in seen])

    def after_failure(self, verdict: Verdict) -> list[Failure]:
        """The gate has failed. Are pinned tests the reason?"""
        if self._gate.settings.gate_test:
            return self._failures(self._pins)
        intact = [pin for pin in self._pins if self._present.get(pin.path) == pin.entry]
        named = [pin for pin in intact if _blamed(pin, verdict)]
        owners = {pin.landing.agent for pin in intact}
        if not named and len(owners) == 1:
            without = self._edited(self._commit, dict.fromkeys(pin.path for pin in intact))
            named = [] if self._gate.run(self._commit, overlay=without).failure else intact
        return [Failure(pin, verdict) for pin in named]

    def _failures(self, pins: Sequence[Pin]) -> list[Failure]:
        alone = re.search(_ONE_AT_A_TIME, self._gate.settings.gate_test)
        groups: list[dict[str, Pin]] = []  # one version of a file to a run
        for pin in pins:
            fits = (
                g for g in groups if pin.path not in g and len(g) < _PATHS_PER_RUN and not alone
            )
            if (group := next(fits, None)) is None:
                groups.append(group := {})
            group[pin.path] = pin
        failures = [failure for group in groups for failure in self._narrow(list(group.values()))]
        new = [f for f in failures if not self._run(f.pin.baseline, [f.pin]).failure]
        # Without gate.test, one broken harness fails them all.
        named = [f for f in new if _blamed(f.pin, f.verdict)]
        return new if self._gate.settings.gate_test else named or new

    def _narrow(self, pins: Sequence[Pin]) -> list[Failure]:
        verdict = self._run(self._commit, pins)
        if not verdict.failure:
            return []
        if len(pins) == 1:
            return [Failure(pins[0], verdict)]
        half = len(pins) // 2
        found = self._narrow(pins[:half]) + self._narrow(pins[half:])
        return found or [Failure(pin, verdict) for pin in pins]  # they fail only together

    def _run(self, commit: Oid, pins: Sequence[Pin]) -> Verdict:
        paths = [f"./{pin.path}" if pin.path.startswith("-") else pin.path for pin in pins]
        command = self._gate.settings.gate_test.replace("{paths}", text.command(*paths))
        if commit == self._commit:
            changes = self._overlay(pins)
        else:
            wanted = self._versions(pins)
            present = trees.entries(self._gate.git, commit, list(wanted))
            changes = {path: entry for path, entry in wanted.items() if present.get(path) != entry}
        return self._gate.run(commit, command, self._edited(commit, changes))

    def _versions(self, pins: Sequence[Pin]) -> dict[str, Entry]:
        owners = {pin.landing.agent for pin in pins}
        support = [pin for pin in self._support if pin.landing.agent in owners]
        return {pin.path: pin.entry for pin in (*support, *pins)}

    def _overlay(self, pins: Sequence[Pin]) -> dict[str, Entry | None]:
        differing = {p: e for p, e in self._versions(pins).items() if self._present.get(p) != e}
        return {**self._harness, **differing}

    def _edited(self, commit: Oid, changes: Mapping[str, Entry | None]) -> Oid | None:
        git = self._gate.git
        return commit_tree(git, trees.edited(git, commit, changes), [commit]) if changes else None


def _blamed(pin: Pin, verdict: Verdict) -> bool:
    """Whether a line of the output names the test as failing."""
    stem = re.escape(os.path.splitext(os.path.basename(pin.path))[0])
    lines = (line for line in verdict.output.splitlines() if re.search(rf"\b{stem}\b", line))
    return any(re.search(r'(?i)\b(fail|error|not ok)|^\s*File "', line) for line in lines)
