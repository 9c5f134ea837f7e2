"""post-commit: whose work overlaps the caller's, and any conflict between committed tips."""

from collections.abc import Sequence

from gitsem import text
from gitsem.accord import overlap_notices
from gitsem.accord.work import Work
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.config import Config
from gitsem.git import log
from gitsem.git.merge import Merge, merge_many
from gitsem.git.objects import throwaway_objects
from gitsem.git.run import Git
from gitsem.history import authorship, work_start
from gitsem.settle.merges import would_settle
from gitsem.store import notices
from gitsem.store.session import Session


def run(session: Session, _args: Sequence[str]) -> Reply:
    repo, head = session.repo, session.repo.here.head
    if head is None or repo.target_if_any is None:
        return Reply()
    session.record_worktrees()
    housekeeping.follow_target(session)
    if repo.is_trunk(repo.here.branch):
        authorship.remember(session, log.commits(repo.git, [head, f"^{head}^"])[0])
        return Reply(session=session)

    seen = overlap_notices.survey(session)
    if head in seen.commits:
        authorship.remember(session, seen.commits[head])
    others = overlap_notices.others_work(
        session, seen, work_start.begin(session, head, seen.landed_sources)
    )
    mine = seen.work(session.agent, repo.here.branch, head)
    found = overlap_notices.overlaps(session, mine, others)
    lines = overlap_notices.tell_overlaps(session, mine, found)
    overlap_notices.collect_messages(session, others)
    return Reply(remarks=lines + _conflicts(session, mine, others), session=session)


def _conflicts(session: Session, mine: Work, others: Sequence[Work]) -> list[str]:
    """With those who changed the same files. The radar is the one to look further."""
    repo, db, agent = session.repo, session.db, session.agent
    rivals = {
        (theirs.agent, theirs.tip or repo.front): shared
        for theirs in others
        if (shared := set(theirs.files).intersection(mine.files))
        and not all(notices.was_told(db, agent, f"conflict {theirs.agent} {p}") for p in shared)
    }
    if not rivals or not mine.tip:
        return []

    with throwaway_objects(repo, repo.here.git) as git:
        merges = merge_many(git, [(mine.tip, tip) for _, tip in rivals])
        by_hand = [_paths_to_merge_by_hand(git, merged, session.config) for merged in merges]
    lines = []
    for ((rival, _), shared), conflicted in zip(rivals.items(), by_hand, strict=True):
        paths = shared & conflicted
        if new := [
            p for p in sorted(paths) if notices.first_time(db, agent, f"conflict {rival} {p}")
        ]:
            lines.append(f"gitsem: your commits conflict with {rival}'s in {text.listed(new, 3)}")
    return [*lines[:6], "hint: see both sides: git radar --mine --diff"] if lines else []


def _paths_to_merge_by_hand(git: Git, merged: object, settings: Config) -> set[str]:
    if not isinstance(merged, Merge):
        return set()
    settling = [*would_settle(git, merged, settings), *settings.regenerators(merged.paths)]
    return set(merged.paths).difference(settling)
