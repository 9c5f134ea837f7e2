"""A red target: one that fails the gate by itself. Since when, and who waits for its repair."""

import json
import time
from typing import NamedTuple

from gitsem import text
from gitsem.gate import selection
from gitsem.git.run import Oid
from gitsem.landing import queue
from gitsem.landing.model import Cause, Request
from gitsem.store import landings, notices
from gitsem.store.landing_note import GateStatus, Landing
from gitsem.store.notices import Notice
from gitsem.store.session import Session

_KEY = "red"


class Red(NamedTuple):
    commit: Oid  # the last that was seen to fail
    since: float  # when the first was, with no pass in between


def last_seen(session: Session) -> Red | None:
    """The latest failure that no pass has followed. The target may have moved since."""
    stored = session.db.get(_KEY)
    if not stored:
        return None
    commit, since = json.loads(stored)
    return Red(commit, since)


def note_failure(session: Session, commit: Oid) -> None:
    """The gate has failed on this commit, which counts if it is the target's tip."""
    if commit == session.repo.destination.tip:
        earlier = last_seen(session)
        session.db.put(_KEY, json.dumps([commit, earlier.since if earlier else time.time()]))


def note_pass(session: Session) -> list[Request]:
    """The target passes the gate. Tells those whom it had bounced, and returns their requests."""
    if last_seen(session) is None:
        return []
    victims = _tell_victims(session, "is green again")
    session.db.put(_KEY, None)
    return victims


def note_landing(session: Session, landing: Landing) -> list[Request]:
    """As `note_pass`, if this landing shows that the target passes."""
    if last_seen(session) is None or not _passed_in_full(session, landing):
        return []
    return note_pass(session)


def _passed_in_full(session: Session, landing: Landing) -> bool:
    if landing.gate is None or landing.gate.status != GateStatus.PASSED:
        return False
    return not selection.may_be_partial(session.repo.git, landing.gate, landing.commit)


def note_move(session: Session, tip: Oid) -> None:
    """The target has been found at `tip`, where a commit made by hand may have repaired it."""
    red = last_seen(session)
    if red is None or red.commit == tip:
        return
    newest = landings.among(session.repo.git, "-1", tip)
    if newest and _passed_in_full(session, newest[0]):
        note_pass(session)
    else:
        _tell_victims(session, "has moved since it failed the gate, and may be green again")


def victims(session: Session) -> list[Request]:
    """The bounces, through no fault of their own, of branches that have not changed since."""
    return [
        request
        for request in queue.standing_bounces(session.db, None)
        if request.mode.is_plain_land
        and request.result.cause in (Cause.TARGET, Cause.ENVIRONMENT)
        and _is_unchanged(session, request)
    ]


def _is_unchanged(session: Session, request: Request) -> bool:
    is_detached = request.branch == request.source
    branch = None if is_detached else request.branch
    return session.tip_of(branch, session.member(request.worktree)) == request.source


def _tell_victims(session: Session, news: str) -> list[Request]:
    db, target = session.db, session.repo.destination.name
    found = victims(session)
    for request in found:
        if notices.first_time(db, request.agent, f"{news} {request.id}"):
            again = text.command("git", "land", request.branch)
            notice = Notice("green", "gitsem", f"{target} {news}. To try again: {again}")
            notices.post(db, request.agent, notice, queue.notice_topic(request))
    return found
