"""Finding how much of a stack passes, with up to `land.jobs` gates at a time.

One job tests the whole stack, and halves it when that fails. Several test evenly spaced prefixes
at once, and then do the same between the longest that passed and the shortest that failed.
"""

import math
from collections.abc import Sequence
from functools import partial

from gitsem.gate.jobs import Job, side_by_side
from gitsem.gate.run import Gate
from gitsem.landing.build.merger import Merger
from gitsem.landing.checks.checklist import Checked
from gitsem.landing.target_view import TargetView
from gitsem.landing.verify import batch, blame
from gitsem.landing.verify.batch import TestOutcome

_Job = Job[TestOutcome | None]


def longest_passing(
    view: TargetView, merger: Merger, gate: Gate, stack: Sequence[Checked]
) -> tuple[int, TestOutcome | None]:
    """How many from the bottom of the stack pass together, and their test. The next one fails."""
    most_jobs = view.settings.land_jobs
    good, bad, passed = 0, len(stack) + 1, None
    while bad - good > 1:
        sizes = sizes_to_test(good, bad, height=len(stack), jobs=most_jobs)
        tests: dict[_Job, int] = {Job(partial(batch.test, view, stack=stack[:x])): x for x in sizes}
        # Spare jobs run what the bounce will need, for each that may prove to be the culprit.
        trials: dict[_Job, int] = {}
        suspects = range(good + 1, bad + 1) if bad <= len(stack) else range(0)
        if len(tests) + len(suspects) <= most_jobs:
            trials = {Job(blame.first_trial(view, merger, stack[:x])): x for x in suspects}

        with side_by_side(gate, [*tests, *trials], near=view.onto.tip) as ending:
            for job in ending:
                if job in trials or job.result is None or not good < tests[job] < bad:
                    continue
                if job.result.passed:
                    good, passed = tests[job], job.result
                else:
                    bad = tests[job]
                _stop_outside(tests, range(good + 1, bad))
                _stop_outside(trials, range(good + 1, bad + 1))
    return good, passed


def sizes_to_test(good: int, bad: int, *, height: int, jobs: int) -> list[int]:
    """Sizes of prefixes between one that has passed and one that has failed, longest first.

    While none has failed, `bad` is above the stack's height, and the whole stack is among them.
    """
    count = min(jobs, bad - good - 1)
    steps = range(count, 0, -1)
    if bad > height:
        return [good + math.ceil((height - good) * step / count) for step in steps]
    return [good + (bad - good) * step // (count + 1) for step in steps]


def _stop_outside(sizes: dict[_Job, int], wanted: range) -> None:
    for job, size in sizes.items():
        if size not in wanted:
            job.stop()
