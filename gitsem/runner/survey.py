"""Reading what is stored about a run's tasks.

Looking into a worktree takes several calls of git, so what was seen there is kept until something
happens to that task.
"""

import time
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from gitsem.accord import parking
from gitsem.accord.parking import Answer
from gitsem.git.run import GitError
from gitsem.history.standing import Stage, TargetHistory, made_at
from gitsem.landing import queue, red, worker_control
from gitsem.landing.model import Cause, Reason, Request, State
from gitsem.runner.model import FINISHED, Facts, Night, Run, Status
from gitsem.store import attempts
from gitsem.store.intents import intent_of, noted_task
from gitsem.store.roster import Member
from gitsem.store.session import Session
from gitsem.tasks import activity, backlog, checkout, leftovers, names, presence, start
from gitsem.tasks.backlog import Backlog, Start, Task
from gitsem.tasks.readiness import Readiness, scopes_of, touches_of_plans


class _Seen(NamedTuple):
    key: Hashable  # it holds for as long as this stays the same...
    tips: Sequence[str]  # ...and, for most tasks, the target does
    work: Status
    offers: Sequence[Request]


class Survey:
    def __init__(self, session: Session, run: Run) -> None:
        self._session, self._run = session, run
        self._seen: dict[str, _Seen] = {}
        tasks = backlog.read(session.repo).values()
        self._added_before = {(task.name, task.by_run) for task in tasks}
        self._ours = set(run.names)

    def forget(self) -> None:
        self._seen = {}

    def night(self) -> Night:
        session = self._session
        session.refresh()
        stored = backlog.read(session.repo)
        look = _Look(session, self._run, stored, self._seen)
        if not self._run.names:
            open_tasks = (x for x in stored.values() if not x.finished or look.has_gone_on(x))
            self._ours.update(task.name for task in open_tasks if not self._is_new(task))
        return Night(
            run=self._run,
            tasks=look.facts(self._ours),
            now=time.time(),
            target=session.repo.destination.tip,
            is_red=red.last_seen(session) is not None,
            ignores_case=session.repo.ignore_case,
        )

    def _is_new(self, task: Task) -> bool:
        """What agents have added since this run began is left for a later one."""
        return bool(task.by_run) and (task.name, task.by_run) not in self._added_before


