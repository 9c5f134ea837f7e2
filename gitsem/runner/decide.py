"""What a run does next: a function of the stored state and the time, and of nothing else."""

from collections.abc import Iterator, Mapping, Sequence

from gitsem.claims.scope_index import ScopeIndex
from gitsem.landing.model import Cause
from gitsem.runner import broken_agent, status
from gitsem.runner.broken_agent import Health
from gitsem.runner.model import (
    FINISHED,
    IN_MOTION,
    Begin,
    Conclude,
    Decision,
    Facts,
    Forgive,
    GiveUp,
    LandAgain,
    Night,
    Status,
    Step,
)
from gitsem.store.attempts import FAILURES, Outcome
from gitsem.tasks.readiness import Wait

# An agent that has waited this long for the queue gives up its place. A quick landing does not
# make one more agent run.
LONG_WAIT_SECONDS = 5
_PAUSES_BEFORE_LANDING_AGAIN = (1, 3, 9)

_PROVISIONAL = (None, Outcome.QUEUED, Outcome.BLOCKED)
_OUT_OF_THE_WAY = (Status.ASKED, Status.GAVE_UP, Status.SPENT, Status.LANDED, Status.DONE)

Statuses = Mapping[str, Status]


def decide(night: Night) -> Decision:
    """Steps that change what the facts mean come alone, so that the rest is decided after them."""
    if conclusions := concluded(night):
        return Decision(conclusions)
    statuses = status.of_all(night)
    health = broken_agent.health(night)
    if forgiven := _to_forgive(night, health):
        return Decision([forgiven])

    # If it is the agent that is at fault, the next tasks will show it. So these wait for that.
    in_doubt = {attempt.task for attempt in health.streak}
    spent = _ours(night, statuses, Status.SPENT)
    steps: list[Step] = [GiveUp(facts) for facts in spent if facts.name not in in_doubt]

    moments = []
    for facts in _ours(night, statuses, Status.BLOCKED):
        if (moment := _time_to_land_again(night, facts)) is not None and moment <= night.now:
            steps.append(LandAgain(facts.offers[-1]))
        elif moment is not None:
            moments.append(moment)

    waiting = Waiting(night, statuses)
    due = _in_turn(_ours(night, statuses, Status.DUE), health)
    running = _ours(night, statuses, Status.RUNNING)
    may_start_at = _earliest_start(night, health, running)
    if may_start_at is not None and may_start_at <= night.now:
        places = _free_places(night, running)
        steps += map(Begin, waiting.ready(due, min(places, 1) if health.is_broken else places))
    elif may_start_at is not None and any(waiting.ready(due, 1)):
        moments.append(min(may_start_at, night.run.until or may_start_at))
    if steps:
        return Decision(steps)

    expects_more = bool(moments or running or _ours(night, statuses, Status.QUEUED))
    if may_start_at is not None and due:
        expects_more = expects_more or any(map(waiting.is_behind_work_in_motion, due))
        moments += [x for x in map(_gives_way_at, running) if x and x > night.now]
        moments += [night.run.until] if night.run.until else []
    if expects_more:
        return Decision(look_again_at=min(moments, default=None))
    return Decision([GiveUp(facts) for facts in spent], is_over=not spent)


def concluded(night: Night) -> list[Conclude]:
    """The attempts whose outcome has become known."""
    found = []
    for facts in night.tasks.values():
        last = facts.last
        if last and last.ended is not None and last.outcome in _PROVISIONAL:
            outcome = status.outcome_of(facts, last)
            is_last = outcome in FAILURES and len(status.used_up(facts)) + 1 >= night.run.attempts
            if outcome != last.outcome:
                found.append(Conclude(last, outcome, is_last or outcome is Outcome.ASKED))
    return found


def _ours(night: Night, statuses: Statuses, wanted: Status) -> list[Facts]:
    return [x for name, x in night.tasks.items() if x.is_ours and statuses[name] is wanted]


