"""The queue's other commands: cancel, resume after review, promote and undo."""

import time

from gitsem import text
from gitsem.accord import review
from gitsem.config import Config
from gitsem.errors import ConfigError, Hint, Refusal, UsageError
from gitsem.git import drivers, log
from gitsem.git.merge import Merge, merge
from gitsem.git.replay import Committer
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid
from gitsem.history import landed
from gitsem.landing import caller_environment, client, queue, worker_control
from gitsem.landing.model import UNDO_PREFIX, Kind, Request, Result, State
from gitsem.settle import merges
from gitsem.store import audit, notices
from gitsem.store.landing_note import Landing
from gitsem.store.notices import Notice
from gitsem.store.session import Session


def cancel(session: Session, branch: str) -> list[Request]:
    """Take the branch's requests out of the queue, and return them."""
    db = session.db
    with db.transaction():
        found = list(filter(_can_be_cancelled, queue.of_branch(db, branch)))
        for request in found:
            queue.transition(db, request, State.CANCELLED)
            audit.record(db, session.agent, "cancel", f"{branch} at {request.source[:12]}")
            caller_environment.discard(db.folder, request)
            if request.agent != session.agent:
                words = f"{session.agent} took {branch} out of the queue"
                notices.post(db, request.agent, Notice("cancelled", session.agent, words))
    if any(request.state is State.HELD for request in found):
        review.withdraw_held(session.repo, branch)
    return [request._replace(state=State.CANCELLED, result=Result()) for request in found]


def _can_be_cancelled(request: Request) -> bool:
    is_moving_the_target = request.result.commit is not None
    return request.state is State.HELD or (request.is_active and not is_moving_the_target)


def resume_accepted(session: Session) -> list[Request]:
    """Queue again the held requests that wait for nothing more. Returns this sandbox's."""
    db, accepted = session.db, review.accepted(session.repo)
    resumed = []
    for request in queue.in_state(db, State.HELD):
        is_current = session.repo.tip(request.branch) in (None, request.source)
        is_accepted = all(item.id in accepted for item in request.result.review)
        if request.mode.is_plain_land and is_current and is_accepted:
            queue.transition(db, request, State.QUEUED)
            if request.sandbox == worker_control.this_sandbox():
                resumed.append(request)
    for lane in {request.lane for request in resumed}:
        worker_control.ensure_worker(session, lane)
    return resumed


def promotion(session: Session) -> Request:
    """A request to land the staging branch on the target."""
    staging = session.repo.destination
    if staging == session.repo.target:
        hint = Hint("to have one:", "git sem init --staging staging")
        raise ConfigError("there is no staging branch to promote", [hint])
    request = client.draft(session, staging.name, staging.tip, Kind.PROMOTE)
    return request._replace(agent=session.agent, worktree=None, intent=f"promote {staging.name}")


def undoing(session: Session, branch: str, kind: Kind) -> Request:
    """A request to land a revert of the branch's latest landing."""
    repo, name = session.repo, UNDO_PREFIX + branch
    unseen = [x for x in queue.of_branch(session.db, name) if x.is_active or not x.reported]
    if unseen:  # the same commit again, so that its place or its result is picked up
        return unseen[-1]._replace(id=0, sandbox=worker_control.this_sandbox())
    noted = landed.recent(repo.git, repo.destination.tip, time.time() - text.MAX_DURATION)
    landing = next((x for x in noted if x.branch == branch), None)
    if landing is None:
        hint = Hint("see what has landed:", "git land --log")
        raise UsageError(f"{text.quoted(branch)} has not landed on {repo.destination.name}", [hint])

    request = client.draft(session, name, _revert(repo, session.config, landing), kind)
    if branch.startswith(UNDO_PREFIX):  # work that is brought back is its owner's again
        original = branch.removeprefix(UNDO_PREFIX)
        if restored := next((x for x in noted if x.branch == original), None):
            return request._replace(agent=restored.agent, intent=restored.goal)
    return request._replace(agent=session.agent, intent=f"undo {branch}")


def _revert(repo: Repo, settings: Config, landing: Landing) -> Oid:
    """A commit that takes the landing back; the target's tip if nothing is left of it."""
    git, onto = repo.here.git, repo.destination
    brought = log.commits(git, [landing.commit, f"^{landing.base}"])
    undone = [commit.id for commit in brought if len(commit.parents) == 1]
    merged = merge(git, onto.tip, landing.base, landing.commit)
    not_undone = drivers.dropped_changes(
        git, base=landing.commit, onto=onto.tip, side=landing.base, merged=merged.tree
    )
    if not_undone:  # as with merge=union, which never takes a line out of a conflict
        as_text = git.using(config=drivers.as_text_merges(not_undone))
        merged = merge(as_text, onto.tip, landing.base, landing.commit)
    tree, parent = merged.tree, onto.tip
    if not merged.clean and _may_settle(git, settings, merged):
        # Made right on the landing, it goes down the same steps as any branch that is behind.
        tree, parent = git.tree(landing.base), landing.commit
    elif not merged.clean:
        by_hand = text.command(*drivers.without_drivers(not_undone), "revert", "--no-edit", *undone)
        raise Refusal(
            f"undoing {landing.branch} conflicts with later work in {text.listed(merged.paths)}",
            [Hint(f"on a new branch from {onto.name}, revert it by hand and land that:", by_hand)],
            reason="conflict",
        )
    elif tree == git.tree(onto.tip):
        return onto.tip
    named = "\n".join(f"This reverts commit {commit}." for commit in undone)
    message = f'Revert "{text.clean(landing.goal)[:200]}"\n\n{named}'
    committer = Committer(git, sign=repo.enabled("commit.gpgsign"))
    return committer.commit(tree, [parent], like=None, message=message)


def _may_settle(git: Git, settings: Config, merged: Merge) -> bool:
    if merged.structural or not settings.settles_conflicts:
        return False
    left = set(merged.paths) - set(merges.would_settle(git, merged, settings))
    return (
        bool(settings.land_format or settings.land_resolve)
        or not left - settings.regenerators(left).keys()
    )
