"""Merging snapshots with the target and with each other, leaving out pairs that cannot meet."""

from collections.abc import Iterable, Sequence, Set
from itertools import combinations
from typing import NamedTuple

from gitsem.git import shallow
from gitsem.git.merge import Merge, commit_tree, merge_many
from gitsem.git.run import GitError, Oid
from gitsem.radar.changes import Changes, changes_over
from gitsem.radar.lineage import Lineage, includes, lineages, shared_base
from gitsem.radar.parallel import each, in_batches
from gitsem.radar.report import UNSTABLE, Conflict, Meeting, Overlap, Side, Skipped, status_of
from gitsem.radar.workspace import Workspace

_Commits = tuple[Oid, Oid]


class _Work(NamedTuple):
    """A stable side, placed in history.

    If part of it has landed under other ids, this is the rest, moved onto that landing.
    """

    side: Side
    commit: Oid
    lineage: Lineage
    own: Changes  # since `fork`
    target: Oid  # what to merge the snapshot with, to see how it would land
    unmoved: "_Work | None" = None
    masked: Sequence[str] = ()  # paths whose change a structural conflict kept from being moved

    @property
    def fork(self) -> Oid:
        return self.lineage.forks[0]


class _Pair(NamedTuple):
    a: _Work
    b: _Work
    common: frozenset[str]  # the files that both changed


class Comparison:
    """One pass over the sides. With `only`, just that side's pairs, in which it is `a`."""

    def __init__(self, workspace: Workspace, sides: Sequence[Side], only: Side | None) -> None:
        self._workspace, self._tip, self._only = workspace, workspace.target.tip, only
        self.conflicts: list[Conflict] = []
        self.overlaps: list[Overlap] = []
        self.skipped: list[Skipped] = []
        self.meetings: list[Meeting] = []
        self.suspects: set[Oid] = set()  # the commits about which git could not answer
        self.heads: set[Oid] = set()  # those whose history it could read

        works = self._without_landed(self._place(sorted(sides, key=lambda side: side is not only)))
        self.standing = {work.side.member.id: work.commit for work in works}
        left_out = {skipped.member.id for skipped in self.skipped}
        self.sides = [side for side in sides if side.member.id not in left_out]
        if only and only.member.id in left_out:
            return
        self._note_unstable()
        self._judge(self._pairs_that_can_meet(works, self._against_target(works)))

    def _wanted(self, side: Side) -> bool:
        return self._only is None or side is self._only

    def _fail(self, side: Side, what: str, error: GitError, *commits: Oid) -> None:
        self.suspects.update(commits)
        self.skipped.append(Skipped(side.member, f"{what}: {error.said}"))

    def _place(self, sides: Sequence[Side]) -> list[_Work]:
        histories = lineages(self._workspace, (side.snapshot.head for side in sides))
        self.heads = {head for head, found in histories.items() if isinstance(found, Lineage)}
        related = []
        for side in sides:
            lineage = histories[side.snapshot.head]
            if isinstance(lineage, GitError):
                self._fail(side, "its history cannot be read", lineage)
            elif not lineage.forks:
                reason = f"its history is unrelated to {self._workspace.target.name}"
                if shallow.is_shallow(self._workspace.repo):
                    reason = "this shallow clone lacks its fork point: git fetch --unshallow"
                self.skipped.append(Skipped(side.member, reason))
            elif not side.snapshot.unstable and side.snapshot.commit != lineage.forks[0]:
                related.append((side, lineage, (side.snapshot.commit, lineage.forks[0])))
        changes = changes_over(self._workspace, (span for _, _, span in related))
        works = []
        for side, lineage, span in related:
            if isinstance(own := changes[span], GitError):
                self._fail(side, "its changes cannot be read", own, *span)
            else:
                works.append(_Work(side, side.snapshot.commit, lineage, own, self._tip))
        return works

    def _without_landed(self, works: Sequence[_Work]) -> list[_Work]:
        """Leave out of each work what has landed, as `git rebase --onto` would."""
        works = [work for work in works if work.commit != work.lineage.source]
        landed = {
            work.commit: (work.lineage.source, work.lineage.landed_as)
            for work in works
            if work.lineage.source and work.lineage.landed_as
        }
        # The tree of a later commit, as a child of the source, makes the source the merge base.
        grafts = self._commits(
            (_tree_of(later), source)
            for source, landing in landed.values()
            for later in (landing, self._tip)
        )
        steps = {c: (c, grafts[_tree_of(onto), source]) for c, (source, onto) in landed.items()}
        merges = self._merge(steps.values())
        moves = {c: m for c, step in steps.items() if isinstance(m := merges[step], Merge)}
        commits = self._commits((move.tree, landed[c][1]) for c, move in moves.items())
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
                self._fail(work.side, what, own, *step, *(span or ()))
            elif span and isinstance(own, Changes):
                masked = moves[work.commit].structural_paths
                own = own._replace(paths=own.paths.union(masked))
                target = grafts[_tree_of(self._tip), landed[work.commit][0]]
                lineage = Lineage([span[1]], {})
                rest.append(_Work(work.side, span[0], lineage, own, target, work, masked))
        return rest

    def _note_unstable(self) -> None:
        sides = sorted(self.sides, key=lambda side: side is not self._only)
        self.conflicts += [
            Conflict(side, None, UNSTABLE)
            for side in sides
            if side.snapshot.unstable and self._wanted(side)
        ]
        self.conflicts += [
            Conflict(a, b, UNSTABLE)
            for a, b in combinations(sides, 2)
            if (a.snapshot.unstable or b.snapshot.unstable) and self._wanted(a)
        ]

    def _against_target(self, works: Sequence[_Work]) -> dict[Oid, Changes]:
        """Also returns what each would change on the target, which may have renamed its files."""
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
                self._fail(work.side, what, merged, *commits)
                continue
            trees[work.commit] = merged.tree
            if self._wanted(work.side):
                spans = ((work.commit, work.fork), (self._tip, work.fork))
                self.meetings.append(Meeting(work.side, None, spans, commits))
            if not merged.clean and self._wanted(work.side):
                status = status_of(merged.paths, merged.structural)
                source = work.unmoved.lineage.source if work.unmoved else None
                found = Conflict(work.side, None, status, merged.paths, commits, source=source)
                self.conflicts.append(found._replace(structural=merged.structural))

        landing = {work.commit: work.own for work in works if work.fork == self._tip}
        if forks_differ:
            before = self._workspace.target_tree
            changes = changes_over(self._workspace, ((before, tree) for tree in trees.values()))
            for commit, tree in trees.items():
                if not isinstance(made := changes[before, tree], GitError):
                    landing[commit] = made
        return landing

    def _pairs_that_can_meet(
        self, works: Sequence[_Work], landing: dict[Oid, Changes]
    ) -> list[_Pair]:
        pairs, stacked = [], []
        for a, b in combinations(works, 2):
            if not self._wanted(a.side):
                break
            a, b = _as_compared(a, b)
            base, sole = shared_base(a.lineage, b.lineage)
            one, other = (base, base) if base and sole else (a.fork, b.fork)
            since_then = ((a.commit, one), (b.commit, other))
            self.meetings.append(Meeting(a.side, b.side, since_then, (a.commit, b.commit)))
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
        catch_ups = self._merge(
            step for a, b, _ in pairs for step in ((a.commit, b.fork), (b.commit, a.fork))
        )
        steps = {(m.tree, *step): step for step, m in catch_ups.items() if isinstance(m, Merge)}
        commits = self._commits(steps)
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

    def _commits(self, keys: Iterable[tuple[Oid, ...]]) -> dict[tuple[Oid, ...], Oid]:
        """A commit for each tree with its parents."""

        def commit(key: tuple[Oid, ...]) -> Oid:
            return commit_tree(self._workspace.git, key[0], key[1:])

        return self._workspace.cache.many("commit", keys, lambda new: each(commit, new))

    def _record(self, pair: _Pair, merged: Merge | GitError, commits: _Commits) -> None:
        a, b = pair.a.side, pair.b.side
        masked = pair.a.own.files.intersection(pair.b.masked)
        masked |= pair.b.own.files.intersection(pair.a.masked)
        if masked and isinstance(merged, Merge):
            merged = _with_structural(merged, masked)
        if isinstance(merged, GitError):
            self._fail(a, f"not compared with {b.agent}", merged, *commits)
        elif not merged.clean:
            status = status_of(merged.paths, merged.structural)
            self.conflicts.append(
                Conflict(a, b, status, merged.paths, commits, structural=merged.structural)
            )
        elif pair.common:
            self.overlaps.append(Overlap(a, b, sorted(pair.common)))

    def _merge(self, pairs: Iterable[_Commits]) -> dict[_Commits, Merge | GitError]:
        return merge_pairs(self._workspace, pairs)


