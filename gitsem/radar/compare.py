"""Merging snapshots with the target and with each other, leaving out pairs that cannot meet."""

from collections.abc import Iterable, Sequence, Set
from itertools import combinations
from typing import NamedTuple

from gitsem.git.merge import Merge
from gitsem.git.run import GitError, Oid
from gitsem.radar.changes import ChangedPaths, changes_over
from gitsem.radar.lineage import includes, shared_base
from gitsem.radar.merging import CommitPair, commit_each, merge_pairs
from gitsem.radar.placement import PlacedWork, Placement, Unanswered
from gitsem.radar.report import (
    CleanOverlap,
    Pairing,
    PredictedConflict,
    Status,
    WorktreeState,
    status_of,
)
from gitsem.radar.workspace import Workspace


class _Pair(NamedTuple):
    a: PlacedWork
    b: PlacedWork
    common: frozenset[str]  # the files that both changed


class Comparison:
    """Finds the conflicts and overlaps among the sides, and with the target.

    With `only`, it looks at just that side's pairs, in which that side is `a`.
    """

    def __init__(
        self, workspace: Workspace, sides: Sequence[WorktreeState], only: WorktreeState | None
    ) -> None:
        self._workspace, self._tip, self._only = workspace, workspace.target.tip, only
        self.conflicts: list[PredictedConflict] = []
        self.overlaps: list[CleanOverlap] = []
        self.pairings: list[Pairing] = []
        self.unanswered = Unanswered()

        only_first = sorted(sides, key=lambda side: side is not only)
        placement = Placement(workspace, only_first, self.unanswered)
        works = placement.works
        self.heads = placement.heads
        self.standing = {work.side.member.id: work.commit for work in works}
        left_out = {skipped.member.id for skipped in self.unanswered.skipped}
        self.sides = [side for side in sides if side.member.id not in left_out]
        if only and only.member.id in left_out:
            return
        self._note_unstable()
        self._judge(self._pairs_that_can_meet(works, self._against_target(works)))

    def _wanted(self, side: WorktreeState) -> bool:
        return self._only is None or side is self._only

    def _note_unstable(self) -> None:
        sides = sorted(self.sides, key=lambda side: side is not self._only)
        self.conflicts += [
            PredictedConflict(side, None, Status.UNSTABLE)
            for side in sides
            if side.snapshot.unstable and self._wanted(side)
        ]
        self.conflicts += [
            PredictedConflict(a, b, Status.UNSTABLE)
            for a, b in combinations(sides, 2)
            if (a.snapshot.unstable or b.snapshot.unstable) and self._wanted(a)
        ]

    def _against_target(self, works: Sequence[PlacedWork]) -> dict[Oid, ChangedPaths]:
        """Record the conflicts with the target.

        Returns what each work would change on the target, which may have renamed its files.
        """
        forks_differ = len({work.fork for work in works}) > 1
        behind = [
            work
            for work in works
            if (work.fork != self._tip or work.unmoved)
            and (forks_differ or self._wanted(work.side))
        ]
        merges = self._merge((work.side.snapshot.commit, work.target) for work in behind)
        trees = {}
        for work in behind:
            commits = (work.side.snapshot.commit, work.target)
            if isinstance(merged := merges[commits], GitError):
                what = f"not compared with {self._workspace.target.name}"
                self.unanswered.git_failed(work.side, what, merged, *commits)
                continue
            trees[work.commit] = merged.tree
            if not self._wanted(work.side):
                continue
            spans = ((work.commit, work.fork), (self._tip, work.fork))
            self.pairings.append(Pairing(work.side, None, spans, commits))
            if not merged.clean:
                source = work.unmoved.lineage.source if work.unmoved else None
                conflict = _conflict(work.side, None, merged, commits)
                self.conflicts.append(conflict._replace(source=source))

        landing = {work.commit: work.own for work in works if work.fork == self._tip}
        if forks_differ:
            before = self._workspace.target_tree
            changes = changes_over(self._workspace, ((before, tree) for tree in trees.values()))
            for commit, tree in trees.items():
                if not isinstance(made := changes[before, tree], GitError):
                    landing[commit] = made
        return landing

    def _pairs_that_can_meet(
        self, works: Sequence[PlacedWork], landing: dict[Oid, ChangedPaths]
    ) -> list[_Pair]:
        """The pairs whose changes are near enough to be worth merging."""
        pairs, stacked = [], []
        for a, b in combinations(works, 2):
            if not self._wanted(a.side):
                break
            a, b = _as_compared(a, b)
            base, sole = shared_base(a.lineage, b.lineage)
            one, other = (base, base) if base and sole else (a.fork, b.fork)
            since_then = ((a.commit, one), (b.commit, other))
            self.pairings.append(Pairing(a.side, b.side, since_then, (a.commit, b.commit)))
            if base:
                stacked.append((a, b, base, sole))
            elif _can_meet(a, b, landing):
                common = a.own.files & b.own.files
                if a.fork != b.fork and a.commit in landing and b.commit in landing:
                    common = landing[a.commit].files & landing[b.commit].files
                pairs.append(_Pair(a, b, common))

        # What two branches have from their common commits is not an overlap, and undoing it is
        # a change. So these are measured from where they part.
        spans = ((work.commit, base) for a, b, base, _ in stacked for work in (a, b))
        since = changes_over(self._workspace, spans)
        for a, b, base, sole in stacked:
            ours, theirs = since[a.commit, base], since[b.commit, base]
            if isinstance(ours, GitError) or isinstance(theirs, GitError):
                pairs.append(_Pair(a, b, frozenset()))
            elif not sole:
                pairs.append(_Pair(a, b, ours.files & theirs.files & a.own.files & b.own.files))
            elif ours.meet(theirs):
                pairs.append(_Pair(a, b, ours.files & theirs.files))
        return pairs

    def _judge(self, pairs: Sequence[_Pair]) -> None:
        """Merge each pair, and record what comes of it."""
        merges = self._merge((a.commit, b.commit) for a, b, _ in pairs)
        uneven = []
        for pair in pairs:
            commits = (pair.a.commit, pair.b.commit)
            merged = merges[commits]
            if isinstance(merged, Merge) and not merged.clean and pair.a.fork != pair.b.fork:
                uneven.append(pair)
            else:
                self._record(pair, merged, commits)
        self._judge_on_level_ground(uneven)

    def _judge_on_level_ground(self, pairs: Sequence[_Pair]) -> None:
        """Bring each side up to the other's fork, markers and all, and see what still conflicts.

        The rest is between one side and the target, and the peer is merely more up to date.
        """
        wanted = (step for a, b, _ in pairs for step in ((a.commit, b.fork), (b.commit, a.fork)))
        catch_ups = self._merge(wanted)
        steps = {(m.tree, *step): step for step, m in catch_ups.items() if isinstance(m, Merge)}
        commits = commit_each(self._workspace, steps)
        level = {step: commits[key] for key, step in steps.items()}
        levelled = [
            (level.get((a.commit, b.fork), a.commit), level.get((b.commit, a.fork), b.commit))
            for a, b, _ in pairs
        ]
        merges = self._merge(levelled)
        for pair, sides in zip(pairs, levelled, strict=True):
            merged = merges[sides]
            # A structural conflict leaves no markers for the peer's changes to run into.
            hidden = {
                path
                for one, peer in ((pair.a, pair.b), (pair.b, pair.a))
                if isinstance(step := catch_ups[one.commit, peer.fork], Merge)
                for path in step.structural_paths
                if path in peer.own.files
            }
            if hidden and isinstance(merged, Merge):
                merged = _with_structural(merged, hidden)
                sides = (pair.a.commit, pair.b.commit)
            self._record(pair, merged, sides)

    def _record(self, pair: _Pair, merged: Merge | GitError, commits: CommitPair) -> None:
        """Note a merge as a conflict, as an overlap, or not at all."""
        a, b = pair.a.side, pair.b.side
        masked = pair.a.own.files.intersection(pair.b.masked)
        masked |= pair.b.own.files.intersection(pair.a.masked)
        if masked and isinstance(merged, Merge):
            merged = _with_structural(merged, masked)
        if isinstance(merged, GitError):
            self.unanswered.git_failed(a, f"not compared with {b.agent}", merged, *commits)
        elif not merged.clean:
            self.conflicts.append(_conflict(a, b, merged, commits))
        elif pair.common:
            self.overlaps.append(CleanOverlap(a, b, sorted(pair.common)))

    def _merge(self, pairs: Iterable[CommitPair]) -> dict[CommitPair, Merge | GitError]:
        return merge_pairs(self._workspace, pairs)


