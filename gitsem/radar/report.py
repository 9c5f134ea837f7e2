"""What a scan finds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.snapshot import Snapshot
from gitsem.store.roster import Member

TEXTUAL, STRUCTURAL, HEAVY, UNSTABLE = "TEXTUAL", "STRUCTURAL", "HEAVY", "UNSTABLE"
SEMANTIC = "SEMANTIC"
HEAVY_ABOVE = 10
MOST_SOURCE_FILES = 500  # that one side may change and still be read for SEMANTIC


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


class Place(NamedTuple):
    side: Side | None  # None for the target
    path: str
    line: int


class Clash(NamedTuple):
    """One cause of a SEMANTIC conflict."""

    kind: str  # removed, renamed, moved, parameters or duplicate
    symbol: str
    changed: Place  # the definition
    used: Place  # the new use, or the second definition
    became: str = ""


class Meeting(NamedTuple):
    """Two sides with changes of their own, whether or not their paths meet."""

    a: Side
    b: Side | None
    spans: tuple[tuple[Oid, Oid], tuple[Oid, Oid]]  # each one's commit, and where it began
    commits: tuple[Oid, Oid]  # to merge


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
    clashes: Sequence[Clash] = ()
    failure: Sequence[str] = ()  # of the gate, on the two together
    settled: Sequence[str] = ()  # those of `paths` that the rules will settle

    @property
    def settles(self) -> bool:
        """Whether it will need nobody's hand."""
        is_only_about_lines = not self.structural and not self.clashes
        return bool(self.paths) and is_only_about_lines and set(self.settled) >= set(self.paths)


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
    meetings: Sequence[Meeting] = ()
    unread: Sequence[str] = ()  # agents, or the target, whose changes are too many for SEMANTIC
    standing: Mapping[str, Oid] = {}  # by worktree: its snapshot without what has landed of it


def status_of(paths: Sequence[str], structural: bool) -> str:
    if len(paths) > HEAVY_ABOVE:
        return HEAVY
    return STRUCTURAL if structural else TEXTUAL
