"""Entries that are made or ended by something other than landing a branch."""

import time

from gitsem import text
from gitsem.accord import review
from gitsem.errors import ConfigError, Hint, Refusal, UsageError
from gitsem.gate import environment
from gitsem.git import drivers, log
from gitsem.git.merge import merge
from gitsem.git.replay import Committer
from gitsem.git.run import Oid
from gitsem.history import landed
from gitsem.landing import client, queue, worker_control
from gitsem.landing.queue import Entry, Result
from gitsem.store import audit, notices
from gitsem.store.notices import Notice
from gitsem.store.session import Session


def cancel(session: Session, branch: str) -> list[Entry]:
    """Too late once the worker has begun to move the target: the entry then has a result."""
    db = session.db
    with db.transaction():
        found = queue.select(db, f"branch = ? AND ({queue.ACTIVE} OR state = 'held')", branch)
        found = [e for e in found if e.state == "held" or not e.result.commit]
        cancelled = [queue.set_state(db, entry, "cancelled", Result()) for entry in found]
        for entry in cancelled:
            audit.record(db, session.agent, "cancel", f"{branch} at {entry.source[:12]}")
            environment.discard(db.folder, entry.id)
            if entry.agent != session.agent:
                words = f"{session.agent} took {branch} out of the queue"
                notices.post(db, entry.agent, Notice("cancelled", session.agent, words))
    if any(entry.state == "held" for entry in found):
        review.withdraw_held(session.repo, branch)
    return cancelled


def resume_accepted(session: Session) -> list[Entry]:
    """Queue the held entries that no longer wait for anything, each in the realm it came from."""
    accepted, resumed = review.accepted(session.repo), []
    for entry in queue.select(session.db, "state = 'held' AND kind IN ('land', 'propose')"):
        current = session.repo.tip(entry.branch) in (None, entry.source)
        if current and all(item["id"] in accepted for item in entry.result.review):
            session.db.run("UPDATE queue SET reported = 0 WHERE id = ?", entry.id)
            resumed.append(queue.set_state(session.db, entry, "queued"))
    resumed = [entry for entry in resumed if entry.realm == worker_control.realm()]
    for lane in {entry.lane for entry in resumed}:
        worker_control.ensure_worker(session, lane, insist=True)
    return resumed


def promotion(session: Session) -> Entry:
    staging = session.repo.destination
    if staging == session.repo.target:
        hint = Hint("to have one:", "git sem init --staging staging")
        raise ConfigError("there is no staging branch to promote", [hint])
    entry = client.draft(session, staging.name, staging.tip, "promote")
    return entry._replace(agent=session.agent, worktree=None, intent=f"promote {staging.name}")


def undoing(session: Session, branch: str, kind: str) -> Entry:
    """A revert of the branch's latest landing, to go through the queue like any other commit."""
    repo, name = session.repo, f"undo/{branch}"
    git, onto = repo.git, repo.destination
    if earlier := queue.select(
        session.db, f"branch = ? AND ({queue.ACTIVE} OR NOT reported)", name
    ):
        return earlier[-1]._replace(
            id=0, state="queued", result=Result(), realm=worker_control.realm()
        )
    noted = landed.recent(git, onto.tip, time.time() - text.MAX_DURATION)
    landing = next((x for x in noted if x.branch == branch), None)
    if landing is None:
        hint = Hint("see what has landed:", "git land --log")
        raise UsageError(f"{text.quoted(branch)} has not landed on {onto.name}", [hint])

    undone = [
        c for c in log.commits(git, [landing.commit, f"^{landing.base}"]) if len(c.parents) == 1
    ]
    merged = merge(repo.here.git, onto.tip, landing.base, landing.commit)
    kept = drivers.dropped_changes(
        repo.here.git, base=landing.commit, onto=onto.tip, side=landing.base, merged=merged.tree
    )
    if kept:  # as with merge=union, which never takes a line out of a conflict
        as_text = repo.here.git.using(config=drivers.as_text_merges(kept))
        merged = merge(as_text, onto.tip, landing.base, landing.commit)
    if not merged.clean:
        revert = ["revert", "--no-edit", *(commit.id for commit in undone)]
        by_hand = text.command(*drivers.without_drivers(kept), *revert)
        raise Refusal(
            f"undoing {branch} conflicts with later work in {text.listed(merged.paths)}",
            [Hint(f"on a new branch from {onto.name}, revert it by hand and land that:", by_hand)],
            reason="conflict",
        )
    source: Oid = onto.tip
    if merged.tree != git.tree(onto.tip):
        named = "\n".join(f"This reverts commit {commit.id}." for commit in undone)
        message = f'Revert "{text.clean(landing.goal)[:200]}"\n\n{named}'
        committer = Committer(repo.here.git, sign=repo.enabled("commit.gpgsign"))
        source = committer.commit(merged.tree, [onto.tip], None, message)
    entry = client.draft(session, name, source, kind)
    first = branch.removeprefix("undo/")
    if restored := next((x for x in noted if first != branch and x.branch == first), None):
        return entry._replace(agent=restored.agent, intent=restored.goal)  # it is theirs again
    return entry._replace(agent=session.agent, intent=f"undo {branch}")