def _to_forgive(night: Night, health: Health) -> Forgive | None:
    tasks = {attempt.task for attempt in health.streak} if health.is_broken else ()
    empty = [x for name in tasks for x in status.used_up(night.tasks[name]) if x.is_empty]
    return Forgive(empty) if empty else None


def _time_to_land_again(night: Night, facts: Facts) -> float | None:
    """None if there is no reason to think that it would land now."""
    bounce, since = facts.offers[-1], night.run.began
    if bounce.created < since:
        return night.now
    if bounce.result.cause is Cause.TARGET and bounce.result.base != night.target:
        return night.now
    if bounce.result.cause is Cause.TARGET and night.is_red:
        return None
    since = max(since, (facts.last.ended or 0) if facts.last else 0)
    tries = sum(x.created > since and x.result.cause is bounce.result.cause for x in facts.offers)
    if tries >= len(_PAUSES_BEFORE_LANDING_AGAIN):
        return None
    return bounce.created + _PAUSES_BEFORE_LANDING_AGAIN[tries]


def _in_turn(due: Sequence[Facts], health: Health) -> list[Facts]:
    """By priority, and what has begun first. Those that met a broken agent go last, in turn."""

    def place(facts: Facts) -> tuple[float, int, bool]:
        last = facts.last
        failed_at = (last.ended or 0) if last and last.forgiven else 0
        is_unexplained = failed_at > health.last_progress
        return failed_at if is_unexplained else 0, -facts.task.priority, not facts.task.start

    return sorted(due, key=place)


def _earliest_start(night: Night, health: Health, running: Sequence[Facts]) -> float | None:
    """None if the run starts nothing more, as things stand."""
    until = night.run.until
    if until is not None and night.now >= until:
        return None
    if not health.is_broken:
        return night.now
    if until is None:
        return None
    starts = [facts.attempts[-1].started for facts in running]
    return max([health.streak[-1].ended or 0, *starts]) + health.pause


def _free_places(night: Night, running: Sequence[Facts]) -> int:
    """Agents that wait for the queue hold no place, but they do hold memory: hence a limit."""
    jobs = night.run.jobs
    busy = sum((_gives_way_at(facts) or float("inf")) > night.now for facts in running)
    return min(jobs - busy, 2 * jobs - len(running))


def _gives_way_at(facts: Facts) -> float | None:
    offer = facts.offer
    if offer and offer.is_active and offer.created >= facts.attempts[-1].started:
        return offer.created + LONG_WAIT_SECONDS
    return None


class Waiting:
    """What each task waits for: those in its `after`, and those that touch what it touches."""

    def __init__(self, night: Night, statuses: Statuses) -> None:
        self._night, self._statuses = night, statuses
        # A task that has begun waits only for those in motion, or two could wait for each other.
        self._in_motion = ScopeIndex(night.ignores_case)
        self._in_progress = ScopeIndex(night.ignores_case)
        for name, facts in night.tasks.items():
            if statuses[name] in IN_MOTION:
                self._in_motion.add(name, facts.scopes)
            has_begun = facts.task.start or statuses[name] in IN_MOTION
            if has_begun and statuses[name] not in _OUT_OF_THE_WAY:
                self._in_progress.add(name, facts.scopes)

    def waits(self, facts: Facts) -> list[Wait]:
        task = facts.task
        after = () if task.start else task.after
        found = [Wait(name) for name in after if self._statuses.get(name) not in FINISHED]
        others = self._in_motion if task.start else self._in_progress
        for name, scope in others.meetings(facts.scopes).items():
            if name != task.name and name not in task.after:
                found.append(Wait(name, scope.text))
        return found

    def ready(self, due: Sequence[Facts], most: int) -> Iterator[Facts]:
        """The first few that can start side by side."""
        chosen = ScopeIndex(self._night.ignores_case)
        for facts in due:
            if most <= 0:
                return
            if not self.waits(facts) and not chosen.meetings(facts.scopes):
                chosen.add(facts.name, facts.scopes)
                most -= 1
                yield facts

    def is_behind_work_in_motion(self, facts: Facts) -> bool:
        return any(self._statuses.get(wait.task) in IN_MOTION for wait in self.waits(facts))
