"""The gate: the project's own tests, run on a commit. Anything but exit 0 is a failure."""

import hashlib
import json
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, NamedTuple

from gitsem import text
from gitsem.config import Config
from gitsem.gate import environment, process
from gitsem.gate.worktree import Scratch
from gitsem.git.run import GitError, Oid
from gitsem.landing import progress
from gitsem.landing.queue import Entry
from gitsem.store import audit
from gitsem.store.session import Session

KEPT_PASSES = 2000
_TAIL_LINES = 20
# Out of time; not executable; not found; killed, as for lack of memory (directly, or below sh).
_NO_ANSWER = (None, 126, 127, -signal.SIGKILL, 128 + signal.SIGKILL)


class Verdict(NamedTuple):
    failure: Sequence[str] = ()  # what went wrong, the end of the output, and where the log is
    output: str = ""
    ran: bool = True  # False if it failed before the command could give an answer
    record: dict[str, Any] = {}  # noqa: RUF012 - of a pass, for the landing note
    timed_out: bool = False


class Gate:
    """Runs commands in the scratch tree for some entries. No run is repeated unless asked."""

    def __init__(
        self,
        session: Session,
        scratch: Scratch,
        settings: Config,
        base: Oid,
        interrupt: Callable[[], None],
    ) -> None:
        self.settings, self.git = settings, session.repo.git
        self._session, self._scratch, self._base = session, scratch, base
        self._interrupt = interrupt  # called while a command runs; raises to stop it
        self._failures: dict[str, Verdict] = {}
        self._ready: tuple[Oid, str] | None = None
        self._warnings: list[str] = []  # about the tree that is ready
        self.acting_for([])

    def acting_for(self, entries: Sequence[Entry]) -> None:
        ids = [entry.id for entry in entries]
        self._entries = entries
        self._env = environment.for_gate(self._session.repo, self._scratch.path, ids)
        self._env["GITSEM_BASE"] = self._base

    def run(
        self, commit: Oid, command: str = "", overlay: Oid | None = None, *, since: float = 0
    ) -> Verdict:
        """Set up on `commit`, then run on `overlay`'s files if given. By default, gate.run.

        A pass from before `since` is not taken on trust.
        """
        command = command or self.settings.gate_run
        tree = self.git.tree(overlay or commit)
        key = self.key(tree, command)
        if stored := self._session.db.value("SELECT record FROM passes WHERE key = ?", key):
            record = json.loads(stored)[0]
            if record.get("finished", 0) >= since:
                return Verdict(record=record | {"remembered": True})
        if key in self._failures:
            return self._failures[key]
        attempts = range(1, self.settings.gate_retries + 2)
        return self._run_attempts(commit, command, overlay, attempts)

    def run_again(self, commit: Oid) -> Verdict:
        """Give a tree that failed gate.run one more attempt."""
        number = self.settings.gate_retries + 2
        return self._run_attempts(commit, self.settings.gate_run, None, [number])

    def _run_attempts(
        self, commit: Oid, command: str, overlay: Oid | None, attempts: Sequence[int]
    ) -> Verdict:
        db, tree = self._session.db, self.git.tree(overlay or commit)
        key = self.key(tree, command)
        for attempt in attempts:
            verdict = self._attempt(commit, command, overlay)
            if not verdict.failure:
                record = verdict.record | {"tree": tree, "attempts": attempt}
                stored = json.dumps([record, []])  # format 1 has a pair here
                added = db.run("INSERT OR REPLACE INTO passes VALUES (NULL, ?, ?)", key, stored)
                db.run("DELETE FROM passes WHERE id <= ? - ?", added.lastrowid, KEPT_PASSES)
                if attempt > 1:
                    what = f"{text.quoted(command)} failed, then passed, on the tree {tree[:12]}"
                    audit.record(db, "gitsem", "flake", what)
                return verdict._replace(record=record)
            self._ready = None
        db.run("DELETE FROM passes WHERE key = ?", key)
        self._failures[key] = verdict
        return verdict

    def regenerate(
        self, commit: Oid, commands: Sequence[str], paths: Sequence[str]
    ) -> Oid | Verdict:
        """The tree of `commit` with those paths as the commands leave them."""
        self._ready = None
        self._scratch.prepare(commit, self._base, self.settings, self._session.config_path)
        with self._log() as log:
            for command in commands:
                ran = self._sh(command, self.settings.gate_timeout, log)
                if ran.code != 0:
                    return self._failed("regenerate command", command, ran, log)
        self._scratch.git.raw("--literal-pathspecs", "add", "-A", "--force", "--", *paths)
        return Oid(self._scratch.git.text("write-tree"))

    def _log(self) -> AbstractContextManager[BinaryIO]:
        return progress.testing(self._session, self._entries)

    def key(self, tree: Oid, command: str) -> str:
        settings, folder = self.settings, os.path.dirname(self._session.config_path)
        copies = [os.path.join(folder, path) for path in settings.gate_copy]
        parts = [
            *(tree, command, settings.gate_setup, settings.gate_clean),
            self._base if "GITSEM_BASE" in command + settings.gate_setup else "",
            [os.stat(path).st_mtime_ns for path in copies if os.path.exists(path)],
            environment.essentials(self._env),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def _attempt(self, commit: Oid, command: str, overlay: Oid | None) -> Verdict:
        settings, scratch, started = self.settings, self._scratch, time.monotonic()
        state = (commit, json.dumps(environment.essentials(self._env)))
        with self._log() as log:
            if self._ready != state or not scratch.shows(commit):
                self._ready = None
                try:
                    config_path = self._session.config_path
                    self._warnings = scratch.prepare(commit, self._base, settings, config_path)
                except GitError as error:
                    return Verdict([f"it could not be checked out: {error.said}"], ran=False)
                if setup := settings.gate_setup:
                    ran = self._sh(setup, settings.gate_timeout, log)
                    if ran.code != 0:
                        return self._failed("setup", setup, ran, log)
                self._ready = state
            scratch.overlay(overlay)
            ran = self._sh(command, settings.gate_timeout - (time.monotonic() - started), log)
            if ran.code != 0:
                return self._failed("gate", command, ran, log)
        record = {
            "result": "pass",
            "run": command,
            "setup": settings.gate_setup or None,
            "seconds": round(time.monotonic() - started, 2),
            "finished": time.time(),
            "modified": scratch.modified()[:50],
            "warnings": self._warnings,
        }
        return Verdict(record=record)

    def _sh(self, command: str, timeout: float, log: BinaryIO) -> process.Run:
        log.write(os.fsencode(f"$ {command}\n"))
        log.flush()
        return process.run(command, self._scratch.path, self._env, timeout, log, self._interrupt)

    def _failed(self, name: str, command: str, ran: process.Run, log: BinaryIO) -> Verdict:
        if ran.code is None:
            how = f"timed out after {text.duration(self.settings.gate_timeout)} (gate.timeout)"
        elif ran.code < 0:
            how = f"was killed by a signal ({signal.strsignal(-ran.code)})"
        else:
            how = f"failed with exit code {ran.code}" + (": command not found" * (ran.code == 127))
        output = [line for line in ran.tail.splitlines() if line.strip()][-_TAIL_LINES:]
        lines = [
            f"the {name} {text.quoted(command)} {how}",
            # Set off, so that it cannot pass for gitsem's own words.
            *(f"  | {text.output_line(line)[:240]}" for line in output),
            *self._warnings,
            f"full log: {text.shown(log.name)}",
        ]
        answered = name == "gate" and ran.code not in _NO_ANSWER
        return Verdict(lines, ran.tail, ran=answered, timed_out=name == "gate" and ran.code is None)
