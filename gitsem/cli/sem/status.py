"""git sem status"""

import sys
import time
from argparse import Namespace
from typing import Any

from gitsem import text
from gitsem.app import housekeeping, target_health
from gitsem.app.landing_report import queue_listing
from gitsem.app.reply import Reply, table
from gitsem.claims import leases
from gitsem.cli import overview
from gitsem.cli.claim import listing
from gitsem.landing import queue
from gitsem.store.session import Session


def run(args: Namespace) -> Reply:
    session = Session()
    housekeeping.before_command(session)
    found = overview.facts(session)
    if args.json or not sys.stdout.isatty():
        return Reply(found, _lines(session, found), session=session)

    from rich.console import Console

    from gitsem.cli import radar, view

    conflicts = radar.look(session).data if found["target"] else None
    Console().print(view.picture(Console(), found, conflicts))
    return Reply(found, target_health.in_words(session), session=session)


def _lines(session: Session, found: dict[str, Any]) -> list[str]:
    target, items = session.repo.target_if_any, found["review"]
    where = f"the target is {target.name} at {target.tip[:12]}" if target else "there is no target"
    lines = [f"you are {session.agent}; {where}", *target_health.in_words(session)]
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


def _agent_row(agent: dict[str, Any]) -> list[str]:
    facts = [f"{agent[side]} {side}" for side in ("ahead", "behind") if agent[side]]
    facts += ["uncommitted work"] if agent["dirty"] else []
    facts += [flag for flag in ("ignored", "gone", "elsewhere") if agent[flag]]
    if landing := agent["landing"]:
        facts.append(landing["state"] + (f" ({landing['reason']})" if landing["reason"] else ""))
    active = agent["last_active"]
    intent = text.quoted(agent["intent"], 80) if agent["intent"] else ""
    return [
        agent["agent"],
        agent["branch"] or "(detached)",
        ", ".join(facts) or "up to date",
        f"active {text.duration(time.time() - active)} ago" if active else "",
        intent,
    ]
