"""Has a branch's work reached the target, and as what: itself, rebased or squashed.

A landing's note says so for what gitsem landed. For the rest, the content has to show it.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gitsem.git import diff, drivers, log
from gitsem.git.diff import FilePatch
from gitsem.git.log import Commit
from gitsem.git.merge import Merge, commit_tree, merge_many
from gitsem.git.run import Git, GitError, Oid
from gitsem.history import landed_paths
from gitsem.store import landings
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_MOST_PLACES = 200  # the target's commits that are compared with the branch's
_MOST_MERGES = 50  # for one of the branch's commits
_MOST_STEPS = 100  # how many of the branch's commits a squash may end after, besides all of them
_MOST_RECALLED = 1000  # landings; more would push each other out of the sidecar

_Lines = frozenset[tuple[str, str]]  # path, and the line with its sign


class Copy(NamedTuple):
    """The branch up to `original` is on the target under other ids, as `base..commit`."""

    original: Oid
    base: Oid
    commit: Oid


class Move(NamedTuple):
    """One move of the target, and the paths that it changed."""

    base: Oid
    commit: Oid
    paths: set[str]


class Arrival(NamedTuple):
    unlanded: Sequence[Commit]  # newest first
    copies: Sequence[Copy] = ()

    @property
    def originals(self) -> list[Oid]:
        return [copy.original for copy in self.copies]


def find(git: Git, tip: Oid, targets: Sequence[Oid]) -> Arrival:
    """Which of the commits of `tip` no target has in any form, and where the copies are."""
    if tip in targets:
        return Arrival([])
    own = {x.id: x for x in log.commits(git, [tip, *(f"^{target}" for target in targets)])}
    forks = list(dict.fromkeys(p for x in own.values() for p in x.parents if p not in own))
    if not forks or (len(forks) == 1 and forks == list(targets)):
        return Arrival(list(own.values()))
    floor = forks[0] if len(forks) == 1 else git.common_ancestor(forks)
    since = [*targets, *([f"^{floor}"] if floor else [])]

    copies = by_notes(landings.among(git, tip, *since), own)
    copies += _by_stretches(git, first_parents(_without(own, copies), tip), since)
    return Arrival(list(_without(own, copies).values()), copies)


def plainly_unlanded(
    session: Session, tips: Collection[Oid], targets: Sequence[Oid]
) -> dict[Oid, int]:
    """Those tips of which `find` would find no copy, each with its number of unlanded commits.

    It takes a few git processes for all of them, and leaves out any that needs a closer look.
    """
    git = session.repo.git
    every = {x.id: x for x in log.commits(git, [*tips, *(f"^{target}" for target in targets)])}
    forks = list({parent for x in every.values() for parent in x.parents if parent not in every})
    found = {tip: 0 for tip in tips if tip not in every and git.resolve(tip)}
    if not forks or not (floor := git.common_ancestor([*forks, forks[0]])):
        return found
    noted = landings.among(git, *tips, *targets, f"^{floor}")
    known = {id_ for landing in noted for id_ in (landing.source, landing.commit)}
    touched = _paths_touched(session, [*targets, f"^{floor}"], noted)
    for tip in tips:
        own = list(log.reachable(every, tip).values())
        if not own or any(len(x.parents) != 1 or x.id in known for x in own):
            continue
        # Any copy would have this change of its first commit, which no later one takes back.
        if set(own[-1].paths) - log.paths_of(own[:-1]) - touched:
            found[tip] = len(own)
    return found


def _paths_touched(
    session: Session, revisions: Sequence[str], noted: Sequence[Landing]
) -> set[str]:
    """By any of these commits but merges. For a landing of one commit, the sidecar has them."""
    git = session.repo.git
    parent_of = {
        id_: older[0] for id_, older in log.graph(git, revisions).items() if len(older) == 1
    }
    single = {x.commit: x for x in noted[:_MOST_RECALLED] if parent_of.get(x.commit) == x.base}
    others = [(parent, id_) for id_, parent in parent_of.items() if id_ not in single]
    recalled = landed_paths.changed(session, list(single.values()))
    return set[str]().union(*recalled, *log.changes_between(git, others))


def of_whole(git: Git, tip: Oid, target: Oid) -> Copy | None:
    """Where a host has put all of a branch that it was sent. It may have any length."""
    line = log.ids(git, [target, f"^{tip}"], first_parent=True)[::-1]
    spans = [(parent, id_) for id_ in line for parent in git.objects.commit(id_).parents[:1]]
    if git.contains(target, tip):
        is_merged = spans and spans[0][0] != tip
        return (
            by_ancestry(git, moves_of(git, spans), tip, tip) if is_merged else Copy(tip, tip, tip)
        )
    fork = git.merge_base(tip, target)
    return by_content(git, moves_of(git, spans), tip, fork, was_sent=True) if fork else None


def moves_of(git: Git, spans: Sequence[tuple[Oid, Oid]]) -> list[Move]:
    changes = log.changes_between(git, spans)
    return [Move(*span, set(paths)) for span, paths in zip(spans, changes, strict=True)]


def by_ancestry(git: Git, moves: Sequence[Move], tip: Oid, start: Oid) -> Copy | None:
    """The first move that contains the tip of the branch `start..tip`. They come oldest first."""
    descendants = {tip, *log.descendants(git, tip, [moves[-1].commit])}
    for base, commit, _ in moves:
        if commit in descendants:
            return Copy(tip, start if commit == tip else base, commit)
    return None


def by_content(
    git: Git, moves: Sequence[Move], tip: Oid, start: Oid, *, was_sent: bool
) -> Copy | None:
    """The first move after which merging the branch would change nothing.

    Patch ids ignore where a change is, so they count only if that merge has conflicts.
    """
    changed = set(diff.changed_paths(git, start, tip))
    # It is whole no sooner than at the move by which each of its files has been touched.
    untouched, late = set(changed), []
    for move in moves:
        untouched -= move.paths
        if not untouched and changed & move.paths:
            late.append(move)
    if not late:
        return None
    own_commits = [c.id for c in log.commits(git, [tip, f"^{start}"]) if len(c.parents) == 1]
    patch_of = diff.patch_ids(git, [f"{move.commit} {move.base}" for move in moves])
    squashed_patch = diff.patch_ids(git, [f"{tip} {start}"]).get(tip, "")
    own_patches = set(diff.patch_ids(git, own_commits).values())
    copies = {move.commit: move.base for move in moves if patch_of.get(move.commit) in own_patches}

    for move, merged in zip(late, merge_many(git, [(x.commit, tip) for x in late]), strict=True):
        if isinstance(merged, Merge) and merged.clean:
            is_plausible = was_sent or changed >= move.paths
            has_arrived = is_plausible and _adds_nothing(git, merged, move.commit, start, tip)
        else:
            so_far = {patch_of.get(x.commit) for x in moves[: moves.index(move) + 1]}
            has_every_commit = bool(own_patches) and own_patches <= so_far
            is_squashed = patch_of.get(move.commit) == squashed_patch
            has_arrived = was_sent and (is_squashed or has_every_commit)
        if has_arrived:
            base = move.base
            while base in copies:  # a host's rebase makes a move of each commit
                base = copies[base]
            return Copy(tip, base, move.commit)
    return None


def _adds_nothing(git: Git, merged: Merge | GitError, place: Oid, base: Oid, tip: Oid) -> bool:
    """Whether `place` has all of `base..tip`, going by their merge. A driver may drop changes."""
    if not (isinstance(merged, Merge) and merged.clean and merged.tree == git.tree(place)):
        return False
    return not drivers.dropped_changes(git, base=base, onto=place, side=tip, merged=merged.tree)


def unlanded_paths(git: Git, tip: Oid, target: Oid) -> set[str]:
    return log.paths_of(find(git, tip, [target]).unlanded)


def with_originals(git: Git, target: Oid, originals: Sequence[Oid]) -> Oid:
    """The target with these as parents too, so that git finds the base which a copy hides."""
    return commit_tree(git, git.tree(target), [target, *originals]) if originals else target


def _without(own: Mapping[Oid, Commit], copies: Sequence[Copy]) -> dict[Oid, Commit]:
    left = dict(own)
    for copy in copies:
        for id_ in log.reachable(left, copy.original):
            del left[id_]
    return left


def first_parents(commits: Mapping[Oid, Commit], tip: Oid) -> list[Commit]:
    """The branch's own line, oldest first: of a merge's two sides, that is the first."""
    line = []
    while tip in commits and commits[tip].parents:
        line.append(commits[tip])
        tip = commits[tip].parents[0]
    return line[::-1]


def by_notes(noted: Sequence[Landing], own: Collection[Oid]) -> list[Copy]:
    """The copies that these landings have made of a branch's own commits, in their order."""
    # After `git pull --rebase`, the branch may have a landing that the target has in a new form.
    as_first_landed = {x.source: x.commit for x in noted if x.commit in own}
    return [
        Copy(original, landing.base, landing.commit)
        for landing in noted
        if landing.commit not in own
        and (original := as_first_landed.get(landing.source, landing.source)) in own
    ]


