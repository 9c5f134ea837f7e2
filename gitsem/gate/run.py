"""Running the gate on a commit. Anything but exit 0 is a failure."""

import hashlib
import json
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple

from gitsem import text
from gitsem.config import Config
from gitsem.gate import environment, passes, process
from gitsem.gate.submodules import Lacking
from gitsem.gate.worktree import Scratch
from gitsem.git.run import Git, GitError, Oid
from gitsem.store import audit
from gitsem.store.landing_note import GateRecord, GateStatus
from gitsem.store.session import Session
from gitsem.store.slots import slot_of

_TAIL_LINES = 20
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
# Out of time, not started, or killed as for lack of memory (directly, or below sh).
_NO_ANSWER = (None, _NOT_EXECUTABLE, _NOT_FOUND, -signal.SIGKILL, 128 + signal.SIGKILL)


class Caller(NamedTuple):
    """Those for whom the gate runs."""

    environments: Sequence[Mapping[str, str]]  # one for each of them
    open_log: Callable[[], AbstractContextManager[BinaryIO]]
    interrupt: Callable[[], None]  # called while a command runs; raises to stop it


class GateResult(NamedTuple):
    record: GateRecord | None = None  # of a pass
    failure: Sequence[str] = ()  # what went wrong, the end of the output, and where the log is
    output: str = ""
    answered: bool = True  # False if it failed before the command could give its answer
    timed_out: bool = False

    @property
    def passed(self) -> bool:
        return not self.failure


