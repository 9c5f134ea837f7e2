"""The words of a run: what it is asked for, what it knows, and the steps that it can take."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitsem.accord.parking import Answer
from gitsem.accord.review import ReviewItem
from gitsem.claims.scopes import Scope
from gitsem.git.run import Oid
from gitsem.landing.model import Request
from gitsem.store.attempts import Attempt, Outcome
from gitsem.tasks.backlog import Task


class Run(NamedTuple):
    """One `git sem run`, as it was asked for."""

    id: str
    began: float
    names: Sequence[str] = ()  # none: the backlog
    jobs: int = 2
    attempts: int = 3
    task_timeout: float = 3600
    until: float | None = None  # after this it starts nothing new


class Status(StrEnum):
    """What a task is to the run at this moment."""

    DUE = "due"  # it needs an attempt, and may have to wait for others
    RUNNING = "running"
    QUEUED = "queued"
    BLOCKED = "blocked"  # what it has committed bounced, through no fault of its own
    SPENT = "spent"  # it has had its attempts, and has yet to be given up
    WITH_ANOTHER_RUN = "with-another-run"
    OCCUPIED = "occupied"
    TAKEN_BACK = "taken-back"  # it was undone, or a person rejected it
    ASKED = "asked"
    GAVE_UP = "gave-up"
    HELD = "held"
    LANDED = "landed"
    PROPOSED = "proposed"
    DONE = "done"


FINISHED = (Status.LANDED, Status.PROPOSED, Status.DONE)
IN_MOTION = (Status.RUNNING, Status.QUEUED, Status.WITH_ANOTHER_RUN)


class Facts(NamedTuple):
    """What is stored about one task."""

    task: Task
    is_ours: bool = True  # False: it matters only because the run's tasks may have to wait for it
    work: Status = Status.DUE  # by its commits and requests alone, whatever its agent says
    scopes: Sequence[Scope] = ()  # what it touches
    attempts: Sequence[Attempt] = ()
    offers: Sequence[Request] = ()  # its requests to land, oldest first
    parked: ReviewItem | None = None
    answers: Sequence[Answer] = ()
    occupant: str = ""  # who has it instead of a run of this clone, as a clause

    @property
    def name(self) -> str:
        return self.task.name

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def offer(self) -> Request | None:
        """Its latest request to land."""
        return self.offers[-1] if self.offers else None

    @property
    def answered_at(self) -> float:
        return self.answers[-1].at if self.answers else 0


class Night(NamedTuple):
    """All that a decision goes by."""

    run: Run
    now: float
    tasks: Mapping[str, Facts]  # oldest first
    target: Oid = Oid("")
    is_red: bool = False
    ignores_case: bool = False


class Begin(NamedTuple):
    """Make an attempt."""

    facts: Facts


class Conclude(NamedTuple):
    """Record what an attempt has come to."""

    attempt: Attempt
    outcome: Outcome
    releases_claims: bool = False  # no next attempt follows, so they must hold up nobody


class Forgive(NamedTuple):
    """Do not count these attempts: the agent was broken."""

    attempts: Sequence[Attempt]


class GiveUp(NamedTuple):
    facts: Facts


class LandAgain(NamedTuple):
    bounce: Request


Step = Begin | Conclude | Forgive | GiveUp | LandAgain


class Decision(NamedTuple):
    """With no steps, the run waits for an event."""

    steps: Sequence[Step] = ()
    look_again_at: float | None = None  # even if nothing happens until then
    is_over: bool = False
