"""How a request in the queue is reported: while it waits, and when it has been refused."""

import os
import re
import time
from collections.abc import Sequence

from gitsem import text
from gitsem.app.reply import say, table
from gitsem.errors import GitsemError, Hint, Refusal, UsageError
from gitsem.git.run import Oid
from gitsem.landing import progress, queue
from gitsem.landing.model import Cause, Kind, Reason, Request, State, StoredError
from gitsem.store.session import Session

_QUIET_SECONDS = 1  # a quick landing needs no commentary
_REMINDER_SECONDS = 60
HOW_TO_ASK = 'if only a person can decide this, ask and stop: git plan --ask -m "QUESTION"'

_DISPUTES = (Reason.CONFLICT, Reason.CLASH, Reason.LOST_WORK, Reason.BROKE_TESTS, Reason.REJECTED)
# As pytest, unittest, go, cargo, TAP, Jest, Vitest, Mocha and RSpec name one.
_FAILING_TEST = (
    r"^\s*((FAILED|FAIL|ERROR):? |--- FAIL|not ok |[●✗✖×] |\d+\) |rspec \.)|\.\.\. FAILED$"  # noqa: RUF001
)
_STAGING = "git sem init --staging staging"


def refusal(session: Session, request: Request, retry: str, opening: str = "") -> GitsemError:
    """The error for a request that has neither landed nor passed. `retry` sends it again."""
    if request.result.error:
        return _stored_error(session, request, request.result.error, retry)
    if request.state is State.CANCELLED:
        hint = Hint("to queue it again:", retry)
        return Refusal(f"{request.branch} was taken out of the queue", [hint], reason="cancelled")
    if request.state is State.HELD:
        return _held(request)
    if not opening:
        verb = "would bounce" if request.mode.only_reports else "bounced"
        opening = f"{request.branch} {verb}"
    bounce = problems(session, request, f"{opening} ({request.result.reason}); nothing was changed")
    bounce.hints.append(Hint("then try again:", retry))
    if _may_be_a_dispute(request):
        bounce.hints.append(Hint(HOW_TO_ASK))
    return bounce


def in_short(bounce: Request) -> str:
    """Its reason, in brackets, and the first line about it. Of a gate, what failed and its log."""
    result = bounce.result
    problem, error = result.first_problem, result.error
    why = problem.lines[0] if problem else (error.message if error else "")
    if problem and why.endswith(":"):  # it opens a list
        why = " ".join(problem.lines[:2])
    lines = [line for x in result.problems for line in x.lines]
    output = [line[4:] for line in lines if line.startswith("  | ")]
    log = next((f"; {line.strip()}" for line in lines if line.strip().startswith("full log: ")), "")
    if problem and problem.reason is Reason.GATE and output:
        failures = [line for line in output if re.search(_FAILING_TEST, line)] or output[-1:]
        what = text.listed([text.quoted(line.strip(), 160) for line in failures], 2)
        why = what if problem.cause is Cause.BRANCH else f"{why}: {what}"
    return f"({result.reason or 'refused'}): {text.clean(why)[:600]}{log}"


def _may_be_a_dispute(request: Request) -> bool:
    """Whether the branch goes against somebody's work, so that the two goals may not both hold."""
    is_against = any(x.against or x.reason in _DISPUTES for x in request.result.problems)
    return is_against and request.mode.is_plain_land and not request.mode.is_undo


def _stored_error(
    session: Session, request: Request, error: StoredError, retry: str
) -> GitsemError:
    if error.reason == "protected":
        hints = [
            Hint("if the branch is protected, land by pull request:", "git sem init --via pr"),
            Hint("or on a staging branch, for a person to promote:", _STAGING),
        ]
        if request.kind is Kind.PROMOTE:
            hints = [Hint(f"open a pull request from {session.repo.destination.branch}")]
        return Refusal(f"{request.branch} passed, but {error.message}", hints, reason=error.reason)
    if error.is_refusal:
        hint = Hint("put that right, then try again:", retry)
        return Refusal(error.message, [hint], reason=error.reason)
    error_type = UsageError if error.exit_code == UsageError.exit_code else GitsemError
    return error_type(f"{request.branch} could not be judged: {error.message}", reason=error.reason)


def _held(request: Request) -> Refusal:
    ids = text.listed([item.id for item in request.result.review])
    then = "then try again" if request.kind is Kind.PUSH else "it lands then"
    advice = f"tell the person you work for; {then}. They can read it with:"
    message = f"{request.branch} passed, and is held until a person accepts {ids}"
    return Refusal(message, [Hint(advice, "git plan --review")], reason="held")


def problems(session: Session, request: Request, opening: str) -> Refusal:
    """All of a request's problems in one refusal."""
    found = sorted(request.result.problems, key=lambda problem: problem.reason.rank)
    lines, hints = [opening], []
    for problem in found:
        lines += [f"{problem.reason}: {problem.lines[0]}", *problem.lines[1:]]
        hints += list(problem.hints)
    hints = _from_here(session, request, hints)
    if request.mode.is_sync and request.result.cause in (None, Cause.BRANCH):
        hints = []  # it has no branch to work on
    if request.undoes:
        hints = _ways_past(session, request, request.undoes) or hints
    return Refusal("\n".join(lines), hints, reason=request.result.reason or "")


