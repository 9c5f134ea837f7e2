"""git sem start: give a task a worktree that is ready to work in, or find the one that it has."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from gitsem import identity, text
from gitsem.accord import edit_plan, records
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.gate import process
from gitsem.git.run import Oid, neutral_environment
from gitsem.git.worktrees import Worktree
from gitsem.history import work_start
from gitsem.history.standing import Stage, TargetHistory
from gitsem.landing import queue
from gitsem.landing.model import Kind, State
from gitsem.store import audit
from gitsem.store.intents import note_task, noted_goal, noted_task
from gitsem.store.locks import locked
from gitsem.store.roster import Member
from gitsem.store.session import Session
from gitsem.store.slots import slot_of
from gitsem.tasks import checkout, copies, names, presence, progress


class Wish(NamedTuple):
    """What the caller asks for. All but the name and the plan counts only for a new task."""

    name: str
    goal: str | None = None
    touches: Sequence[str] = ()
    parent: str | None = None
    is_accord: bool = False
    after: Sequence[str] = ()  # it begins on one of these whose pull request is still open


class Place(NamedTuple):
    """Where a task is, or will be."""

    path: str
    branch: str | None
    base: Oid | None  # where a new branch begins; None if the worktree is there


class Started(NamedTuple):
    agent: str
    worktree: Worktree
    goal: str
    slot: int
    is_new: bool

    def environment(self) -> dict[str, str]:
        """For its set-up and its agent. Whoever starts it, that is no person."""
        env = neutral_environment() | {
            "GITSEM_AGENT": self.agent,
            "GITSEM_GOAL": self.goal,
            "GITSEM_SLOT": str(self.slot),
            "PWD": self.worktree.path,
        }
        env.pop("GITSEM_HUMAN", None)
        return env


def place_for(session: Session, wish: Wish) -> Place:
    """Decide where the task goes, or refuse. Nothing is changed."""
    repo, name = session.repo, wish.name
    proposed = (other for other in wish.after if proposed_tip(session, other))
    base = _base(session, wish.parent or next(proposed, None))
    member = names.worktree_of(session, name)
    if member and not checkout.is_unfinished(member.worktree):
        _require_folder(member)
        return Place(member.worktree.path, member.worktree.branch, None)
    names.require_new(session, name)
    new = identity.AGENT_BRANCH + name if wish.is_accord else names.new_branch(session, name)
    branch = names.existing_branch(session, name) or new
    path = member.worktree.path if member else os.path.join(names.home_folder(session), name)
    for other in session.everyone:
        if other != member and (other.agent == name or other.worktree.branch == branch):
            where = "another clone" if other.is_peer else text.shown(other.worktree.path)
            raise UsageError(f"{name} is taken by {where}; choose another name")
    checkout.require_room(repo, name, path, branch)
    return Place(path, branch, base)


def _require_folder(member: Member) -> None:
    if not member.worktree.present():
        hints = checkout.hints_for_a_gone_folder(member.worktree)
        raise UsageError(
            f"{member.agent}'s folder {text.shown(member.worktree.path)} is gone", hints
        )


def proposed_tip(session: Session, name: str) -> Oid | None:
    """The task's tip, if all its commits are in a pull request, and not yet on the target."""
    if (member := names.worktree_of(session, name)) is None:
        return None
    worktree = member.worktree
    last = queue.latest(session.db, Kind.PROPOSE, worktree.branch)
    if last is None or last.state is not State.PROPOSED:
        return None
    if worktree.head not in (last.source, last.result.commit):
        return None
    stage = TargetHistory(session).of_worktree(worktree).stage
    return worktree.head if stage is Stage.UNLANDED else None


def _base(session: Session, parent: str | None) -> Oid:
    repo = session.repo
    if parent is None:
        is_staging_behind = repo.git.contains(repo.target.tip, repo.destination.tip)
        return repo.target.tip if is_staging_behind else repo.destination.tip
    member = names.worktree_of(session, parent)
    member = member or next((peer for peer in session.peers if peer.agent == parent), None)
    tip = member.worktree.head if member else None
    if tip := tip or repo.tip(names.existing_branch(session, parent) or parent):
        return tip
    hint = Hint("see who is here:", "git sem status")
    raise UsageError(f"--on: there is no task or branch {text.quoted(parent)}", [hint])


@contextmanager
def turn(session: Session, name: str, *, wait: bool = True) -> Iterator[bool]:
    """Held by whoever starts or removes this task."""
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    folder = os.path.join(session.db.folder, "tasks")
    os.makedirs(folder, exist_ok=True)
    with locked(folder, digest, wait=wait) as is_taken:
        yield is_taken


