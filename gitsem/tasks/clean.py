"""git sem clean: remove the tasks that have landed and hold nothing more."""

import os
import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitsem import text
from gitsem.accord import review
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import GitError, Oid
from gitsem.git.worktrees import Worktree
from gitsem.history import authorship, given_up, settled_before
from gitsem.history.standing import Stage, Standing, TargetHistory
from gitsem.landing import caller_environment, queue
from gitsem.landing.model import State
from gitsem.store import attempts, audit, notices
from gitsem.store.intents import noted_task
from gitsem.store.session import Session
from gitsem.store.slots import slot_of
from gitsem.tasks import (
    backlog,
    checkout,
    names,
    presence,
    progress,
    removal,
    start,
    trash,
    unsaved,
    without_landing,
)
from gitsem.tasks.unsaved import Unsaved

# A name is never a reason to remove a branch, but it is one to leave it.
_STANDING = re.compile(
    r"(?i)dev(el(op(ment)?)?)?|main|master|trunk|next|stable|staging|prod(uction)?|gh-pages"
    r"|(release|maint(enance)?|support|stable)s?([/-].*)?|v?\d+(\.(\d+|x))+"
)


class Reason(StrEnum):
    """Why a task is kept. `--force` overcomes those from UNCOMMITTED on."""

    NOT_A_TASK = "not-a-task"
    LOCKED = "locked"
    GONE = "gone"
    IN_USE = "in-use"
    UNREADABLE = "unreadable"
    UNCOMMITTED = "uncommitted"
    UNTRACKED = "untracked"
    EDITED_COPY = "edited-copy"
    SUBMODULE = "submodule"
    TEARDOWN = "teardown"
    UNLANDED = "unlanded"
    UNDONE = "undone"
    NEVER_LANDED = "never-landed"


class Task(NamedTuple):
    name: str
    branch: str | None
    tip: Oid | None
    worktree: Worktree | None  # None: only its branch is left


class Kept(NamedTuple):
    reason: Reason
    words: str
    remedies: Sequence[Hint] = ()  # where --force would not help


class Verdict(NamedTuple):
    task: Task
    kept: Kept | None  # None: it can go
    has_landed: bool = False
    unsaved: Unsaved | None = None


class Removed(NamedTuple):
    """What is left of a task."""

    refs: Sequence[str] = ()  # its work, if that was saved
    trashed: Sequence[str] = ()  # paths in its worktree...
    trash: str = ""  # ...and the folder that has them now
    children: Sequence[str] = ()  # branches that are built on its unlanded commits


def tasks(session: Session, history: TargetHistory, typed: Sequence[str]) -> list[Task]:
    """Those that are named, or else all."""
    found = [*with_worktrees(session), *_branches_left_behind(session, history)]
    if not typed:
        return found
    chosen = [task for name in typed for task in _named(session, found, name)]
    return [task for task in found if task in chosen]


def with_worktrees(session: Session) -> list[Task]:
    """A worktree inside another comes before that one."""
    members = [member for member in session.members if names.is_task(session, member)]
    members.sort(key=lambda member: -member.worktree.path.count("/"))
    return [Task(m.derived, m.worktree.branch, m.worktree.head, m.worktree) for m in members]


def _named(session: Session, found: Sequence[Task], name: str) -> list[Task]:
    if member := names.worktree_of(session, name):
        return [task for task in found if task.worktree == member.worktree]
    if matching := [task for task in found if name in (task.name, task.branch)]:
        return matching
    hint = Hint("see the tasks:", "git sem clean --dry-run")
    raise UsageError(f"there is no task {text.quoted(name)}", [hint])


def _branches_left_behind(session: Session, history: TargetHistory) -> list[Task]:
    """Tasks' branches that no worktree has, and others that stand where `git land` took them."""
    repo = session.repo
    tips = repo.branches()
    checked_out = {worktree.branch for worktree in repo.worktrees if not worktree.bare}
    noted = {x.branch for x in history.landings if tips.get(x.branch) in (x.source, x.commit)}
    noted.update(x.start.branch for x in backlog.read(repo).values() if x.start)
    return [
        Task(names.in_branch(session, branch) or branch, branch, tip, None)
        for branch, tip in tips.items()
        if (names.in_usual_branch(branch) or branch in noted)
        and branch not in checked_out
        and not repo.is_trunk(branch)
    ]


def is_known_task(session: Session, history: TargetHistory, task: Task) -> bool:
    """Whether it was made for one piece of work. Any other goes only if it is named."""
    if names.in_usual_branch(task.branch):
        return True
    if task.worktree and progress.read(task.worktree.git_dir):
        return not _STANDING.fullmatch(task.branch or "")  # with worktree.branch = "{name}"
    if task.branch is None:
        return any(
            task.tip in (x.source, x.commit) for x in history.landings if x.agent == task.name
        )
    was_landed = any(landing.branch == task.branch for landing in history.landings)
    is_standing = _STANDING.fullmatch(task.branch) or session.repo.has_own_upstream(task.branch)
    return was_landed and not is_standing


