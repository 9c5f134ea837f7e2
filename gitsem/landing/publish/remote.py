"""Moving a target that lives on the remote: with its notes and the claims, in one atomic push."""

import contextlib
from collections.abc import Sequence

from gitsem import text
from gitsem.accord import review
from gitsem.claims import leases
from gitsem.claims.leases import Ending
from gitsem.errors import Refusal, RepositoryError
from gitsem.git import transport
from gitsem.git.refs import Overtaken, RefUpdate
from gitsem.git.repo import Repo, Target
from gitsem.git.run import GitError
from gitsem.git.transport import Declined, Offline
from gitsem.git.working_tree import checkout
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.model import Outcome, Request, Result, State, StoredError
from gitsem.landing.publish import after_landing, last_look, release_claims
from gitsem.landing.target_view import TargetView
from gitsem.remote import sync, turns
from gitsem.remote.exchange import RemoteView, exchange
from gitsem.store import landings
from gitsem.store.session import Session

_UPLOAD_SECONDS = 1800


def move(view: TargetView, stack: Sequence[Candidate], results: Sequence[Result]) -> list[Outcome]:
    """As `move_target.move`. The fence is checked against the very claims that are pushed."""
    session, onto, top = view.session, view.onto, stack[-1].commit
    being_pushed: list[Outcome] = []
    decided: list[Outcome] = []

    def attempt(link: RemoteView) -> None:
        """Run again whenever another clone was quicker."""
        being_pushed.clear()
        notes = _take_in_notes(link)
        if session.repo.git.resolve(onto.ref) != onto.tip:
            raise Overtaken
        if fenced := last_look.recheck_fence(view, stack):
            decided.append(fenced)
            return
        landing = last_look.commit_to_landing(session.db, stack, results)
        for update in last_look.note_updates(session.repo, results):
            notes[update.ref] = update._replace(old=link.theirs.get(update.ref))
        spent = [x for o in landing for x in release_claims.spent(session, o.request, top)]
        with session.db.rehearsal():
            leases.end(session.db, spent, Ending.LANDED)
            claims = link.next_board()._replace(line=turns.without_us(link))
        being_pushed.extend(landing)
        link.push(claims, [RefUpdate(f"refs/heads/{onto.branch}", top, onto.tip), *notes.values()])
        sync.take_in(link)
        decided.extend(after_landing.follow_up(session, landing, _follow(session.repo, onto)))

    try:
        transport.push_large_files(session.repo, onto.remote, top, _UPLOAD_SECONDS)
        exchange(session, attempt)
    except Declined as error:
        refused = StoredError(Refusal.exit_code, "protected", error.message)
        return [Outcome.failed(candidate.request, refused) for candidate in stack]
    except Offline:
        if not being_pushed:
            raise
        return [_in_doubt(session, outcome.request, outcome.result) for outcome in being_pushed]
    return decided


def _take_in_notes(link: RemoteView) -> dict[str, RefUpdate]:
    """Join the remote's notes with ours, and return the updates that it still lacks."""
    faults = sync.take_in(link)
    if fault := faults.get(landings.REF) or faults.get(review.REF):  # ours would replace it
        raise RepositoryError(f"nothing can land until this is repaired: {fault}")
    return {update.ref: update for update in sync.pending_notes(link)}


def look_up(session: Session, requests: Sequence[Request]) -> list[Outcome]:
    """Fetch, to learn the fate of requests that a worker left in mid-push."""
    try:
        sync.receive(session)
    except Offline:
        return [_in_doubt(session, request, request.result) for request in requests]
    return []


def _in_doubt(session: Session, request: Request, result: Result) -> Outcome:
    """The remote fell silent in mid-push. The request is completed if its commit shows there."""
    message = (
        f"{session.repo.shared} went out of reach while {request.branch} was being pushed, so it "
        "may or may not have landed. Landing again finds out, and is harmless"
    )
    error = StoredError(Refusal.exit_code, Offline.reason, message)
    return Outcome(request, State.PUSHING, result._replace(error=error))


def _follow(repo: Repo, onto: Target) -> list[str]:
    """Bring the local branch of the same name along, or return a remark on why not."""
    local, new = repo.tip(onto.branch), repo.git.resolve(onto.ref)
    if not local or not new or local == new:
        return []
    if repo.git.contains(new, local):
        with contextlib.suppress(checkout.Blocked, Overtaken, GitError):
            checkout.move_branch(repo, onto.branch, local, new, f"gitsem: follow {onto.name}")
            return []
    return [f"the local branch {text.shown(onto.branch)} was left as it is; it can `git pull`"]
