"""git radar --test: running the gate on the worktrees together, and wording the result."""

import time
from collections.abc import Iterator, Sequence

from gitsem import config, text
from gitsem.app.reply import Reply, say
from gitsem.errors import Hint, Refusal
from gitsem.gate.on_demand import OnDemandGate
from gitsem.git.run import Oid
from gitsem.radar import test_together
from gitsem.radar.report import Report
from gitsem.radar.test_together import Failure, Group, JointTest, JointTestResult, StopTesting
from gitsem.radar.workspace import Workspace
from gitsem.store.session import Session


class RadarTests:
    """Runs the gate while a scan's snapshots exist, and adds the results to its reply."""

    def __init__(self, session: Session, *, mine: bool, timeout: str | None) -> None:
        patience = float("inf") if timeout is None else text.parse_duration(timeout)
        config.require_gate(session.config._replace(land_via="ref"))
        self._session, self._mine = session, mine
        self._deadline = time.monotonic() + patience
        self._outcome = JointTestResult(Report(target=None))  # until something is tested
        self._runs = 0

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise StopTesting

    def run(self, workspace: Workspace, report: Report) -> Report:
        mine = (side for side in report.sides if side.member.id == self._session.me.id)
        only = next(mine, None) if self._mine else None
        if self._mine and not only:
            return report
        gate = OnDemandGate(self._session, workspace.git, self._check_time)

        def failure(commit: Oid, group: Group) -> Sequence[str]:
            def announce() -> None:
                self._check_time()
                say([f"testing {self._named(group)}"])

            return gate.failure(commit, announce)

        self._outcome = JointTest(workspace, report, only, failure).outcome()
        self._runs += gate.runs
        return self._outcome.report

    def _named(self, group: Group) -> str:
        return text.listed([side.agent for side in group], 20) or self._session.repo.target.name

    def added_to(self, reply: Reply) -> Reply:
        outcome = self._outcome
        tests = {
            "tested": [side.agent for side in outcome.tested],
            "passed": [[side.agent for side in group] for group in outcome.passed],
            "failures": [
                {"agents": [side.agent for side in x.sides], "gate": "\n".join(x.lines)}
                for x in outcome.failures
            ],
            "untested": [{"agent": side.agent, "reason": why} for side, why in outcome.untested],
            "runs": self._runs,
            "complete": outcome.complete,
        }
        lines = list(reply.lines)
        if outcome.failures or not outcome.complete:
            lines = [line for line in lines if not line.startswith("CLEAN")]
        return reply._replace(
            data={**reply.data, "tests": tests},
            lines=[*lines, *self._lines(outcome)],
            error=self._refusal(outcome, reply),
        )

    def _headline(self, failure: Failure) -> str:
        how = "fail only all together" if failure.sides[1:] else "fails alone"
        return f"{self._named(failure.sides)} {how}"

    def _lines(self, outcome: JointTestResult) -> Iterator[str]:
        for failure in outcome.failures:
            yield self._headline(failure)
            yield from (f"  {line}" for line in failure.lines)
        for side, why in outcome.untested:
            yield f"not tested: {side.agent}: {why}"
        for group in outcome.passed:
            together = " together" if len(group) > 1 else ""
            yield f"the gate passes on {self._named(group)}{together}"
        if not outcome.tested:
            yield "no changes to test"

    def _refusal(self, outcome: JointTestResult, reply: Reply) -> Refusal | None:
        if not (reply.error or outcome.failures or not outcome.complete):
            return None
        again = "git radar --test --mine" if self._mine else "git radar --test"
        found = [reply.error.message.removeprefix("radar: ")] if reply.error else []
        hints = list(reply.error.hints) if reply.error else []
        found += map(self._headline, outcome.failures)
        if outcome.failures:
            hints.append(Hint("once that is repaired, test again:", again))
        late = not outcome.complete and time.monotonic() > self._deadline
        if late:
            found.append("timed out")
            hints.append(Hint("finished runs are kept; go on with:", again))
        elif not outcome.complete:
            found.append(f"stopped after {test_together.MOST_TREES} trees")
            hints.append(Hint("test only your own pairs:", "git radar --test --mine"))
        if reply.error:
            reason = "conflict"
        elif outcome.failures:
            reason = "gate"
        else:
            reason = "timeout"
        return Refusal(f"radar: {'; '.join(found)}", hints, reason=reason)
