"""The words of the queue: a request, its kind and state, and the result that it gets."""

from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from gitsem import text
from gitsem.accord.records import RecordId
from gitsem.accord.review import ReviewItem
from gitsem.errors import GitsemError, Hint, Refusal
from gitsem.git.run import Oid
from gitsem.store.landing_note import UNDO_PREFIX, Adapted, Landing, Settled, Via

SYNC_AGENT = "gitsem"  # in whose name an upstream is taken in


class Kind(StrEnum):
    """What is asked for. `MODES` says how each kind is handled."""

    LAND = "land"
    PROMOTE = "promote"  # land the staging branch on the target
    SYNC = "sync"  # take the upstream into the target
    SYNC_STAGING = "sync-staging"  # take the target into the staging branch
    CHECK = "check"
    PUSH = "push"  # to the target, from the pre-push or pre-receive hook
    RETEST = "retest"  # the whole gate, for a push of what passed part of it on staging
    PROPOSE = "propose"  # open a pull request
    UNDO = "undo"  # land the revert of a landing
    PROPOSE_UNDO = "propose-undo"  # open a pull request for that
    MERGED = "merged"  # a host has merged it, and it is queued only to be recorded


class Lane(StrEnum):
    """Each lane has its own worker and scratch worktree, so that checks hold up no landing."""

    LAND = "land"
    CHECK = "check"
    RESOLVE = "resolve"  # land.resolve runs here, for requests of either other lane


class Strategy(StrEnum):
    REBASE = "rebase"
    MERGE = "merge"
    SQUASH = "squash"
    KEEP_COMMITS = "keep-commits"  # fast-forward if possible, else merge


class Finish(Enum):
    """What happens to a request that has passed."""

    MOVE_TARGET = auto()
    REPORT = auto()
    AWAIT_PUSH = auto()
    OPEN_PULL_REQUEST = auto()


class Mode(NamedTuple):
    """All that differs between the kinds of request."""

    finish: Finish
    via: Via = Via.LAND  # for its landing note
    strategy: Strategy | None = None  # None: as configured
    batches: bool = False  # several may share one run of the gate
    is_checked: bool = True  # False if each of its landings has been through the checks
    skips_staging: bool = False  # it is bound for the target itself, so its gate runs in full
    host_merges: bool = False  # then nothing that only gitsem can do may be needed to merge it
    is_plain_land: bool = False  # work that is to land, whichever way the team lands
    is_undo: bool = False  # gitsem made its commit, so nobody has a branch on which to mend it
    tells_agent: bool = False  # its result goes to the agent's inbox

    @property
    def moves_target(self) -> bool:
        return self.finish is Finish.MOVE_TARGET

    @property
    def is_pushed_as_it_is(self) -> bool:
        """Whether the caller's own commits go to a remote, if they are on top of the target."""
        return self.finish in (Finish.AWAIT_PUSH, Finish.OPEN_PULL_REQUEST)

    @property
    def is_sync(self) -> bool:
        return self.via is Via.SYNC

    @property
    def only_reports(self) -> bool:
        return self.finish is Finish.REPORT

    @property
    def lane(self) -> Lane:
        return Lane.LAND if self.moves_target else Lane.CHECK


_LANDING = Mode(Finish.MOVE_TARGET, batches=True, is_plain_land=True, tells_agent=True)
_PROPOSAL = Mode(
    Finish.OPEN_PULL_REQUEST,
    via=Via.PULL_REQUEST,
    strategy=Strategy.REBASE,
    host_merges=True,
    is_plain_land=True,
    tells_agent=True,
)
_PROMOTION = Mode(
    Finish.MOVE_TARGET, strategy=Strategy.KEEP_COMMITS, is_checked=False, skips_staging=True
)
_SYNC = Mode(Finish.MOVE_TARGET, via=Via.SYNC, strategy=Strategy.KEEP_COMMITS)

MODES = {
    Kind.LAND: _LANDING,
    Kind.UNDO: _LANDING._replace(is_undo=True),
    Kind.PROMOTE: _PROMOTION,
    Kind.SYNC: _SYNC._replace(skips_staging=True),
    Kind.SYNC_STAGING: _SYNC,
    Kind.CHECK: Mode(Finish.REPORT),
    Kind.PUSH: Mode(Finish.AWAIT_PUSH, via=Via.PUSH, strategy=Strategy.REBASE, skips_staging=True),
    Kind.RETEST: _PROMOTION._replace(finish=Finish.REPORT),
    Kind.PROPOSE: _PROPOSAL,
    Kind.PROPOSE_UNDO: _PROPOSAL._replace(is_undo=True),
    Kind.MERGED: Mode(
        Finish.AWAIT_PUSH, via=Via.PULL_REQUEST, skips_staging=True, tells_agent=True
    ),
}


class State(StrEnum):
    """Where a request stands. `queue.transition` lists the changes that are possible."""

    QUEUED = "queued"
    RUNNING = "running"
    RESOLVING = "resolving"  # it waits for land.resolve, and is then queued again
    LANDED = "landed"
    BOUNCED = "bounced"
    PASSED = "passed"
    PUSHING = "pushing"  # passed, and not yet seen on the remote
    PROPOSED = "proposed"
    HELD = "held"  # for a person
    CANCELLED = "cancelled"
    FAILED = "failed"  # gitsem could not judge it, or could not deliver it


