"""Moving the target, with its notes, to a stack that has passed."""

from collections.abc import Sequence

from gitsem import text
from gitsem.claims.grant import FENCE_LOCK
from gitsem.git.working_tree import checkout
from gitsem.git.working_tree.checkout import Blocked
from gitsem.landing import red
from gitsem.landing.build.candidate import Candidate
from gitsem.landing.model import Outcome, Result
from gitsem.landing.publish import after_landing, blocked_checkout, last_look
from gitsem.landing.target_view import TargetView
from gitsem.store.locks import locked


def move(view: TargetView, stack: Sequence[Candidate], results: Sequence[Result]) -> list[Outcome]:
    """Land the whole stack, or bounce those that keep it from landing.

    Raises Overtaken if the target is no longer where the view has it.
    """
    if view.onto.remote:
        from gitsem.landing.publish import remote  # most projects never need it

        return remote.move(view, stack, results)

    session, target, old_tip = view.session, view.onto.name, view.onto.tip
    notes = last_look.note_updates(session.repo, results)
    with locked(session.db.folder, FENCE_LOCK):  # no claim is granted between look and move
        if fenced := last_look.recheck_fence(view, stack):
            return [fenced]
        landing = last_look.commit_to_landing(session.db, stack, results)
        why = f"gitsem: land {text.listed([outcome.request.branch for outcome in landing])}"
        try:
            checkout.move_branch(session.repo, target, old_tip, stack[-1].commit, why, notes)
        except Blocked as blocked:
            return blocked_checkout.bounces(view, stack, blocked)
    if session.last_seen(view.onto) == old_tip and red.last_seen(session) is None:
        session.note_seen(view.onto._replace(tip=stack[-1].commit))  # no need to look into it
    return after_landing.follow_up(session, landing)
