"""The backlog's task for a sync that needs judgement. There is one at a time."""

import contextlib

from gitsem import text
from gitsem.errors import GitsemError, Hint
from gitsem.git import naming
from gitsem.history.standing import TargetHistory
from gitsem.history.upstream import TASK, TASK_GOAL, Link
from gitsem.landing.model import Cause, Reason, Request
from gitsem.store.session import Session
from gitsem.tasks import adding, backlog, clean, handing_out, start, without_landing
from gitsem.tasks.backlog import Task
from gitsem.tasks.readiness import Readiness

_BRIEF = """\
Colleagues have pushed to {theirs}, and gitsem could not take that into {ours} by itself.

1. Run `{merge}`. Do not rebase or squash: their commits must land as they are.
2. Resolve what the bounce below names, so that their work and the work here both survive.
   Where one must give way, as with two migrations of one number, change the one from here.
3. Commit, and land as usual.

{bounce}
"""


def needs_judgement(bounced: Request) -> bool:
    """Whether an agent could mend it. A red upstream or a dirty checkout is another's to mend."""
    result = bounced.result
    return result.cause in (None, Cause.BRANCH) and result.reason is not Reason.CHECKOUT


def add(session: Session, link: Link, bounce: str) -> list[Hint]:
    """Add the task, unless it is under way. Returns what the caller can do next."""
    merge = text.command("git", "merge", naming.unambiguous(session.repo.git, link.theirs.name))
    by_hand = Hint("to do it by hand, merge it on a branch of your own and land that:", merge)
    old = backlog.read(session.repo).get(TASK)
    if old and not _is_ours(old) and _is_open(session, old):
        return [Hint(f"the backlog has another task named {TASK}, so none was added"), by_hand]
    if old is None or not (old.start and _is_open(session, old)):
        brief = _BRIEF.format(
            theirs=link.theirs.name, ours=link.ours.name, merge=merge, bounce=bounce
        )
        goal = f"{TASK_GOAL}{link.theirs.name}, and keep both sides' work"
        try:
            _clear_away_the_last(session, old)
            adding.add(session, [adding.New(TASK, goal, brief, priority=backlog.MOST_PRIORITY)])
        except GitsemError as error:
            why = f"the task {TASK} could not be added: {text.clean(error.message)}"
            return [Hint(why), *error.hints, by_hand]
    advice = f"the backlog has the task {TASK} for it, and `git sem run` takes that first. Or:"
    return [Hint(advice, text.command("git", "sem", "start", TASK))]


def withdraw(session: Session) -> None:
    """Nothing is left to take in. A task that has begun its merge is left to finish."""
    task = backlog.read(session.repo).get(TASK)
    if task and _is_ours(task) and _is_open(session, task):
        with contextlib.suppress(GitsemError):
            if task.start:
                without_landing.mark_done(session, TASK, "the upstream has been taken in")
            else:
                handing_out.drop(session, TASK)


def _is_ours(task: Task) -> bool:
    return task.goal.startswith(TASK_GOAL) and task.priority == backlog.MOST_PRIORITY


def _is_open(session: Session, task: Task) -> bool:
    readiness = Readiness(session, backlog.read(session.repo))
    return not (task.done or readiness.has_landed(task.name))


def _clear_away_the_last(session: Session, old: Task | None) -> None:
    """Its worktree has the name that the next one needs. It goes as by a plain `git sem clean`."""
    if old is None or not _is_ours(old):
        return
    history = TargetHistory(session)
    with start.turn(session, TASK):
        for task in clean.tasks(session, history, []):
            if (
                task.name == TASK
                and not (seen := clean.judge(session, history, task, force=False)).kept
            ):
                clean.remove(session, seen, force=False)
