"""What a scan finds."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.snapshot.model import Snapshot
from gitsem.store.roster import Member
from gitsem.symbols.clash_model import ClashKind

HEAVY_ABOVE = 10
MOST_SOURCE_FILES = 500  # that one side may change and still be read for SEMANTIC


class Status(StrEnum):
    """How two sides conflict. The values are shown to users, and appear in JSON."""

    TEXTUAL = "TEXTUAL"  # only lines conflict
    STRUCTURAL = "STRUCTURAL"  # a rename, a deletion, a mode, a binary file or a submodule
    HEAVY = "HEAVY"  # more than HEAVY_ABOVE paths conflict
    SEMANTIC = "SEMANTIC"  # they merge, and break each other
    UNSTABLE = "UNSTABLE"  # a worktree is changing, or in the middle of a rebase or merge


class WorktreeState(NamedTuple):
    """One side of a comparison: a worktree, and what it held when the radar looked."""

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


class SourceLine(NamedTuple):
    """A line of a file, as one side has it."""

    side: WorktreeState | None  # None for the target
    path: str
    line: int


class SemanticClash(NamedTuple):
    """One cause of a SEMANTIC conflict."""

    kind: ClashKind
    symbol: str
    changed: SourceLine  # the definition
    used: SourceLine  # the new use, or the second definition
    became: str = ""


class Pairing(NamedTuple):
    """Two sides with changes of their own, whether or not their paths meet."""

    a: WorktreeState
    b: WorktreeState | None
    spans: tuple[tuple[Oid, Oid], tuple[Oid, Oid]]  # each one's commit, and where it began
    commits: tuple[Oid, Oid]  # to merge


class PredictedConflict(NamedTuple):
    """What would go wrong if two worktrees, or a worktree and the target, were merged."""

    a: WorktreeState
    b: WorktreeState | None  # None for the target
    status: Status
    paths: Sequence[str] = ()  # none if UNSTABLE, or if git cannot tell where a folder moved
    commits: tuple[Oid, Oid] | None = None  # the two that were merged; in the radar's own store
    landed: str = ""  # against the target: the subject of its newest commit on those paths
    diffs: Sequence[FileDiff] = ()
    source: Oid | None = None  # against the target: a's newest commit that landed under another id
    structural: bool = False
    clashes: Sequence[SemanticClash] = ()
    failure: Sequence[str] = ()  # of the gate, on the two together
    settled: Sequence[str] = ()  # those of `paths` that the rules will settle

    @property
    def settles(self) -> bool:
        """Whether it will need nobody's hand."""
        is_only_about_lines = not self.structural and not self.clashes
        return bool(self.paths) and is_only_about_lines and set(self.settled) >= set(self.paths)


class CleanOverlap(NamedTuple):
    """Files that two worktrees both change, and that merge cleanly."""

    a: WorktreeState
    b: WorktreeState
    paths: Sequence[str]


class Skipped(NamedTuple):
    """A worktree that was left out, wholly or in part."""

    member: Member
    reason: str


class Report(NamedTuple):
    """Everything that one scan found."""

    target: Target | None
    sides: Sequence[WorktreeState] = ()
    conflicts: Sequence[PredictedConflict] = ()
    overlaps: Sequence[CleanOverlap] = ()
    skipped: Sequence[Skipped] = ()
    pairings: Sequence[Pairing] = ()
    unread: Sequence[str] = ()  # agents, or the target, whose changes are too many for SEMANTIC
    standing: Mapping[str, Oid] = {}  # by worktree: its snapshot without what has landed of it


def status_of(paths: Sequence[str], structural: bool) -> Status:
    """The status of a merge that conflicts in these paths."""
    if len(paths) > HEAVY_ABOVE:
        return Status.HEAVY
    return Status.STRUCTURAL if structural else Status.TEXTUAL