def _by_stretches(git: Git, line: Sequence[Commit], since: Sequence[str]) -> list[Copy]:
    """Going up the branch, each stretch that some commit of the target has brought."""
    places = log.touching(git, since, sorted(log.paths_of(line)), most=_MOST_PLACES)[::-1]
    if not places:
        return []
    search, copies = _Search(git, places, sorted(log.paths_of(line))), []
    while line and (copy := search.as_one_commit(line[0]) or search.as_a_whole(line)):
        copies.append(copy)
        line = line[[commit.id for commit in line].index(copy.original) + 1 :]
    return copies


class _Search:
    """Looks for copies among the target's commits, which come oldest first."""

    def __init__(self, git: Git, places: Sequence[Commit], paths: Sequence[str]) -> None:
        self._git, self._places, self._paths = git, places, paths
        self._touched = log.paths_of(places)
        self._changes: dict[Oid, _Lines] = {}

    def as_one_commit(self, commit: Commit) -> Copy | None:
        """A rebase keeps a commit's date, message and lines, whatever stands around them."""
        twins = [place for place in self._places if place.mark == commit.mark]
        if not twins or len(commit.parents) > 1:
            return None
        mine, *theirs = self._lines([(x.parents[0], x.id) for x in (commit, *twins)])
        for twin, lines in zip(twins, theirs, strict=True):
            if lines == mine and not self._git.contains(commit.id, twin.id):
                return Copy(commit.id, twin.parents[0], twin.id)
        return None

    def as_a_whole(self, line: Sequence[Commit]) -> Copy | None:
        """The first commit that, with all before it, adds nothing to the target at some point."""
        git, base, spans = self._git, line[0].parents[0], []
        for commit in line:
            base = commit.parents[-1] if len(commit.parents) > 1 else base
            spans.append((base, commit.id))
        spans = list(dict.fromkeys([*spans[:_MOST_STEPS], spans[-1]]))
        changes = log.changes_between(git, spans)
        spans = [x for x, c in zip(spans, changes, strict=True) if c and c.keys() <= self._touched]
        if spans and not self._changes:
            theirs = self._lines([(place.parents[0], place.id) for place in self._places])
            self._changes = dict(zip((place.id for place in self._places), theirs, strict=True))
        for (base, end), mine in zip(spans, self._lines(spans), strict=True):
            likely = [x for x in self._places if not mine.isdisjoint(self._changes[x.id])]
            places = [x for x in likely[-_MOST_MERGES:] if not git.contains(end, x.id)]
            sides = [(with_originals(git, x.id, line[0].parents[:1]), end) for x in places]
            for place, merged in zip(places, merge_many(git, sides), strict=True):
                if _adds_nothing(git, merged, place.id, base, end):
                    return Copy(end, place.parents[0], place.id)
        return None

    def _lines(self, spans: Sequence[tuple[Oid, Oid]]) -> list[_Lines]:
        return list(map(_changed_lines, diff.patches_between(self._git, spans, self._paths)))


def _changed_lines(patches: Sequence[FilePatch]) -> _Lines:
    found = set()
    for patch in patches:
        if not patch.hunks:  # a binary file, a mode or a rename
            found.add((patch.path, str(patch.blob)))
        for hunk in patch.hunks:
            found.update((patch.path, f"+{line}") for line in hunk.added)
            found.update((patch.path, f"-{line}") for line in hunk.removed)
    return frozenset(found)
