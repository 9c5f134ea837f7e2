"""Who works where, what they hold and what waits: the facts behind status and `radar --watch`."""

import time
from typing import Any

from gitsem.accord import bypass
from gitsem.app import decisions, target_health
from gitsem.claims import leases, waiters
from gitsem.git import many_branches
from gitsem.git.run import Oid
from gitsem.history.standing import Stage
from gitsem.landing import codec, queue
from gitsem.landing.model import Kind, State
from gitsem.store import notices
from gitsem.store.intents import intent_of
from gitsem.store.session import Session
from gitsem.tasks import activity
from gitsem.tasks.activity import Activity


def facts(session: Session) -> dict[str, Any]:
    """The fields of `git sem status --json`."""
    db, target = session.db, session.repo.target_if_any
    bypass.scan(session)
    history = activity.history_for(session, time.time()) if target else None
    everyone = activity.of_everyone(session, history)
    heads = [seen.member.worktree.head for seen in everyone if seen.member.worktree.head]
    behind = many_branches.behind(session.repo.git, target.tip, heads) if target else {}
    return {
        "review": [
            {
                "id": item.id,
                "kind": item.kind,
                "agent": item.agent,
                "against": item.against,
                "text": item.text,
            }
            for item in decisions.waiting(session)
        ],
        "agent": session.agent,
        "target": {"branch": target.name, "commit": target.tip} if target else None,
        **target_health.as_json(session),
        "worktrees": [_agent(session, seen, behind) for seen in everyone],
        "claims": [lease.as_json() | {"ttl": lease.ttl} for lease in leases.live(db)],
        "waiting": [
            {"agent": w.agent, "scopes": [scope.text for scope in w.scopes], "intent": w.intent}
            for w in waiters.everyone(db)
        ],
        "queue": [codec.as_json(request) for request in queue.bound_for_the_target(db)],
        "pending_notices": notices.pending(db, session.agent),
    }


def _agent(session: Session, seen: Activity, behind: dict[Oid, int]) -> dict[str, Any]:
    member, worktree = seen.member, seen.member.worktree
    ahead = seen.standing.unlanded_commits
    return {
        "agent": member.agent,
        "path": None if member.is_peer else worktree.path,
        "branch": worktree.branch,
        "intent": intent_of(session, member.agent, worktree.head if ahead else None),
        "ahead": ahead,
        "behind": behind.get(worktree.head, 0) if worktree.head else 0,
        "dirty": bool(seen.uncommitted),
        "last_active": seen.last_active,
        "ignored": member.ignored,
        "gone": not member.id,
        "elsewhere": member.is_peer,
        "landing": _landing(session, seen),
    }


def _landing(session: Session, seen: Activity) -> dict[str, object] | None:
    """What has become of the worktree's commits, if anything has."""
    worktree, stage = seen.member.worktree, seen.standing.stage
    if session.repo.is_trunk(worktree.branch):
        return None
    if stage in (Stage.LANDED, Stage.UNDONE):
        return {"state": stage, "reason": None}
    last = queue.latest(session.db, Kind.LAND, worktree.branch)
    if last is None or last.source != worktree.head or last.state is State.LANDED:
        return None
    tried = codec.as_json(last)
    return {"state": tried["state"], "reason": tried["reason"]}
