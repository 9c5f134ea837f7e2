"""Placing each worktree in the target's history: where it forks, and what is its own work."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem.git import shallow
from gitsem.git.merge import Merge
from gitsem.git.run import GitError, Oid
from gitsem.radar.changes import ChangedPaths, changes_over
from gitsem.radar.lineage import Lineage, lineages
from gitsem.radar.merging import commit_each, merge_pairs
from gitsem.radar.report import Skipped, WorktreeState
from gitsem.radar.workspace import Workspace


class PlacedWork(NamedTuple):
    """A stable side, placed in history.

    If part of it has landed under other ids, this is the rest, moved onto that landing.
    """

    side: WorktreeState
    commit: Oid
    lineage: Lineage
    own: ChangedPaths  # since `fork`
    target: Oid  # what to merge the snapshot with, to see how it would land
    unmoved: "PlacedWork | None" = None
    masked: Sequence[str] = ()  # paths whose change a structural conflict kept from being moved

    @property
    def fork(self) -> Oid:
        return self.lineage.forks[0]


class Unanswered:
    """What a scan has to leave out."""

    def __init__(self) -> None:
        self.skipped: list[Skipped] = []
        self.suspects: set[Oid] = set()  # the commits about which git could not answer

    def git_failed(self, side: WorktreeState, what: str, error: GitError, *commits: Oid) -> None:
        self.suspects.update(commits)
        self.skipped.append(Skipped(side.member, f"{what}: {error.said}"))


class Placement:
    """The `works` of those sides that hold still and have changes which have not landed."""

    def __init__(
        self, workspace: Workspace, sides: Sequence[WorktreeState], unanswered: Unanswered
    ) -> None:
        self._workspace = workspace
        self._tip = workspace.target.tip
        self._unanswered = unanswered
        self.heads: set[Oid] = set()  # those whose history git could read
        self.works = self._without_landed(self._place(sides))

    def _place(self, sides: Sequence[WorktreeState]) -> list[PlacedWork]:
        histories = lineages(self._workspace, (side.snapshot.head for side in sides))
        self.heads = {head for head, found in histories.items() if isinstance(found, Lineage)}
        related = []
        for side in sides:
            lineage = histories[side.snapshot.head]
            if isinstance(lineage, GitError):
                self._unanswered.git_failed(side, "its history cannot be read", lineage)
            elif not lineage.forks:
                reason = f"its history is unrelated to {self._workspace.target.name}"
                if shallow.is_shallow(self._workspace.repo):
                    reason = "this shallow clone lacks its fork point: git fetch --unshallow"
                self._unanswered.skipped.append(Skipped(side.member, reason))
            elif not side.snapshot.unstable and side.snapshot.commit != lineage.forks[0]:
                related.append((side, lineage, (side.snapshot.commit, lineage.forks[0])))
        changes = changes_over(self._workspace, (span for _, _, span in related))
        works = []
        for side, lineage, span in related:
            if isinstance(own := changes[span], GitError):
                self._unanswered.git_failed(side, "its changes cannot be read", own, *span)
            else:
                works.append(PlacedWork(side, side.snapshot.commit, lineage, own, self._tip))
        return works

    def _without_landed(self, works: Sequence[PlacedWork]) -> list[PlacedWork]:
        """Leave out of each work what has landed, as `git rebase --onto` would."""
        works = [work for work in works if work.commit != work.lineage.source]
        landed = {
            work.commit: (work.lineage.source, work.lineage.landed_as)
            for work in works
            if work.lineage.source and work.lineage.landed_as
        }
        # The tree of a later commit, as a child of the source, makes the source the merge base.
        later = [(x, source) for source, landing in landed.values() for x in (landing, self._tip)]
        grafts = commit_each(self._workspace, ((_tree_of(x), source) for x, source in later))
        steps = {c: (c, grafts[_tree_of(onto), source]) for c, (source, onto) in landed.items()}
        merges = merge_pairs(self._workspace, steps.values())
        moves = {c: m for c, step in steps.items() if isinstance(m := merges[step], Merge)}
        commits = commit_each(
            self._workspace, ((move.tree, landed[c][1]) for c, move in moves.items())
        )
        spans = {c: (commits[m.tree, landed[c][1]], landed[c][1]) for c, m in moves.items()}
        changes = changes_over(self._workspace, spans.values())

        rest = []
        for work in works:
            if work.commit not in landed:
                rest.append(work)
                continue
            step, span = steps[work.commit], spans.get(work.commit)
            own = changes[span] if span else merges[step]
            if isinstance(own, GitError):
                what = "not told apart from what it has landed"
                self._unanswered.git_failed(work.side, what, own, *step, *(span or ()))
            elif span and isinstance(own, ChangedPaths):
                masked = moves[work.commit].structural_paths
                own = own._replace(paths=own.paths.union(masked))
                target = grafts[_tree_of(self._tip), landed[work.commit][0]]
                lineage = Lineage(forks=[span[1]], unlanded={})
                moved = PlacedWork(work.side, span[0], lineage, own, target)
                rest.append(moved._replace(unmoved=work, masked=masked))
        return rest


def _tree_of(commit: Oid) -> Oid:
    return Oid(f"{commit}^{{tree}}")
