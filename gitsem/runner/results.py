"""What a run says about its tasks, while it goes on and at its end."""

from typing import NamedTuple

from gitsem import text
from gitsem.app import landing_report
from gitsem.landing.model import Reason, State
from gitsem.runner import status
from gitsem.runner.decide import Waiting
from gitsem.runner.model import FINISHED, Facts, Night, Status
from gitsem.runner.prompt import HOW_IT_ENDED
from gitsem.store.attempts import Attempt, Outcome
from gitsem.tasks.readiness import in_words
from gitsem.tasks.without_landing import answer_command

_OWN_STATES = (*FINISHED, Status.HELD, Status.ASKED, Status.GAVE_UP, Status.BLOCKED)
_STATES = {x: x.value for x in _OWN_STATES} | {
    Status.TAKEN_BACK: "blocked",
    Status.SPENT: "gave-up",
}


class Result(NamedTuple):
    name: str
    state: str
    attempts: int
    log: str | None  # of its last attempt
    text: str


def left_alone(night: Night) -> set[str]:
    """Of the first look: the tasks that a run does not take unless they are named."""
    statuses = status.of_all(night)
    found = {name for name, x in statuses.items() if x in (*FINISHED, Status.TAKEN_BACK)}
    return found - set(night.run.names)


def taken(night: Night, left_out: set[str]) -> list[tuple[Facts, Status]]:
    """The tasks that the run answers for, and how each stands."""
    every = [(facts, status.of(night, facts)) for facts in night.tasks.values()]
    return [(facts, now) for facts, now in every if _is_taken(night, facts, now, left_out)]


def of_run(night: Night, left_out: set[str]) -> list[Result]:
    waiting, found = Waiting(night, status.of_all(night)), []
    for facts, now in taken(night, left_out):
        words = in_a_line(facts, now)
        if now is Status.DUE and (waits := waiting.waits(facts)):
            words = f"waits for {in_words(waits)}"
        log = facts.last.log if facts.last else None
        found.append(Result(facts.name, _STATES.get(now, "not-started"), _tries(facts), log, words))
    return found


def _tries(facts: Facts) -> int:
    return sum(not attempt.forgiven for attempt in facts.attempts)


def _is_taken(night: Night, facts: Facts, now: Status, left_out: set[str]) -> bool:
    """Whether it is this run's to answer for, and not another run's or a person's."""
    run, last = night.run, facts.last
    if not facts.is_ours:
        return False
    if facts.name in run.names or (last and last.run == run.id):
        return True
    if facts.name in left_out or now is Status.WITH_ANOTHER_RUN:
        return False
    if last is None:
        is_elsewhere = facts.occupant or (
            now in FINISHED and not facts.offers and not facts.task.done
        )
        return not is_elsewhere
    is_anothers = last.started >= run.began or (last.ended or 0) >= run.began
    was_killed = last.ending == Outcome.INTERRUPTED
    return not is_anothers or was_killed or any(x.run == run.id for x in facts.attempts)


def in_a_line(facts: Facts, now: Status) -> str:
    offer = facts.offer
    commit = f" as {offer.result.commit[:12]}" if offer and offer.result.commit else ""
    if now in (Status.LANDED, Status.PROPOSED):
        return f"{now}{commit}"
    if now is Status.DONE and facts.task.done:
        return f"done, with no commit: {text.quoted(facts.task.done.result)}"
    if now is Status.ASKED and facts.parked:
        return (
            f"asks {text.quoted(facts.parked.text, 400)}. To answer: {answer_command(facts.parked)}"
        )
    if now is Status.HELD and offer:
        what = "; ".join(f"{x.kind} {text.quoted(x.text)}" for x in offer.result.review)
        return f"held for a person ({what}). To read it: git plan --review"
    if now is Status.BLOCKED and offer:
        again = offer.command() if offer.result.reason is Reason.CHECKOUT else "git land --retry"
        return f"bounced {landing_report.in_short(offer)}. To try again: {again}"
    if now in (Status.GAVE_UP, Status.SPENT):
        why = facts.parked.text if facts.parked else why_given_up(facts)
        return f"{why}. To read on: {text.command('git', 'sem', 'log', facts.name)}"
    if now is Status.TAKEN_BACK:
        return "its work was undone or rejected, so it starts only if it is named"
    if now is Status.DUE and facts.last and not facts.last.forgiven:
        how = how_it_ended(facts, facts.last)
        return f"attempt {facts.last.number} {how}; the next has not started"
    return {
        Status.QUEUED: "in the queue",
        Status.WITH_ANOTHER_RUN: "another run is at work on it",
        Status.OCCUPIED: facts.occupant,
    }.get(now, "it has not been started")


def why_given_up(facts: Facts) -> str:
    tries = text.counted(_tries(facts), "attempt")
    last = f"; the last {how_it_ended(facts, facts.last)}" if facts.last else ""
    return f"gave up after {tries}{last}"


def how_it_ended(facts: Facts, attempt: Attempt) -> str:
    offer = facts.offer
    if attempt.outcome == Outcome.BOUNCED and offer and offer.state is State.BOUNCED:
        return f"bounced {landing_report.in_short(offer)}"
    if attempt.outcome == Outcome.CRASHED and attempt.exit_code:
        code = attempt.exit_code
        return f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
    if attempt.outcome == Outcome.NOT_SET_UP:
        return f"could not be set up: {text.quoted(attempt.last_words.removeprefix('gitsem: '))}"
    return HOW_IT_ENDED.get(attempt.outcome, f"ended as {attempt.outcome}")
