"""Giving each of the backlog's tasks to one caller, and dropping them."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from gitsem import text
from gitsem.accord import parking
from gitsem.claims.scope_index import ScopeIndex
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.store import audit
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.tasks import backlog, checkout, names, start
from gitsem.tasks.backlog import Backlog, Start, Task
from gitsem.tasks.readiness import Readiness, Wait, scopes_of
from gitsem.tasks.start import Wish


def drop(session: Session, name: str) -> None:
    """Take a task off the backlog. A worktree that it has stays."""

    def edit(tasks: Backlog) -> None:
        if name not in tasks:
            raise UsageError(f"the backlog has no task {text.quoted(name)}", [backlog.LOOK])
        if later := backlog.waiting_for(tasks, name):
            advice = f"add {later[0]} again without that --after, or drop it first:"
            hint = Hint(advice, text.command("git", "plan", "--drop", later[0]))
            raise UsageError(f"{text.listed(later)} must come after {name}", [hint])
        del tasks[name]

    backlog.change(session, edit, "Drop a task")
    parking.withdraw(session.repo, name)
    audit.record(session.db, session.agent, "drop", name)


def waits_of(session: Session, name: str) -> list[Wait]:
    """What the backlog's task of that name waits for, if it has yet to start."""
    tasks = backlog.read(session.repo)
    task = tasks.get(name)
    return Readiness(session, tasks).waits(task) if task and not task.start else []


def take_named(session: Session, wish: Wish) -> Wish:
    """If the backlog has this task, mark it as started and complete the wish from it."""
    task = backlog.read(session.repo).get(wish.name)
    if task is None or task.finished:
        return wish

    def edit(tasks: Backlog) -> None:
        current = tasks.get(wish.name)
        if current and not current.start:
            tasks[wish.name] = current._replace(start=_start_of(session, wish))
        elif current and current.start and current.start.clone != backlog.this_clone(session.repo):
            again = text.command("git", "plan", "--add", wish.name, "-m", text.clean(current.goal))
            hint = Hint("if it has been given up there, put it back:", again)
            raise Refusal(f"{wish.name} has been started in another clone", [hint], reason="taken")

    backlog.change(session, edit, "Start a task")
    return _completed(wish, task) if _is_incomplete(session, task.name) else wish


@contextmanager
def take_next(session: Session, wish: Wish) -> Iterator[Wish]:
    """Mark the first ready task as started, and hold its turn. Refuses if there is none."""
    with ExitStack() as held:
        with locked(session.db.folder, "backlog"):
            session.refresh()
            task = _cut_off(session, held)
            if task is None:
                task = _take_first_ready(session, wish)
                held.enter_context(start.turn(session, task.name))
        yield _completed(wish._replace(name=task.name), task)


def take_for_a_run(session: Session, chosen: Task, known: Collection[str], until: float) -> bool:
    """Mark the task as started by a run. False if the backlog has changed under that choice.

    `known` are the tasks that had started when it was made.
    """

    def edit(tasks: Backlog) -> None:
        if tasks.get(chosen.name) != chosen:
            raise Refusal(f"{chosen.name} has changed", reason="taken")
        meanwhile = ScopeIndex(session.repo.ignore_case)
        for task in tasks.values():
            if task.start and not task.finished and task.name not in known:
                meanwhile.add(task.name, scopes_of(task.touches))
        if meanwhile.meetings(scopes_of(chosen.touches)):
            raise Refusal(f"another task is in the way of {chosen.name}", reason="taken")
        begun = chosen.start if chosen.start and not chosen.finished else None
        begun = begun or _start_of(session, Wish(chosen.name))
        tasks[chosen.name] = chosen._replace(
            start=begun._replace(until=until), finished=None, done=None
        )

    try:
        backlog.change(session, edit, "Start a task")
    except Refusal as refusal:
        if refusal.reason != "taken":
            raise
        return False
    return True


def _cut_off(session: Session, held: ExitStack) -> Task | None:
    """A task that this clone took and did not get ready, and that nobody is getting ready now."""
    clone = backlog.this_clone(session.repo)
    for task in Readiness(session, backlog.read(session.repo)).in_progress:
        if task.start and task.start.clone == clone and _is_incomplete(session, task.name):
            with ExitStack() as probe:
                if probe.enter_context(start.turn(session, task.name, wait=False)):
                    session.refresh()  # whoever had the turn may just have finished
                    if _is_incomplete(session, task.name):
                        held.enter_context(probe.pop_all())
                        return task
    return None


def _is_incomplete(session: Session, name: str) -> bool:
    member = names.worktree_of(session, name)
    return member is None or not checkout.is_ready(member.worktree)


def _take_first_ready(session: Session, wish: Wish) -> Task:
    taken: list[Task] = []

    def edit(tasks: Backlog) -> None:
        readiness = Readiness(session, tasks)
        if not (waiting := readiness.unstarted):
            raise Refusal("the backlog is empty", reason="empty")
        ready = next((task for task in waiting if not readiness.waits(task)), None)
        if ready is None:
            first = text.listed([wait.task for wait in readiness.waits(waiting[0])])
            message = (
                f"no task is ready: {len(waiting)} waiting; {waiting[0].name} waits for {first}"
            )
            raise Refusal(message, [backlog.LOOK], reason="none-ready")
        started = [task.name for task in tasks.values() if task.start and not task.finished]
        backlog.mark_finished(tasks, list(filter(readiness.has_landed, started)))
        try:
            begun = _start_of(session, wish._replace(name=ready.name))
        except UsageError as error:
            drop_it = text.command("git", "plan", "--drop", ready.name)
            error.hints.append(Hint("it is next in the backlog; to go on without it:", drop_it))
            raise
        tasks[ready.name] = ready._replace(start=begun)
        taken.append(ready)

    backlog.change(session, edit, "Start a task")
    return taken[-1]


def _start_of(session: Session, wish: Wish) -> Start:
    branch = start.place_for(session, wish).branch  # refuses before the task is taken
    return Start(branch or wish.name, backlog.this_clone(session.repo), time.time())


def _completed(wish: Wish, task: Task) -> Wish:
    return wish._replace(
        goal=wish.goal or task.goal, touches=wish.touches or task.touches, after=task.after
    )
