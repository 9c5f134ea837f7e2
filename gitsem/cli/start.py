"""What is due at the start of every verb and hook, since no daemon does it."""

import contextlib
import os

from gitsem.adapters import hook_install
from gitsem.claims import leases
from gitsem.errors import ConfigError
from gitsem.store.session import Session


def start(folder: str | None = None) -> Session:
    return tidy(Session(folder))


def tidy(session: Session) -> Session:
    """Call it once the input is known to be good: it is the first thing that writes."""
    if session.members:  # the roll call finds the dead holders
        leases.sweep(session.db)
    spooled = os.path.join(session.repo.state_dir, "guard", "spool")
    if os.path.isdir(spooled) and os.listdir(spooled):
        from gitsem.adapters.agents import spool

        spool.take_in(session.db, spooled)
    if session.db.value("SELECT 1 FROM open_work WHERE agent = ? AND NOT freed", session.agent):
        from gitsem.claims import open_work

        open_work.tell_freed(session)
    hook_install.reseat(session.repo)
    interrupted = os.path.join(session.repo.state_dir, "moving")
    if os.path.isdir(interrupted) and os.listdir(interrupted):
        from gitsem.git import journal

        journal.recover(session.repo)
    follow_target(session)
    if session.db.value("SELECT 1 FROM queue WHERE state IN ('queued', 'running', 'pushing')"):
        from gitsem.landing import upkeep

        upkeep.resume(session)
    return session


def follow_target(session: Session) -> None:
    """No hook runs after a fetch, so each command asks whether the target has moved."""
    with contextlib.suppress(ConfigError):  # for the verbs that need the file to report
        _ = session.config  # it may say that the target is upstream
        target = session.repo.target_if_any
        if target and session.db.get(f"seen {target.ref}") != target.tip:
            from gitsem.landing import following

            following.take_note(session, target)
