"""Requests to take an upstream in. They go through the queue as a branch does, and go first."""

import contextlib
import time

from gitsem.git.refs import Overtaken
from gitsem.git.repo import Repo
from gitsem.git.working_tree import checkout
from gitsem.history import upstream
from gitsem.history.upstream import Link
from gitsem.landing import caller_environment, queue, worker_control
from gitsem.landing.model import SYNC_AGENT, Kind, Request, State
from gitsem.store.session import Session


def request_for(repo: Repo, link: Link) -> Request:
    """It is not yet in the queue."""
    now = time.time()
    return Request(
        kind=Kind.SYNC if link.ours == repo.target else Kind.SYNC_STAGING,
        branch=link.theirs.name,
        agent=SYNC_AGENT,
        source=link.theirs.tip,
        base=None,
        worktree=None,
        intent=f"{upstream.TASK_GOAL}{link.theirs.name}",
        sandbox=worker_control.this_sandbox(),
        created=now,
        followed=now,
        goes_first=True,
    )


def queue_before(session: Session, landing: Request) -> bool:
    """Have the staging branch take in a target that has moved, if that has not been tried.

    Returns whether it has queued that. It runs with the rights of the landing's caller.
    """
    repo, db = session.repo, session.db
    link = Link(repo.destination, repo.target)
    if any(repo.git.contains(tip, link.theirs.tip) for tip in (link.ours.tip, landing.source)):
        return False
    last = queue.latest(db, Kind.SYNC_STAGING, link.theirs.name)
    was_tried = last and last.source == link.theirs.tip and last.state is not State.LANDED
    if was_tried or upstream.dropped(session, link):
        return False
    with db.transaction():
        added = queue.add(db, request_for(repo, link)._replace(sandbox=landing.sandbox))
        caller_environment.lend(db.folder, landing, to=added)
    return True


def fast_forward_staging(repo: Repo) -> None:
    """Let staging follow a target that moved by itself, if it has nothing of its own."""
    staging, target = repo.destination, repo.target
    if staging.remote or staging.tip == target.tip:
        return
    if repo.git.contains(target.tip, staging.tip):
        with contextlib.suppress(checkout.Blocked, Overtaken):
            checkout.move_branch(repo, staging.name, staging.tip, target.tip, "gitsem: follow")
        repo.refresh()
