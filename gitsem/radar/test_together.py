"""`--test`: which worktrees fail the gate only together. The gate is the caller's to run."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from gitsem.git.merge import Merge
from gitsem.git.run import Oid
from gitsem.radar.merging import commit_each, merge_pairs
from gitsem.radar.report import PredictedConflict, Report, Status, WorktreeState
from gitsem.radar.semantic_report import pair_of, with_conflicts
from gitsem.radar.workspace import Workspace

Group = tuple[WorktreeState, ...]
# Gets a commit and whose work it holds. Returns what went wrong, or nothing.
Runner = Callable[[Oid, Group], Sequence[str]]

MOST_TREES = 100


class Failure(NamedTuple):
    """A group that fails and is no pair: the target (nobody), one worktree, or three or more."""

    sides: Group
    lines: Sequence[str]


class JointTestResult(NamedTuple):
    report: Report
    tested: Group = ()
    passed: Sequence[Group] = ()
    failures: Sequence[Failure] = ()
    untested: Sequence[tuple[WorktreeState, str]] = ()  # with why
    complete: bool = True


class StopTesting(Exception):
    """Ends the search with what it has found. A runner may raise it."""


class JointTest:
    """Searches for the groups of worktrees that fail the gate. With `only`, for its groups."""

    def __init__(
        self, workspace: Workspace, report: Report, only: WorktreeState | None, run: Runner
    ) -> None:
        self._workspace, self._report, self._only, self._run = workspace, report, only, run
        self._tip = workspace.target.tip
        self._verdicts: dict[Oid, Sequence[str]] = {}  # by tree
        self._conflicts: list[PredictedConflict] = []
        self._failures: list[Failure] = []
        self._passed: list[Group] = []
        # SEMANTIC pairs are tested too, but apart from the rest: they are likely to fail.
        self._apart = {pair_of(c.a, c.b) for c in report.conflicts if c.b}

    def outcome(self) -> JointTestResult:
        sides, untested = [], []
        for side in sorted(self._report.sides, key=lambda side: side is not self._only):
            if side.snapshot.unstable:
                untested.append((side, side.snapshot.unstable))
            elif side.snapshot.unstored:
                untested.append((side, "it has a file that is too large to snapshot"))
            elif (merged := self._merged((side,))) is None:
                untested.append((side, f"it conflicts with {self._workspace.target.name}"))
            elif merged[1] != self._workspace.target_tree:
                sides.append(side)
        if self._only and self._only not in sides:
            sides = []
        complete = True
        try:
            self._search(list(sides))
        except StopTesting:
            complete = False
        report = with_conflicts(self._report, self._conflicts)
        return JointTestResult(
            report=report,
            tested=tuple(sides),
            passed=self._passed,
            failures=self._failures,
            untested=untested,
            complete=complete,
        )

    def _search(self, sides: list[WorktreeState]) -> None:
        """Test until every two that can be merged have passed in some group, or been blamed."""
        while sides:
            failing = next((g for g in self._groups(sides) if self._fails(g)), None)
            if failing is None:
                self._passed = list(self._groups(sides))
                break
            if lines := self._fails(()):
                self._failures.append(Failure((), lines))
                return
            culprits = self._narrowed(failing)
            if len(culprits) == 2:
                self._blame_pair(*culprits)
                continue
            self._blame_group(culprits)
            if culprits == (self._only,):
                return
            sides.remove(culprits[-1])
        for a, b in ((x.a, x.b) for x in self._report.conflicts if x.status is Status.SEMANTIC):
            if b and a in sides and b in sides:
                alone = [side for side in (a, b) if self._fails((side,))]
                if not alone and self._fails((a, b)):
                    self._blame_pair(a, b)

    def _groups(self, sides: Sequence[WorktreeState]) -> Iterator[Group]:
        """Few groups that between them hold every side, and every pair not known to conflict."""
        pairs = [x for x in combinations(sides, 2) if pair_of(*x) not in self._apart]
        seeds: list[Group] = [*pairs, *((side,) for side in sides)]
        seeds = [seed for seed in seeds if self._only in (None, *seed)]
        while seeds:
            group = seeds.pop(0)
            if self._merged(group) is None:
                continue
            for side in sides:
                fits = side not in group and all(pair_of(side, x) not in self._apart for x in group)
                if fits and self._merged((*group, side)):
                    group = (*group, side)
            seeds = [seed for seed in seeds if not all(side in group for side in seed)]
            yield group

    def _narrowed(self, group: Group) -> Group:
        """A part of it that fails, and does not without its last member. Found by halving."""
        needed: Group = ()
        while group and not (needed and self._fails(needed)):
            passing, failing = 0, len(group)
            while failing - passing > 1:
                middle = (passing + failing) // 2
                if self._fails((*needed, *group[:middle])):
                    failing = middle
                else:
                    passing = middle
            needed, group = (*needed, group[failing - 1]), group[: failing - 1]
        alone = next(((side,) for side in needed if self._fails((side,))), None)
        return alone or needed[::-1]

    def _blame_group(self, group: Group) -> None:
        lines, [side, *others] = self._fails(group), group
        behind = any(x.a is side and x.b is None for x in self._report.pairings)
        own = (side.snapshot.commit, self._workspace.git.tree(side.snapshot.commit))
        if not others and behind and not self._verdict(*own, group):
            self._blame_pair(side, None)  # it passes where it stands, and fails on the target's tip
        else:
            self._failures.append(Failure(group, lines))

    def _blame_pair(self, a: WorktreeState, b: WorktreeState | None) -> None:
        pair, lines = pair_of(a, b), self._fails((a, b) if b else (a,))
        self._apart.add(pair)
        if self._only and self._only not in (a, b):
            return
        if b is not None and b is self._only:
            a, b = b, a
        known = next((c for c in self._report.conflicts if pair_of(c.a, c.b) == pair), None)
        commits = (a.snapshot.commit, b.snapshot.commit if b else self._tip)
        conflict = known or PredictedConflict(a, b, Status.SEMANTIC, (), commits)
        if all(pair_of(c.a, c.b) != pair for c in self._conflicts):
            self._conflicts.append(conflict._replace(failure=lines))

    def _fails(self, group: Group) -> Sequence[str]:
        """What the gate says against the group. Nothing if it passes, or cannot be merged."""
        merged = self._merged(group)
        return self._verdict(*merged, group) if merged else ()

    def _verdict(self, commit: Oid, tree: Oid, group: Group) -> Sequence[str]:
        if tree not in self._verdicts:
            if len(self._verdicts) >= MOST_TREES:
                raise StopTesting
            self._verdicts[tree] = self._run(commit, group)
        return self._verdicts[tree]

    def _merged(self, group: Group) -> tuple[Oid, Oid] | None:
        """The commit and tree of the target with all of their work, or None if that conflicts."""
        workspace = self._workspace
        commit, tree = self._tip, workspace.target_tree
        for side in group:
            pair = (commit, self._report.standing.get(side.member.id, self._tip))
            merged = merge_pairs(workspace, [pair])[pair]
            if not isinstance(merged, Merge) or not merged.clean:
                return None
            key, tree = (merged.tree, *pair), merged.tree
            commit = commit_each(workspace, [key])[key]
        return commit, tree
