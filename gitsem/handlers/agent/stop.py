"""When an agent tries to stop: wait for its landing, and remind it once of what is still open."""

import os
import time

from gitsem import text
from gitsem.accord import parking
from gitsem.app import abandoned, landing_report
from gitsem.app.abandoned import Task
from gitsem.errors import describe
from gitsem.guard.payloads import Call
from gitsem.history.standing import Stage, TargetHistory
from gitsem.install.agents.model import STOP_SECONDS
from gitsem.landing import client, notify, queue, worker_control
from gitsem.landing.model import Request, State
from gitsem.store import attempts, notices
from gitsem.store.session import Session
from gitsem.tasks import leftovers, names

_START_SECONDS = 3  # for a worker that has been started to take its lock


def reasons_to_go_on(session: Session, call: Call) -> list[str]:
    """Why the agent should go on; nothing if it may stop."""
    db, agent = session.db, session.agent
    if call.fields.get("was_interrupted"):
        return []
    subagent = call.fields.get("agent_id")
    if subagent and subagent not in os.path.basename(session.repo.here.path):
        return []  # it shares its parent's worktree, and the open work there is the parent's
    if agent in parking.parked(session.repo):
        return []  # it has asked, and is right to stop
    lines = [
        f"gitsem: {request.branch} is still queued. For the result: "
        + request.command("--timeout", "90s")
        for request in _await_landings(session)
        if notices.first_time(db, agent, f"reminded of entry {request.id}")
    ]
    found = abandoned.tasks(session, agent)
    resumed_before = call.fields.get("stop_hook_active")
    for task in found:
        unseen = task.bounce and not task.bounce.reported
        if (unseen or not resumed_before) and notices.first_time(db, agent, f"reminded {task.id}"):
            lines += _reminder(session, task)
    if not (lines or found or resumed_before or subagent):  # that one hands back to its parent
        lines = _unlanded_work(session)
    if not lines:
        _leave(session, found)
        return []
    closing = (
        'If only a person can decide it: git plan --ask -m "QUESTION". If you cannot finish it, '
        "say so plainly: a person will see it as abandoned."
    )
    return ["gitsem: your work is not finished.", *lines, closing]


def end(session: Session) -> None:
    """Put whatever the agent leaves open before a person, since its program is exiting."""
    _leave(session, abandoned.tasks(session, session.agent))


def _leave(session: Session, found: list[Task]) -> None:
    if not found or attempts.under_way(session.db, session.agent):
        return  # a run tries again, and tells the person if it gives up
    if session.agent in parking.parked(session.repo):
        return
    notify.review_items(session, [task.item for task in found if abandoned.leave(session, task)])


def _unlanded_work(session: Session) -> list[str]:
    """Once for each commit that the task stands at, and in each attempt of a run."""
    db, here = session.db, session.repo.here
    if not names.is_task(session, session.me):
        return []
    standing, found = TargetHistory(session).of_worktree(here), []
    offered = [x for x in queue.offers_of(db, session.agent, 0) if x.state is not State.CANCELLED]
    is_offered = any(here.head in (x.source, x.result.commit) for x in offered[-1:])
    if standing.stage is Stage.UNLANDED and not is_offered:
        found.append(text.counted(standing.unlanded_commits, "unlanded commit"))
    if paths := leftovers.uncommitted(here):
        found.append(f"uncommitted work in {text.listed(paths, 3)}")
    attempt = attempts.under_way(db, session.agent)
    occasion = f"reminded of work at {here.head} {attempt.id if attempt else ''}"
    if not found or not notices.first_time(db, session.agent, occasion):
        return []
    return [
        f"You have {' and '.join(found)}. Unless you were told to leave it, commit it and run:",
        "  git land --timeout 90s",
    ]


def _reminder(session: Session, task: Task) -> list[str]:
    if request := task.bounce:
        client.acknowledge(session, request)
        return describe(landing_report.refusal(session, request, task.command))
    scopes, goal = text.listed(task.item.paths), text.quoted(task.item.goal or "")
    return [f"You were refused {scopes} (for {goal}). Take it up again:", f"  {task.command}"]


def _await_landings(session: Session) -> list[Request]:
    """Wait for the agent's queued landings. Returns those that still have no result."""
    db, deadline = session.db, time.monotonic() + STOP_SECONDS
    mine = [x for x in queue.active(db) if x.agent == session.agent and x.mode.is_plain_land]
    if not mine:
        return []
    sandbox = worker_control.sandbox_for(session)
    client.follow(session, [x for x in mine if x.sandbox == sandbox], STOP_SECONDS, lambda _: None)
    # A request from a sandbox is gated only there, and its worker may have died with it.
    ids, last_served = {request.id for request in mine}, time.monotonic()
    while waiting := [request for request in queue.active(db) if request.id in ids]:
        if time.monotonic() >= min(deadline, last_served + _START_SECONDS):
            break
        if worker_control.is_worker_running(db, waiting[0].lane):
            last_served = time.monotonic()
        time.sleep(0.2)
    for id_ in ids:
        if (request := queue.get(db, id_)) and request.state is State.LANDED:
            client.bring_up_to_date(session, request)
    session.refresh()
    return waiting
