"""Carrying out what has been decided. Each step can be repeated after a kill."""

import time
from contextlib import ExitStack

from gitsem.accord import parking
from gitsem.accord.review import ReviewKind
from gitsem.errors import UsageError
from gitsem.landing import client, queue, worker_control
from gitsem.landing.model import Request
from gitsem.runner import process, results
from gitsem.runner.agent import Agent
from gitsem.runner.job import Job
from gitsem.runner.model import Conclude, Facts, Forgive, Night, Run, Status
from gitsem.store import attempts, audit, runs
from gitsem.store.session import Session
from gitsem.tasks import backlog, handing_out, names, start, without_landing

_LOGS_KEPT_SECONDS = 30 * 86400


def begin(session: Session, night: Night, agent: Agent, facts: Facts) -> Job | None:
    """Take the task, and start an attempt at it. None if somebody else has been quicker."""
    db, run, last = session.db, night.run, facts.last
    with ExitStack() as undo, ExitStack() as turn:
        if not turn.enter_context(start.turn(session, facts.name, wait=False)):
            return None
        attempt = attempts.begin(
            db,
            facts.name,
            run=run.id,
            sandbox=worker_control.this_sandbox(),
            agent=agent.options,
            after=last.id if last else None,
        )
        if attempt is None:
            return None
        undo.callback(attempts.delete, db, [attempt.id])
        if not _take(session, night, facts):
            return None
        if facts.parked:
            parking.withdraw(session.repo, facts.name, [ReviewKind.ABANDONED])
        job = Job(session.repo.common_dir, run, agent, facts, attempt)
        job.turn = turn.pop_all()
        undo.pop_all()
    job.start()
    return job


def _take(session: Session, night: Night, facts: Facts) -> bool:
    task, is_shared = facts.task, bool(session.repo.shared)
    is_marked = task.start and not task.finished
    if (is_marked and not is_shared) or task.name not in backlog.read(session.repo):
        return bool(task.start)
    known = [name for name, other in night.tasks.items() if other.task.start]
    # Other clones wait for it that long, which allows for its set-up and its landing.
    until = night.now + night.run.task_timeout + 2 * session.config.gate_timeout
    try:
        return handing_out.take_for_a_run(session, task, known, until if is_shared else 0)
    except UsageError as error:
        if error.reason != UsageError.reason:
            raise
        return True  # there is no room for its worktree: the attempt fails, and says why


def conclude(session: Session, step: Conclude) -> None:
    attempt = step.attempt
    with session.db.transaction():
        attempts.update(session.db, attempt, outcome=step.outcome.value)
        audit.record(session.db, attempt.task, "attempt", f"{attempt.number}: {step.outcome}")
        if step.releases_claims:
            without_landing.release_claims(session, attempt.task)


def forgive(session: Session, step: Forgive) -> None:
    with session.db.transaction():
        for attempt in step.attempts:
            attempts.update(session.db, attempt, forgiven=True)
            without_landing.release_claims(session, attempt.task)


def give_up(session: Session, facts: Facts) -> None:
    last = facts.attempts[-1]
    words, key = results.why_given_up(facts), f"{last.run} {last.id}"
    without_landing.park(session, facts.name, ReviewKind.ABANDONED, words=words, key=key)
    with session.db.transaction():
        attempts.update(session.db, last, gave_up=True)
        without_landing.release_claims(session, facts.name)
        audit.record(session.db, facts.name, "gave-up", words)


def land_again(session: Session, bounce: Request) -> None:
    """Queue the very commit that the agent offered."""
    queue.mark_reported(session.db, bounce)  # or the new request would be given that result
    draft = client.draft(session, bounce.branch, bounce.source, bounce.kind)
    client.enqueue(session, draft._replace(agent=bounce.agent, worktree=bounce.worktree))


def recover(session: Session, run: Run) -> None:
    """Close the attempts of runs that were killed, once nothing of them is running."""
    for attempt in attempts.unfinished(session.db):
        if attempt.run != run.id and not runs.is_alive(session.db.folder, attempt.run):
            session.refresh()
            member = names.worktree_of(session, attempt.task)
            process.end_orphans(attempt, member.worktree.path if member else None)
            attempts.close_interrupted(session.db, attempt)


def note_the_end(session: Session, night: Night) -> None:
    """Mark what has landed as finished, and let other clones stop waiting for the rest."""
    ours = [x for x in night.tasks.values() if x.last and x.last.run == night.run.id]

    def edit(tasks: backlog.Backlog) -> None:
        backlog.mark_finished(tasks, [facts.name for facts in ours if facts.work is Status.LANDED])
        for facts in ours:
            if (task := tasks.get(facts.name)) and task.start:
                tasks[task.name] = task._replace(start=task.start._replace(until=0))

    if ours:
        backlog.change(session, edit, "End a run")
    attempts.forget_old(session.db, time.time() - _LOGS_KEPT_SECONDS)
