"""The check that a branch is not built on work which was undone, or which a person gave up.

Its own commits would land without that work, or would bring it in unasked.
"""

from collections.abc import Iterator

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import log, naming
from gitsem.git.run import Oid
from gitsem.history import given_up, undone
from gitsem.landing import advice
from gitsem.landing.checks.inspection import Finding, Inspection
from gitsem.landing.model import Problem, Reason
from gitsem.landing.target_view import TargetView


def check(view: TargetView, inspection: Inspection) -> Iterator[Finding]:
    request = inspection.change.request
    if request.mode.is_undo:
        return
    if undo := _undo_in_force(view, inspection):
        yield advice.undone(view, request.branch, undo, is_held=True)
    if tasks := given_up.among(view.session, request.branch, inspection.commits):
        last, task = next(iter(tasks.items()))
        onto = naming.unambiguous(view.git, view.onto.name)
        hints = [
            Hint("leave them out:", text.command("git", "rebase", "--onto", onto, last)),
            Hint(f"or, if a person wants them after all, land them first: git land {last[:12]}"),
        ]
        commits = text.counted(len(tasks), "commit")
        line = f"it carries {commits} of {task}, a task that a person has given up"
        yield Problem(Reason.REJECTED, [line], hints=hints)


def _undo_in_force(view: TargetView, inspection: Inspection) -> Oid | None:
    """The target's commit that has taken back work which the branch still has."""
    git, request = view.git, inspection.change.request
    own = [x for x in (*inspection.lacked, *view.protected) if x.branch == request.branch]
    spans = [(copy.base, copy.commit) for copy in inspection.copies]
    if inspection.lacked and own:
        lacked = set(log.ids(git, [*(x.commit for x in own), f"^{request.source}"]))
        spans += [(x.base, x.commit) for x in own if x.commit not in lacked]
    if not spans:
        return None
    # A plain merge of the undo leaves copied work on the branch. Then the merge is repaired.
    has_come_back = any(len(x.parents) > 1 for x in inspection.commits) and inspection.settled
    since = [f"^{base}" for base, _ in spans[-1:]] if has_come_back else [f"^{request.source}"]
    if inspection.upstream:  # rebased on that, it has copies of the undos too
        since += [f"^{copy.commit}" for copy in inspection.copies]
    revert = undone.revert_of(git, spans, [view.onto.tip, *since])
    return revert.id if revert else None