def _ways_past(session: Session, request: Request, undoes: Oid) -> list[Hint]:
    """An undo has no branch to mend, so what is in its way has to go."""
    from gitsem.landing import undo

    result, hints = request.result, []
    if fenced := [path for x in result.problems if x.reason is Reason.FENCED for path in x.paths]:
        steal = text.command("git", "claim", "--steal", "-m", request.purpose, "--", *fenced)
        hints.append(Hint("wait for that claim to end, or as a person take it:", steal))
    clashes = [x for x in result.problems if x.reason not in (Reason.FENCED, Reason.CHECKOUT)]
    if clashes and result.cause in (None, Cause.BRANCH) and result.reason is not Reason.REJECTED:
        hints += undo.undo_later_work(session.repo, undoes, [p for x in clashes for p in x.paths])
        by_hand = text.command("git", "switch", "-c", f"mend-{request.source[:7]}", request.source)
        hints.append(Hint("or mend the undo on a branch, and land that:", by_hand))
    return hints


def _from_here(session: Session, request: Request, hints: list[Hint]) -> list[Hint]:
    """Make hints that are meant for the branch's worktree run from where the caller is."""
    repo, owner = session.repo, session.member(request.worktree)
    is_not_the_branchs_fault = request.result.cause not in (None, Cause.BRANCH)
    is_on_a_server = request.kind is Kind.PUSH and repo.here.bare
    is_here = owner is not None and owner.worktree.git_dir == repo.git_dir
    if is_not_the_branchs_fault or is_on_a_server or is_here:
        return hints
    if owner:
        go = text.command("cd", owner.worktree.path)
        return [Hint(hint.text, hint.command and f"({go} && {hint.command})") for hint in hints]
    if request.kind is Kind.PROMOTE and request.result.reason is Reason.CONFLICT:
        return hints  # that needs no branch
    if request.kind in (Kind.PROMOTE, Kind.RETEST) or request.mode.is_undo:
        return [_without_a_branch(hint) for hint in hints]
    detach = [] if repo.tip(request.branch) else ["--detach"]
    switch = text.command("git", "switch", *detach, request.branch)
    return [Hint("go to the branch:", switch), *hints]


def _without_a_branch(hint: Hint) -> Hint:
    """With no branch to work on, only a command that reads still makes sense."""
    if hint.command and hint.command.startswith("git diff "):
        return hint
    return Hint(hint.text.removesuffix(":"))


def place(session: Session, request: Request) -> str:
    """Where it stands, and what is being tested."""
    if request.state is State.RESOLVING:
        return "its conflict is with the resolver"
    waiting = queue.active(session.db, request.lane)
    testing = progress.current(session.db, request.lane)
    branches = testing.branches if testing else []
    if request.branch in branches:
        others = [branch for branch in branches if branch != request.branch]
        return "it is being tested" + (f" with {text.listed(others, 3)}" if others else "")
    number = next((n for n, other in enumerate(waiting, 1) if other.id == request.id), 1)
    meanwhile = f", while {text.listed(branches, 3)} is tested" if branches else ""
    return f"place {number} in the queue{meanwhile}"


class Progress:
    """A terminal gets each change and the gate's output. A pipe, which a model reads, little."""

    def __init__(self, session: Session) -> None:
        self._session, self._started = session, time.monotonic()
        self._next, self._said, self._said_at = self._started + _QUIET_SECONDS, "", 0.0
        self._log, self._read = "", 0

    def __call__(self, request: Request) -> None:
        if (now := time.monotonic()) < self._next:
            return
        live = os.isatty(2)
        self._next = now + (0.2 if live else 2)
        standing = place(self._session, request)
        is_first = not self._said
        is_due = now > self._said_at + _REMINDER_SECONDS
        if is_first or is_due or (live and standing != self._said):
            say([f"{request.branch}: {standing} ({text.duration(now - self._started)})"])
            self._said, self._said_at = standing, now
        if live:
            say(f"  | {text.output_line(line)[:240]}" for line in self._new_output(request)[-200:])
        elif is_due and not is_first:
            say(f"  | {text.output_line(line)[:100]}" for line in self._new_output(request)[-1:])

    def _new_output(self, request: Request) -> list[str]:
        testing = progress.current(self._session.db, request.lane)
        if testing is None or not os.path.exists(testing.log):
            return []
        if testing.log != self._log:
            self._log, self._read = testing.log, 0
        with open(self._log, "rb") as file:
            file.seek(self._read)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._read += len(whole + newline)
        return whole.decode(errors="replace").splitlines()


def queue_listing(found: Sequence[Request], indent: str = "") -> list[str]:
    rows = [
        (
            f"{number}.",
            request.branch,
            request.agent,
            _standing(request),
            text.duration(time.time() - request.created),
            text.quoted(request.purpose, 80),
        )
        for number, request in enumerate(found, 1)
    ]
    return table(rows, indent)


def _standing(request: Request) -> str:
    state = {State.RUNNING: "testing", State.QUEUED: "waiting"}.get(request.state, request.state)
    return f"{state} for a push" if request.kind is Kind.PUSH else state