class Gate:
    """Runs commands in one scratch worktree. No run is repeated unless that is asked for."""

    def __init__(
        self,
        session: Session,
        scratch: Scratch,
        settings: Config,
        *,
        target: Oid,
        caller: Caller,
        git: Git | None = None,
    ) -> None:
        """`git` must be able to read the commits; by default they are in the repository."""
        self.settings = settings
        self.git = git or session.repo.git
        self._session, self.scratch, self._target = session, scratch, target
        self._failures: dict[str, GateResult] = {}
        self._set_up_for: tuple[Oid, str] | None = None  # a commit and an environment
        self._lacking = Lacking()  # in the tree that is set up
        self._run_again: set[str] = set()
        self.act_for(caller)

    def act_for(self, caller: Caller) -> None:
        self._caller = caller
        self._env = environment.for_gate(self._session.repo, self.scratch.path, caller.environments)
        self._env["GITSEM_BASE"] = self._target

    def run(
        self, commit: Oid, command: str = "", overlay: Oid | None = None, *, since: float = 0
    ) -> GateResult:
        """Set up on `commit`, then run `command` (default: gate.run).

        With `overlay`, the command sees that commit's files instead. A pass from before
        `since` is not taken on trust.
        """
        command = command or self.settings.gate_run
        tree = self.git.tree(overlay or commit)
        key = self.key(tree, command)
        earlier = passes.recall(self._session.db, key)
        if earlier and earlier.finished >= since:
            return GateResult(earlier._replace(remembered=True))
        if key in self._failures:
            return self._failures[key]
        attempts = range(1, self.settings.gate_retries + 2)
        return self._run_attempts(commit, command, overlay, tree, attempts)

    def run_again(self, commit: Oid, command: str = "", overlay: Oid | None = None) -> GateResult:
        """Give a run that has failed one more attempt, if it has not had that yet."""
        command = command or self.settings.gate_run
        tree = self.git.tree(overlay or commit)
        key = self.key(tree, command)
        if key in self._run_again:
            return self.run(commit, command, overlay)
        self._run_again.add(key)
        return self._run_attempts(commit, command, overlay, tree, [self.settings.gate_retries + 2])

    def regenerate(
        self, commit: Oid, commands: Sequence[str], paths: Sequence[str]
    ) -> Oid | GateResult:
        """The tree of `commit` with those paths as the commands leave them, or their failure."""
        self._prepare(commit)
        for command in commands:
            if failed := self.run_tool("regenerate command", command):
                return failed
        return self.scratch.tree_with(paths)

    def set_up(self, commit: Oid) -> GateResult | None:
        """Check the commit out and run gate.setup, for `run_tool`. Returns any failure."""
        with self._caller.open_log() as log:
            return self._set_up(commit, log)

    def run_tool(
        self, step: str, command: str, more_env: Mapping[str, str] = {}, *, stdin: str | None = None
    ) -> GateResult | None:
        """Run a command that changes the scratch worktree. Returns any failure.

        `stdin` is the path of a file to give it.
        """
        self._set_up_for = None
        script = f"exec <{text.command(stdin)}\n{command}" if stdin else command
        with self._caller.open_log() as log:
            ran = self._sh(script, self.settings.gate_timeout, log, more_env)
            return None if ran.code == 0 else self._failed(step, command, ran, log)

    def key(self, tree: Oid, command: str) -> str:
        """A digest of all that decides a run's result."""
        settings, folder = self.settings, os.path.dirname(self._session.config_path)
        copies = [os.path.join(folder, path) for path in settings.gate_copy]
        uses_base = "GITSEM_BASE" in command + settings.gate_setup
        parts = [
            tree,
            command,
            settings.gate_setup,
            settings.gate_clean,
            self._target if uses_base else "",
            [os.stat(path).st_mtime_ns for path in copies if os.path.exists(path)],
            environment.essentials(self._env),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def _run_attempts(
        self, commit: Oid, command: str, overlay: Oid | None, tree: Oid, attempts: Sequence[int]
    ) -> GateResult:
        db, key = self._session.db, self.key(tree, command)
        for attempt in attempts:
            result = self._attempt(commit, command, overlay)
            if result.record:
                record = result.record._replace(tree=tree, attempts=attempt)
                passes.remember(db, key, record)
                if attempt > 1:
                    what = f"{text.quoted(command)} failed, then passed, on the tree {tree[:12]}"
                    audit.record(db, "gitsem", "flake", what)
                return GateResult(record)
            self._set_up_for = None
        passes.forget(db, key)
        self._failures[key] = result
        return result

    def _attempt(self, commit: Oid, command: str, overlay: Oid | None) -> GateResult:
        settings, started = self.settings, time.monotonic()
        with self._caller.open_log() as log:
            if failure := self._set_up(commit, log):
                return failure
            self.scratch.overlay(overlay)
            ran = self._sh(command, settings.gate_timeout - (time.monotonic() - started), log)
            if ran.code != 0:
                return self._failed("gate", command, ran, log)._replace(
                    answered=ran.code not in _NO_ANSWER, timed_out=ran.code is None
                )
        record = GateRecord(
            status=GateStatus.PASSED,
            command=command,
            setup=settings.gate_setup or None,
            seconds=round(time.monotonic() - started, 2),
            finished=time.time(),
            modified=self.scratch.modified()[:50],
            warnings=self._lacking.warnings,
        )
        return GateResult(record)

    def _set_up(self, commit: Oid, log: BinaryIO) -> GateResult | None:
        """Check the commit out and run gate.setup, unless that is done. Returns any failure."""
        wanted = (commit, json.dumps(environment.essentials(self._env)))
        if self._set_up_for == wanted and self.scratch.shows(commit):
            return None
        self._set_up_for = None
        try:
            self._prepare(commit)
        except GitError as error:
            fault = f"it could not be checked out: {error.said}"
            return GateResult(failure=[fault], answered=False)
        if setup := self.settings.gate_setup:
            ran = self._sh(setup, self.settings.gate_timeout, log)
            if ran.code != 0:
                return self._failed("setup", setup, ran, log)
        self._set_up_for = wanted
        return None

    def _prepare(self, commit: Oid) -> None:
        config_path = self._session.config_path
        self._lacking = self.scratch.prepare(commit, self._target, self.settings, config_path)

    def _sh(
        self, command: str, timeout: float, log: BinaryIO, more_env: Mapping[str, str] = {}
    ) -> process.Run:
        log.write(os.fsencode(f"$ {command}\n"))
        log.flush()
        folder, interrupt = self.scratch.path, self._caller.interrupt
        slot = slot_of(self._session.repo, self.scratch.worktree.git_dir)
        env = {**self._env, "GITSEM_SLOT": str(slot), **more_env}
        return process.run(command, folder, env, timeout, log, interrupt)

    def _failed(self, step: str, command: str, ran: process.Run, log: BinaryIO) -> GateResult:
        output = [line for line in ran.tail.splitlines() if line.strip()][-_TAIL_LINES:]
        lines = [
            f"the {step} {text.quoted(command)} {self._how_it_ended(ran)}",
            # Set off, so that it cannot pass for gitsem's own words.
            *(f"  | {text.output_line(line)[:240]}" for line in output),
            *self._lacking.warnings,
            *self._lacking.by_choice,
            f"full log: {text.shown(log.name)}",
        ]
        return GateResult(failure=lines, output=ran.tail, answered=False)

    def _how_it_ended(self, ran: process.Run) -> str:
        if ran.code is None:
            return f"timed out after {text.duration(self.settings.gate_timeout)} (gate.timeout)"
        if ran.code < 0:
            return f"was killed by a signal ({signal.strsignal(-ran.code)})"
        if ran.code == _NOT_FOUND:
            return f"failed with exit code {ran.code}: command not found"
        return f"failed with exit code {ran.code}"
