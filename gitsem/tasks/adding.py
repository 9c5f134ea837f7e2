"""Putting tasks on the backlog, one or a file of them: all are checked, and then all are added."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import parking
from gitsem.accord.edit_plan import MAX_ITEMS
from gitsem.errors import Hint, UsageError
from gitsem.store import attempts, audit
from gitsem.store.session import Session
from gitsem.tasks import backlog, names
from gitsem.tasks.backlog import Backlog, Task

_MOST_FAULTS = 20


class New(NamedTuple):
    name: str
    goal: str
    brief: str | None = None  # None: a waiting task keeps its own
    touches: Sequence[str] = ()
    after: Sequence[str] = ()
    priority: int | None = None  # the same
    where: str = ""  # in a file, as the opening of an error


class Added(NamedTuple):
    """The tasks' names, by what has become of each."""

    new: list[str]
    changed: list[str]
    unchanged: list[str]
    started: list[str]  # these are left as they are


def require_limits(new: New) -> None:
    if (size := len((new.brief or "").encode(errors="replace"))) > backlog.MOST_BRIEF_BYTES:
        raise UsageError(f"the brief has {size} bytes; the limit is 1 MB")
    if max(len(new.touches), len(new.after)) > MAX_ITEMS:
        raise UsageError(f"--touches and --after take at most {MAX_ITEMS} each; name directories")
    if abs(new.priority or 0) > backlog.MOST_PRIORITY:
        raise UsageError(f"a priority is at most {backlog.MOST_PRIORITY}, above or below zero")


def refusal_of(faults: Sequence[str], hints: Sequence[Hint] = ()) -> UsageError:
    return UsageError("\n  ".join(text.first_lines(faults, _MOST_FAULTS, indent="")), hints)


def add(session: Session, listed: Sequence[New], *, is_import: bool = False) -> Added:
    """A task of the same name that still waits is changed, and keeps its place.

    An import passes over those that have started. Otherwise the name is used again, if it is free.
    """
    by_run = attempts.run_of_caller(session.db, session.agent)
    results: list[Added] = []

    def edit(tasks: Backlog) -> None:
        result, now, adding = Added([], [], [], []), time.time(), []
        for new in listed:
            old = tasks.get(new.name)
            if old and old.start and is_import:
                result.started.append(new.name)
                continue
            adding.append(new)
            waiting = old if old and not old.start else None
            unfinished = old if old and not old.finished else Task(new.name, "")
            fresh = Task(
                new.name, "", added=now, brief=unfinished.brief, priority=unfinished.priority
            )
            task = _as_task(session, new, waiting or fresh)
            if task == waiting:
                result.unchanged.append(new.name)
            else:
                (result.changed if waiting else result.new).append(new.name)
                tasks[new.name] = task._replace(by_run=by_run)
        if faults := list(_faults(session, tasks, adding)):
            hints = [hint for _, hint in faults if hint]
            raise refusal_of([words for words, _ in faults], hints[:_MOST_FAULTS])
        results.append(result)

    backlog.change(session, edit, "Add tasks", [new.brief for new in listed if new.brief])
    result = results[-1]
    for name in parking.parked(session.repo).keys() & set(result.new):
        parking.withdraw(session.repo, name)
    goals = {new.name: new.goal for new in listed}
    with session.db.transaction():
        for name in result.new:
            attempts.retire(session.db, name)
        for name in result.new + result.changed:
            audit.record(session.db, session.agent, "add", f"{name}: {text.quoted(goals[name])}")
    return result


def _as_task(session: Session, new: New, waiting: Task) -> Task:
    brief = backlog.brief_id(session.repo, new.brief) if new.brief else None
    return waiting._replace(
        goal=new.goal,
        touches=list(new.touches),
        after=list(dict.fromkeys(new.after)),
        brief=waiting.brief if new.brief is None else brief,
        priority=waiting.priority if new.priority is None else new.priority,
    )


def _faults(
    session: Session, tasks: Backlog, adding: Sequence[New]
) -> Iterator[tuple[str, Hint | None]]:
    """What is wrong with the backlog, now that it has these."""
    cycle = backlog.cycle_in(tasks)
    if first := next((new for new in adding if new.name in cycle), None):
        at = cycle.index(first.name)
        order = " after ".join(cycle[at:-1] + cycle[: at + 1])
        yield f"{first.where}that would make a cycle: {order}", None
    taken = names.Taken(session, tasks)
    for new in adding:
        unknown = [x for x in new.after if x not in tasks and x not in taken.by_worktrees]
        if unknown:
            yield f"{new.where}there is no task {text.listed(unknown)} to come after", backlog.LOOK
        if new.name in taken.by_worktrees or new.name in taken.by_branches:
            hint = Hint("if it has landed:", text.command("git", "sem", "clean", new.name))
            yield f"{new.where}{new.name} has been started; choose another name", hint
        elif other := next((x for x in session.members if x.agent == new.name), None):
            where = text.shown(other.worktree.path)
            yield f"{new.where}{new.name} is taken by {where}; choose another name", None
        elif fault := taken.twin_fault(new.name):
            yield new.where + fault, None
    if sum(not task.finished for task in tasks.values()) > backlog.MOST_OPEN:
        yield f"the backlog takes at most {backlog.MOST_OPEN} open tasks", None
