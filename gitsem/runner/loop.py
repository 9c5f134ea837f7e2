"""The run itself: look, decide, act, and sleep until something happens."""

import contextlib
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, assert_never

import psutil

from gitsem import text
from gitsem.errors import GitsemError
from gitsem.runner import broken_agent, decide, results, status, steps
from gitsem.runner.agent import Agent
from gitsem.runner.job import Job
from gitsem.runner.model import (
    Begin,
    Conclude,
    Facts,
    Forgive,
    GiveUp,
    LandAgain,
    Night,
    Run,
    Status,
    Step,
)
from gitsem.runner.results import Result
from gitsem.runner.serving import Workers
from gitsem.runner.survey import Survey
from gitsem.runner.syncing import Syncs
from gitsem.store import attempts, runs
from gitsem.store.attempts import FAILURES, Ending, Outcome
from gitsem.store.session import Session

# While no agent is at work, a run ends at this many errors in a row.
_MOST_ERRORS = 6
_LONGEST_PAUSE_SECONDS = 60
_NOT_NEWS = (Status.DUE, Status.RUNNING, Status.SPENT, Status.WITH_ANOTHER_RUN, Status.OCCUPIED)


class View(Protocol):
    def say(self, line: str) -> None:
        """An event."""

    def show(
        self, night: Night, jobs: Mapping[str, Job], tasks: list[tuple[Facts, Status]]
    ) -> None:
        """How the run's tasks stand."""


class End(NamedTuple):
    tasks: Sequence[Result]
    last_words: str | None  # of the agent, if it is broken
    signal: int | None  # that stopped the run


