"""The records in the note that all clones share, as JSON has them.

They stay dicts so that fields from a newer gitsem pass through this one unharmed.
shared_claims.py checks their shapes.
"""

from typing import NotRequired, TypedDict


class Turn(TypedDict):
    """A clone's place in the line for landing."""

    clone: str
    beat: float  # changes while the clone is alive


class ScopeRecord(TypedDict):
    scope: str
    glob: bool


class WaiterRecord(TypedDict):
    """An agent that waits for a claim."""

    id: int
    ticket: int  # the version of the board at which it began to wait
    seen: float
    agent: str
    mode: str
    intent: str
    scopes: list[ScopeRecord]


class MemberRecord(TypedDict):
    """A worktree."""

    id: str
    name: str  # the one that was derived for it, whatever GITSEM_AGENT says
    agent: str
    branch: NotRequired[str | None]


class CloneRecord(TypedDict):
    """What one clone says of itself. No other clone changes it."""

    v: int
    kind: str
    id: str
    token: str  # see clone.py
    at: float
    members: list[MemberRecord]
    waiters: list[WaiterRecord]


class LeaseRecord(ScopeRecord):
    """A lease. The fields are those of claims.leases.Lease."""

    v: int
    kind: str
    home: str  # the clone that granted it
    epoch: int
    mode: str
    agent: str
    granted_to: str
    intent: str
    branch: NotRequired[str | None]
    worktree: str
    origin: str
    ttl: float
    granted: float
    expires: float
    ending: NotRequired[str | None]
    ended_epoch: NotRequired[int | None]
