"""The caller's side of the queue: making a request, following it, and taking its result."""

import time
from collections.abc import Callable, Sequence

from gitsem import identity, text
from gitsem.claims import leases
from gitsem.errors import GitsemError, Hint, UsageError
from gitsem.git.refs import Overtaken
from gitsem.git.run import GitError, Oid
from gitsem.git.working_tree import checkout
from gitsem.history import work_start
from gitsem.history.standing import TargetHistory
from gitsem.landing import (
    caller_environment,
    change,
    codec,
    fence,
    head_start,
    queue,
    worker_control,
)
from gitsem.landing.model import Kind, Reason, Request, State
from gitsem.store import audit, notices
from gitsem.store.intents import intent_of
from gitsem.store.roster import Member
from gitsem.store.session import Session

_QUICK_POLL_SECONDS, _POLL_SECONDS = 0.005, 0.03
_QUICK_FOR_SECONDS = 2  # while a wait is that young, 30 ms more would be felt
_MOST_RESTARTS = 8


def identify(session: Session, typed: str | None, *, keep_name: bool = False) -> tuple[str, Oid]:
    """The branch that the caller means, and its tip.

    What is no branch goes by its commit id or, with `keep_name`, by the name that was typed.
    """
    repo, here = session.repo, session.repo.here
    if typed is None or typed in ("HEAD", "@"):
        if operation := here.operation():
            hint = Hint("see what is left to do:", "git status")
            raise UsageError(f"this worktree is in the middle of a {operation}; finish it", [hint])
        if here.head is None:
            raise UsageError("there is no commit here to land; name a branch")
        return here.branch or here.head, here.head
    branch = typed.removeprefix("refs/heads/")
    if tip := repo.tip(branch):
        return branch, tip
    if commit := here.git.resolve(typed):
        return (typed if keep_name else commit), commit
    meant = identity.AGENT_BRANCH + branch
    hints = [Hint("did you mean:", text.command("git", "land", meant))] if repo.tip(meant) else []
    raise UsageError(f"there is no branch {text.quoted(typed)}", hints)


def draft(
    session: Session, branch: str, source: Oid, kind: Kind, base: Oid | None = None
) -> Request:
    """A request on behalf of the branch's agent, not yet in the queue."""
    owner, agent = _owner(session, branch, source)
    intent = text.clean(intent_of(session, agent, source))[: text.MAX_TEXT]
    now = time.time()
    return Request(
        kind=kind,
        branch=branch,
        agent=agent,
        source=source,
        base=base,
        worktree=owner.id if owner else None,
        intent=intent or f"land {branch}",
        sandbox=worker_control.sandbox_for(session),
        created=now,
        followed=now,
    )


def _owner(session: Session, branch: str, source: Oid) -> tuple[Member | None, str]:
    """The worktree that has the branch, if any does, and the branch's agent."""
    owner = next((m for m in session.members if m.worktree.branch == branch), None)
    is_detached_here = owner is None and branch == source == session.repo.here.head
    if owner == session.me or is_detached_here:
        return session.me, session.agent
    if owner:
        return owner, owner.agent
    agent = identity.name_in_branch(branch) or leases.last_claimant_on(session.db, branch)
    return None, agent or session.agent


def enqueue(session: Session, request: Request) -> Request:
    """Add the request, or pick up the one that an earlier call for the same commit left."""
    db, target = session.db, request.base or session.repo.destination.tip
    if unseen := _unseen_result(session, request, target):
        return unseen
    if request.mode.is_plain_land:  # a branch that is fenced out must not keep its own fence up
        request = request._replace(renews_leases=not _is_fenced(session, request, target))
    with db.transaction():
        last = queue.latest(db, request.kind, request.branch, request.base)
        if last and last.source == request.source and last.is_active:
            queue.move_to_sandbox(db, last, request.sandbox)
            request = queue.take_over_wishes(db, last, request)
        else:
            if last and last.state in (State.QUEUED, State.HELD):
                request = request._replace(id=last.id)  # a newer commit keeps the branch's place
            request = queue.add(db, request)
            what = f"{request.branch} at {request.source[:12]}"
            audit.record(db, request.agent, codec.shown_kind(request), what)
        if request.sandbox == worker_control.this_sandbox():  # its variables hold only there
            caller_environment.keep(db.folder, request)
        if request.renews_leases:
            leases.renew(db, request.agent)
        if request.worktree == session.me.id:
            session.sign_in()
    worker_control.ensure_worker(session, request.lane)
    return request


