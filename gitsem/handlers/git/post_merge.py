"""post-merge, and post-rewrite after a rebase: whose work just came in, and why."""

from collections.abc import Sequence

from gitsem.accord import bypass, overlap_notices
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.git.run import Oid
from gitsem.history import work_start
from gitsem.store import notices
from gitsem.store.session import Session


def run(session: Session, _args: Sequence[str]) -> Reply:
    housekeeping.before_command(session)
    repo = session.repo
    old, new = repo.here.git.resolve("ORIG_HEAD"), repo.here.head
    if not (old and new and repo.target_if_any):
        return Reply()
    if repo.is_trunk(repo.here.branch):
        bypass.scan(session)  # now, while the merged branch still has its reflog
        return Reply(session=session)
    notices.withdraw_moves(session.db, session.agent, lambda x: repo.git.contains(new, Oid(x)))
    seen = overlap_notices.survey(session)
    work_start.moved(session, old, new, seen.landed_sources)
    return Reply(remarks=overlap_notices.tell_arrivals(session, seen, old, new), session=session)
