"""How the target stands: whether it fails the gate, and how it differs from its upstream."""

import time
from typing import Any, NamedTuple

from gitsem import text
from gitsem.git import log
from gitsem.history import upstream
from gitsem.landing import red
from gitsem.landing.red import Red
from gitsem.store import upstreams
from gitsem.store.session import Session


class Upstream(NamedTuple):
    name: str
    ahead: int  # how many commits the target has that the upstream lacks
    behind: int
    next: list[str]  # the commands that bring the two level
    fetched: float | None  # when a sync last did that


def as_json(session: Session) -> dict[str, Any]:
    failure, followed = _red(session), _upstream(session)
    return {"red": failure and failure._asdict(), "upstream": followed and followed._asdict()}


def in_words(session: Session) -> list[str]:
    """A line for each thing about the target that somebody should act on."""
    if session.repo.target_if_any is None:
        return []
    lines, name = [], session.repo.destination.name
    if failure := _red(session):
        ago = text.duration(time.time() - failure.since)
        repair = "git land --first BRANCH"
        lines.append(f"{name} is red: it has failed the gate for {ago}. Land a repair: {repair}")
    elif red.last_seen(session):
        lines.append(f"{name} was red, and has moved since. To test it: git sem doctor --gate")
    if not failure and (victims := red.victims(session)):
        waiting = text.listed([request.branch for request in victims])
        lines.append(f"bounced through no fault of their own: {waiting}. Run: git land --retry")
    if followed := _upstream(session):
        lines += _about_upstream(session, followed)
    return lines


def _about_upstream(session: Session, followed: Upstream) -> list[str]:
    link = upstream.outward(session.repo)
    when = "gitsem has not fetched it yet"
    if followed.fetched:
        when = f"fetched {text.duration(time.time() - followed.fetched)} ago"
    counts = {"ahead of": followed.ahead, "behind": followed.behind}
    where = " and ".join(f"{count} {side}" for side, count in counts.items() if count)
    if link is None:
        return [f"{followed.name}: {when}"] if followed.fetched else []
    run = f". Run: {' && '.join(followed.next)}" if followed.next else ""
    return [f"{link.ours.name} is {where or 'level with'} {followed.name} ({when}){run}"]


def _red(session: Session) -> Red | None:
    failure = red.last_seen(session)
    return failure if failure and failure.commit == session.repo.destination.tip else None


def _upstream(session: Session) -> Upstream | None:
    """As last fetched. A target that is the host's own branch is always level with it."""
    repo, link = session.repo, upstream.outward(session.repo)
    theirs = link.theirs if link else repo.upstream
    last = upstreams.last_fetch(session.db, theirs) if theirs else None
    if link is None:
        return Upstream(theirs.name, 0, 0, [], last.at) if theirs and last else None
    ahead = len(upstream.outgoing(repo.git, link))
    behind = len(log.ids(repo.git, [link.theirs.tip, f"^{link.ours.tip}"]))
    commands = ["git land --sync"] if behind else []
    published = upstreams.publications(session.db, link.theirs)
    if ahead and not published:
        was_copied = upstream.was_copied(repo.git, link)  # a push would repeat those
        commands.append("git land --publish --pr" if was_copied else "git land --publish")
    elif ahead and published[0].source != link.ours.tip:
        commands.append("git land --publish --pr")
    return Upstream(link.theirs.name, ahead, behind, commands, last.at if last else None)