class Reason(StrEnum):
    """Why a request bounced. When several apply, it goes by the first in this order."""

    UNDONE = "undone"
    UNCOMMITTED = "uncommitted"
    NOTHING = "nothing"
    UNSIGNED = "unsigned"
    CONFLICT = "conflict"
    MARKERS = "markers"
    CLASH = "clash"
    FENCED = "fenced"
    NO_PLAN = "no-plan"
    NO_WHY = "no-why"
    NO_TEST = "no-test"
    NO_AGREEMENT = "no-agreement"
    LOST_WORK = "lost-work"
    BROKE_TESTS = "broke-tests"
    GATE = "gate"
    CHECKOUT = "checkout"
    REJECTED = "rejected"

    @property
    def rank(self) -> int:
        return list(Reason).index(self)


class Cause(StrEnum):
    """Whose fault it is that the gate failed."""

    BRANCH = "branch"
    TARGET = "target"
    ENVIRONMENT = "environment"
    UPSTREAM = "upstream"


class Problem(NamedTuple):
    """One thing that keeps a request from landing."""

    reason: Reason
    lines: Sequence[str]
    paths: Sequence[str] = ()
    hints: Sequence[Hint] = ()  # to run in the branch's worktree
    against: Sequence[str] = ()  # the other agents
    places: Sequence[tuple[str, int]] = ()  # path and line, as the branch has them
    cause: Cause | None = None  # with the reason `gate`


class StoredError(NamedTuple):
    """An error that the worker met, kept for the caller."""

    exit_code: int
    reason: str
    message: str

    @classmethod
    def of(cls, error: GitsemError) -> "StoredError":
        return cls(error.exit_code, error.reason, error.message)

    @property
    def is_refusal(self) -> bool:
        return self.exit_code == Refusal.exit_code


class Result(NamedTuple):
    commit: Oid | None = None  # what landed, or passed
    base: Oid | None = None  # the target that it was judged against
    problems: Sequence[Problem] = ()
    remarks: Sequence[str] = ()
    landings: Sequence[Landing] = ()  # the notes to write, the request's own last
    review: Sequence[ReviewItem] = ()  # what a person will have to look at
    closes: Sequence[RecordId] = ()  # the plans and messages that the landing uses up
    error: StoredError | None = None

    @property
    def settled(self) -> list[Settled]:
        return [file for landing in self.landings for file in landing.settled]

    @property
    def adapted(self) -> list[Adapted]:
        return [file for landing in self.landings for file in landing.adapted]

    @property
    def first_problem(self) -> Problem | None:
        return min(self.problems, key=lambda problem: problem.reason.rank, default=None)

    @property
    def reason(self) -> Reason | None:
        if self.error and not self.error.is_refusal:
            return Reason.GATE  # it could not be run
        return self.first_problem.reason if self.first_problem else None

    @property
    def cause(self) -> Cause | None:
        if self.error and not self.error.is_refusal:
            return Cause.ENVIRONMENT
        return self.first_problem.cause if self.first_problem else None


class Request(NamedTuple):
    """One place in the queue."""

    kind: Kind
    branch: str  # the commit's id, for a detached HEAD
    agent: str
    source: Oid  # the commit to land
    base: Oid | None  # what a check or a push is judged against, if not the target
    worktree: str | None  # the id of the one that has the branch checked out
    intent: str
    sandbox: str  # the one that it was made in
    created: float
    followed: float  # when a caller last looked
    id: int = 0  # 0 until it is in the queue
    state: State = State.QUEUED
    result: Result = Result()
    renews_leases: bool = False
    reported: bool = False  # whether a caller has been given the result
    goes_first: bool = False
    new_gate: bool = False  # it is judged by its own [gate]
    vouched: bool = False  # its change of the rules is a person's own, and so needs no review
    # Of an undo:
    undoes: Oid | None = None  # the source of the landing that it takes back
    by_person: bool = False  # it is a person's own decision, and so needs no review
    restores: str | None = None  # the agent whose work it brings back, and in whose name

    @property
    def mode(self) -> Mode:
        return MODES[self.kind]

    @property
    def lane(self) -> Lane:
        return Lane.RESOLVE if self.state is State.RESOLVING else self.mode.lane

    @property
    def may_share_a_gate(self) -> bool:
        return self.mode.batches and not self.new_gate

    @property
    def is_active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING, State.RESOLVING)

    @property
    def purpose(self) -> str:
        """What its asker wants. If it brings work back, `intent` is the goal of that work."""
        if self.restores:
            return f"undo {self.branch.removeprefix(UNDO_PREFIX)}"
        return self.intent

    def command(self, *options: str) -> str:
        """The command that lands it again, or picks up its result. An undo has no branch."""
        if self.undoes:
            return text.command("git", "land", "--undo", self.undoes[:12], *options)
        if self.mode.is_sync:
            return text.command("git", "land", "--sync", *options)
        return text.command("git", "land", self.branch, *options)


class Outcome(NamedTuple):
    """What a stage has decided about a request. `outcomes.store` makes it so."""

    request: Request
    state: State
    result: Result

    @property
    def changes_lane(self) -> bool:
        """Whether the request goes to the resolver, or comes back from it."""
        return self.state in (State.RESOLVING, State.QUEUED)

    @classmethod
    def bounced(cls, request: Request, base: Oid, problems: Sequence[Problem]) -> "Outcome":
        return cls(request, State.BOUNCED, Result(base=base, problems=problems))

    @classmethod
    def failed(cls, request: Request, error: StoredError) -> "Outcome":
        return cls(request, State.FAILED, Result(error=error))


class StartOver(Exception):
    """The round no longer stands, and its requests go back to the queue."""