def merge_pairs(
    workspace: Workspace, pairs: Iterable[_Commits]
) -> dict[_Commits, Merge | GitError]:
    if not (pairs := list(pairs)):
        return {}

    def merged(new: list[_Commits]) -> list[Merge | GitError]:
        git = workspace.merging
        found = in_batches(lambda batch: merge_many(git, batch), new)
        return [x._replace(stages={}) if isinstance(x, Merge) else x for x in found]  # less to keep

    found = workspace.cache.many(f"merge {workspace.merge_rules}", pairs, merged)
    return {pair: v if isinstance(v, GitError) else Merge(*v) for pair, v in found.items()}


def _tree_of(commit: Oid) -> Oid:
    return Oid(f"{commit}^{{tree}}")


def _with_structural(merged: Merge, paths: Set[str]) -> Merge:
    every = tuple(sorted({*paths, *merged.paths}))
    return merged._replace(clean=False, paths=every, structural=True)


def _as_compared(a: _Work, b: _Work) -> tuple[_Work, _Work]:
    """Two that part after all that has landed of them need no moving, which would hide where."""
    if not a.unmoved and not b.unmoved:
        return a, b
    one, other = a.unmoved or a, b.unmoved or b
    base, _ = shared_base(one.lineage, other.lineage)
    sources = {one.lineage.source, other.lineage.source}
    if len(sources) == 1 or (
        base and all(s != base and includes(one.lineage, base, s) for s in sources if s)
    ):
        return one, other
    return a, b


def _can_meet(a: _Work, b: _Work, landing: dict[Oid, Changes]) -> bool:
    if a.own.meet(b.own) or len(a.lineage.forks) > 1 or len(b.lineage.forks) > 1:
        return True
    if a.fork == b.fork:
        return False
    if a.commit not in landing or b.commit not in landing:
        return True
    ours, theirs = landing[a.commit], landing[b.commit]
    return ours.meet(theirs) or ours.meet(b.own) or theirs.meet(a.own)