def judge(
    session: Session,
    history: TargetHistory,
    task: Task,
    *,
    force: bool,
    leaving: Collection[int] = (),
) -> Verdict:
    """With `force`, only what saving cannot make up for keeps it.

    The processes whose ids are in `leaving` do not count as using it.
    """
    worktree = task.worktree
    if worktree and (kept := _out_of_bounds(session, worktree, leaving, force=force)):
        return Verdict(task, kept)
    if attempts.under_way(session.db, task.name):
        return Verdict(task, Kept(Reason.IN_USE, "a run is at work on it"))
    if any(request.branch == task.branch for request in queue.active(session.db)):
        cancel = text.command("git", "land", "--cancel", task.branch or "")
        return Verdict(task, Kept(Reason.IN_USE, "it is in the queue", [Hint("", cancel)]))
    try:
        if worktree:
            standing, found = history.of_worktree(worktree), unsaved.find(session, worktree)
        else:
            standing, found = history.of_branch(task.branch or "", Oid(task.tip or "")), None
    except GitError as error:
        return Verdict(task, Kept(Reason.UNREADABLE, f"git cannot read it: {error.said}"))
    entry = backlog.read(session.repo).get(task.name)
    if standing.stage is not Stage.UNLANDED and entry and entry.is_done_in(worktree):
        standing = Standing(Stage.LANDED)
    if found and found.dependent_worktrees:
        folder = found.dependent_worktrees[0]
        words = f"it holds the repository of the worktree {text.shown(folder)}"
        remove = text.command("git", "-C", folder, "worktree", "remove", folder)
        return Verdict(task, Kept(Reason.IN_USE, words, [Hint("", remove)]))
    kept = None if force else _for_its_work(worktree, found) or _for_its_commits(standing)
    return Verdict(task, kept, standing.stage is Stage.LANDED, found)


def _out_of_bounds(
    session: Session, worktree: Worktree, leaving: Collection[int], *, force: bool
) -> Kept | None:
    if worktree.locked:
        unlock = text.command("git", "worktree", "unlock", worktree.path)
        return Kept(Reason.LOCKED, "it is locked", [Hint("", unlock)])
    if not worktree.present():
        hints = checkout.hints_for_a_gone_folder(worktree)
        return Kept(Reason.GONE, "its folder is gone or has moved", hints)
    for other in session.repo.worktrees:
        if other.path.startswith(f"{worktree.path}/") and other.present():
            return Kept(Reason.IN_USE, f"the worktree {text.shown(other.path)} lies inside it")
    staying = [process for process in presence.processes() if process.pid not in leaving]
    if running := presence.inside(staying, worktree.path):
        if any(process.pid == os.getpid() for process in running):
            return Kept(Reason.IN_USE, "you are inside it")
        return Kept(Reason.IN_USE, f"in use by {presence.in_words(running)}")
    if not force and presence.sessions(worktree.git_dir).are_open:
        return Kept(Reason.IN_USE, "in use by an agent's session")
    return None


def _for_its_work(worktree: Worktree | None, found: Unsaved | None) -> Kept | None:
    if worktree is None or found is None:
        return None
    if operation := worktree.operation():
        return Kept(Reason.UNCOMMITTED, f"it is in the middle of a {operation}")
    if found.changed:
        return Kept(Reason.UNCOMMITTED, f"uncommitted changes in {text.listed(found.changed, 3)}")
    if found.untracked:
        return Kept(Reason.UNTRACKED, f"untracked files: {text.listed(found.untracked, 3)}")
    if found.edited_copies:
        return Kept(Reason.EDITED_COPY, f"edited here: {text.listed(found.edited_copies, 3)}")
    if found.repositories:
        paths = [inner.path.removeprefix(f"{worktree.path}/") for inner in found.repositories]
        return Kept(Reason.SUBMODULE, f"work that was never pushed, in {text.listed(paths, 3)}")
    return None


def _for_its_commits(standing: Standing) -> Kept | None:
    if standing.stage is Stage.UNLANDED:
        return Kept(Reason.UNLANDED, text.counted(standing.unlanded_commits, "unlanded commit"))
    if standing.stage is Stage.UNDONE:
        return Kept(Reason.UNDONE, "its landing was undone")
    if standing.stage is Stage.NOTHING_YET:
        return Kept(Reason.NEVER_LANDED, "it has never landed")
    return None


