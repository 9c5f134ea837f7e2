"""Where a piece of work began. What landed after that is concurrent, whatever a rebase hides."""

from collections.abc import Collection
from typing import NamedTuple

from gitsem.git import log
from gitsem.git.run import Oid
from gitsem.store.session import Session


class Start(NamedTuple):
    fork: Oid  # a commit of the target
    since: float | None = None  # where only author dates are known: landings after this time


class _Noted(NamedTuple):
    fork: Oid
    begun: bool


def sight(session: Session) -> None:
    """Note where the caller is as it claims or plans. To be quick, this looks at no files."""
    here, target = session.repo.here, session.repo.target_if_any
    if not (target and here.head) or session.repo.is_trunk(here.branch) or here.bare:
        return
    key = here.branch or session.me.id
    row = _noted(session, key, session.me.id)
    if row and (row.fork == here.head or here.head != target.tip):
        return  # a move that goes unseen here is still in the reflog
    front = session.repo.front
    if session.repo.git.contains(front, here.head):  # no commits of its own
        if not (row and row.begun and has_uncommitted_work(session)):
            note(session, key, session.me.id, here.head, begun=False)
    elif not row and (start := find(session, key, session.me.id, here.head, front)):
        note(session, key, session.me.id, start.fork, begun=start.since is None)


def begin(session: Session, tip: Oid, landed: Collection[Oid] = ()) -> Start | None:
    """Note that the caller has changes of its own, on top of `tip` or in it."""
    key = session.repo.here.branch or session.me.id
    row = _noted(session, key, session.me.id)
    if row and row.begun:
        return Start(row.fork)
    front = session.repo.front
    fork = session.repo.git.merge_base(front, tip)
    start = find(session, key, session.me.id, tip, front, landed, fork)
    if start and start.since is None:
        note(session, key, session.me.id, start.fork, begun=True)
    return start


def moved(session: Session, old: Oid, new: Oid, landed: Collection[Oid] = ()) -> None:
    """Note that the caller's HEAD has gone from `old` to `new` by taking in others' work."""
    git, front = session.repo.git, session.repo.front
    had_commits = old not in landed and not git.contains(front, old)
    if had_commits or has_uncommitted_work(session):
        begin(session, old, landed)
    elif fork := git.merge_base(front, new):
        note(session, session.repo.here.branch or session.me.id, session.me.id, fork, begun=False)


def noted(session: Session) -> Start | None:
    """The caller's start, as far as the sidecar knows it."""
    found = _noted(session, session.repo.here.branch or session.me.id, session.me.id)
    return Start(found.fork) if found else None


def has_uncommitted_work(session: Session) -> bool:
    """Whether the caller has changes on disk, or stashed to get out of a merge's way."""
    here = session.repo.here
    stashed = "\n".join(how for _, how in log.reflog(here.git, "refs/stash"))
    return f"n {here.branch}: " in stashed or bool(here.dirty_paths()) or here.has_autostash()


def note(session: Session, key: str, worktree: str | None, fork: Oid, *, begun: bool) -> None:
    session.db.run("INSERT OR REPLACE INTO starts VALUES (?, ?, ?, ?)", key, worktree, fork, begun)


def _noted(session: Session, key: str, worktree: str | None) -> _Noted | None:
    """A row from a worktree that has gone is about an earlier branch of the same name."""
    rows = session.db.rows(
        "SELECT fork, begun FROM starts WHERE work = ?1 AND (?2 IS NULL OR worktree IS NULL "
        "OR worktree IN (SELECT id FROM worktrees))",
        key,
        worktree,
    )
    return _Noted(*rows[0]) if rows else None


def find(
    session: Session,
    key: str,
    worktree: str | None,
    tip: Oid,
    target: Oid,
    landed: Collection[Oid] = (),
    fork: Oid | None = None,
) -> Start | None:
    """Where the work at `tip` began: by the sidecar, else the reflog, else author dates.

    `landed` are tips that landed rebased; `fork` is where `tip` leaves the target, if known.
    """
    git = session.repo.git
    row = _noted(session, key, worktree)
    if row and row.fork == fork:
        return Start(row.fork)
    if row and not git.contains(target, row.fork):  # the target was rewritten
        row = None
    if row and row.begun:
        return Start(row.fork)

    member = session.member(worktree)
    ref = "HEAD" if member and key == worktree else f"refs/heads/{key}"
    reader = member.worktree.git if member and member.worktree.present() else git
    reflog = log.past_tips(reader, ref)
    reflog = reflog[reflog.index(tip) :] if tip in reflog else []
    own = {x.id: x.authored for x in log.commits(git, [tip, *reflog, f"^{target}"])}
    bare = [commit not in own or commit in landed for commit in reflog]
    # The last time that it had nothing of its own, and did not get there by a reset.
    for place, commit in enumerate(reflog):
        if all(bare[place : place + 2]):
            fork = git.merge_base(target, commit) if commit in own else commit
            return Start(fork) if fork else None
    if row:
        return Start(row.fork)
    fork = git.merge_base(target, reflog[-1] if reflog else tip)
    dates = [at for commit, at in own.items() if commit not in landed]
    return Start(fork, min(dates, default=None)) if fork else None
