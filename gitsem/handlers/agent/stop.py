"""When an agent tries to stop: wait for its landing, and remind it once of what is still open."""

import os
import time

from gitsem import text
from gitsem.app import abandoned, landing_report
from gitsem.app.abandoned import Task
from gitsem.app.reply import describe
from gitsem.guard.payloads import Call
from gitsem.landing import client, notify, queue, worker_control
from gitsem.landing.queue import Entry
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
    found = abandoned.tasks(session, agent)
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
    _leave(session, abandoned.tasks(session, session.agent))
    return []


def _leave(session: Session, found: list[Task]) -> None:
    notify.review_items(session, [task.item for task in found if abandoned.leave(session, task)])


def _reminder(session: Session, task: Task) -> list[str]:
    if entry := task.bounce:
        client.acknowledge(session, entry)
        return describe(landing_report.refusal(session, entry, task.command))
    scopes, goal = text.listed(task.item["paths"]), text.quoted(task.item["goal"])
    return [f"You were refused {scopes} (for {goal}). Take it up again:", f"  {task.command}"]


def _await_landings(session: Session) -> list[Entry]:
    """Returns those that have no result yet."""
    db, deadline = session.db, time.monotonic() + PATIENCE
    mine = queue.select(db, f"{queue.ACTIVE} AND agent = ? ORDER BY id", session.agent)
    mine = [entry for entry in mine if entry.is_for_landing]
    if not mine:
        return []
    client.follow(
        session, [e for e in mine if e.realm == worker_control.realm()], PATIENCE, lambda _: None
    )
    # An entry from a sandbox is gated only there, and its worker may have died with it.
    ids, served = {entry.id for entry in mine}, time.monotonic()
    while (waiting := [e for e in queue.select(db, queue.ACTIVE) if e.id in ids]) and (
        now := time.monotonic()
    ) < min(deadline, served + _START_SECONDS):
        with locked(db.folder, worker_control.lock_name(waiting[0].lane), wait=False) as idle:
            served = served if idle else now
        time.sleep(0.2)
    for id_ in ids:
        if (entry := queue.get(db, id_)) and entry.state == "landed":
            client.bring_up_to_date(session, entry)
    session.refresh()
    return waiting