def _unseen_result(session: Session, request: Request, target: Oid) -> Request | None:
    """The same request from before, if nobody has seen its result and that still holds."""
    last = queue.latest(session.db, request.kind, request.branch, request.base)
    if last is None or last.source != request.source or last.reported:
        return None
    result = last.result
    if last.state is State.LANDED and session.repo.git.contains(target, result.commit or target):
        return None if TargetHistory(session).is_undone(result.landings) else last
    # Other bounces are cheap to find again, and their causes may have passed.
    failed_the_gate = last.state is State.BOUNCED and result.reason is Reason.GATE
    has_same_gate = last.new_gate == request.new_gate
    return last if failed_the_gate and has_same_gate and result.base == target else None


def _is_fenced(session: Session, request: Request, target: Oid) -> bool:
    if not leases.live(session.db, request.agent):
        return False  # it has nothing to renew
    return bool(fence.problems(session, change.on_its_branch(session.repo.git, request, target)))


def follow(
    session: Session,
    followed: Sequence[Request],
    timeout: float | None,
    progress: Callable[[Request], None],
) -> list[Request]:
    """Wait for results. Requests that are still active at the timeout keep their places."""
    db, now = session.db, time.monotonic()
    deadline = now + (timeout or float("inf"))
    next_look, restarts = now + 1, 0
    while True:
        followed = [_reread(session, request) for request in followed]
        waiting = [request for request in followed if request.is_active]
        if not waiting or time.monotonic() >= deadline:
            return followed
        progress(waiting[0])
        if time.monotonic() >= next_look:
            restarts = _look_after_worker(session, waiting, restarts)
            next_look = time.monotonic() + 2 + restarts
        active = queue.count_active(db)
        if active == 1 and time.monotonic() < now + _QUICK_FOR_SECONDS:
            time.sleep(_QUICK_POLL_SECONDS)
        else:
            time.sleep(_POLL_SECONDS * min(1 + active / 4, 16))


def _look_after_worker(session: Session, waiting: Sequence[Request], restarts: int) -> int:
    """Start a worker if the last has died. Returns how often in a row that has been needed."""
    db, lane = session.db, waiting[0].lane
    if queue.spans_sandboxes(db):  # only another sandbox's worker asks whether anybody waits
        for request in waiting:
            queue.mark_followed(db, request)
    if worker_control.is_worker_running(db, lane):
        return 0
    if restarts >= _MOST_RESTARTS:
        hint = Hint("read why:", text.command("tail", head_start.log_path(session.repo.common_dir)))
        raise GitsemError("the queue's worker stops as soon as it starts", [hint])
    worker_control.ensure_worker(session, lane)
    return restarts + 1


def _reread(session: Session, request: Request) -> Request:
    if current := queue.get(session.db, request.id):
        return current
    raise GitsemError(f"the queue lost its entry for {request.branch}", [Hint("", "git land")])


def acknowledge(session: Session, request: Request) -> None:
    """Note that the caller has the result, so that its inbox need not repeat it."""
    with session.db.transaction():
        queue.mark_reported(session.db, request)
        if request.mode.is_plain_land and request.agent == session.agent:
            notices.withdraw(session.db, request.agent, queue.notice_topic(request))
            if request.result.reason is Reason.CONFLICT:  # the bounce says it all, and what to do
                notices.withdraw_moves(session.db, request.agent, lambda _: True)


def run_to_the_end(
    session: Session, request: Request, progress: Callable[[Request], None]
) -> Request:
    """Queue a request and wait for its result, however long that takes."""
    [finished] = follow(session, [enqueue(session, request)], None, progress)
    acknowledge(session, finished)
    return finished


def bring_up_to_date(session: Session, request: Request) -> bool:
    """Move the caller's landed branch to what landed. False if that might disturb something."""
    session.refresh()
    here, new = session.repo.here, request.result.commit
    if new is None or (here.branch, here.head) != (request.branch, request.source):
        return False
    if new == request.source:
        return True
    if here.dirty_paths():
        return False
    try:
        checkout.move_branch(session.repo, request.branch, request.source, new, "gitsem: landed")
    except (checkout.Blocked, Overtaken, GitError):
        return False
    work_start.note(session, request.branch, request.worktree, new, begun=False)
    notices.withdraw_moves(session.db, request.agent, lambda x: here.git.contains(new, Oid(x)))
    return True
