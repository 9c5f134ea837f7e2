"""Moving a target that lives on the remote: with its notes and the claims, in one atomic push."""

import contextlib
from collections.abc import Callable, Sequence

from gitsem import text
from gitsem.accord import review
from gitsem.claims import leases
from gitsem.errors import Refusal, RepositoryError
from gitsem.git import checkout, transport
from gitsem.git.refs import Overtaken, RefUpdate
from gitsem.git.repo import Repo, Target
from gitsem.git.run import GitError, Oid
from gitsem.git.transport import Declined, Offline
from gitsem.landing import queue
from gitsem.landing.publish import after_landing
from gitsem.landing.queue import Entry, Result
from gitsem.remote import sync, turns
from gitsem.remote.link import Link, exchange
from gitsem.store import landings
from gitsem.store.session import Session

_UPLOAD_SECONDS = 1800


def move(
    session: Session,
    onto: Target,
    old: Oid,
    results: Sequence[Result],
    cleared: Callable[[], list[Entry]],
) -> None:
    """`cleared` checks the fence, against the very claims that the push will replace."""
    repo, db, top = session.repo, session.db, results[-1].commit
    assert top
    running: list[Entry] = []
    pushing = False

    def attempt(link: Link) -> None:
        nonlocal pushing
        pushing = False
        faults = sync.take_in(link)
        if fault := faults.get(landings.REF) or faults.get(review.REF):  # ours would replace it
            raise RepositoryError(f"nothing can land until this is repaired: {fault}")
        notes = {update.ref: update for update in sync.pending_notes(link)}
        if repo.git.resolve(onto.ref) != old:
            raise Overtaken
        running[:] = cleared()
        noted = [landings.from_record(record) for result in results for record in result.records]
        items = [item for result in results for item in result.review]
        for update in ([landings.noting(repo, noted)] if noted else []) + review.adding(
            repo, items
        ):
            notes[update.ref] = update._replace(old=link.theirs.get(update.ref))
        done = [lease for entry in running for lease in after_landing.spent(session, entry, top)[0]]
        with db.rehearsal():
            leases.end(db, done, "landed")
            planned = link.next_board()._replace(line=turns.without_us(link))
        pushing = True
        link.push(planned, [RefUpdate(f"refs/heads/{onto.branch}", top, old), *notes.values()])
        sync.take_in(link)
        _finish(session, onto, list(zip(running, results, strict=True)))

    try:
        transport.push_large_files(repo, onto.remote, top, _UPLOAD_SECONDS)
        exchange(session, attempt)
    except Declined as error:
        failure = Result(error=(Refusal.exit_code, "protected", error.message))
        for entry in running:
            after_landing.conclude(session, entry, "failed", failure)
    except Offline:
        if not pushing:
            raise
        for entry, result in zip(running, results, strict=True):
            _in_doubt(session, entry, result)


def _finish(session: Session, onto: Target, batch: list[tuple[Entry, Result]]) -> None:
    remarks = follow(session.repo, onto)
    after_landing.landed(
        session, [(e, r._replace(remarks=[*r.remarks, *remarks])) for e, r in batch]
    )


def look_up(session: Session, entry: Entry) -> None:
    """For an entry that a worker left in mid-push."""
    try:
        sync.receive(session)
    except Offline:
        _in_doubt(session, entry, entry.result)


def _in_doubt(session: Session, entry: Entry, result: Result) -> None:
    """The remote fell silent in mid-push. The entry is completed if its commit shows there."""
    message = (
        f"{session.repo.shared} went out of reach while {entry.branch} was being pushed, so it "
        "may or may not have landed. Landing again finds out, and is harmless"
    )
    queue.set_state(
        session.db, entry, "pushing", result._replace(error=(3, Offline.reason, message))
    )


def follow(repo: Repo, onto: Target) -> list[str]:
    """The local branch of the same name comes along, if that disturbs nothing."""
    local, new = repo.tip(onto.branch), repo.git.resolve(onto.ref)
    if not local or not new or local == new:
        return []
    if repo.git.contains(new, local):
        with contextlib.suppress(checkout.Blocked, Overtaken, GitError):
            checkout.move_branch(repo, onto.branch, local, new, f"gitsem: follow {onto.name}")
            return []
    return [f"the local branch {text.shown(onto.branch)} was left as it is; it can `git pull`"]
