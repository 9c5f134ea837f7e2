"""The backlog: tasks that wait to be started, kept in refs/notes/gitsem/backlog.

A name has up to four records: `task` as it was added, `started`, `finished` and `done`.
Each brief is a note of its own in the same ref, so that reading the list does not read them.
"""

import functools
import graphlib
import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.claims.arguments import is_within_limits
from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.git.worktrees import Worktree
from gitsem.history.standing import made_at
from gitsem.store import ledger, runs, shapes
from gitsem.store.ledger import Record
from gitsem.store.session import Session

REF = ledger.BACKLOG
MOST_OPEN = 1000
MOST_BRIEF_BYTES = 1 << 20
MOST_PRIORITY = 1_000_000
LOOK = Hint("see the backlog:", "git plan --backlog")

_FINISHED_KEPT = 1000
_SHAPES: dict[str, shapes.Shape] = {
    "task": {
        "goal": shapes.words,
        "touches": [shapes.words],
        "after": [shapes.name],
        "brief?": shapes.oid,
        "priority?": lambda value: type(value) is int,
        "by_run?": shapes.name,
    },
    "started": {"branch": shapes.name, "clone": shapes.words, "until?": shapes.number},
    "finished": {},
    "done": {"result": shapes.words},
}
_COMMON: shapes.Shape = {
    "kind": shapes.among(*_SHAPES),
    "id": shapes.name,  # the task's name
    "at": shapes.number,
}


class Start(NamedTuple):
    branch: str
    clone: str  # its id, or nothing if it shares no remote
    at: float
    until: float = 0  # for other clones: a run is at work on it, at most until then


class Done(NamedTuple):
    """It needs no commit."""

    result: str
    at: float


class Task(NamedTuple):
    name: str
    goal: str
    touches: Sequence[str] = ()
    after: Sequence[str] = ()
    added: float = 0
    start: Start | None = None
    finished: float | None = None  # when it was found to have landed, or to be done
    done: Done | None = None
    brief: str | None = None  # the id that `brief_of` reads
    priority: int = 0
    by_run: str = ""  # the run whose agent added it

    def is_done_in(self, worktree: Worktree | None) -> bool:
        """A worktree that was made after that is a new task of the same name."""
        return self.done is not None and (worktree is None or self.done.at >= made_at(worktree))


Backlog = dict[str, Task]  # by name, oldest first


def read(repo: Repo) -> Backlog:
    [note] = repo.git.blobs([ledger.note_in(repo, REF)])
    return dict(_parsed(note or b""))


@functools.lru_cache(maxsize=1)
def _parsed(note: bytes) -> Backlog:
    return _decode(ledger.parse(os.fsdecode(note), REF))


def brief_id(repo: Repo, brief: str) -> str:
    """That of a blob with this text, to which the brief is the note."""
    content = _encoded(brief)
    return hashlib.new(
        repo.git.objects.format, b"blob %d\0%s" % (len(content), content)
    ).hexdigest()


def _encoded(brief: str) -> bytes:
    return brief.encode(errors="replace")


def brief_of(repo: Repo, task: Task) -> str:
    [note] = repo.git.blobs([f"{REF}:{task.brief}"]) if task.brief else [None]
    return (note or b"").decode(errors="replace")


def change(
    session: Session, edit: Callable[[Backlog], None], why: str, briefs: Iterable[str] = ()
) -> None:
    """Apply `edit`, which runs again if another writer was quicker and may refuse by raising.

    With a shared remote it is decided there, so that two machines never start one task.
    `briefs` are those that the edit brings in.
    """
    notes = {brief_id(session.repo, brief): _encoded(brief) for brief in briefs}

    def edited(stored: list[Record]) -> list[Record]:
        tasks = _decode(stored)
        edit(tasks)
        return [record for task in _without_old(tasks) for record in _encode(task)]

    if session.repo.shared:
        from gitsem.remote import sync

        sync.change_there_first(session, REF, edited, why, notes)
    else:
        ledger.update(session.repo, {REF: edited}, why, notes)
    runs.wake(session.repo.state_dir)


def this_clone(repo: Repo) -> str:
    if not repo.shared:
        return ""
    from gitsem.remote import clone

    return clone.load(repo).id


def cycle_in(tasks: Backlog) -> list[str]:
    """Tasks of which each comes after the next, and the last is the first; or none."""
    try:
        graphlib.TopologicalSorter({x.name: x.after for x in tasks.values()}).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def awaited(tasks: Backlog) -> set[str]:
    """The names that unstarted tasks come after."""
    return {name for task in tasks.values() if not task.start for name in task.after}


def waiting_for(tasks: Backlog, name: str) -> list[str]:
    """The unstarted tasks that come after this one."""
    return [task.name for task in tasks.values() if name in task.after and not task.start]


def finished_now(repo: Repo, task: Task, branch: str) -> Task:
    """The task as finished. One that was never started is taken to have been on that branch."""
    now = time.time()
    start = task.start or Start(branch, this_clone(repo), now)
    return task._replace(added=task.added or now, start=start, finished=now)


def mark_finished(tasks: Backlog, names: Collection[str]) -> None:
    for task in filter(None, map(tasks.get, names)):
        if task.start and not task.finished:
            tasks[task.name] = task._replace(finished=time.time())


def _without_old(tasks: Backlog) -> list[Task]:
    needed = awaited(tasks)
    finished = [x.name for x in tasks.values() if x.finished and x.name not in needed]
    old = set(finished[:-_FINISHED_KEPT])
    return [task for task in tasks.values() if task.name not in old]


def _decode(stored: Sequence[Record]) -> Backlog:
    records = [x for x in stored if shapes.fits(x, _COMMON) and shapes.fits(x, _SHAPES[x["kind"]])]
    by_key = {(record["kind"], record["id"]): record for record in records}
    tasks = {}
    for added in sorted((x for x in records if x["kind"] == "task"), key=lambda x: x["at"]):
        name = added["id"]
        started, finished, done = (by_key.get((x, name)) for x in ("started", "finished", "done"))
        tasks[name] = Task(
            name=name,
            goal=text.clean_lines(added["goal"]),
            touches=list(filter(is_within_limits, added["touches"])),
            after=added["after"],
            added=added["at"],
            start=_decode_start(started) if started else None,
            finished=finished["at"] if finished else None,
            done=Done(text.clean(done["result"]), done["at"]) if done else None,
            brief=added.get("brief"),
            priority=added.get("priority") or 0,
            by_run=added.get("by_run") or "",
        )
    return tasks


def _decode_start(record: Record) -> Start:
    return Start(record["branch"], record["clone"], record["at"], record.get("until") or 0)


def _encode(task: Task) -> list[Record]:
    def record(kind: str, at: float, **fields: object) -> Record:
        return {"v": ledger.FORMAT, "kind": kind, "id": task.name, "at": at, **fields}

    added = record("task", task.added, goal=task.goal)
    added |= {"touches": list(task.touches), "after": list(task.after)}
    optional = {"brief": task.brief, "priority": task.priority, "by_run": task.by_run}
    records = [added | {name: value for name, value in optional.items() if value}]
    if start := task.start:
        where = {"branch": start.branch, "clone": start.clone}
        records.append(record("started", start.at, **where, until=start.until))
    if task.done:
        records.append(record("done", task.done.at, result=task.done.result))
    if task.finished:
        records.append(record("finished", task.finished))
    return records
