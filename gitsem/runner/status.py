"""What one task's facts amount to. Nothing here reads or changes anything."""

from gitsem.accord.review import ReviewKind
from gitsem.landing.model import State
from gitsem.runner.model import FINISHED, Facts, Night, Status
from gitsem.store.attempts import Attempt, Ending, Outcome

# Work that stands so needs no attempt, as far as can be seen now.
_NOT_DUE = (*FINISHED, Status.HELD, Status.QUEUED, Status.BLOCKED)


def of_all(night: Night) -> dict[str, Status]:
    return {name: of(night, facts) for name, facts in night.tasks.items()}


def of(night: Night, facts: Facts) -> Status:
    run, last, start = night.run, facts.last, facts.task.start
    if last and last.ended is None:
        return Status.RUNNING if last.run == run.id else Status.WITH_ANOTHER_RUN
    if _has_asked(facts):
        return Status.ASKED
    if facts.work in _NOT_DUE:
        return facts.work
    if facts.occupant and facts.parked:
        return Status.GAVE_UP
    if facts.occupant:
        is_running_there = start is not None and start.until > night.now and last is None
        return Status.WITH_ANOTHER_RUN if is_running_there else Status.OCCUPIED

    # Naming a task overrules what happened to it before the run, and not what has since.
    is_named, has_ended_since = facts.name in run.names, last and (last.ended or 0) >= run.began
    if facts.work is Status.TAKEN_BACK:
        passed = (Outcome.LANDED, Outcome.PROPOSED, Outcome.HELD)
        if not is_named or (last and has_ended_since and last.outcome in passed):
            return Status.TAKEN_BACK
    has_given_up = last.gave_up and facts.answered_at < last.started if last else facts.parked
    if has_given_up and (has_ended_since or not is_named):
        return Status.GAVE_UP
    return Status.SPENT if len(used_up(facts)) >= run.attempts else Status.DUE


def _has_asked(facts: Facts) -> bool:
    return facts.parked is not None and facts.parked.kind == ReviewKind.QUESTION


def used_up(facts: Facts) -> list[Attempt]:
    """The attempts that count towards the limit. Giving up, and an answer, begin a new count."""
    found: list[Attempt] = []
    for attempt in facts.attempts:
        if attempt.gave_up:
            found = []
        elif attempt.counts and attempt.started > facts.answered_at:
            found.append(attempt)
    return found


def outcome_of(facts: Facts, attempt: Attempt) -> Outcome:
    """Of the task's last attempt, whose process has ended."""
    if _has_asked(facts) or facts.answered_at > attempt.started:
        return Outcome.ASKED
    if facts.work in _NOT_DUE:
        return Outcome(facts.work)
    if attempt.ending != Ending.EXITED:
        return Outcome(attempt.ending or Ending.INTERRUPTED)
    offered = [offer for offer in facts.offers if offer.created >= attempt.started]
    if offered and offered[-1].state in (State.BOUNCED, State.FAILED):
        return Outcome.BOUNCED
    return Outcome.CRASHED if attempt.exit_code else Outcome.UNLANDED
