"""Asking an owner's tests whether a rewrite keeps what the owner's lines did."""

import os
import re
from collections.abc import Mapping, Sequence

from gitsem import text
from gitsem.gate.run import Gate, GateResult
from gitsem.git import trees
from gitsem.git.merge import commit_tree
from gitsem.git.run import Oid
from gitsem.git.trees import TreeEntry
from gitsem.history import file_kinds
from gitsem.lost_work.model import MOST_PIECES, Loss
from gitsem.store.landing_note import Landing

_ANSWERS_KEPT = 2000
# Given several files, these run the first and pass it the rest.
_ONE_AT_A_TIME = r"\b((ba|z)?sh|python[\d.]*|node|ruby|perl)['\"]?(\s+-[BIESuex]+)*\s+\{paths\}"


def can_speak_for(gate: Gate, losses: Sequence[Loss]) -> bool:
    """Whether tests could clear them all. Short of that the branch bounces, so none is run."""
    if not (gate.settings.gate_run or gate.settings.gate_test):
        return False
    if sum(len(loss.without) for loss in losses) > MOST_PIECES:
        return False
    return all(loss.without and _Tests(gate, loss.landing).cover(loss) for loss in losses)


def objection(gate: Gate, candidate: Oid, losses: Sequence[Loss]) -> tuple[Loss, str] | None:
    """The first loss that its owner's tests do not clear, and why."""
    for loss in losses:
        tests, whose = _Tests(gate, loss.landing), f"{loss.landing.agent}'s tests"
        if not tests.run(candidate, tests.files).passed:
            return loss, f"{whose} do not pass on your version"
        if not all(tests.need(loss.landed_path, content) for content in loss.without):
            return loss, f"{whose} do not cover all of this, so they cannot show that it is kept"
    return None


class _Tests:
    """Those that one landing pinned."""

    def __init__(self, gate: Gate, landing: Landing) -> None:
        self._gate, self._landing = gate, landing
        self.files = {test.path: test.entry for test in landing.tests if test.entry}
        self._paths = [
            test.path
            for test in landing.tests
            if test.entry and (test.is_acceptance or file_kinds.is_test(gate.settings, test.path))
        ]
        single = gate.settings.gate_test
        each_alone = bool(re.search(_ONE_AT_A_TIME, single))
        # Empty for the whole gate.
        self._command = single and text.for_paths(single, self._paths, each_alone=each_alone)

    def cover(self, loss: Loss) -> bool:
        """A test is no evidence for its own lines."""
        return bool(self._paths) and loss.landed_path not in self.files

    def run(self, commit: Oid, changes: Mapping[str, TreeEntry | None]) -> GateResult:
        git = self._gate.git
        tree = trees.edited(git, commit, changes)
        overlay = None if tree == git.tree(commit) else commit_tree(git, tree, [commit])
        return self._gate.run(commit, self._command, overlay)

    def need(self, path: str, content: bytes) -> bool:
        """Whether they pass on their own landing, and fail once that file has this content."""
        gate, landed = self._gate, self._landing.commit
        [blob] = trees.write_blobs(gate.git, [content])
        without = {path: trees.entries(gate.git, landed, [path])[path]._replace(blob=blob)}
        key = gate.key(
            trees.edited(gate.git, landed, without), self._command or gate.settings.gate_run
        )
        db = gate.session.db
        known = db.value("SELECT is_needed FROM tried_pieces WHERE key = ?", key)
        if known is not None:
            return bool(known)
        result = self.run(landed, without)
        if not (result.passed or (result.answered and self.run(landed, {}).passed)):
            return False  # no answer, so nothing to remember
        is_needed = not result.passed and self._are_what_failed(result, without)
        db.append("tried_pieces", key, is_needed, kept=_ANSWERS_KEPT)
        return is_needed

    def _are_what_failed(self, result: GateResult, without: dict[str, TreeEntry]) -> bool:
        """The whole gate also fails for a linter, or for another's test."""
        if self._command:
            return True
        stems = "|".join(re.escape(os.path.splitext(os.path.basename(x))[0]) for x in self._paths)
        lines = result.output.splitlines()
        failures = [x for x in lines if re.search(r'(?i)\b(fail|error|not ok)|^\s*File "', x)]
        if any(re.search(rf"\b({stems})\b", line) for line in failures):
            return True
        earlier = trees.entries(self._gate.git, self._landing.base, self._paths)
        taken_back = {path: earlier.get(path) for path in self._paths}
        return self.run(self._landing.commit, {**taken_back, **without}).passed