def begin(session: Session, wish: Wish, say: Callable[[str], None]) -> Started:
    """Make the worktree unless it is there, and record the plan. The caller has the task's turn."""
    repo = session.repo
    place = place_for(session, wish)
    if place.base and place.branch:
        for warning in checkout.make(repo, wish.name, place.path, place.branch, place.base):
            say(f"warning: {warning}")
    there = Session(place.path)
    there.stated_name = None  # the caller's name is not the task's
    there.record_worktrees()
    worktree = there.repo.here
    presence.forget_dead(worktree.git_dir)
    for option in _options_without_effect(session, wish, worktree):
        say(f"warning: {option} counts only for a new task; {wish.name} stays as it was")
    if wish.goal or wish.touches:
        goal = wish.goal or _goal(there) or wish.name
        edit_plan.write_plan(
            there, edit_plan.PlanEdit(text.clean(goal), wish.touches, (), (), None)
        )
        note_task(there, there.agent, goal)
    else:
        there.sign_in()
        work_start.sight(there)
    audit.record(there.db, there.agent, "start" if place.base else "resume", place.path)
    slot = slot_of(repo, worktree.git_dir)
    return Started(there.agent, worktree, _goal(there), slot, is_new=place.base is not None)


def _options_without_effect(session: Session, wish: Wish, worktree: Worktree) -> list[str]:
    """Those that ask for something which a resumed task or branch does not have."""
    options = []
    if wish.is_accord and not (worktree.branch or "").startswith(identity.AGENT_BRANCH):
        options.append("--accord")
    if wish.parent and worktree.head:
        parents_tip = _base(session, wish.parent)
        if not session.repo.git.contains(worktree.head, parents_tip):
            options.append("--on")
    return options


def _goal(there: Session) -> str:
    plans = records.read_one(there.repo, there.agent).plans
    goal = text.clean(plans[-1].goal if plans else noted_goal(there, there.agent))
    with_lines = noted_task(there, there.agent)
    return with_lines if text.clean(with_lines) == goal else goal


def set_up(
    session: Session,
    task: Started,
    say: Callable[[str], None],
    *,
    log: BinaryIO | None = None,
    interrupt: Callable[[], None] = lambda: None,
) -> None:
    """Copy files in and run the set-up command, unless that has been done.

    Its output goes to `log` as it comes, or else to stderr. `interrupt` ends it by raising.
    """
    worktree = task.worktree
    done = progress.read(worktree.git_dir)
    if done is None or done.is_set_up:
        return
    if copied := copies.copy_in(session, worktree.path):
        say(f"copied {text.listed(copied)}")
    for path in copies.configured(session):
        if not os.path.lexists(os.path.join(worktree.path, path)):
            say(f"warning: there is no {text.shown(path)} to copy in")
    paths = [*done.copied, *copied]
    untouched = set(paths) - set(copies.edited(session, worktree.path, paths, done.copied))
    progress.write(worktree.git_dir, done._replace(copied=copies.stamps(worktree.path, untouched)))

    settings, failure, left = session.config, None, dict(done.left)
    command = settings.gate_setup if settings.worktree_setup is None else settings.worktree_setup
    if command:
        say(f"setting up {task.agent}: {command}")
        began, before = time.monotonic(), set(worktree.dirty_paths()) - left.keys()
        failure = run_command(session, task, command, log=log, interrupt=interrupt)
        left = copies.stamps(worktree.path, set(worktree.dirty_paths()) - before)
        if not failure:
            say(f"set up in {text.duration(time.monotonic() - began)}")
    # What set-up writes into a copied file, such as a port, is not somebody's edit.
    stamps = copies.stamps(worktree.path, untouched)
    progress.write(worktree.git_dir, progress.Progress(not failure, copied=stamps, left=left))
    if failure:
        again = text.command("git", "sem", "start", task.agent)
        hint = Hint("the worktree stays. Put that right, then repeat only the set-up:", again)
        raise Refusal(f"the set-up {failure}", [hint], reason="setup")


def run_command(
    session: Session,
    task: Started,
    command: str,
    *,
    log: BinaryIO | None = None,
    interrupt: Callable[[], None] = lambda: None,
) -> str | None:
    """Run the project's command in the task's worktree. Returns what went wrong, if anything."""
    began, seconds = time.monotonic(), session.config.gate_timeout
    env = task.environment() | {"GITSEM_BASE": session.repo.target.tip}
    ran = process.run(
        command, task.worktree.path, env, seconds, log or sys.stderr.buffer, interrupt
    )
    if ran.code == 0:
        return None
    took = text.duration(time.monotonic() - began)
    how = f"timed out after {took}" if ran.code is None else f"failed with exit code {ran.code}"
    last_words = ran.tail.strip().rpartition("\n")[2]
    return f"{text.quoted(command)} {how}: {text.quoted(last_words)}"
