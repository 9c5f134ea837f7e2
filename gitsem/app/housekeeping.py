"""What is due at the start of every verb and hook, since no daemon does it."""

import contextlib
import os
import time

from gitsem import text
from gitsem.claims import leases
from gitsem.errors import ConfigError, Refusal
from gitsem.install import git_hooks
from gitsem.store import queue_table
from gitsem.store.session import Session


def start(folder: str | None = None) -> Session:
    return tidy(Session(folder))


def tidy(session: Session, *, insist: bool = False) -> Session:
    """Call it once the input is known to be good: it is the first thing that writes."""
    if session.members:  # the roll call finds the dead holders
        leases.sweep(session.db)
    spooled = os.path.join(session.repo.state_dir, "guard", "spool")
    if os.path.isdir(spooled) and os.listdir(spooled):
        from gitsem.guard import spool

        spool.take_in(session.db, spooled)
    if session.db.value("SELECT 1 FROM open_work WHERE agent = ? AND NOT freed", session.agent):
        from gitsem.claims import open_work

        open_work.tell_freed(session)
    git_hooks.reseat(session.repo)
    interrupted = os.path.join(session.repo.state_dir, "moving")
    if os.path.isdir(interrupted) and os.listdir(interrupted):
        from gitsem.git import journal

        journal.recover(session.repo)
    if session.repo.shared and not session.in_hook:
        _fetch(session, insist)
    follow_target(session)
    if queue_table.has_unfinished(session.db):
        from gitsem.landing import worker_control
        from gitsem.landing.publish import pushes

        worker_control.revive(session)
        pushes.complete(session)
    return session


def connected(session: Session) -> Session:
    """As `tidy`, for what must not go by old news."""
    if offline := tidy(session, insist=True).offline:
        raise offline
    return session


def _fetch(session: Session, insist: bool) -> None:
    from gitsem.remote import sync

    session.offline = sync.receive_if_possible(session, insist=insist)
    session.__dict__.pop("config", None)
    hear_of_landings(session)


def hear_of_landings(session: Session) -> None:
    from gitsem.store import landings

    if not (notes := session.repo.git.resolve(landings.REF)):
        session.db.run("INSERT OR IGNORE INTO meta VALUES ('heard', '')")
    elif session.db.get("heard") != notes:
        from gitsem.landing import target_moves

        target_moves.hear_of_landings(session, notes)


def finish(session: Session) -> list[str]:
    """What is due at the end: other clones hear of what has changed. Returns remarks."""
    if not session.repo.shared:
        return []
    from gitsem.app import background_sync

    if session.in_hook:
        background_sync.request(session)
        return []
    from gitsem.remote import sync

    try:
        if session.offline:
            raise session.offline
        if not sync.send(session, 0):
            background_sync.request(session)
    except Refusal as error:
        ago = text.duration(time.time() - (session.db.get("fetched") or time.time()))
        return [
            *f"note: {error.message}".split("\n"),
            f"note: other clones were last heard {ago} ago; they hear of this once that is over",
        ]
    return []


def follow_target(session: Session) -> None:
    """No hook runs after a fetch, so each command asks whether the target has moved."""
    with contextlib.suppress(ConfigError):  # for the verbs that need the file to report
        _ = session.config  # it may say that the target is upstream
        target = session.repo.target_if_any
        if target and session.db.get(f"seen {target.ref}") != target.tip:
            from gitsem.landing import target_moves

            target_moves.take_note(session, target)
