"""Claude Code's worktrees are tasks: `git sem start` makes them, and none goes with work in it.

install/agents/claude_worktrees.py has the commands that call this, and what they do without it.
"""

import json
import os
import re
import subprocess
from contextlib import suppress

from gitsem import identity, text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.errors import Refusal, UsageError
from gitsem.guard.payloads import Call
from gitsem.history.standing import TargetHistory
from gitsem.install.agents import claude_worktrees
from gitsem.store import notices
from gitsem.store.locks import locked
from gitsem.store.notices import Notice
from gitsem.store.session import Session
from gitsem.tasks import clean, names, presence, removal, start
from gitsem.tasks.clean import Kept, Reason, Task

_PULL_REQUEST = re.compile(r"pr-\d+")  # what `claude --worktree '#12'` asks for
_SUBAGENT = re.compile(r"agent-[0-9a-f]{7,}")


def create(call: Call) -> Reply:
    """Print the path of the task that is asked for. If none is printed, git alone makes one."""
    name = str(call.fields.get("name") or "").replace("/", "-")
    if _PULL_REQUEST.fullmatch(name) or identity.switched_on("GITSEM_HOOK_OFF"):
        return Reply()
    repo = Session(call.cwd).repo
    command = ["git", "sem", "start", "--json", name]
    if repo.here.branch and claude_worktrees.starts_from_head(repo):
        command.append(f"--on={repo.here.branch}")
    started = json.loads(
        subprocess.run(command, cwd=call.cwd, stdout=subprocess.PIPE, check=False).stdout
    )
    if "path" not in started:
        return Reply(remarks=[f"gitsem: {started['message']}"])
    there = Session(started["path"])
    presence.open_for_agent(there.repo.git_dir)
    if not started["ok"]:  # Claude Code shows nothing of a hook that succeeds
        words = f"{started['message']}. Put that right, then run: {' && '.join(started['next'])}"
        notices.post(there.db, there.agent, Notice("setup", "gitsem", words), "setup")
    return Reply(lines=[started["path"]])


def remove(call: Call) -> Reply:
    """Remove the worktree that the agent is leaving, or refuse if it holds work."""
    path = os.path.realpath(str(call.fields.get("worktree_path")))
    if not os.path.isdir(path):
        return Reply()
    session = _from_the_main_checkout(path)
    tasks = [
        task
        for task in clean.with_worktrees(session)
        if task.worktree and task.worktree.path == path
    ]
    if not tasks:
        raise UsageError(f"{text.shown(path)} is no task's worktree, so it stays")
    if kept := _remove_unless_it_holds_work(session, tasks[0], presence.of_calling_agent()):
        raise Refusal(f"gitsem kept {text.shown(path)}: {kept.words}", reason="kept")
    return Reply()


def tidy(call: Call) -> None:
    """As Claude Code exits, remove its subagents' worktrees that hold no work.

    It does that itself only for those that it made without a hook.
    """
    goes_on = call.fields.get("reason") in ("clear", "resume")
    if goes_on or identity.switched_on("GITSEM_HOOK_OFF"):
        return
    session = _from_the_main_checkout(call.cwd)
    for task in clean.with_worktrees(session):
        if task.worktree and _SUBAGENT.fullmatch(task.name):
            git_dir = task.worktree.git_dir
            if presence.is_open_for_agent(git_dir) or presence.sessions(git_dir).have_died:
                with suppress(Refusal):
                    _remove_unless_it_holds_work(session, task, leaving=set())


def _from_the_main_checkout(folder: str) -> Session:
    os.chdir(Session(folder).repo.worktrees[0].path)  # the hook starts in a folder that may go
    return Session()


def _remove_unless_it_holds_work(session: Session, task: Task, leaving: set[int]) -> Kept | None:
    """Returns why it stays, if it does. Unlike `git sem clean`, this removes an unused task."""
    assert task.worktree
    housekeeping.before_command(session)
    presence.close_for_agent(task.worktree.git_dir)
    with locked(session.db.folder, "clean"), start.turn(session, task.name, wait=False) as is_free:
        if not is_free:
            return Kept(Reason.IN_USE, "it is being started")
        verdict = clean.judge(session, TargetHistory(session), task, force=False, leaving=leaving)
        if verdict.kept and verdict.kept.reason is not Reason.NEVER_LANDED:
            return verdict.kept
        clean.remove(session, verdict, force=False)
    removal.remove_if_empty(names.home_folder(session))
    return None
