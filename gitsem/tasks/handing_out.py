"""Adding tasks to the backlog, dropping them, and giving each to one caller."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gitsem import text
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.store import audit
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.tasks import backlog, checkout, names, progress, start
from gitsem.tasks.backlog import Backlog, Start, Task
from gitsem.tasks.readiness import Readiness, Wait
from gitsem.tasks.start import Wish

_LOOK = Hint("see the backlog:", "git plan --backlog")


def add(session: Session, new: Task) -> None:
    """Add a task. One of that name that still waits is changed, and keeps its place."""

    def edit(tasks: Backlog) -> None:
        backlog.require_order(tasks, new)
        unknown = [x for x in new.after if x not in tasks and not names.worktree_of(session, x)]
        if unknown:
            raise UsageError(f"--after: there is no task {text.listed(unknown)}", [_LOOK])
        if names.worktree_of(session, new.name) or names.existing_branch(session, new.name):
            hint = Hint("if it has landed:", text.command("git", "sem", "clean", new.name))
            raise UsageError(f"{new.name} has been started; choose another name", [hint])
        if other := next((x for x in session.members if x.agent == new.name), None):
            where = text.shown(other.worktree.path)
            raise UsageError(f"{new.name} is taken by {where}; choose another name")
        if sum(not task.finished for task in tasks.values()) >= backlog.MOST_OPEN:
            raise UsageError(f"the backlog takes at most {backlog.MOST_OPEN} open tasks")
        old = tasks.get(new.name)
        tasks[new.name] = new._replace(added=old.added if old and not old.start else time.time())

    backlog.change(session, edit, "Add a task")
    audit.record(session.db, session.agent, "add", f"{new.name}: {text.quoted(new.goal)}")


def drop(session: Session, name: str) -> None:
    """Take a task off the backlog. A worktree that it has stays."""

    def edit(tasks: Backlog) -> None:
        if name not in tasks:
            raise UsageError(f"the backlog has no task {text.quoted(name)}", [_LOOK])
        if later := backlog.waiting_for(tasks, name):
            advice = f"add {later[0]} again without that --after, or drop it first:"
            hint = Hint(advice, text.command("git", "plan", "--drop", later[0]))
            raise UsageError(f"{text.listed(later)} must come after {name}", [hint])
        del tasks[name]

    backlog.change(session, edit, "Drop a task")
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
            tasks[wish.name] = _as_started(session, current, wish)
        elif current and current.start and current.start.clone != backlog.this_clone(session.repo):
            again = text.command("git", "plan", "--add", wish.name, "-m", current.goal)
            hint = Hint("if it has been given up there, put it back:", again)
            raise Refusal(f"{wish.name} has been started in another clone", [hint], reason="taken")

    backlog.change(session, edit, "Start a task")
    return _completed(wish, task) if _is_incomplete(session, task.name) else wish


@contextmanager
def take_next(session: Session, wish: Wish) -> Iterator[Wish]:
    """Mark the oldest ready task as started, and hold its turn. Refuses if there is none."""
    with ExitStack() as held:
        with locked(session.db.folder, "backlog"):
            session.refresh()
            task = _cut_off(session, held)
            if task is None:
                task = _take_oldest_ready(session, wish)
                held.enter_context(start.turn(session, task.name))
        yield _completed(wish._replace(name=task.name), task)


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
    if member is None or checkout.is_unfinished(member.worktree):
        return True
    done = progress.read(member.worktree.git_dir)
    return done is not None and not done.is_set_up


def _take_oldest_ready(session: Session, wish: Wish) -> Task:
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
            raise Refusal(message, [_LOOK], reason="none-ready")
        backlog.mark_finished(tasks, readiness.newly_landed)
        try:
            tasks[ready.name] = _as_started(session, ready, wish._replace(name=ready.name))
        except UsageError as error:
            drop_it = text.command("git", "plan", "--drop", ready.name)
            error.hints.append(Hint("it is next in the backlog; to go on without it:", drop_it))
            raise
        taken.append(ready)

    backlog.change(session, edit, "Start a task")
    return taken[-1]


def _as_started(session: Session, task: Task, wish: Wish) -> Task:
    branch = start.place_for(session, wish).branch  # refuses before the task is taken
    where = Start(branch or task.name, backlog.this_clone(session.repo), time.time())
    return task._replace(start=where)


def _completed(wish: Wish, task: Task) -> Wish:
    return wish._replace(goal=wish.goal or task.goal, touches=wish.touches or task.touches)
