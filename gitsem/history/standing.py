"""Whether a piece of work has landed, however it did: by `git land`, by hand, or on a host."""

import os
import time
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from gitsem import text
from gitsem.git import log, many_branches
from gitsem.git.run import Oid
from gitsem.git.worktrees import Worktree
from gitsem.history import arrival, landed
from gitsem.history.arrival import Arrival
from gitsem.history.undone import revert_of, undone
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_MOST_AT_ONCE = 200  # landings, on one command line


class Stage(StrEnum):
    NOTHING_YET = "never-landed"  # it has no commits of its own, and never had any that landed
    UNLANDED = "unlanded"
    UNDONE = "undone"
    LANDED = "landed"


class Standing(NamedTuple):
    stage: Stage
    unlanded_commits: int = 0
    undo: Oid | None = None  # the target's commit that has taken it back
    landed_at: float = 0  # if a note says so


class TargetHistory:
    """What has landed since a given time, read once for all the questions that are put to it."""

    def __init__(self, session: Session, since: float | None = None) -> None:
        self._session, self._git, self._tips = session, session.repo.git, session.repo.landed_tips
        self._since = time.time() - text.MAX_DURATION if since is None else since
        self._unlanded: dict[Oid, int] = {}
        self._made: dict[str, Oid | None] = {}  # by ref
        self._beyond_any_revert: set[Oid] = set()  # landings after which nothing was reverted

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

    def read_ahead(self, worktrees: Sequence[Worktree]) -> None:
        """Before many questions: read for all these branches together what can be read so."""
        commits = [landing.commit for landing in self.landings]
        floor = (
            self._git.common_ancestor([*commits[:_MOST_AT_ONCE], *self._tips[:1]])
            if commits
            else None
        )
        if floor and not log.reverting(self._git, [*self._tips, f"^{floor}"]):
            self._beyond_any_revert = set(commits[:_MOST_AT_ONCE])
        heads = {worktree.head for worktree in worktrees if worktree.head}
        self._unlanded = arrival.plainly_unlanded(self._session, heads, self._tips)
        reflogs = [ref for worktree in worktrees for ref in _reflogs(worktree)]
        self._made = many_branches.last_made(self._git, reflogs)

    def last_landing(self, branch: str, since: float) -> Landing | None:
        return next((x for x in self.landings if x.branch == branch and x.at >= since), None)

    def of_worktree(self, worktree: Worktree) -> Standing:
        if worktree.head is None:
            return Standing(Stage.NOTHING_YET)
        return self._standing(worktree.head, worktree.branch, made_at(worktree), _reflogs(worktree))

    def of_branch(self, branch: str, tip: Oid) -> Standing:
        """For one that no worktree has."""
        return self._standing(tip, branch, time.time(), [f"refs/heads/{branch}"])

    def _standing(
        self, tip: Oid, branch: str | None, since: float, reflogs: Sequence[str]
    ) -> Standing:
        """Landings of the same branch from before `since` count only if they are of its commits."""
        if self._unlanded.get(tip):
            return Standing(Stage.UNLANDED, self._unlanded[tip])
        arrived = Arrival([]) if tip in self._unlanded else arrival.find(self._git, tip, self._tips)
        if arrived.unlanded:
            return Standing(Stage.UNLANDED, len(arrived.unlanded))
        own = self.last_landing(branch or tip, since)
        made = None if own else self._last_made(reflogs)
        own = own or next((x for x in self.landings if x.source == made), None)
        if own:
            undo = self.undo_of(own)
            return Standing(Stage.UNDONE if undo else Stage.LANDED, undo=undo, landed_at=own.at)
        if made and not arrived.copies:
            arrived = arrival.find(self._git, made, self._tips)
        if arrived.unlanded or not (made or arrived.copies):
            return Standing(Stage.NOTHING_YET)
        spans = [(copy.base, copy.commit) for copy in arrived.copies]
        undo = self._revert(spans or [(Oid(f"{made}^"), Oid(made or ""))])
        return Standing(Stage.UNDONE if undo else Stage.LANDED, undo=undo)

    def _last_made(self, refs: Sequence[str]) -> Oid | None:
        """The last commit that was made there, by the first of these reflogs that has one."""
        made = self._made
        if not made.keys() >= set(refs):
            made = many_branches.last_made(self._git, refs)
        return next(filter(None, map(made.get, refs)), None)

    def is_undone(self, landings: Sequence[Landing]) -> bool:
        return any(map(self.undo_of, landings))

    def undo_of(self, landing: Landing) -> Oid | None:
        """The target's commit that has taken the landing back, if one has."""
        if undo := self.undone.get(landing.commit):
            return undo.commit
        if landing.commit in self._beyond_any_revert:
            return None
        return self._revert([(landing.base, landing.commit)])

    def _revert(self, spans: Sequence[tuple[Oid, Oid]]) -> Oid | None:
        revert = revert_of(self._git, spans, [*self._tips, f"^{spans[0][1]}"])
        return revert.id if revert else None


def made_at(worktree: Worktree) -> float:
    """When the worktree was added. Git writes this file only then."""
    try:
        return os.path.getmtime(os.path.join(worktree.git_dir, "commondir"))
    except FileNotFoundError:  # the main worktree, or another clone's
        return time.time()


def _reflogs(worktree: Worktree) -> list[str]:
    branch = [f"refs/heads/{worktree.branch}"] if worktree.branch else []
    return [many_branches.head_ref(worktree), *branch]
