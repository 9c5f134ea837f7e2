"""What is due before and after every verb and hook, since no daemon does it.

Most steps have nothing to do. Each finds that out cheaply, and only then imports what does the
work.
"""

import contextlib
import os
import time

from gitsem import __version__, text
from gitsem.app import background
from gitsem.claims import leases
from gitsem.errors import ConfigError, Refusal
from gitsem.install import git_hooks
from gitsem.store.session import Session


def before_command(session: Session, *, must_be_current: bool = False) -> None:
    """Bring the sidecar up to date. Call it once the input is known to be good: it writes.

    With `must_be_current`, refuse if other clones cannot be heard from now.
    """
    session.record_worktrees()
    leases.sweep(session.db)
    _take_in_guard_events(session)
    _tell_of_freed_scopes(session)
    _look_after_git_hooks(session)
    _finish_interrupted_checkouts(session)
    _fetch_from_other_clones(session, insist=must_be_current)
    follow_target(session)
    _resume_queue(session)
    session.remember_config()
    if must_be_current and session.offline:
        raise session.offline


def after_command(session: Session) -> list[str]:
    """Tell other clones what has changed. Returns remarks for the caller."""
    if not session.repo.shared:
        return []
    if session.in_hook:
        background.request_sync(session)
        return []
    if session.offline:
        return _offline_remarks(session, session.offline)
    from gitsem.remote import sync

    try:
        if not sync.send(session, 0):
            background.request_sync(session)
    except Refusal as error:
        return _offline_remarks(session, error)
    return []


def follow_target(session: Session) -> None:
    """Take note of any move of the target. No hook runs after a fetch, so each command asks."""
    with contextlib.suppress(ConfigError):  # for the verbs that need the file to report
        session.require_valid_config()
        target = session.repo.target_if_any
        if target and session.last_seen(target) != target.tip:
            from gitsem.landing import target_moves

            target_moves.take_note(session, target)


def hear_of_landings(session: Session) -> None:
    """Take in the landings that other clones have noted since the last look."""
    from gitsem.store import landings

    if not (notes := session.repo.git.resolve(landings.REF)):
        session.db.run("INSERT OR IGNORE INTO meta VALUES ('heard', '')")
    elif session.db.get("heard") != notes:
        from gitsem.landing import target_moves

        target_moves.hear_of_landings(session, notes)


def _take_in_guard_events(session: Session) -> None:
    folder = os.path.join(session.repo.state_dir, "guard", "spool")
    if _has_files(folder):
        from gitsem.guard import spool

        spool.take_in(session.db, folder)


def _tell_of_freed_scopes(session: Session) -> None:
    if session.db.value("SELECT 1 FROM open_work WHERE agent = ? AND NOT freed", session.agent):
        from gitsem.claims import open_work

        open_work.tell_freed(session)


def _look_after_git_hooks(session: Session) -> None:
    git_hooks.repair(session.repo)
    if session.db.get("version") != __version__:
        git_hooks.renew(session.repo)
        session.db.put("version", __version__)


def _finish_interrupted_checkouts(session: Session) -> None:
    if _has_files(os.path.join(session.repo.state_dir, "moving")):
        from gitsem.git import journal

        journal.recover(session.repo)


def _fetch_from_other_clones(session: Session, *, insist: bool) -> None:
    if not session.repo.shared or session.in_hook:
        return
    from gitsem.remote import sync

    session.offline = sync.receive_if_possible(session, insist=insist)
    session.reread_config()
    hear_of_landings(session)


def _resume_queue(session: Session) -> None:
    """Restart a worker that died, and record the pushes that have arrived."""
    unfinished = "'queued', 'running', 'resolving', 'pushing'"
    if session.db.value(f"SELECT 1 FROM queue WHERE state IN ({unfinished})"):
        from gitsem.landing import worker_control
        from gitsem.landing.publish import pushes

        worker_control.revive(session)
        pushes.complete(session)


def _has_files(folder: str) -> bool:
    return os.path.isdir(folder) and bool(os.listdir(folder))


def _offline_remarks(session: Session, cause: Refusal) -> list[str]:
    ago = text.duration(time.time() - (session.db.get("fetched") or time.time()))
    return [
        *f"note: {cause.message}".split("\n"),
        f"note: other clones were last heard {ago} ago; they hear of this once that is over",
    ]
