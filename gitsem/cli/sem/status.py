"""git sem status"""

import sys
from collections.abc import Sequence
from typing import Any

from gitsem import text
from gitsem.accord import bypass
from gitsem.app.housekeeping import start
from gitsem.app.landing_report import queue_listing
from gitsem.app.reply import Reply, table
from gitsem.claims import leases, waiters
from gitsem.cli import review
from gitsem.cli.claim import listing
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser
from gitsem.landing import codec, queue
from gitsem.landing.model import Kind
from gitsem.store import notices
from gitsem.store.intents import intent_of
from gitsem.store.roster import Member
from gitsem.store.session import Session


def parser() -> Parser:
    return subparser("status")


def run(argv: Sequence[str]) -> Reply:
    args, session = parser().parse(argv), start()
    found = facts(session)
    if args.json or not sys.stdout.isatty():
        return Reply(found, _lines(session, found), session=session)

    from rich.console import Console

    from gitsem.cli import radar, view

    conflicts = radar.look(session).data if found["target"] else None
    Console().print(view.picture(Console(), found, conflicts))
    return Reply(found, session=session)


def facts(session: Session) -> dict[str, Any]:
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


def _lines(session: Session, found: dict[str, Any]) -> list[str]:
    target, items = session.repo.target_if_any, found["review"]
    where = f"the target is {target.name} at {target.tip[:12]}" if target else "there is no target"
    lines = [f"you are {session.agent}; {where}"]
    dropped = [(x["agent"], text.clean(x["text"])) for x in items if x["kind"] == "abandoned"]
    for title, section in (
        ("agents", table([_agent_row(agent) for agent in found["worktrees"]], "  ")),
        ("claims", listing(leases.live(session.db), "  ")),
        (
            "waiting",
            table([(w["agent"], text.listed(w["scopes"])) for w in found["waiting"]], "  "),
        ),
        ("queue", queue_listing(queue.bound_for_the_target(session.db), "  ")),
        ("abandoned", table(dropped, "  ")),
    ):
        lines += ["", title, *section] if section else []
    if items:
        lines += ["", f"for a person to review: {len(items)}; see `git plan --review`"]
    return lines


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


def _agent_row(agent: dict[str, Any]) -> list[str]:
    facts = [f"{agent[side]} {side}" for side in ("ahead", "behind") if agent[side]]
    facts += [flag for flag in ("ignored", "gone", "elsewhere") if agent[flag]]
    if landing := agent["landing"]:
        facts.append(landing["state"] + (f" ({landing['reason']})" if landing["reason"] else ""))
    intent = text.quoted(agent["intent"], 80) if agent["intent"] else ""
    return [
        agent["agent"],
        agent["branch"] or "(detached)",
        ", ".join(facts) or "up to date",
        intent,
    ]
