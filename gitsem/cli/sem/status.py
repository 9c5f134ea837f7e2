"""git sem status"""

from collections.abc import Sequence
from typing import Any

from gitsem import text
from gitsem.accord import bypass
from gitsem.claims import leases, waiters
from gitsem.cli import review
from gitsem.cli.claim import listing
from gitsem.cli.land_report import queue_listing
from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply, table
from gitsem.cli.sem import subparser
from gitsem.cli.start import start
from gitsem.landing import entries
from gitsem.store import notices
from gitsem.store.intents import intent_of
from gitsem.store.roster import Member
from gitsem.store.session import Session


def parser() -> Parser:
    return subparser("status")


def run(argv: Sequence[str]) -> Reply:
    parser().parse(argv)
    session = start()
    db, target = session.db, session.repo.target_if_any
    agents = [_agent(session, member) for member in session.members if not member.worktree.bare]
    claims, queue = leases.live(db), entries.active(db)
    waiting = [
        {"agent": w.agent, "scopes": [scope.text for scope in w.scopes], "intent": w.intent}
        for w in waiters.everyone(db)
    ]
    where = f"the target is {target.name} at {target.tip[:12]}" if target else "there is no target"
    lines = [f"you are {session.agent}; {where}"]
    for title, section in (
        ("agents", table([_agent_row(agent) for agent in agents], "  ")),
        ("claims", listing(claims, "  ")),
        ("waiting", table([(str(w["agent"]), text.listed(w["scopes"])) for w in waiting], "  ")),
        ("queue", queue_listing(queue, "  ")),
    ):
        lines += ["", title, *section] if section else []
    bypass.scan(session)
    items = review.waiting(session)
    if dropped := [(x["agent"], x["text"]) for x in items if x["kind"] == "abandoned"]:
        lines += ["", "abandoned", *table(dropped, "  ")]
    if items:
        lines += ["", f"for a person to review: {len(items)}; see `git plan --review`"]
    data = {
        "review": [
            {key: item[key] for key in ("id", "kind", "agent", "against")} for item in items
        ],
        "agent": session.agent,
        "target": {"branch": target.name, "commit": target.tip} if target else None,
        "worktrees": agents,
        "claims": [lease.as_json() for lease in claims],
        "waiting": waiting,
        "queue": [entry.as_json() for entry in queue],
        "pending_notices": notices.pending(db, session.agent),
    }
    return Reply(data, lines, session=session)


def _agent(session: Session, member: Member) -> dict[str, Any]:
    worktree, target = member.worktree, session.repo.target_if_any
    behind = ahead = 0
    if target and worktree.head and worktree.head != target.tip:
        count = ("rev-list", "--count", "--left-right", f"{target.tip}...{worktree.head}")
        behind, ahead = map(int, session.repo.git.text(*count).split())
    last = entries.select(
        session.db, "kind = 'land' AND branch = ? ORDER BY id DESC LIMIT 1", worktree.branch
    )
    tried = last[0].as_json() if last and last[0].source == worktree.head else None
    return {
        "agent": member.agent,
        "path": worktree.path,
        "branch": worktree.branch,
        "intent": intent_of(session, member.agent, worktree.head),
        "ahead": ahead,
        "behind": behind,
        "ignored": member.ignored,
        "gone": not member.id,
        "landing": tried and {"state": tried["state"], "reason": tried["reason"]},
    }


def _agent_row(agent: dict[str, Any]) -> list[str]:
    facts = [f"{agent[side]} {side}" for side in ("ahead", "behind") if agent[side]]
    facts += [flag for flag in ("ignored", "gone") if agent[flag]]
    if landing := agent["landing"]:
        facts.append(landing["state"] + (f" ({landing['reason']})" if landing["reason"] else ""))
    intent = text.quoted(agent["intent"], 80) if agent["intent"] else ""
    return [
        agent["agent"],
        agent["branch"] or "(detached)",
        ", ".join(facts) or "up to date",
        intent,
    ]
