"""Which backlog tasks can start now, and what each of the others waits for."""

import time
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from gitsem import text
from gitsem.accord import parking, records
from gitsem.claims.arguments import is_within_limits
from gitsem.claims.scope_index import ScopeIndex
from gitsem.claims.scopes import Scope
from gitsem.history.standing import Stage, TargetHistory
from gitsem.store.session import Session
from gitsem.tasks import backlog, names, start
from gitsem.tasks.backlog import Backlog, Task


class Wait(NamedTuple):
    task: str
    scope: str | None = None  # where their Touches meet; None if it is named in --after


def in_words(waits: Sequence[Wait]) -> str:
    return text.listed([f"{x.task} (in {x.scope})" if x.scope else x.task for x in waits])


class Readiness:
    """Answers for one version of the backlog."""

    def __init__(self, session: Session, tasks: Backlog) -> None:
        self._session, self._tasks = session, tasks
        awaited = backlog.awaited(tasks)
        asked_about = [x for x in tasks.values() if not x.finished or x.name in awaited]
        since = min((x.start.at for x in asked_about if x.start), default=time.time())
        has_outsiders = not awaited <= tasks.keys()  # when those began is not known
        self._history = TargetHistory(session, None if has_outsiders else since)
        self.has_landed = cache(self._has_landed)
        self._can_be_built_on = cache(self._is_landed_or_proposed)
        self._is_in_the_way = cache(self._is_at_work)

    @property
    def unstarted(self) -> list[Task]:
        """The highest priority first, and of those the oldest."""
        waiting = [task for task in self._tasks.values() if not task.start]
        return sorted(waiting, key=lambda task: -task.priority)

    @property
    def in_progress(self) -> list[Task]:
        started = [task for task in self._tasks.values() if task.start and not task.finished]
        return [task for task in started if not self.has_landed(task.name)]

    def _has_landed(self, name: str) -> bool:
        task, member = self._tasks.get(name), names.worktree_of(self._session, name)
        if task and not task.start:
            return False
        if task and task.is_done_in(member.worktree if member else None):
            return True
        stage = self._history.of_worktree(member.worktree).stage if member else Stage.NOTHING_YET
        if stage is not Stage.NOTHING_YET:
            return stage is Stage.LANDED
        if not (task and task.start):
            return member is None and self._has_landed_outside_the_backlog(name)
        if landing := self._history.last_landing(task.start.branch, task.start.at):
            return self._history.undo_of(landing) is None
        if task.finished or member:
            return bool(task.finished)
        tip = self._session.repo.tip(task.start.branch)
        return bool(tip and self._history.of_branch(task.start.branch, tip).stage is Stage.LANDED)

    def _has_landed_outside_the_backlog(self, name: str) -> bool:
        """For a task whose worktree has gone. That alone shows nothing."""
        repo, history = self._session.repo, self._history
        branch = names.existing_branch(self._session, name) or name
        if tip := repo.tip(branch):
            return history.of_branch(branch, tip).stage is Stage.LANDED
        own = (x for x in history.landings if name in (x.agent, x.branch) and not x.is_undo)
        last = next(own, None)
        return last is not None and history.undo_of(last) is None

    def waits(self, task: Task) -> list[Wait]:
        found = [Wait(name) for name in task.after if not self._can_be_built_on(name)]
        for name, scope in self._touches_in_progress.meetings(scopes_of(task.touches)).items():
            if name != task.name and name not in task.after and self._is_in_the_way(name):
                found.append(Wait(name, scope.text))
        return found

    def _is_landed_or_proposed(self, name: str) -> bool:
        if name in self._parked:
            return False
        return self.has_landed(name) or start.proposed_tip(self._session, name) is not None

    @cached_property
    def _parked(self) -> Collection[str]:
        return parking.parked(self._session.repo).keys()

    def waits_among(self, ready: Sequence[Task]) -> dict[str, list[Wait]]:
        """What each of these would wait for if they were started in turn, as far as they can be."""
        started = ScopeIndex(self._session.repo.ignore_case)
        found = {}
        for task in ready:
            scopes = scopes_of(task.touches)
            found[task.name] = [Wait(name, x.text) for name, x in started.meetings(scopes).items()]
            if not found[task.name]:
                started.add(task.name, scopes)
        return found

    def _is_at_work(self, name: str) -> bool:
        """One that waits for a person holds back only those that come after it."""
        if name in self._parked:
            return False
        member = names.worktree_of(self._session, name)
        if member is None or not self.has_landed(name):
            return True
        # A plan stays open if its work lands by hand.
        return member.worktree.present() and bool(member.worktree.dirty_paths())

    @cached_property
    def _touches_in_progress(self) -> ScopeIndex:
        """Of the backlog's started tasks, and of every other agent that has an open plan."""
        index = ScopeIndex(self._session.repo.ignore_case)
        for task in self.in_progress:
            index.add(task.name, scopes_of(task.touches))
        for agent, touches in touches_of_plans(self._session).items():
            index.add(agent, scopes_of(touches))
        return index


def touches_of_plans(session: Session) -> dict[str, Sequence[str]]:
    """For each agent that has an open plan."""
    agents = [member.agent for member in session.everyone if not member.ignored]
    written = records.read(session.repo, agents)
    return {agent: found.plans[-1].touches for agent, found in written.items() if found.plans}


def scopes_of(touches: Sequence[str]) -> list[Scope]:
    return [Scope.of_pattern(pattern) for pattern in touches if is_within_limits(pattern)]
