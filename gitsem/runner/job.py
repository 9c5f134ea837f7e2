"""One attempt, in a thread of its own: the worktree, the prompt, and the agent."""

import contextlib
import os
import threading
import time
from collections.abc import Hashable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

from gitsem import files
from gitsem.accord import records
from gitsem.app.reply import explain
from gitsem.errors import GitsemError
from gitsem.git.worktrees import Worktree
from gitsem.install.agents.headless import Launch
from gitsem.landing import client
from gitsem.runner import process, prompt
from gitsem.runner.agent import Agent, usage_file
from gitsem.runner.model import Facts, Run
from gitsem.runner.process import Exit, Switch
from gitsem.runner.transcript import Transcript
from gitsem.store import attempts, runs
from gitsem.store.attempts import Attempt, Ending
from gitsem.store.session import Session
from gitsem.tasks import copies, presence, start
from gitsem.tasks.start import Started, Wish


class _Stopped(Exception):
    """The switch was thrown before the agent had started."""


def open_session(folder: str, *, is_common_dir: bool = True) -> Session:
    """A run acts for nobody, wherever it was started and whatever GITSEM_AGENT says."""
    session = Session(folder, is_common_dir=is_common_dir)
    session.stated_name = None
    return session


class Job(threading.Thread):
    """When it has finished, `ended` has the attempt's last fields, for the run to store."""

    def __init__(
        self, common_dir: str, run: Run, agent: Agent, facts: Facts, attempt: Attempt
    ) -> None:
        super().__init__(daemon=True)
        self._common_dir, self._run, self._agent, self._facts = common_dir, run, agent, facts
        self.attempt, self.switch, self.transcript = attempt, Switch(), Transcript(agent.hear)
        self.turn = ExitStack()  # the task's, which is given up once its worktree is ready
        self.ended: dict[str, object] | None = None
        self._has_edited = False

    def run(self) -> None:
        try:
            with self.turn, _open_log(self.attempt.log) as log:
                ending, code = self._make(log)
        except Exception as error:
            ending, code = self.switch.ending or Ending.NOT_SET_UP, None
            if not isinstance(error, _Stopped):
                self._note_failure(error)
        self.ended = {
            "ended": time.time(),
            "ending": ending.value,
            "exit_code": code,
            "edited": self._has_edited,
            "last_words": self.transcript.last_words,
            **self.transcript.spent,
        }
        runs.wake(os.path.join(self._common_dir, "gitsem"))

    def _note_failure(self, error: Exception) -> None:
        words = str(error) if isinstance(error, OSError) else explain(error).message
        self.transcript.add(f"gitsem: {words}")
        with contextlib.suppress(OSError), _open_log(self.attempt.log) as log:
            log.write(os.fsencode(f"gitsem: {words}\n"))

    def _make(self, log: BinaryIO) -> Exit:
        task = self._get_ready(log)
        self.turn.close()
        there = open_session(task.worktree.path, is_common_dir=False)
        with closing(there):
            launch = self._agent.launch(there, task.worktree.git_dir)
            env = self._environment(there, task, launch)
            before = _fingerprint(there.repo.here)

            def put_on_record(pid: int) -> None:
                identity = {"pid": pid, "pid_created": process.created(pid)}
                attempts.update(there.db, self.attempt, branch=task.worktree.branch, **identity)
                presence.open_for(task.worktree.git_dir, pid)
                self._stop_if_told()

            exit_ = process.run(
                launch.argv,
                folder=task.worktree.path,
                env=env,
                seconds=self._run.task_timeout,
                log=log,
                switch=self.switch,
                before_start=put_on_record,
                hear=self.transcript.take,
            )
            with contextlib.suppress(OSError):
                usage = Path(usage_file(task.worktree.git_dir))
                self.transcript.take_event(usage.read_text(errors="replace"))
                usage.unlink()
            self._has_edited = True  # also if it has wrecked its worktree
            with contextlib.suppress(GitsemError, OSError):
                there.repo.refresh()
                self._has_edited = _fingerprint(there.repo.here) != before
        return exit_

    def _get_ready(self, log: BinaryIO) -> Started:
        def say(line: str) -> None:
            log.write(os.fsencode(f"gitsem: {line}\n"))

        task = self._facts.task
        with closing(open_session(self._common_dir)) as session:
            wish = Wish(task.name, after=task.after)
            if not (task.start and records.read_one(session.repo, task.name).plans):
                wish = wish._replace(goal=task.goal or None, touches=task.touches)
            started = start.begin(session, wish, say)
            start.set_up(session, started, say, log=log, interrupt=self._stop_if_told)
        return started._replace(goal=task.goal or started.goal)

    def _environment(self, there: Session, task: Started, launch: Launch) -> dict[str, str]:
        """Write the prompt, and return the agent's variables."""
        path = self.attempt.prompt
        words = prompt.write(there, self._facts, self.attempt, launch.commands)
        files.write_atomically(path, words.encode(errors="replace"), mode=0o600)
        if offer := self._facts.offer:
            client.acknowledge(there, offer)  # the prompt has its result
        return task.environment() | {
            **launch.env,
            "GITSEM_PROMPT": path,
            "GITSEM_ATTEMPT": str(self.attempt.number),
            runs.VARIABLE: self.attempt.mark,
        }

    def _stop_if_told(self) -> None:
        if self.switch.ending:
            raise _Stopped


def _open_log(path: str) -> BinaryIO:
    """For its owner alone, since agents print whatever they read."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def _fingerprint(worktree: Worktree) -> Hashable:
    """It changes with every edit and every commit."""
    paths = worktree.dirty_paths()
    return worktree.head, tuple(paths), tuple(copies.stamps(worktree.path, paths).values())