def preview(session: Session, verdict: Verdict) -> Removed:
    """What `remove` would leave, as far as that is known."""
    trashed = verdict.unsaved.for_the_trash if verdict.unsaved else []
    own = _given_up(session, verdict)
    children = given_up.holders(session, verdict.task.branch, own) if own else []
    return Removed((), trashed, trash.home(session.repo), children)


def _given_up(session: Session, verdict: Verdict) -> list[Commit]:
    """Its own commits that have not landed."""
    repo, task = session.repo, verdict.task
    if verdict.has_landed or task.tip is None:
        return []
    commits = log.commits(repo.git, [task.tip, *(f"^{tip}" for tip in repo.landed_tips)])
    plain = [commit for commit in commits if len(commit.parents) == 1]
    makers = authorship.authors(session, plain, task.branch)
    return [x for x in plain if x.id not in makers or makers[x.id].branch == task.branch]


def remove(session: Session, verdict: Verdict, *, force: bool) -> Removed:
    """Remove a task that can go. With `force` its work is saved first."""
    verdict = _after_teardown(session, verdict, force=force)
    repo, task, saved = session.repo, verdict.task, []
    left = preview(session, verdict)._replace(trash=trash.new_folder(repo, task.name))
    if force and task.worktree and verdict.unsaved:
        saved = unsaved.save(session, task.name, task.worktree, verdict.unsaved)
    elif force and task.tip:
        saved = [unsaved.save_commit(session, task.name, task.tip)]
    if left.children:
        given_up.note(session, task.name, _given_up(session, verdict), left.children)
    if verdict.has_landed:
        _note_in_backlog(session, task, has_landed=True)
    if task.worktree:
        try:
            removal.remove_worktree(
                repo, task.name, task.worktree, keep=left.trashed, keep_in=left.trash
            )
        except OSError as error:
            raise Refusal(f"it cannot be removed: {error.strerror}", reason=Reason.IN_USE) from None
    elif task.branch and task.tip:
        removal.remove_branch(repo, task.name, task.branch, task.tip)
    if not verdict.has_landed:
        _note_in_backlog(session, task, has_landed=False)
    session.refresh()
    if all(member.agent != task.name for member in session.everyone):
        _forget_agent(session, task)
    audit.record(session.db, session.agent, "clean", " ".join([task.name, *saved]))
    return left._replace(refs=saved)


def _after_teardown(session: Session, verdict: Verdict, *, force: bool) -> Verdict:
    """Run `worktree.teardown`, and look at the files again: it may have written some."""
    worktree, command = verdict.task.worktree, session.config.worktree_teardown
    if worktree is None or not command:
        return verdict
    name = verdict.task.name
    slot = slot_of(session.repo, worktree.git_dir)
    task = start.Started(name, worktree, noted_task(session, name), slot, is_new=False)
    if (failure := start.run_command(session, task, command)) and not force:
        raise Refusal(f"its teardown {failure}", reason=Reason.TEARDOWN)
    found = unsaved.find(session, worktree)
    if not force and (kept := _for_its_work(worktree, found)):
        raise Refusal(f"after its teardown, {kept.words}", reason=Reason.TEARDOWN)
    return verdict._replace(unsaved=found)


def _note_in_backlog(session: Session, task: Task, *, has_landed: bool) -> None:
    """A task that is removed before it has landed waits for another start."""

    def edit(tasks: backlog.Backlog) -> None:
        if has_landed:
            backlog.mark_finished(tasks, [task.name])
        elif task.name in tasks:
            tasks[task.name] = tasks[task.name]._replace(start=None, finished=None, done=None)

    def enter_as_finished(tasks: backlog.Backlog) -> None:
        """Others come after it, and nothing else would show that it has landed."""
        entry = backlog.Task(task.name, "")
        tasks.setdefault(
            task.name, backlog.finished_now(session.repo, entry, task.branch or task.name)
        )

    tasks = backlog.read(session.repo)
    entry = tasks.get(task.name)
    if has_landed and entry is None and backlog.waiting_for(tasks, task.name):
        backlog.change(session, enter_as_finished, "Finish a task")
    elif entry and entry.start and entry.start.branch == task.branch:
        backlog.change(session, edit, "Finish a task")


def _forget_agent(session: Session, task: Task) -> None:
    """A later task of the same name must not inherit its plan, its overrides or its notices."""
    db = session.db
    without_landing.close_papers(session, task.name)
    with db.transaction():
        attempts.retire(db, task.name)
        notices.take(db, task.name)
        queue.forget(db, task.branch or "", State.BOUNCED, State.FAILED, State.HELD)
        settled_before.forget(session, task.name)
        given_up.forget(session, task.branch or "")
    caller_environment.discard_unneeded(db)
    review.withdraw_held(session.repo, task.branch or "")
