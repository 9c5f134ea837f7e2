"""Whether a piece of work has landed, however it did: by `git land`, by hand, or on a host."""

import os
import time
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from gitsem import text
from gitsem.git import diff, drivers, log
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Git, Oid
from gitsem.git.worktrees import Worktree
from gitsem.history import landed
from gitsem.history.undone import undone
from gitsem.store import landings
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_MOST_SQUASHES_TRIED = 50
_MOST_PATHS = 200  # on one command line
# How a reflog's entry begins if the commit was made in that place, and not merely visited.
_MADE_HERE = ("commit", "cherry-pick", "revert", "am", "rebase (continue)", "rebase (pick)")


class Stage(StrEnum):
    NOTHING_YET = "never-landed"  # it has no commits of its own, and never had any that landed
    UNLANDED = "unlanded"
    UNDONE = "undone"
    LANDED = "landed"


class Standing(NamedTuple):
    stage: Stage
    unlanded_commits: int = 0


class TargetHistory:
    """What has landed since a given time, read once for all the questions that are put to it."""

    def __init__(self, session: Session, since: float | None = None) -> None:
        self._git, self._tips = session.repo.git, session.repo.landed_tips
        self._since = time.time() - text.MAX_DURATION if since is None else since

    @cached_property
    def landings(self) -> list[Landing]:
        """The noted ones, newest first."""
        found = {
            x.source: x for tip in self._tips for x in landed.recent(self._git, tip, self._since)
        }
        return sorted(found.values(), key=lambda landing: -landing.at)

    @cached_property
    def undone(self) -> dict[Oid, Landing]:
        return undone(self.landings)

    @cached_property
    def _sources(self) -> set[Oid]:
        return {landing.source for landing in self.landings}

    def last_landing(self, branch: str, since: float) -> Landing | None:
        return next((x for x in self.landings if x.branch == branch and x.at >= since), None)

    def of_worktree(self, worktree: Worktree) -> Standing:
        if worktree.head is None:
            return Standing(Stage.NOTHING_YET)
        reader = Git(worktree.git_dir, {"GIT_DIR": worktree.git_dir})
        reflogs = ["HEAD", *([f"refs/heads/{worktree.branch}"] if worktree.branch else [])]
        return self._standing(worktree.head, worktree.branch, made_at(worktree), reader, reflogs)

    def of_branch(self, branch: str, tip: Oid) -> Standing:
        """For one that no worktree has."""
        return self._standing(tip, branch, time.time(), self._git, [f"refs/heads/{branch}"])

    def _standing(
        self, tip: Oid, branch: str | None, since: float, reader: Git, reflogs: Sequence[str]
    ) -> Standing:
        """Landings of the same branch from before `since` count only if they are of its commits."""
        lacking = self._not_on_target(tip)
        if lacking and not self._has_arrived_as_a_copy(tip, lacking):
            return Standing(Stage.UNLANDED, len(lacking))
        own = self.last_landing(branch or tip, since)
        made = None if own else _last_made(reader, reflogs)
        own = own or next((x for x in self.landings if x.source == made), None)
        if own:
            return Standing(Stage.UNDONE if own.commit in self.undone else Stage.LANDED)
        if lacking or (made and self.has(made)):
            return Standing(Stage.LANDED)
        return Standing(Stage.NOTHING_YET)

    def has(self, commit: Oid) -> bool:
        """Whether the target has this commit and all before it, or copies of them."""
        lacking = self._not_on_target(commit)
        return not lacking or self._has_arrived_as_a_copy(commit, lacking)

    def _not_on_target(self, tip: Oid) -> list[Oid]:
        """Its commits that the target has neither itself nor, as a note says, rewritten."""
        if tip in self._tips:
            return []
        beyond = [tip, *(f"^{trunk}" for trunk in self._tips)]
        logged = landings.log(self._git, *beyond)
        # After `git pull --rebase`, a commit that had landed keeps a note with its source.
        done = [id_ for id_, x in logged.items() if x.landing.source in self._sources]
        if not done:
            return list(logged)
        listed = self._git.text("rev-list", *beyond, *(f"^{commit}" for commit in done), "--")
        return list(map(Oid, listed.split()))

    def _has_arrived_as_a_copy(self, tip: Oid, lacking: Sequence[Oid]) -> bool:
        """Whether the target was at some point where merging `tip` would have added nothing."""
        git = self._git
        for trunk in self._tips:
            fork = git.merge_base(trunk, tip)
            paths = diff.changed_paths(git, fork, tip) if fork else []
            if not fork or not paths or not set(paths) <= set(self._changed(fork, trunk, paths)):
                continue
            since_the_fork = ("rev-list", f"-{_MOST_SQUASHES_TRIED}", trunk, f"^{tip}")
            touching = git.text(*since_the_fork, "--", *_literal(paths[:_MOST_PATHS])).split()
            places = list(dict.fromkeys([trunk, *map(Oid, touching)]))
            merged = merge_many(git, [(place, tip) for place in places])
            for place, result in zip(places, merged, strict=True):
                if isinstance(result, Merge) and self._adds_nothing(result, place, tip):
                    return not self._ends_in_a_detour(tip, lacking)
        return False

    def _changed(self, fork: Oid, trunk: Oid, paths: Sequence[str]) -> list[str]:
        """At least those of the paths that the target has changed."""
        few = _literal(paths) if len(paths) <= _MOST_PATHS else []
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", fork, trunk)
        return self._git.fields(*listing, "--", *few)

    def _adds_nothing(self, merged: Merge, place: Oid, tip: Oid) -> bool:
        git = self._git
        if not merged.clean or merged.tree != git.tree(place):
            return False
        base = git.merge_base(place, tip) or place
        return not drivers.dropped_changes(git, base=base, onto=place, side=tip, merged=merged.tree)

    def _ends_in_a_detour(self, tip: Oid, lacking: Sequence[Oid]) -> bool:
        """Whether its last commits cancel out, and so may have been made after the merge."""
        listing = ("rev-list", "--no-walk=unsorted", "--no-commit-header", "--format=%T", "--stdin")
        request = "".join(f"{commit}\n" for commit in lacking).encode()
        trees = self._git.text(*listing, stdin=request).split()
        ever_changed = [tree for tree in trees if tree != trees[0]]
        return bool(ever_changed) and trees[0] in trees[trees.index(ever_changed[0]) :]


def made_at(worktree: Worktree) -> float:
    """When the worktree was added. Git writes this file only then."""
    try:
        return os.path.getmtime(os.path.join(worktree.git_dir, "commondir"))
    except FileNotFoundError:  # the main worktree, or another clone's
        return time.time()


def _last_made(git: Git, refs: Sequence[str]) -> Oid | None:
    """The last commit that was made there, by the first of these reflogs that has one."""
    for ref in refs:
        for commit, how in log.reflog(git, ref, most=200):
            if how.startswith(_MADE_HERE):
                return commit
    return None


def _literal(paths: Sequence[str]) -> list[str]:
    return [f":(top,literal){path}" for path in paths]
