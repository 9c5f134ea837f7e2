"""Gating a push to the target, for the pusher's pre-push hook and the server's pre-receive."""

from gitsem.app import landing_report
from gitsem.gate import selection
from gitsem.git.repo import Target
from gitsem.git.run import Git, Oid
from gitsem.landing import client
from gitsem.landing.model import Kind, Request, State
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session


def is_null(commit: str) -> bool:
    """Whether it is the id that git gives a hook for a ref that is absent."""
    return not commit.strip("0")


def require_pass(session: Session, request: Request, *, retry: str) -> Request:
    """Put a push through the queue. Raises its refusal, which ends in `retry`."""
    finished = client.run_to_the_end(session, request, landing_report.Progress(session))
    passed = State.PASSED if request.mode.only_reports else State.PUSHING
    if finished.state is not passed:
        raise landing_report.refusal(session, finished, retry, "push refused")
    return finished


def owes_a_full_run(git: Git, target: Target, landing: Landing) -> bool:
    """Whether it landed on a staging branch, with a gate that may have left tests out."""
    is_on_target = landing.target in (target.name, target.branch)
    return not is_on_target and selection.may_be_partial(git, landing.gate, landing.commit)


def require_full_run(session: Session, old: Oid, landing: Landing) -> None:
    """Gate a push from `old` to that landing as a promotion would: it has had its checks."""
    request = client.draft(session, landing.commit, landing.commit, Kind.RETEST, old)
    require_pass(session, request, retry="git land --promote")
