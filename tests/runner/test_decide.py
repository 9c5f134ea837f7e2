"""What a run decides, over whole nights that are played without a repository."""

import itertools
import random

import pytest

from gitsem.claims.scopes import Scope
from gitsem.runner import status
from gitsem.runner.decide import decide
from gitsem.runner.model import Begin, Conclude, Facts, Forgive, GiveUp, Night, Run, Status
from gitsem.store.attempts import Attempt
from gitsem.tasks.backlog import Start, Task


class Played:
    """`act` says what an attempt at a task does: "lands", "edits" or "nothing"."""

    def __init__(self, tasks, act, pick=min, **options):
        self.run, self.now, self.calls = Run("run", began=0, **options), 1.0, []
        self.tasks = {x.name: Facts(x, scopes=[Scope(p) for p in x.touches]) for x in tasks}
        self.together = []
        while not (decision := decide(self.night)).is_over:
            assert len(self.calls) < 1000
            self.now += 0.01
            for step in decision.steps:
                self._take(step)
            running = [x for x in self.tasks.values() if x.last and x.last.ended is None]
            self.together.append(running)
            if running and not decision.steps:
                self._end(self.tasks[pick([x.name for x in running])], act)
            elif not decision.steps:
                self.now = decision.look_again_at

    @property
    def night(self):
        return Night(self.run, self.now, self.tasks)

    @property
    def statuses(self):
        return {name: status.of(self.night, facts) for name, facts in self.tasks.items()}

    def _take(self, step):
        match step:
            case Begin(facts):
                self.calls.append((facts.name, self.now))
                attempt = Attempt(len(self.calls), facts.name, 0, "run", "", "", self.now)
                task = facts.task._replace(start=Start(facts.name, "", self.now))
                self.tasks[task.name] = facts._replace(
                    task=task, attempts=[*facts.attempts, attempt]
                )
            case Conclude(attempt, outcome):
                self._update(attempt, outcome=outcome)
            case Forgive(attempts):
                for attempt in attempts:
                    self._update(attempt, forgiven=True)
            case GiveUp(facts):
                self._update(facts.last, gave_up=True)

    def _end(self, facts, act):
        did = act(facts.name, self.now)
        self.tasks[facts.name] = facts._replace(work=Status.LANDED) if did == "lands" else facts
        self._update(facts.last, ended=self.now, ending="exited", edited=did != "nothing")

    def _update(self, attempt, **fields):
        facts = self.tasks[attempt.task]
        attempts = [x._replace(**fields) if x.id == attempt.id else x for x in facts.attempts]
        self.tasks[attempt.task] = facts._replace(attempts=attempts)


def tasks_named(names):
    return [Task(name, "goal") for name in names]


@pytest.mark.parametrize("seed", range(30))
def test_any_night_ends_within_its_limits_with_all_done_that_could_be(seed):
    rng, tasks = random.Random(seed), []
    for number in range(12):
        after = rng.sample([task.name for task in tasks], min(number, rng.randrange(2)))
        touches = rng.sample(["a", "b", "c", "d"], rng.randrange(3))
        tasks.append(Task(f"t{number}", "g", touches, after, priority=rng.randrange(3)))

    played = Played(
        tasks, lambda *_: rng.choice(["lands", "edits"]), rng.choice, jobs=3, attempts=2
    )

    for running in played.together:
        touched = [path for facts in running for path in facts.task.touches]
        assert len(running) <= 3 and len(touched) == len(set(touched))
    for task in tasks:
        facts, parents = played.tasks[task.name], [played.tasks[name] for name in task.after]
        if any(parent.work is not Status.LANDED for parent in parents):
            assert facts.attempts == ()
            continue
        assert all(parent.last.ended <= facts.attempts[0].started for parent in parents)
        ending = (played.statuses[task.name], len(facts.attempts))
        assert ending in {(Status.LANDED, 1), (Status.LANDED, 2), (Status.GAVE_UP, 2)}


def test_tasks_that_cannot_be_done_among_good_ones_are_no_broken_agent():
    played = Played(
        tasks_named("aXbYcZ"), lambda x, _: "nothing" if x.islower() else "lands", jobs=1
    )
    assert list(played.statuses.values()) == [Status.GAVE_UP, Status.LANDED] * 3


@pytest.mark.parametrize("jobs", [1, 2, 8])
def test_an_outage_costs_no_task_anything(jobs):
    def act(_name, now):
        return "lands" if now > 5000 else "nothing"

    stopped = Played(tasks_named("abcdefghij"), act, jobs=jobs)
    assert set(stopped.statuses.values()) == {Status.DUE}
    assert not any(x.counts for facts in stopped.tasks.values() for x in facts.attempts)

    waited = Played(tasks_named("abcdefghij"), act, jobs=jobs, until=8 * 3600)
    assert set(waited.statuses.values()) == {Status.LANDED}


def test_a_broken_agent_is_tried_ever_more_rarely_on_untried_tasks_until_the_time_is_up():
    played = Played(tasks_named("abcdef"), lambda *_: "nothing", jobs=1, attempts=1, until=100)
    names, times = zip(*played.calls, strict=True)
    assert "".join(names) == "abcdefab"
    assert [round(b - a) for a, b in itertools.pairwise(times[2:])] == [2, 4, 8, 16, 32]
    assert played.now == 100
