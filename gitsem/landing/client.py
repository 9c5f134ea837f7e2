"""The caller's side of the queue: making an entry, following it, and taking its result."""

import time
from collections.abc import Callable, Sequence

from gitsem import identity, text
from gitsem.claims import leases
from gitsem.errors import GitsemError, Hint, UsageError
from gitsem.gate import environment
from gitsem.git import checkout
from gitsem.git.refs import Overtaken
from gitsem.git.run import GitError, Oid
from gitsem.history import work_start
from gitsem.landing import fence, queue, worker_control
from gitsem.landing.publish import after_landing
from gitsem.landing.queue import Entry, Result
from gitsem.store import audit, notices
from gitsem.store.intents import intent_of
from gitsem.store.session import Session

_POLL_SECONDS = 0.03
_MOST_RESTARTS = 8


def identify(session: Session, typed: str | None, kind: str) -> tuple[str, Oid]:
    """The branch and its tip. A detached HEAD goes by its commit id."""
    repo, here = session.repo, session.repo.here
    if typed in (None, "HEAD", "@"):
        if operation := here.operation():
            hint = Hint("see what is left to do:", "git status")
            raise UsageError(f"this worktree is in the middle of a {operation}; finish it", [hint])
        if here.head is None:
            raise UsageError("there is no commit here to land; name a branch")
        return here.branch or here.head, here.head
    assert typed is not None
    branch = typed.removeprefix("refs/heads/")
    if tip := repo.tip(branch):
        return branch, tip
    if commit := here.git.resolve(typed):
        return (typed if kind == "check" else commit), commit
    meant = identity.AGENT_BRANCH + branch
    hints = [Hint("did you mean:", text.command("git", "land", meant))] if repo.tip(meant) else []
    raise UsageError(f"there is no branch {text.quoted(typed)}", hints)


def draft(session: Session, branch: str, source: Oid, kind: str, base: Oid | None = None) -> Entry:
    """An entry on behalf of the branch's agent."""
    owner = next((m for m in session.members if m.worktree.branch == branch), None)
    if owner == session.me or (owner is None and source == session.repo.here.head == branch):
        owner, agent = session.me, session.agent
    elif owner:
        agent = owner.agent
    else:
        agent = (
            identity.name_in_branch(branch)
            or session.db.value("SELECT agent FROM leases WHERE branch = ? ORDER BY -id", branch)
            or session.agent
        )
    intent = text.clean(intent_of(session, agent, source))[: text.MAX_TEXT] or f"land {branch}"
    now, worktree = time.time(), owner.id if owner else None
    return Entry(
        *(0, kind, branch, agent, source, base, worktree, intent, worker_control.realm()),
        *(False, now, now, "queued", Result(), False),
    )


def enqueue(session: Session, entry: Entry) -> Entry:
    """Add the entry, or pick up the one that an earlier call for the same commit left."""
    db, target = session.db, entry.base or session.repo.destination.tip
    unseen = "branch = ? AND source = ? AND kind = ? AND state = 'landed' AND NOT reported"
    landed = queue.select(db, unseen, entry.branch, entry.source, entry.kind)[-1:]
    news = next(
        (e.id for e in landed if session.repo.git.contains(target, e.result.commit or target)), 0
    )
    if entry.is_for_landing:
        holds = leases.live(db, entry.agent)
        fenced = holds and fence.check(session, fence.as_it_stands(session, entry, target))
        entry = entry._replace(renews=not fenced)
    with db.transaction():
        same = "kind = ? AND branch = ? AND base IS ? ORDER BY id DESC LIMIT 1"
        last = next(iter(queue.select(db, same, entry.kind, entry.branch, entry.base)), None)
        if last and last.source == entry.source and (_is_news(last, target) or last.id == news):
            return last
        if last and last.source == entry.source and last.active:
            db.run("UPDATE queue SET realm = ? WHERE id = ?", entry.realm, last.id)
            entry = last
        else:
            place = last.id if last and last.state in ("queued", "held") else 0
            entry = queue.add(db, entry._replace(id=place))
            audit.record(db, entry.agent, entry.kind, f"{entry.branch} at {entry.source[:12]}")
        environment.keep(db.folder, entry.id)
        if entry.renews:
            leases.renew(db, entry.agent)
        if entry.worktree == session.me.id:
            session.sign_in()
    worker_control.ensure_worker(session, entry.lane, insist=True)
    return entry


def _is_news(entry: Entry, target: Oid) -> bool:
    """A result that nobody has seen, and that cost a gate run which would only be repeated."""
    if entry.reported or entry.active:
        return False
    return entry.result.reason == "gate" and entry.result.base == target


def follow(
    session: Session,
    followed: Sequence[Entry],
    timeout: float | None,
    progress: Callable[[Entry], None],
) -> list[Entry]:
    """Wait for results. Entries that are still active at the timeout keep their places."""
    db, now = session.db, time.monotonic()
    deadline, next_look, restarts = now + (timeout or float("inf")), now + 1, 0
    while True:
        followed = [_reread(session, entry) for entry in followed]
        waiting = [entry for entry in followed if entry.active]
        if not waiting or time.monotonic() >= deadline:
            return followed
        progress(waiting[0])
        if time.monotonic() >= next_look:
            # Only another realm's worker asks whether anybody is still waiting.
            crowded = db.value(f"SELECT count(DISTINCT realm) > 1 FROM queue WHERE {queue.ACTIVE}")
            for entry in waiting if crowded else ():
                db.run("UPDATE queue SET followed = ? WHERE id = ?", time.time(), entry.id)
            restarted = worker_control.ensure_worker(session, waiting[0].lane, insist=restarts > 0)
            restarts = restarts + 1 if restarted else 0
            if restarts > _MOST_RESTARTS:
                hint = Hint("read why:", text.command("tail", worker_control.worker_log(session)))
                raise GitsemError("the queue's worker stops as soon as it starts", [hint])
            next_look = time.monotonic() + 2 + restarts
        crowd = db.value(f"SELECT count(*) FROM queue WHERE {queue.ACTIVE}")
        time.sleep(_POLL_SECONDS * min(1 + crowd / 4, 16))


def _reread(session: Session, entry: Entry) -> Entry:
    if current := queue.get(session.db, entry.id):
        return current
    raise GitsemError(f"the queue lost its entry for {entry.branch}", [Hint("", "git land")])


def acknowledge(session: Session, entry: Entry) -> None:
    """The caller has the result. If it is the entry's own agent, its inbox need not repeat it."""
    with session.db.transaction():
        session.db.run("UPDATE queue SET reported = 1 WHERE id = ?", entry.id)
        if entry.is_for_landing and entry.agent == session.agent:
            notices.withdraw(session.db, entry.agent, after_landing.topic(entry))


def bring_up_to_date(session: Session, entry: Entry) -> bool:
    """Move the caller's landed branch to what landed, if that can disturb nothing."""
    session.refresh()
    here, new = session.repo.here, entry.result.commit
    if new is None or (here.branch, here.head) != (entry.branch, entry.source):
        return False
    if new == entry.source:
        return True
    if here.dirty_paths():
        return False
    try:
        checkout.move_branch(session.repo, entry.branch, entry.source, new, "gitsem: landed")
    except (checkout.Blocked, Overtaken, GitError):
        return False
    work_start.note(session, entry.branch, entry.worktree, new, begun=False)
    return True