def _conflict(
    a: WorktreeState, b: WorktreeState | None, merged: Merge, commits: CommitPair
) -> PredictedConflict:
    status = status_of(merged.paths, merged.structural)
    return PredictedConflict(a, b, status, merged.paths, commits, structural=merged.structural)


def _with_structural(merged: Merge, paths: Set[str]) -> Merge:
    every = tuple(sorted({*paths, *merged.paths}))
    return merged._replace(clean=False, paths=every, structural=True)


def _as_compared(a: PlacedWork, b: PlacedWork) -> tuple[PlacedWork, PlacedWork]:
    """The two works in the form in which to merge them.

    Two that part after all that has landed of them need no moving, which would hide where.
    """
    if not a.unmoved and not b.unmoved:
        return a, b
    one, other = a.unmoved or a, b.unmoved or b
    base, _ = shared_base(one.lineage, other.lineage)
    sources = {one.lineage.source, other.lineage.source}
    part_later = base and all(s != base and includes(one.lineage, base, s) for s in sources if s)
    return (one, other) if len(sources) == 1 or part_later else (a, b)


def _can_meet(a: PlacedWork, b: PlacedWork, landing: dict[Oid, ChangedPaths]) -> bool:
    """Whether the two may conflict, as far as their paths tell."""
    if a.own.meet(b.own) or len(a.lineage.forks) > 1 or len(b.lineage.forks) > 1:
        return True
    if a.fork == b.fork:
        return False
    if a.commit not in landing or b.commit not in landing:
        return True
    ours, theirs = landing[a.commit], landing[b.commit]
    return ours.meet(theirs) or ours.meet(b.own) or theirs.meet(a.own)
