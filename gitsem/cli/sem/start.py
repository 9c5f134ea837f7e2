"""git sem start"""

import os
import shutil
import signal
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply, say
from gitsem.claims import aliases
from gitsem.claims.arguments import read_scopes
from gitsem.cli import land_pull_request
from gitsem.cli.parser import Parser
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.store.session import Session
from gitsem.tasks import handing_out, presence, start
from gitsem.tasks.start import Started, Wish

_EXAMPLES = """examples:
  cd "$(git sem start limits -m "add rate limits")"
  git sem start limits -- claude             run an agent there; also resumes the task
  git sem start docs --on limits             build on another task's commits
  git sem start --next --wait -- my-agent    take the first ready task of the backlog"""
_NOT_STARTED = 127  # as a shell has it


def add_options(p: Parser) -> None:
    p.epilog = _EXAMPLES
    p.usage = "git sem start NAME|--next [OPTION...] [-- COMMAND...]"
    p.add_argument("name", nargs="?", metavar="NAME", help="of the task, its folder and its agent")
    p.add_argument("--next", action="store_true", help="take the backlog's first ready task")
    p.add_argument("--wait", action="store_true", help="with --next: wait until one is ready")
    p.add_argument("--timeout", help="with --wait: give up after this long")
    p.add_argument("-m", "--message", metavar="GOAL", help="what the task is for")
    p.add_argument(
        "--touches", metavar="SCOPE", nargs="+", action="extend", help="what it will change"
    )
    p.add_argument("--on", metavar="PARENT", help="begin at that task's or branch's tip")
    p.add_argument("--accord", action="store_true", help="use agent/NAME, where paperwork is due")


def run(args: Namespace) -> Reply:
    command = args.command
    _require_sense(args, command)
    session = Session()
    wish = _wish(session, args)
    patience = text.parse_duration(args.timeout) if args.timeout else float("inf")
    session.require_valid_config()
    if not args.next:
        start.place_for(session, wish)  # bad input is refused before anything is written
    hear_the_news(session)

    with ExitStack() as turn:
        if args.next:
            wish = _take_next(session, wish, turn, patience if args.wait else 0)
        else:
            turn.enter_context(start.turn(session, wish.name))
            session.refresh()
            if waits := handing_out.waits_of(session, wish.name):
                awaited = text.listed([wait.task for wait in waits])
                _tell(f"warning: in the backlog, {wish.name} still waits for {awaited}")
            wish = handing_out.take_named(session, wish)
        task = start.begin(session, wish, _tell)
        where = f"{task.worktree.branch or 'a detached HEAD'}, slot {task.slot}"
        _tell(f"{'started' if task.is_new else 'resuming'} {task.agent} on {where}")
        try:
            start.set_up(session, task, _tell)
        except Refusal as error:
            return Reply(_data(task), error=error, session=session)
    if command:
        return Reply(_data(task), session=session, then=partial(_become, command, task, args.json))
    return Reply(_data(task), [task.worktree.path], session=session)


def _require_sense(args: Namespace, command: Sequence[str]) -> None:
    if (args.name is None) != args.next:
        raise UsageError("name the task, or take one from the backlog: git sem start NAME|--next")
    if args.next and (args.message or args.touches or args.on):
        raise UsageError("--next takes the task as the backlog has it: no -m, --touches or --on")
    if (args.wait and not args.next) or (args.timeout and not args.wait):
        raise UsageError("--wait goes with --next, and --timeout with --wait")
    if command and "/" not in command[0] and not shutil.which(command[0]):
        hint = Hint("give the command as separate words, or as: -- sh -c '...'")
        raise UsageError(f"there is no program {text.quoted(command[0])} on PATH", [hint])


def _wish(session: Session, args: Namespace) -> Wish:
    scopes = aliases.with_targets(session.repo, read_scopes(session.repo, args.touches or []))
    return Wish(
        name=args.name or "",
        goal=None if args.message is None else text.accept_lines(args.message, "goal"),
        touches=[scope.text for scope in scopes],
        parent=args.on,
        is_accord=args.accord,
    )


def hear_the_news(session: Session) -> None:
    """Learn what has landed. A host's branch moves only when it is fetched."""
    if session.repo.target.remote and not session.repo.shared:
        try:
            land_pull_request.fetch(session)
        except Refusal as error:
            _tell(f"note: {error.message}")
    housekeeping.before_command(session)


def _take_next(session: Session, wish: Wish, turn: ExitStack, patience: float) -> Wish:
    deadline, said = time.monotonic() + patience, ""
    while True:
        try:
            return turn.enter_context(handing_out.take_next(session, wish))
        except Refusal as refusal:
            if refusal.reason != "none-ready" or not patience:
                raise
            if time.monotonic() >= deadline:
                message = f"timed out, and {refusal.message}"
                raise Refusal(message, refusal.hints, reason=refusal.reason) from None
            if refusal.message != said:
                _tell(said := refusal.message)
        pause = 10 if session.repo.target.remote else 1  # a host is asked less often
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
        session.started = time.time()
        session.refresh()
        hear_the_news(session)


def _tell(line: str) -> None:
    say([line])


def _data(task: Started) -> dict[str, object]:
    return {
        "agent": task.agent,
        "branch": task.worktree.branch,
        "path": task.worktree.path,
        "goal": task.goal or None,
        "slot": task.slot,
        "resumed": not task.is_new,
    }


def _become(command: Sequence[str], task: Started, as_json: bool) -> None:
    """Replace this process with the command, so that its signals and exit code are its own."""
    presence.open_for(task.worktree.git_dir, os.getpid())
    os.chdir(task.worktree.path)
    if as_json:
        os.dup2(2, 1)  # stdout has had its one object
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which is inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), task.environment())
    except OSError as error:
        _tell(
            f"error: cannot run {text.quoted(command[0])} in {task.worktree.path}: {error.strerror}"
        )
        os._exit(_NOT_STARTED)
