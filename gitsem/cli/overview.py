"""Who works where, what they hold and what waits: the facts behind status and `radar --watch`."""

from typing import Any

from gitsem.accord import bypass
from gitsem.claims import leases, waiters
from gitsem.cli import review
from gitsem.landing import codec, queue
from gitsem.landing.model import Kind
from gitsem.store import notices
from gitsem.store.intents import intent_of
from gitsem.store.roster import Member
from gitsem.store.session import Session


def facts(session: Session) -> dict[str, Any]:
    """The fields of `git sem status --json`."""
    db, target = session.db, session.repo.target_if_any
    bypass.scan(session)
    return {
        "review": [
            {
                "id": item.id,
                "kind": item.kind,
                "agent": item.agent,
                "against": item.against,
                "text": item.text,
            }
            for item in review.waiting(session)
        ],
        "agent": session.agent,
        "target": {"branch": target.name, "commit": target.tip} if target else None,
        "worktrees": [_agent(session, m) for m in session.everyone if not m.worktree.bare],
        "claims": [lease.as_json() | {"ttl": lease.ttl} for lease in leases.live(db)],
        "waiting": [
            {"agent": w.agent, "scopes": [scope.text for scope in w.scopes], "intent": w.intent}
            for w in waiters.everyone(db)
        ],
        "queue": [codec.as_json(request) for request in queue.bound_for_the_target(db)],
        "pending_notices": notices.pending(db, session.agent),
    }


def _agent(session: Session, member: Member) -> dict[str, Any]:
    worktree, target = member.worktree, session.repo.target_if_any
    behind = ahead = 0
    if target and worktree.head and worktree.head != target.tip:
        count = ("rev-list", "--count", "--left-right", f"{target.tip}...{worktree.head}")
        behind, ahead = map(int, session.repo.git.text(*count).split())
    last = queue.latest(session.db, Kind.LAND, worktree.branch)
    tried = codec.as_json(last) if last and last.source == worktree.head else None
    return {
        "agent": member.agent,
        "path": None if member.is_peer else worktree.path,
        "branch": worktree.branch,
        "intent": intent_of(session, member.agent, worktree.head),
        "ahead": ahead,
        "behind": behind,
        "ignored": member.ignored,
        "gone": not member.id,
        "elsewhere": member.is_peer,
        "landing": tried and {"state": tried["state"], "reason": tried["reason"]},
    }
