"""One sweep of the radar over a repository's worktrees."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from gitsem.config import Config
from gitsem.errors import ConfigError
from gitsem.git import log
from gitsem.git.run import GitError
from gitsem.git.snapshot.capture import take
from gitsem.git.snapshot.model import Snapshot, Unreadable
from gitsem.radar import semantic_report, settling
from gitsem.radar.compare import Comparison
from gitsem.radar.parallel import each
from gitsem.radar.report import PredictedConflict, Report, Skipped, WorktreeState
from gitsem.radar.workspace import Workspace, opened
from gitsem.store.roster import Member
from gitsem.store.session import Session


def scan(
    session: Session,
    only: Member | None = None,
    *,
    diff: bool = False,
    then: Callable[[Workspace, Report], Report] | None = None,
) -> Report:
    """Every conflict and overlap, or those of `only`.

    `diff` adds both sides' hunks to the first conflicts, the caller's before the others.
    `then` may add to the report, while the snapshots are sure to exist.
    """
    members, skipped = [], []
    for member in session.members:
        if member.worktree.bare:
            continue
        if reason := _reason_to_skip(member):
            skipped.append(Skipped(member, reason))
        else:
            members.append(member)
    # Another clone's code is compared, but never run.
    members += [peer for peer in session.peers if peer.worktree.head and not then]
    if not members:
        return Report(session.repo.target_if_any, skipped=skipped)
    settings = Config()
    with suppress(ConfigError):  # the radar needs no set-up
        settings = session.config

    def sweep(*, cached: bool) -> tuple[Report, bool]:
        with opened(session.repo, session.repo.target, cached=cached) as workspace:
            report, damaged = _compare(workspace, _snapshots(workspace, members), only)
            conflicts = settling.without_regenerated(settings, report.conflicts)
            report = report._replace(conflicts=settling.marked(workspace, settings, conflicts))
            try:
                report = semantic_report.with_clashes(workspace, settings, report)
            except GitError as error:
                if cached:
                    raise
                # As in a partial clone whose remote is away. The other verdicts stand.
                reason = f"it was not read for SEMANTIC: {error.said}"
                unread = {x.a.member.id: Skipped(x.a.member, reason) for x in report.pairings}
                report = report._replace(skipped=[*report.skipped, *unread.values()])
            if then and not damaged:
                report = then(workspace, report)
            conflicts = _explained(workspace, report.conflicts, session.me, diff=diff)
            return report._replace(
                conflicts=conflicts, skipped=[*skipped, *report.skipped]
            ), damaged

    # A cached snapshot can lean on an object that the user's `git gc` has since removed.
    try:
        report, damaged = sweep(cached=True)
    except GitError:
        damaged = True
    if damaged:
        report, _ = sweep(cached=False)
    return report


def _reason_to_skip(member: Member) -> str:
    worktree = member.worktree
    if member.ignored:
        return "it is ignored (git sem ignore)"
    if not member.id or not worktree.present():
        taken = os.path.lexists(os.path.join(worktree.path, ".git"))
        return "its folder holds another checkout" if taken else "its folder is gone"
    return "" if worktree.head else "it has no commit yet"


def _snapshots(workspace: Workspace, members: Sequence[Member]) -> list[WorktreeState | Skipped]:
    """Each worktree with its uncommitted work, or why it cannot be read."""

    def look(member: Member) -> WorktreeState | Skipped:
        if member.is_peer and (tip := member.worktree.head):
            return WorktreeState(member, Snapshot(tip, member.snapshot or tip))
        key = f"snapshot {member.id}"
        known = Snapshot(*stored) if (stored := workspace.cache.get(key)) else None
        try:
            snapshot = take(member.worktree, workspace.store, known)
        except Unreadable as error:
            return Skipped(member, error.message)
        except GitError as error:
            return Skipped(member, f"it cannot be read: {error.said}")
        except OSError as error:
            return Skipped(member, f"it cannot be read: {error.strerror}")
        if snapshot.signature and snapshot is not known:
            workspace.cache.put(key, snapshot)
        return WorktreeState(member, snapshot)

    return each(look, members)


def _compare(
    workspace: Workspace, looks: Sequence[WorktreeState | Skipped], only: Member | None
) -> tuple[Report, bool]:
    """Compare the sides, and say whether git lacked an object that a fresh start would restore."""
    sides = [look for look in looks if isinstance(look, WorktreeState)]
    skipped = [look for look in looks if isinstance(look, Skipped)]
    focus = next((side for side in sides if only and side.member.id == only.id), None)
    if only and not focus:
        return Report(workspace.target, sides, skipped=skipped), False
    found = Comparison(workspace, sides, focus)
    skipped += found.unanswered.skipped
    damaged = workspace.is_damaged(found.unanswered.suspects, found.heads)
    report = Report(
        target=workspace.target,
        sides=found.sides,
        conflicts=found.conflicts,
        overlaps=found.overlaps,
        skipped=skipped,
        pairings=found.pairings,
        standing=found.standing,
    )
    return report, damaged


def _explained(
    workspace: Workspace, conflicts: Sequence[PredictedConflict], caller: Member, *, diff: bool
) -> list[PredictedConflict]:
    """Put the caller's conflicts first, and add what helps to understand each."""

    def order(conflict: PredictedConflict) -> tuple[bool, bool]:
        involved = (side.member.id for side in (conflict.a, conflict.b) if side)
        return not conflict.commits, caller.id not in involved

    conflicts = _with_landed(workspace, sorted(conflicts, key=order))
    if diff:
        from gitsem.radar import hunks

        git, first = workspace.merging, conflicts[: hunks.MOST_CONFLICTS]
        conflicts[: len(first)] = each(lambda c: c._replace(diffs=hunks.diffs_of(git, c)), first)
    return conflicts


def _with_landed(
    workspace: Workspace, conflicts: Sequence[PredictedConflict]
) -> list[PredictedConflict]:
    """Add to each conflict with the target the subject of the commit that it runs into."""
    git = workspace.git.using({"GIT_LITERAL_PATHSPECS": "1"})

    def subject(key: tuple[str, ...]) -> str:
        tip, head, *paths = key
        return log.newest_subject(git, [tip, f"^{head}"], paths)

    keys = [
        (workspace.target.tip, c.a.snapshot.head, *c.paths[:20]) if c.commits and not c.b else ()
        for c in conflicts
    ]
    subjects = workspace.cache.many("landed", filter(None, keys), lambda new: each(subject, new))
    return [
        c._replace(landed=subjects[k]) if k else c for c, k in zip(conflicts, keys, strict=True)
    ]
