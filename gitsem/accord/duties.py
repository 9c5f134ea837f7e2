"""Telling an agent, once, what its branch owes, so that it never has to look that up."""

from collections.abc import Collection

from gitsem.history import file_kinds
from gitsem.store import notices
from gitsem.store.session import Session

_IN_WORDS = {
    "plan": 'a plan first (git plan -m "GOAL")',
    "why": '-m "Why: REASON" in each git commit',
    "test": "a new test file",
}


def owed(session: Session) -> tuple[str, ...]:
    """What the caller's branch owes."""
    branch = session.repo.here.branch
    return () if session.repo.is_trunk(branch) else file_kinds.required(session.config, branch)


def untold(session: Session, besides: Collection[str] = ()) -> list[str]:
    """A line on the duties that the caller has not heard of. `besides` it is learning otherwise.

    An agreement is left out: it is asked for when there is somebody to agree with.
    """
    duties = [duty for duty in owed(session) if duty in _IN_WORDS]
    if not duties or not notices.first_time(session.db, session.agent, f"duties {session.me.id}"):
        return []
    news = [_IN_WORDS[duty] for duty in duties if duty not in besides]
    return [f"landing needs {'; '.join(news)}"] if news else []
