"""How a queue entry is reported: while it waits, and when it has been refused."""

import os
import time
from collections.abc import Sequence

from gitsem import text
from gitsem.app.reply import say, table
from gitsem.errors import GitsemError, Hint, Refusal, UsageError
from gitsem.landing import progress, queue
from gitsem.landing.queue import REASONS, Entry
from gitsem.store.session import Session

_QUIET_SECONDS = 1  # a quick landing needs no commentary
_REMINDER_SECONDS = 30
_STAGING = "git sem init --staging staging"


def refusal(session: Session, entry: Entry, retry: str, opening: str = "") -> GitsemError:
    if entry.result.error:
        code, reason, message = entry.result.error
        if reason == "protected":
            hints = [
                Hint("if the branch is protected, land by pull request:", "git sem init --via pr"),
                Hint("or on a staging branch, for a person to promote:", _STAGING),
            ]
            if entry.kind == "promote":
                hints = [Hint(f"open a pull request from {session.repo.destination.branch}")]
            return Refusal(f"{entry.branch} passed, but {message}", hints, reason=reason)
        if code == Refusal.exit_code:
            return Refusal(message, [Hint("put that right, then try again:", retry)], reason=reason)
        kind = UsageError if code == UsageError.exit_code else GitsemError
        return kind(f"{entry.branch} could not be judged: {message}", reason=reason)
    if entry.state == "cancelled":
        hint = Hint("to queue it again:", retry)
        return Refusal(f"{entry.branch} was taken out of the queue", [hint], reason="cancelled")
    if entry.state == "held":
        ids = [item["id"] for item in entry.result.review]
        then = "then try again" if entry.kind == "push" else "it lands then"
        hint = Hint(
            f"tell the person you work for; {then}. They can read it with:", "git plan --review"
        )
        message = f"{entry.branch} passed, and is held until a person accepts {text.listed(ids)}"
        return Refusal(message, [hint], reason="held")
    opening = opening or f"{entry.branch} {'would bounce' if entry.kind == 'check' else 'bounced'}"
    bounce = problems(session, entry, f"{opening} ({entry.result.reason}); nothing was changed")
    bounce.hints.append(Hint("then try again:", retry))
    return bounce


def problems(session: Session, entry: Entry, opening: str) -> Refusal:
    found = sorted(entry.result.problems, key=lambda p: REASONS.index(p.reason))
    lines = [opening]
    for problem in found:
        lines += [f"{problem.reason}: {problem.lines[0]}", *problem.lines[1:]]
    hints = _in_its_worktree(session, entry, [hint for problem in found for hint in problem.hints])
    return Refusal("\n".join(lines), hints, reason=entry.result.reason or "")


def _in_its_worktree(session: Session, entry: Entry, hints: list[Hint]) -> list[Hint]:
    owner = session.member(entry.worktree)
    if entry.result.cause in ("target", "environment"):  # nothing is to be done on the branch
        return hints
    if entry.kind == "push" and session.repo.here.bare:  # on a server
        return hints
    if owner and owner.worktree.git_dir == session.repo.git_dir:
        return hints
    if owner:
        go = text.command("cd", owner.worktree.path)
        return [Hint(h.text, h.command and f"({go} && {h.command})") for h in hints]
    if entry.kind == "promote" and entry.result.reason == "conflict":
        return hints
    if entry.kind == "promote" or entry.branch.startswith("undo/"):
        return [Hint(hint.text) for hint in hints]
    detach = [] if session.repo.tip(entry.branch) else ["--detach"]
    return [Hint("go to the branch:", text.command("git", "switch", *detach, entry.branch)), *hints]


def place(session: Session, entry: Entry) -> str:
    """Where it stands, and what is being tested."""
    waiting = queue.active(session.db, entry.lane)
    running = [other for other in waiting if other.state == "running"]
    testing = progress.current(session.db, entry.lane, running)
    branches = testing.branches if testing else []
    if entry.branch in branches:
        others = [branch for branch in branches if branch != entry.branch]
        return "it is being tested" + (f" with {text.listed(others, 3)}" if others else "")
    number = 1 + sum(other.id < entry.id for other in waiting)
    meanwhile = f", while {text.listed(branches, 3)} is tested" if branches else ""
    return f"place {number} in the queue{meanwhile}"


class Progress:
    """A line whenever the entry's standing changes. A terminal gets the gate's output too."""

    def __init__(self, session: Session) -> None:
        self._session, self._started = session, time.monotonic()
        self._next, self._said, self._said_at = self._started + _QUIET_SECONDS, "", 0.0
        self._log, self._read = "", 0

    def __call__(self, entry: Entry) -> None:
        if (now := time.monotonic()) < self._next:
            return
        live = os.isatty(2)
        self._next = now + (0.2 if live else 2)
        standing = place(self._session, entry)
        reminder = now > self._said_at + _REMINDER_SECONDS
        if standing != self._said or reminder:
            say([f"{entry.branch}: {standing} ({text.duration(now - self._started)})"])
            self._said, self._said_at = standing, now
        if live or reminder:
            output = self._new_output(entry)
            say(f"  | {text.output_line(line)[:240]}" for line in output[-200 if live else -1 :])

    def _new_output(self, entry: Entry) -> list[str]:
        running = [e for e in queue.active(self._session.db, entry.lane) if e.state == "running"]
        testing = progress.current(self._session.db, entry.lane, running)
        if testing is None or not os.path.exists(testing.log):
            return []
        if testing.log != self._log:
            self._log, self._read = testing.log, 0
        with open(self._log, "rb") as file:
            file.seek(self._read)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._read += len(whole + newline)
        return whole.decode(errors="replace").splitlines()


def queue_listing(found: Sequence[Entry], indent: str = "") -> list[str]:
    rows = [
        (
            f"{number}.",
            entry.branch,
            entry.agent,
            _standing(entry),
            text.duration(time.time() - entry.created),
            text.quoted(entry.intent, 80),
        )
        for number, entry in enumerate(found, 1)
    ]
    return table(rows, indent)


def _standing(entry: Entry) -> str:
    state = {"running": "testing", "queued": "waiting"}.get(entry.state, entry.state)
    return f"{state} for a push" if entry.kind == "push" else state
