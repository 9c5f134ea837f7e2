"""The queue's other commands: cancel, promote, retry, and those that follow a person's decision."""

from gitsem.accord import review
from gitsem.accord.rejections import Rejection
from gitsem.errors import ConfigError, Hint
from gitsem.landing import caller_environment, client, queue, red, worker_control
from gitsem.landing.model import Kind, Request, Result, State
from gitsem.landing.publish import holds
from gitsem.store import audit, notices, runs
from gitsem.store.notices import Notice
from gitsem.store.session import Session


def cancel(session: Session, branch: str) -> list[Request]:
    """Take the branch's requests out of the queue, and return them."""
    db = session.db
    with db.transaction():
        found = list(filter(_can_be_cancelled, queue.of_branch(db, branch)))
        for request in found:
            queue.transition(db, request, State.CANCELLED)
            audit.record(db, session.agent, "cancel", f"{branch} at {request.source[:12]}")
            if request.agent != session.agent:
                words = f"{session.agent} took {branch} out of the queue"
                notices.post(db, request.agent, Notice("cancelled", session.agent, words))
    caller_environment.discard_unneeded(db)
    if any(request.state is State.HELD for request in found):
        review.withdraw_held(session.repo, branch)
    runs.wake(db.folder)
    return [request._replace(state=State.CANCELLED, result=Result()) for request in found]


def _can_be_cancelled(request: Request) -> bool:
    is_moving_the_target = request.result.commit is not None
    return request.state is State.HELD or (request.is_active and not is_moving_the_target)


def resume_accepted(session: Session) -> list[Request]:
    """Queue again the held requests that wait for nothing more. Returns this sandbox's."""
    db, accepted = session.db, review.accepted(session.repo)
    resumed = []
    for request in queue.in_state(db, State.HELD):
        is_current = session.repo.tip(request.branch) in (None, request.source)
        is_accepted = all(item.id in accepted for item in request.result.review)
        if request.mode.is_plain_land and is_current and is_accepted:
            queue.transition(db, request, State.QUEUED)
            if request.sandbox == worker_control.this_sandbox():
                resumed.append(request)
    for lane in {request.lane for request in resumed}:
        worker_control.ensure_worker(session, lane)
    return resumed


def promotion(session: Session) -> Request:
    """A request to land the staging branch on the target."""
    staging = session.repo.destination
    if staging == session.repo.target:
        hint = Hint("to have one:", "git sem init --staging staging")
        raise ConfigError("there is no staging branch to promote", [hint])
    request = client.draft(session, staging.name, staging.tip, Kind.PROMOTE)
    return request._replace(agent=session.agent, worktree=None, intent=f"promote {staging.name}")


def retries(session: Session, kind: Kind) -> list[Request]:
    """A new request for each unchanged branch that bounced through no fault of its own."""
    drafts = []
    for bounced in red.victims(session):
        queue.mark_reported(session.db, bounced)  # or the new request would be given that result
        draft = client.draft(session, bounced.branch, bounced.source, kind)
        drafts.append(draft._replace(agent=bounced.agent, worktree=bounced.worktree))
    return drafts


def bounce_rejected(session: Session, rejection: Rejection) -> None:
    """End the wait of the branch that the rejected item held back."""
    for request in queue.in_state(session.db, State.HELD):
        if request.branch == rejection.item.held_branch:
            result = Result(base=request.result.base, problems=[holds.problem(rejection)])
            with session.db.transaction():
                queue.transition(session.db, request, State.BOUNCED, result)
                notices.withdraw(session.db, request.agent, queue.notice_topic(request))
    caller_environment.discard_unneeded(session.db)
