"""The two ways in which an agent stops without landing: with a question, or with no need to."""

import time

from gitsem import text
from gitsem.accord import parking, records, review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.claims import leases, open_work
from gitsem.claims.leases import Ending
from gitsem.errors import Hint, Refusal
from gitsem.git import naming
from gitsem.history import upstream
from gitsem.history.standing import Stage, TargetHistory, made_at
from gitsem.landing import notify, queue
from gitsem.landing.model import Request, State
from gitsem.store import audit, landings, runs
from gitsem.store.intents import intent_of, note_goal
from gitsem.store.roster import Member
from gitsem.store.session import Session
from gitsem.tasks import backlog, leftovers, names
from gitsem.tasks.backlog import Backlog, Done, Task


def ask(session: Session, question: str) -> ReviewItem:
    """Park the caller's task with a question for a person."""
    answered = len(parking.answers(session.repo).get(session.agent, ()))
    key = f"{made_at(session.repo.here)} {answered} {question}"
    item = park(session, session.agent, ReviewKind.QUESTION, words=question, key=key)
    audit.record(session.db, session.agent, "ask", f"{item.id}: {text.quoted(question)}")
    session.sign_in()
    return item


def park(session: Session, agent: str, kind: ReviewKind, *, words: str, key: str) -> ReviewItem:
    """List the item, with the task's open bounce and both goals, and tell the person."""
    item = review.new_item(kind, agent=agent, words=words, key=key, goal=_goal(session, agent))
    if bounces := queue.standing_bounces(session.db, agent):
        item = _with_bounce(session, item, bounces[-1])
    if all(other.id != item.id for other in review.waiting(session.repo)):
        review.add(session.repo, [item])
        event = "question" if kind is ReviewKind.QUESTION else "gave-up"
        opening = f"{agent} asks" if kind is ReviewKind.QUESTION else agent
        said = f"{opening}: {text.quoted(words, 800)}. To answer: {answer_command(item)}"
        notify.send(session, event, agent, said)
    runs.wake(session.repo.state_dir)
    return item


def answer_command(item: ReviewItem) -> str:
    return text.command("git", "plan", "--review", "--answer", item.id, "-m", "TEXT")


def _goal(session: Session, agent: str) -> str:
    member, task = names.worktree_of(session, agent), backlog.read(session.repo).get(agent)
    stated = task.goal if task and not task.finished else ""
    return text.clean(stated or intent_of(session, agent, member.worktree.head if member else None))


def _with_bounce(session: Session, item: ReviewItem, bounce: Request) -> ReviewItem:
    result = bounce.result
    problems = sorted(result.problems, key=lambda problem: problem.reason.rank)
    lines = [x for p in problems for x in (f"{p.reason}: {p.lines[0]}", *p.lines[1:])]
    lines = lines or ([result.error.message] if result.error else [])
    against = next((name for problem in problems for name in problem.against), None)
    return item._replace(
        against=against,
        their_goal=_their_goal(session, against) if against else None,
        paths=list(dict.fromkeys(x for p in problems for x in p.paths))[: review.MOST_PATHS],
        at_stake=[line[:400] for line in lines[: review.MOST_LINES_AT_STAKE]],
    )


def _their_goal(session: Session, agent: str) -> str:
    landed = landings.by_agent(session.repo.git, agent)
    return text.clean(landed[0].goal) if landed else _goal(session, agent)


def release_claims(session: Session, agent: str) -> None:
    """Nobody is at work on the task, so its claims must hold up no other."""
    leases.end(session.db, leases.live(session.db, agent), Ending.RELEASED)


def close_papers(session: Session, agent: str) -> None:
    """Its task is over, and so are its plan, its messages, its question and its refusals."""
    records.close_all(session.repo, agent)
    parking.withdraw(session.repo, agent)
    with session.db.transaction():
        note_goal(session, agent, "")
        open_work.close(session.db, [x.id for x in open_work.listed(session.db, agent)])


def mark_done(session: Session, name: str, result: str) -> None:
    """Finish a task that needs no commit. Refuses while it has work that has not landed."""
    repo, member = session.repo, names.worktree_of(session, name)
    names.require_known(session, name)
    if member:
        _require_no_work(session, member)
    branch = (member.worktree.branch if member else None) or name
    goal = _goal(session, name)
    if name == upstream.TASK and goal.startswith(upstream.TASK_GOAL):
        _require_taken_in(session)

    def edit(tasks: Backlog) -> None:
        task = backlog.finished_now(repo, tasks.get(name) or Task(name, goal), branch)
        tasks[name] = task._replace(done=Done(result, time.time()))

    backlog.change(session, edit, "Finish a task")
    close_papers(session, name)
    with session.db.transaction():
        release_claims(session, name)
        queue.forget(session.db, branch, State.BOUNCED, State.FAILED)
        audit.record(session.db, name, "done", text.quoted(result))
    runs.wake(repo.state_dir)


def _require_taken_in(session: Session) -> None:
    git = session.repo.git
    for ours, theirs in upstream.links(session.repo):
        if not git.contains(ours.tip, theirs.tip):
            merge = text.command("git", "merge", naming.unambiguous(git, theirs.name))
            hints = [
                Hint("merge it, resolve what conflicts, commit and land:", merge),
                Hint("or, if it now merges by itself:", "git land --sync"),
            ]
            message = f"this task is not done: {ours.name} has not taken in {theirs.name}"
            raise Refusal(message, hints, reason="unlanded")


def _require_no_work(session: Session, member: Member) -> None:
    worktree, found = member.worktree, []
    standing = TargetHistory(session).of_worktree(worktree)
    if standing.stage is Stage.UNLANDED:
        found.append(text.counted(standing.unlanded_commits, "unlanded commit"))
    if paths := leftovers.uncommitted(worktree):
        found.append(f"uncommitted work in {text.listed(paths)}")
    if found:
        land = text.command("git", "land", *filter(None, [worktree.branch]))
        hints = [
            Hint("if that is the task's work, commit it all and land it:", land),
            Hint("if it is not needed, remove it, and say --done again"),
        ]
        message = f"--done is for a task that needs no commit, and {member.agent} has "
        raise Refusal(message + " and ".join(found), hints, reason="unlanded")
