"""Refusals and bounces that are still open, and when they count as abandoned."""

import time
from collections.abc import Collection
from typing import NamedTuple

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.claims import leases, open_work, waiters
from gitsem.git import log
from gitsem.git.repo import Repo
from gitsem.landing import queue
from gitsem.landing.model import Reason, Request
from gitsem.store.session import Session


class Task(NamedTuple):
    """Work that an agent was refused, or that bounced, and that it has not finished."""

    item: ReviewItem  # as the review list would show it
    since: float  # when the agent last tried
    command: str  # takes it up again
    refusals: list[int]
    bounce: Request | None = None

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def departure(self) -> str:
        """On record from when the agent stops with it open until it tries again."""
        return f"{self.id} {self.since}"


def tasks(session: Session, agent: str | None = None) -> list[Task]:
    """One agent's open tasks, or everybody's."""
    return _refusals(session, agent) + _bounces(session, agent)


def _refusals(session: Session, only: str | None) -> list[Task]:
    groups: dict[tuple[str, str | None, str], list[open_work.Refused]] = {}
    for refused in open_work.listed(session.db, only):
        groups.setdefault((refused.agent, refused.holder, refused.intent), []).append(refused)
    found = []
    in_line = {w.agent: w.seen for w in waiters.everyone(session.db)} if groups else {}
    for (agent, holder, intent), group in groups.items():
        paths = [x.scope.text for x in group]
        words = f"was refused {text.listed(paths, 3)} and has not come back to it"
        key = str(group[-1].id)
        item = review.new_item(
            ReviewKind.ABANDONED,
            agent=agent,
            against=holder,
            words=words,
            key=key,
            paths=paths,
            goal=intent,
        )
        since = max(in_line.get(agent, 0), *(x.at for x in group))
        command = open_work.command(session, group)
        found.append(Task(item, since, command, refusals=[x.id for x in group]))
    return found


def _bounces(session: Session, only: str | None) -> list[Task]:
    repo = session.repo
    bounced = list(filter(_is_owed, queue.standing_bounces(session.db, only)))
    accepted = review.accepted(repo) if bounced else set()
    found = []
    for request in bounced:
        words = f"{request.branch} bounced ({request.result.reason}) and has not landed since"
        key = f"{request.source} {request.created}"
        item = review.new_item(
            ReviewKind.ABANDONED, agent=request.agent, words=words, key=key, goal=request.purpose
        )
        deleted = not repo.tip(request.branch)
        redone = deleted and queue.has_agent_landed_since(session.db, request)
        if not (item.id in accepted or redone or _arrived(repo, request)):
            again = request._replace(branch=request.source) if deleted else request
            command = again.command("--timeout", "90s")
            found.append(
                Task(item, since=request.created, command=command, refusals=[], bounce=request)
            )
    return found


def _is_owed(bounce: Request) -> bool:
    """What a person has rejected, or tried to undo, is no agent's open task."""
    return bounce.result.reason is not Reason.REJECTED and not bounce.by_person


def _arrived(repo: Repo, request: Request) -> bool:
    """Whether its commits reached the target outside the queue, rebased or not."""
    trunks = repo.landed_tips
    missing = log.commits(repo.git, [request.source, *(f"^{trunk}" for trunk in trunks)])
    since = log.commits(repo.git, [*trunks, f"^{request.source}"]) if missing else []
    landed = {(commit.authored, commit.subject) for commit in since}
    return all((c.authored, c.subject) in landed for c in missing if len(c.parents) < 2)


def leave(session: Session, task: Task) -> bool:
    """Record that the caller has stopped with this open. True if that is news."""
    adding = "INSERT OR IGNORE INTO departures VALUES (?, ?)"
    return session.db.run(adding, session.agent, task.departure).rowcount > 0


def abandoned(session: Session) -> list[ReviewItem]:
    """The tasks whose agent stopped without them, or has been idle for as long as a claim lasts."""
    db, now = session.db, time.time()
    if not (found := tasks(session)):
        return []
    active = {lease.agent for lease in leases.live(db)}
    active |= {w.agent for w in waiters.everyone(db) if w.seen > now - waiters.RESERVED_SECONDS}
    departures = set(db.rows("SELECT agent, work FROM departures"))
    return [
        task.item
        for task in found
        if (task.item.agent, task.departure) in departures
        or (task.item.agent not in active and task.since < now - session.config.claims_ttl)
    ]


def dismiss(session: Session, ids: Collection[str]) -> None:
    """Close the tasks that a person has accepted. For a bounce, the review list does that."""
    open_work.close(session.db, [r for t in tasks(session) if t.id in ids for r in t.refusals])
