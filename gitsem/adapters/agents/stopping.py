"""When an agent tries to stop: wait for its landing, and remind it once of what is still open."""

import os
import time

from gitsem import text
from gitsem.adapters.agents import unfinished
from gitsem.adapters.agents.payloads import Call
from gitsem.adapters.agents.unfinished import Task
from gitsem.cli import land_report
from gitsem.cli.reply import describe
from gitsem.landing import entries, notify, submit, upkeep
from gitsem.landing.entries import Entry
from gitsem.store import notices
from gitsem.store.locks import locked
from gitsem.store.session import Session

PATIENCE = 30 * 60
_START_SECONDS = 3  # for a worker that has been started to take its lock


def stop(session: Session, call: Call) -> list[str]:
    """Why the agent should go on; nothing if it may stop."""
    db, agent = session.db, session.agent
    subagent = call.fields.get("agent_id")
    if subagent and subagent not in os.path.basename(session.repo.here.path):
        return []  # it shares its parent's worktree, and the open work there is the parent's
    lines = [
        f"gitsem: {entry.branch} is still queued. For the result: "
        + text.command("git", "land", entry.branch, "--timeout", "90s")
        for entry in _await_landings(session)
        if notices.first_time(db, agent, f"reminded of entry {entry.id}")
    ]
    found = unfinished.tasks(session, agent)
    resumed_before = call.fields.get("stop_hook_active")
    for task in found:
        unseen = task.bounce and not task.bounce.reported
        if (unseen or not resumed_before) and notices.first_time(db, agent, f"reminded {task.id}"):
            lines += _reminder(session, task)
    if not lines:
        _leave(session, found)
        return []
    closing = "If you cannot finish it, say so plainly: a person will see it as abandoned."
    return ["gitsem: your work is not finished.", *lines, closing]


def end(session: Session, _call: Call) -> list[str]:
    _leave(session, unfinished.tasks(session, session.agent))
    return []


def _leave(session: Session, found: list[Task]) -> None:
    notify.review_items(session, [task.item for task in found if unfinished.leave(session, task)])


def _reminder(session: Session, task: Task) -> list[str]:
    if entry := task.bounce:
        submit.acknowledge(session, entry)
        return describe(land_report.refusal(session, entry, task.command))
    scopes, goal = text.listed(task.item["paths"]), text.quoted(task.item["goal"])
    return [f"You were refused {scopes} (for {goal}). Take it up again:", f"  {task.command}"]


def _await_landings(session: Session) -> list[Entry]:
    """Returns those that have no result yet."""
    db, deadline = session.db, time.monotonic() + PATIENCE
    mine = entries.select(db, f"{entries.ACTIVE} AND agent = ? ORDER BY id", session.agent)
    mine = [entry for entry in mine if entry.is_for_landing]
    if not mine:
        return []
    submit.follow(session, [e for e in mine if e.realm == upkeep.realm()], PATIENCE, lambda _: None)
    # An entry from a sandbox is gated only there, and its worker may have died with it.
    ids, served = {entry.id for entry in mine}, time.monotonic()
    while (waiting := [e for e in entries.select(db, entries.ACTIVE) if e.id in ids]) and (
        now := time.monotonic()
    ) < min(deadline, served + _START_SECONDS):
        with locked(db.folder, upkeep.lock_name(waiting[0].lane), wait=False) as idle:
            served = served if idle else now
        time.sleep(0.2)
    for id_ in ids:
        if (entry := entries.get(db, id_)) and entry.state == "landed":
            submit.bring_up_to_date(session, entry)
    session.refresh()
    return waiting
