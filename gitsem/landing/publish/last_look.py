"""The last steps before the target moves, which a local target and a remote one share."""

from collections.abc import Sequence

from gitsem.accord import review
from gitsem.git.refs import RefUpdate
from gitsem.git.repo import Repo
from gitsem.landing import fence, queue
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.model import Outcome, Result, StartOver, State
from gitsem.landing.publish import blocked_checkout
from gitsem.landing.target_view import TargetView
from gitsem.store import landings
from gitsem.store.sidecar import Sidecar


def recheck_fence(view: TargetView, stack: Sequence[Candidate]) -> Outcome | None:
    """The bounce of the first candidate that a claim made during the gate now fences out."""
    session = view.session
    for candidate in stack:
        # Its agent may have been renamed meanwhile.
        request = queue.get(session.db, candidate.request.id) or candidate.request
        if not request.mode.is_checked:
            continue
        if fenced := fence.problems(session, candidate.change._replace(request=request)):
            in_the_way = blocked_checkout.problems(view, candidate)
            return Outcome.bounced(request, view.onto.tip, [*fenced, *in_the_way])
    return None


def commit_to_landing(
    db: Sidecar, stack: Sequence[Candidate], results: Sequence[Result]
) -> list[Outcome]:
    """Write down what is about to land; from here on it cannot be cancelled.

    The sidecar and the refs cannot commit together. If the worker dies in between, its successor
    learns from this what to look for on the target.
    """
    landing = []
    with db.transaction():
        for candidate, result in zip(stack, results, strict=True):
            request = queue.get(db, candidate.request.id)
            if request is None or request.state is not State.RUNNING:
                raise StartOver  # it was cancelled
            queue.note_result_to_be(db, request, result)
            landing.append(Outcome(request, State.LANDED, result))
    return landing


def note_updates(repo: Repo, results: Sequence[Result]) -> list[RefUpdate]:
    """The updates of the notes refs that go with the target's move."""
    noted = [landing for result in results for landing in result.landings]
    items = [item for result in results for item in result.review]
    updates = [landings.noting(repo, noted)] if noted else []
    return updates + review.adding(repo, items)