class _Look:
    """One reading."""

    def __init__(self, session: Session, run: Run, stored: Backlog, seen: dict[str, _Seen]) -> None:
        self._session, self._run, self._stored, self._seen = session, run, stored, seen
        self._attempts = attempts.by_task(session.db)
        self._last_offers = queue.last_offers(session.db)
        self._parked, self._answers = parking.parked(session.repo), parking.answers(session.repo)
        self._awaited = backlog.awaited(stored)
        self._tips = session.repo.landed_tips
        self._members = names.by_name(session)
        self._clone = backlog.this_clone(session.repo)

    def has_gone_on(self, task: Task) -> bool:
        """Whether a task that is marked as finished has a question or work open all the same."""
        made = self._attempts.get(task.name)
        if not made:
            return False
        last, answers = made[-1], self._answers.get(task.name, ())
        if task.name in self._parked or any(answer.at > last.started for answer in answers):
            return True
        if last.outcome in FINISHED:
            return False
        # A killed run's attempt has no outcome yet, and its end is only that of its log.
        return last.outcome is None or (task.finished or 0) <= (last.ended or 0)

    def facts(self, ours: set[str]) -> dict[str, Facts]:
        """Of the run's tasks, and of all that they may have to wait for."""
        touches = touches_of_plans(self._session)
        in_progress = [x.name for x in self._stored.values() if x.start and not x.finished]
        wanted = {*ours, *in_progress, *self._awaited, *(x for x in touches if touches[x])}
        found = {}
        for name in [*self._stored, *sorted(wanted - self._stored.keys())]:
            if name in wanted:
                task = self._stored.get(name) or self._outside_the_backlog(name)
                was_dropped = name not in self._stored and name not in self._members
                is_taken = name in self._run.names or name in self._stored or name in self._attempts
                facts = self._facts(task, name in ours and is_taken and not was_dropped)
                scopes = scopes_of(list(dict.fromkeys([*task.touches, *touches.get(name, ())])))
                found[name] = facts._replace(scopes=scopes)
        return found

    def _outside_the_backlog(self, name: str) -> Task:
        session, member = self._session, self._members.get(name)
        if member is None:
            return Task(name, "", start=Start(name, self._clone, 0))
        worktree, began = member.worktree, made_at(member.worktree)
        goal = noted_task(session, name) or intent_of(session, name, None)
        return Task(
            name, goal, added=began, start=Start(worktree.branch or name, self._clone, began)
        )

    def _facts(self, task: Task, is_ours: bool) -> Facts:
        facts = Facts(
            task=task,
            is_ours=is_ours,
            attempts=self._attempts.get(task.name, ()),
            parked=self._parked.get(task.name),
            answers=[x for x in self._answers.get(task.name, ()) if x.at >= task.added],
        )
        if task.start is None:
            return facts
        member = self._members.get(task.name)
        seen = self._look_into(facts, member, task.start)
        facts = facts._replace(work=seen.work, offers=seen.offers)
        is_open = facts.work in (Status.DUE, Status.TAKEN_BACK)
        if is_open and not (facts.last and facts.last.ended is None):
            return facts._replace(occupant=self._occupant(facts, member, task.start))
        return facts

    def _look_into(self, facts: Facts, member: Member | None, began: Start) -> _Seen:
        name, last = facts.name, facts.last
        is_under_way = last is not None and last.ended is None
        old = self._seen.get(name)
        # Finished work can be undone, which matters at once only to those who come after it.
        is_settled = old and old.work in FINISHED and name not in self._awaited
        key = (
            self._last_offers.get(name),
            last and (last.id, last.ended),
            member and not is_under_way and member.worktree.head,
            facts.task.done,
            facts.answered_at,
        )
        if old and old.key == key and (is_settled or is_under_way or old.tips == self._tips):
            return old
        since = min(began.at, made_at(member.worktree)) if member else began.at
        facts = facts._replace(offers=queue.offers_of(self._session.db, name, since))
        work = Status.DUE if is_under_way else self._work(facts, member)
        self._seen[name] = _Seen(key, self._tips, work, facts.offers)
        return self._seen[name]

    def _work(self, facts: Facts, member: Member | None) -> Status:
        offer = facts.offer
        is_served = facts.is_ours or (offer and offer.sandbox == worker_control.this_sandbox())
        if offer and offer.is_active and is_served:
            return Status.QUEUED
        try:
            work = self._in_worktree(facts, member) if member else self._without_worktree(facts)
        except GitError:  # a damaged worktree must not end the night
            work = Status.DUE
        if (
            work is not Status.TAKEN_BACK
            and facts.answers
            and _is_unheard(facts, facts.answers[-1])
        ):
            return Status.DUE
        return work

    def _in_worktree(self, facts: Facts, member: Member) -> Status:
        worktree, task = member.worktree, facts.task
        if checkout.is_unfinished(worktree):
            return Status.DUE
        offer = facts.offer
        is_offered = offer and worktree.head in (offer.source, offer.result.commit)
        offered = offer.state if offer and is_offered else None
        stage = self._history.of_worktree(worktree).stage
        if task.is_done_in(worktree) and stage is not Stage.UNLANDED:
            work = Status.DONE
        elif stage is Stage.UNDONE or self._is_taken_back(facts, stage):
            return Status.TAKEN_BACK
        elif stage is Stage.LANDED or (offer and offered is State.LANDED and self._has(offer)):
            work = Status.LANDED
        elif offer and offered and _is_blameless(offer):
            return Status.BLOCKED
        elif offered is State.PROPOSED:
            work = Status.PROPOSED
        elif offered is State.HELD:
            work = Status.HELD
        else:
            return Status.DUE
        is_strict = facts.is_ours or facts.attempts
        return Status.DUE if is_strict and leftovers.uncommitted(worktree) else work

    def _has(self, offer: Request) -> bool:
        """Whether the target still has the commit that the request landed as."""
        commit, git = offer.result.commit, self._session.repo.git
        return commit is not None and any(git.contains(tip, commit) for tip in self._tips)

    def _is_taken_back(self, facts: Facts, stage: Stage) -> bool:
        """Also if the branch has moved on since, but has not been offered again."""
        offer = facts.offer
        if offer is None or stage is Stage.LANDED:
            return False
        if offer.state is State.LANDED:
            return self._history.is_undone(offer.result.landings)
        return offer.result.reason in (Reason.REJECTED, Reason.UNDONE)

    def _without_worktree(self, facts: Facts) -> Status:
        task = facts.task
        if task.done:
            return Status.DONE
        if self._readiness.has_landed(task.name):
            return Status.LANDED
        was_landed = task.start and self._history.last_landing(task.start.branch, task.start.at)
        return Status.TAKEN_BACK if was_landed else Status.DUE

    @cached_property
    def _readiness(self) -> Readiness:
        return Readiness(self._session, self._stored)

    @cached_property
    def _history(self) -> TargetHistory:
        starts = [task.start.at for task in self._stored.values() if task.start]
        return activity.history_for(self._session, min(starts, default=time.time()))

    def _occupant(self, facts: Facts, member: Member | None, began: Start) -> str:
        """Who else has the task, if anybody does."""
        if member is None and began.clone != self._clone and not facts.task.finished:
            return "it was started in another clone"
        if not facts.is_ours:
            return "it is not among this run's tasks"
        if member is None:
            return ""
        sessions = presence.sessions(member.worktree.git_dir)
        if sessions.are_open:
            return "an agent is at work in its worktree"
        if facts.last and facts.last.run == self._run.id:
            return ""
        if inside := presence.inside(self._strangers, member.worktree.path):
            return f"its worktree is in use by {presence.in_words(inside)}"
        is_for_a_run = facts.attempts or facts.answers or facts.name in self._run.names
        if is_for_a_run or sessions.have_died or self._is_stuck(facts, member):
            return ""
        return "somebody has started it, and may be at work on it"

    def _is_stuck(self, facts: Facts, member: Member) -> bool:
        """As the report has it."""
        if not checkout.is_ready(member.worktree):
            with start.turn(self._session, facts.name, wait=False) as is_free:
                return is_free
        if facts.offer and facts.offer.source == member.worktree.head:
            return True
        return activity.idle_seconds(self._session, member) > self._session.config.claims_ttl

    @cached_property
    def _strangers(self) -> list[presence.Process]:
        return [x for x in presence.processes() if presence.may_be_an_agent(x)]


def _is_blameless(offer: Request) -> bool:
    cause, reason = offer.result.cause, offer.result.reason
    is_anothers_fault = cause in (Cause.TARGET, Cause.ENVIRONMENT) or reason is Reason.CHECKOUT
    return offer.state is State.FAILED or (offer.state is State.BOUNCED and is_anothers_fault)


def _is_unheard(facts: Facts, answer: Answer) -> bool:
    """Whether the agent has yet to act on the answer. What it did before does not finish it."""
    said = [offer.created for offer in facts.offers]
    if facts.task.done:
        said.append(facts.task.done.at)
    if not said or max(said) > answer.at:
        return False
    return not any(x.started > answer.at and x.exit_code == 0 for x in facts.attempts)
