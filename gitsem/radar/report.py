"""What a scan finds."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.snapshot import Snapshot
from gitsem.store.roster import Member

TEXTUAL, STRUCTURAL, HEAVY, UNSTABLE = "TEXTUAL", "STRUCTURAL", "HEAVY", "UNSTABLE"
HEAVY_ABOVE = 10


class Side(NamedTuple):
    member: Member
    snapshot: Snapshot

    @property
    def agent(self) -> str:
        return self.member.agent


class FileDiff(NamedTuple):
    """What each side did to one conflicted path, as lines of a patch."""

    path: str
    a: list[str]
    b: list[str]


class Conflict(NamedTuple):
    a: Side
    b: Side | None  # None for the target
    status: str
    paths: Sequence[str] = ()  # none if UNSTABLE, or if git cannot tell where a folder moved
    commits: tuple[Oid, Oid] | None = None  # the two that were merged; in the radar's own store
    landed: str = ""  # against the target: the subject of its newest commit on those paths
    diffs: Sequence[FileDiff] = ()
    source: Oid | None = None  # against the target: a's newest commit that landed under another id
    structural: bool = False


class Overlap(NamedTuple):
    a: Side
    b: Side
    paths: Sequence[str]


class Skipped(NamedTuple):
    member: Member
    reason: str


class Report(NamedTuple):
    target: Target | None
    sides: list[Side]
    conflicts: list[Conflict]
    overlaps: list[Overlap]
    skipped: list[Skipped]


def status_of(paths: Sequence[str], structural: bool) -> str:
    if len(paths) > HEAVY_ABOVE:
        return HEAVY
    return STRUCTURAL if structural else TEXTUAL
