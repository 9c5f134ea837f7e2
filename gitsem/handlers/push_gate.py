"""Gating a push to the target, for the pusher's pre-push hook and the server's pre-receive."""

from gitsem.app import landing_report
from gitsem.landing import client
from gitsem.landing.model import Request, State
from gitsem.store.session import Session


def is_null(commit: str) -> bool:
    """Whether it is the id that git gives a hook for a ref that is absent."""
    return not commit.strip("0")


def require_pass(session: Session, request: Request, *, retry: str) -> Request:
    """Put a push through every check and the gate. Raises its refusal, which ends in `retry`."""
    finished = client.run_to_the_end(session, request, landing_report.Progress(session))
    if finished.state is not State.PUSHING:
        raise landing_report.refusal(session, finished, retry, "push refused")
    return finished
