"""Running the gate on a commit. Anything but exit 0 is a failure."""

import copy
import hashlib
import json
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO, NamedTuple

from gitsem import text
from gitsem.config import Config
from gitsem.gate import environment, passes, process, turns
from gitsem.gate.selection import CHANGED
from gitsem.gate.worktree import Scratch
from gitsem.git import diff
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.submodules import Lacking
from gitsem.git.working_tree import own
from gitsem.store import audit, gate_runs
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
    was_warm: bool = False  # it failed with something kept from an earlier run

    @property
    def passed(self) -> bool:
        return not self.failure


class Stopped(Exception):
    """The run's result is no longer wanted."""


class _Order(NamedTuple):
    """One command to run, and what it is to see."""

    commit: Oid
    command: str
    overlay: Oid | None
    tree: Oid
    changed: Sequence[str]  # for GITSEM_CHANGED; none if that is not set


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
        changes_since: Oid | None = None,
    ) -> None:
        """`git` must be able to read the commits; by default they are in the repository.

        GITSEM_CHANGED counts from `changes_since`. Without that, it is never set.
        """
        self.settings = settings
        self.git = git or session.repo.git
        self.session, self.scratch, self._target = session, scratch, target
        self._failures: dict[tuple[str, ...], GateResult] = {}
        self._set_up_for: tuple[Oid, str] | None = None  # a commit and an environment
        self._lacking = Lacking()  # in the tree that is set up
        self._run_again: set[tuple[str, ...]] = set()
        self._changes_since = changes_since
        self.job = 1  # among those that run side by side
        self._shares_the_machine = False
        self._goes_first = False
        self._is_stopped: Callable[[], bool] = lambda: False
        self.act_for(caller)

    def for_job(self, number: int, is_stopped: Callable[[], bool]) -> "Gate":
        """A gate for another thread, which shares this one's record of failures and repeats.

        It has no caller until `act_for`. This gate must rest meanwhile: job 1 takes its worktree.
        """
        self._set_up_for = None
        other = copy.copy(self)
        other.session = self.session.for_another_thread()
        other.scratch = self.scratch.for_job(number)
        other.job, other._is_stopped, other._shares_the_machine = number, is_stopped, True
        return other

    @contextmanager
    def going_first(self) -> Iterator[None]:
        """Within this block, its runs come before any of a mere check."""
        self._goes_first = True
        with turns.precedence(self.session.db.folder):
            yield

    def act_for(self, caller: Caller) -> None:
        self._caller = caller
        self._env = environment.for_gate(self.session.repo, self.scratch.path, caller.environments)
        self._env["GITSEM_BASE"] = self._target

    def run(
        self,
        commit: Oid,
        command: str = "",
        overlay: Oid | None = None,
        *,
        since: float = 0,
        may_select: bool = False,
    ) -> GateResult:
        """Set up on `commit`, then run `command` (default: gate.run).

        With `overlay`, the command sees that commit's files instead. A pass from before
        `since` is not taken on trust. With `may_select`, the command gets GITSEM_CHANGED and
        may leave tests out: a full pass stands for such a run, and never the other way round.
        """
        order = self._order(commit, command, overlay, may_select=may_select)
        for tested in (order, order._replace(changed=())):
            earlier = passes.recall(self.session.db, self._key_of(tested), tested.changed)
            if earlier and earlier.finished >= since:
                return GateResult(earlier._replace(remembered=True))
        if failure := self._failures.get(self._identity(order)):
            return failure
        return self._run_attempts(order, range(1, self.settings.gate_retries + 2))

    def run_baseline(self, commit: Oid, *, since: float, may_select: bool = False) -> GateResult:
        """As `run`, for a commit that is taken to pass. A failure is confirmed with nothing kept.

        What another tree has left in a kept folder may be the cause of other failures too, so if
        that run passes, they are forgotten.
        """
        result = self.run(commit, since=since, may_select=may_select)
        if not result.was_warm:
            return result
        self.scratch.go_cold()
        result = self._run_attempts(self._order(commit, "", None, may_select=may_select), [1])
        if result.passed:
            self._failures.clear()
        return result

    def run_again(
        self,
        commit: Oid,
        command: str = "",
        overlay: Oid | None = None,
        *,
        may_select: bool = False,
    ) -> GateResult:
        """Give a run that has failed one more attempt, if it has not had that yet."""
        order = self._order(commit, command, overlay, may_select=may_select)
        if self._identity(order) in self._run_again:
            return self.run(commit, command, overlay, may_select=may_select)
        result = self._run_attempts(order, [self.settings.gate_retries + 2])
        self._run_again.add(self._identity(order))
        return result

    def _order(self, commit: Oid, command: str, overlay: Oid | None, *, may_select: bool) -> _Order:
        changed = []
        if may_select and self._changes_since:
            changed = diff.changed_paths(self.git, self._changes_since, commit)
        if any("\n" in path for path in changed):
            changed = []  # the list could not name it
        tree = self.git.tree(overlay or commit)
        return _Order(commit, command or self.settings.gate_run, overlay, tree, changed)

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
        with self._turn(), self._caller.open_log() as log:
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
        settings, folder = self.settings, os.path.dirname(self.session.config_path)
        copies = [os.path.join(folder, path) for path in settings.gate_copy]
        uses_base = "GITSEM_BASE" in command + settings.gate_setup
        parts = [
            tree,
            command,
            settings.gate_setup,
            settings.gate_clean,
            settings.gate_keep,
            self._target if uses_base else "",
            [os.stat(path).st_mtime_ns for path in copies if os.path.exists(path)],
            environment.essentials(self._env),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def _key_of(self, order: _Order) -> str:
        """Where its pass is kept. One that may have left tests out is kept apart."""
        key = self.key(order.tree, order.command)
        return f"selective {key}" if order.changed else key

    def _identity(self, order: _Order) -> tuple[str, ...]:
        return (self._key_of(order), *order.changed)

    def _run_attempts(self, order: _Order, attempts: Sequence[int]) -> GateResult:
        db, key = self.session.db, self._key_of(order)
        command, tree = order.command, order.tree
        for attempt in attempts:
            with self._turn():
                started = time.time()
                result = self._attempt(order)
            gate_runs.record(db, started, passed=result.passed)
            if result.record:
                record = result.record._replace(tree=tree, attempts=attempt)
                passes.remember(db, key, record, order.changed)
                if attempt > 1:
                    what = f"{text.quoted(command)} failed, then passed, on the tree {tree[:12]}"
                    audit.record(db, "gitsem", "flake", what)
                return GateResult(record)
            self._set_up_for = None
        passes.forget(db, key)
        result = result._replace(was_warm=self.scratch.is_warm)
        # Alone it may be in time, and only the first job's worktree is ever tried cold.
        is_in_doubt = result.timed_out or (result.was_warm and self.job > 1)
        if not (is_in_doubt and self._shares_the_machine):
            self._failures[self._identity(order)] = result
        return result

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with turns.take(
            self.session.db.folder,
            self.settings.land_jobs,
            user=os.path.basename(self.scratch.path),
            goes_first=self._goes_first,
            while_waiting=self._interrupt,
        ) as was_anothers:
            if was_anothers:
                self._set_up_for = None
            yield

    def _attempt(self, order: _Order) -> GateResult:
        settings, command, started = self.settings, order.command, time.monotonic()
        with self._caller.open_log() as log:
            if failure := self._set_up(order.commit, log):
                return failure
            self.scratch.overlay(order.overlay)
            more_env = {CHANGED: self.scratch.list_paths(order.changed)} if order.changed else {}
            time_left = settings.gate_timeout - (time.monotonic() - started)
            ran = self._sh(command, time_left, log, more_env)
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
            modified=own.modified(self.scratch.git)[:50],
            warnings=self._lacking.warnings,
            selective=bool(order.changed),
        )
        return GateResult(record)

    def _set_up(self, commit: Oid, log: BinaryIO) -> GateResult | None:
        """Check the commit out and run gate.setup, unless that is done. Returns any failure."""
        wanted = (commit, json.dumps(environment.essentials(self._env)))
        if self._set_up_for == wanted and self.scratch.shows(commit):
            self.scratch.return_to_set_up()
            return None
        self._set_up_for = None
        try:
            self._prepare(commit)
        except GitError as error:
            fault = f"it could not be checked out: {error.said}"
            return GateResult(failure=[fault], answered=False)
        if setup := self.settings.gate_setup:
            with self.scratch.being_set_up():
                ran = self._sh(setup, self.settings.gate_timeout, log)
            if ran.code != 0:
                return self._failed("setup", setup, ran, log)
            self._set_up_for = wanted
        return None

    def _prepare(self, commit: Oid) -> None:
        config_path = self.session.config_path
        self._lacking = self.scratch.prepare(commit, self._target, self.settings, config_path)

    def _sh(
        self, command: str, timeout: float, log: BinaryIO, more_env: Mapping[str, str] = {}
    ) -> process.Run:
        self._raise_if_stopped()
        log.write(os.fsencode(f"$ {command}\n"))
        log.flush()
        slot = slot_of(self.session.repo, self.scratch.worktree.git_dir)
        env = {**self._env, "GITSEM_SLOT": str(slot), **more_env}
        return process.run(command, self.scratch.path, env, timeout, log, self._interrupt)

    def _interrupt(self) -> None:
        self._raise_if_stopped()
        self._caller.interrupt()

    def _raise_if_stopped(self) -> None:
        if self._is_stopped():
            raise Stopped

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
