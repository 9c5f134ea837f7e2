"""What is going on in each worktree: what has landed, what is uncommitted, and since when."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from gitsem.git.run import GitError
from gitsem.history.standing import Stage, Standing, TargetHistory, made_at
from gitsem.radar import parallel
from gitsem.store import audit
from gitsem.store.roster import Member
from gitsem.store.session import Session
from gitsem.tasks import leftovers

_MOST_FILES_DATED = 200


class Activity(NamedTuple):
    member: Member
    standing: Standing
    uncommitted: Sequence[str]
    last_active: float | None  # None for a worktree of another clone


def history_for(session: Session, since: float) -> TargetHistory:
    """Enough of the target's history to judge every worktree, and all since that time."""
    oldest = min((made_at(member.worktree) for member in session.members), default=since)
    protected = time.time() - session.config.accord_protect  # a branch can outlive its worktree
    return TargetHistory(session, min(oldest, since, protected))


def of_everyone(session: Session, history: TargetHistory | None) -> list[Activity]:
    """`history` is None while there is no target."""
    members = [member for member in session.everyone if not member.worktree.bare]
    with ThreadPoolExecutor(parallel.THREADS) as pool:
        on_disk = pool.map(_uncommitted, members)  # git looks at the files while history is read
        if history:
            with contextlib.suppress(GitError):  # then each is read by itself
                history.read_ahead([member.worktree for member in members])
        standings = pool.map(partial(_standing, history), members)
    on_record = audit.last_by_agent(session.db)
    return [
        Activity(member, standing, paths, _last_active(member, paths, on_record))
        for member, standing, paths in zip(members, standings, on_disk, strict=True)
    ]


def idle_seconds(session: Session, member: Member) -> float:
    on_record = audit.last_by_agent(session.db)
    return time.time() - (_last_active(member, _uncommitted(member), on_record) or 0)


def _uncommitted(member: Member) -> list[str]:
    with contextlib.suppress(GitError):  # a damaged worktree must not hide the others
        return [] if member.is_peer else leftovers.uncommitted(member.worktree)
    return []


def _standing(history: TargetHistory | None, member: Member) -> Standing:
    worktree = member.worktree
    with contextlib.suppress(GitError):
        if history and member.is_peer and worktree.head:
            return history.of_branch(worktree.branch or worktree.head, worktree.head)
        if history:
            return history.of_worktree(worktree)
    return Standing(Stage.NOTHING_YET)


def _last_active(
    member: Member, uncommitted: Sequence[str], on_record: Mapping[str, float]
) -> float | None:
    if member.is_peer:
        return None
    worktree = member.worktree
    touched = [os.path.join(worktree.git_dir, name) for name in ("HEAD", "logs/HEAD", "reftable")]
    touched += [os.path.join(worktree.path, x) for x in uncommitted[:_MOST_FILES_DATED]]
    times = [on_record.get(member.agent, 0), *map(_modified, touched)]
    return min(max(times), time.time())


def _modified(path: str) -> float:
    try:
        return os.lstat(path).st_mtime
    except OSError:  # it was deleted, which changed its folder
        return _modified(os.path.dirname(path))