class Loop:
    def __init__(
        self,
        session: Session,
        run: Run,
        agent: Agent,
        view: View,
        keep_house: Callable[[Session], None],
        syncs: Syncs,
    ) -> None:
        self._session, self._run, self._agent, self._view = session, run, agent, view
        self._keep_house, self._housekeeping_due = keep_house, 0.0
        self._syncs = syncs
        self._workers = Workers(session)
        self._jobs: dict[str, Job] = {}
        self._said: dict[str, Status] = {}
        self._signal: int | None = None

    def run(self) -> End:
        with runs.listening(self._session.db.folder, self._run.id) as bell, self._stoppable(bell):
            self._do_chores()
            steps.recover(self._session, self._run)
            self._survey = Survey(self._session, self._run)
            first = self._survey.night()
            self._left_out = results.left_alone(first)
            self._said = status.of_all(first)
            try:
                self._go_on(bell)
            finally:
                self._stop_agents()
            return self._end()

    @contextlib.contextmanager
    def _stoppable(self, bell: int) -> Iterator[None]:
        def stop(number: int, _frame: object) -> None:
            self._signal = self._signal or number
            for job in list(self._jobs.values()):
                job.switch.throw(Ending.INTERRUPTED)
            runs.withdraw(self._session.repo.state_dir, self._run.id)

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        handlers = {number: signal.signal(number, stop) for number in numbers}
        descriptor = signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        watcher = threading.Thread(target=_stop_with_git, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(descriptor)
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _go_on(self, bell: int) -> None:
        errors = 0
        while self._signal is None:
            try:
                wake_at, errors = self._turn(), 0
            except (GitsemError, OSError) as error:  # a full disk or a silent remote may pass
                errors += 1
                is_idle = all(job.ended for job in self._jobs.values())
                is_out_of_time = time.time() >= (self._run.until or 0)
                if errors >= _MOST_ERRORS and is_idle and is_out_of_time:
                    raise
                pause = min(2 ** (errors - 1), _LONGEST_PAUSE_SECONDS)
                if self._signal is None:
                    self._view.say(f"trying again in {pause}s: {text.clean(str(error))}")
                self._sleep_through_events(bell, time.time() + pause)
                continue
            if wake_at is None:
                return
            _sleep(bell, wake_at)

    def _sleep_through_events(self, bell: int, until: float) -> None:
        while self._signal is None and time.time() < until:
            _sleep(bell, until)

    def _turn(self) -> float | None:
        """Do what is due. Returns when to look again at the latest, or None if the run is over."""
        self._store_ended_jobs()
        self._do_chores()
        self._syncs.look(self._view.say)
        if time.time() < self._syncs.agents_wait_until:
            return self._syncs.agents_wait_until
        if self._signal:
            return None
        steps.recover(self._session, self._run)
        night = self._survey.night()
        decision = decide.decide(night)
        if decision.is_over:  # a person may have changed a worktree, which makes no event
            self._survey.forget()
            night = self._survey.night()
            decision = decide.decide(night)
        if not decide.concluded(night):
            self._tell_the_news(night)
        self._workers.see_to(night)
        done = [self._take(night, step) for step in decision.steps if self._signal is None]
        if decision.steps:
            return time.time() + (0 if any(done) else 0.5)
        if decision.is_over and not self._syncs.is_under_way:  # that may add a task
            return None
        return min(
            [decision.look_again_at or float("inf"), self._syncs.due, self._housekeeping_due]
        )

    def _take(self, night: Night, step: Step) -> bool:
        session, say = self._session, self._view.say
        match step:
            case Begin(facts):
                if (job := steps.begin(session, night, self._agent, facts)) is None:
                    return False
                self._jobs[facts.name], self._said[facts.name] = job, Status.RUNNING
                say(f"{facts.name}: attempt {job.attempt.number} started")
            case Conclude(attempt, outcome):
                steps.conclude(session, step)
                if outcome in (*FAILURES, Outcome.INTERRUPTED):
                    ended = attempt._replace(outcome=outcome)
                    how = results.how_it_ended(night.tasks[attempt.task], ended)
                    say(f"{attempt.task}: attempt {attempt.number} {how}")
            case Forgive(forgiven):
                steps.forgive(session, step)
                tasks = text.listed(sorted({attempt.task for attempt in forgiven}))
                say(f"the agent does nothing, whatever the task; not counted against {tasks}")
            case GiveUp(facts):
                steps.give_up(session, facts)
            case LandAgain(bounce):
                steps.land_again(session, bounce)
                self._said[bounce.agent] = Status.QUEUED
                say(f"{bounce.agent}: landing it again")
            case _:
                assert_never(step)
        return True

    def _do_chores(self) -> None:
        """By the clock, since other clones' news, a host's and a worker's death make no event."""
        if time.time() >= self._housekeeping_due:
            self._session.started = time.time()  # or what was fetched before would do
            self._session.refresh()
            self._housekeeping_due = time.time() + (10 if self._session.repo.shared else 30)
            self._keep_house(self._session)

    def _store_ended_jobs(self) -> None:
        for name, job in list(self._jobs.items()):
            if job.ended:
                attempts.update(self._session.db, job.attempt, **job.ended)
                del self._jobs[name]

    def _tell_the_news(self, night: Night) -> None:
        tasks = results.taken(night, self._left_out)
        for facts, now in tasks:
            if now is not self._said.get(facts.name) and now not in _NOT_NEWS:
                self._view.say(f"{facts.name}: {results.in_a_line(facts, now)}")
        self._said |= status.of_all(night)
        self._view.show(night, dict(self._jobs), tasks)

    def _stop_agents(self) -> None:
        for job in self._jobs.values():
            job.switch.throw(Ending.INTERRUPTED)
        for job in self._jobs.values():
            job.join()

    def _end(self) -> End:
        self._store_ended_jobs()
        night = self._survey.night()
        if conclusions := decide.concluded(night):
            for step in conclusions:
                self._take(night, step)
            night = self._survey.night()
        self._tell_the_news(night)
        try:
            steps.note_the_end(self._session, night)
        except GitsemError as error:  # the next run does without it
            self._view.say(f"note: {text.clean(error.message)}")
        health = broken_agent.health(night)
        return End(
            tasks=results.of_run(night, self._left_out),
            last_words=health.streak[-1].last_words if health.is_broken else None,
            signal=self._signal,
        )


def _stop_with_git() -> None:
    """`git sem run` is two processes, and git cannot pass a kill -9 on to this one."""
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(os.getppid())
        if parent.name() == "git":
            while os.getppid() == parent.pid:  # psutil would wait until git has been reaped
                time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGTERM)


def _sleep(bell: int, until: float) -> None:
    """Until that time, or until the bell rings."""
    seconds = min(max(until - time.time(), 0), 3600)
    if select.select([bell], [], [], seconds)[0]:
        os.read(bell, 64 << 10)
