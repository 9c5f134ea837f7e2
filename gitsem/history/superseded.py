"""Whether the commits that a branch has from its parent branch are still the parent's own."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gitsem.git import diff, log
from gitsem.git.log import Commit
from gitsem.git.run import Git, Oid
from gitsem.history.authorship import Author


class ParentDrift(NamedTuple):
    """How a parent that no longer contains some commits has moved on from them."""

    missing: Sequence[Commit]  # those whose change it does not have, even rebased
    is_rewritten: bool  # False if it has simply gone on to other work


def compare(
    git: Git,
    carried: Sequence[Commit],
    *,
    branch: str,
    tip: Oid,
    old_tip: Oid,
    target: Oid,
    reflogs: Callable[[str | None], list[tuple[str, Author]]],
) -> ParentDrift:
    """How `branch`, now at `tip`, has moved on from the commits that `carried` are copies of.

    Those commits ended at `old_tip`.
    """
    current = [c for c in log.commits(git, [tip, f"^{target}"]) if len(c.parents) == 1]
    current_changes = _changes(git, current)

    def only_the_copy_differs(copy: Commit) -> bool:
        """Its maker never amended it, so the carrier's rebase made the difference."""
        versions = {author.commit for key, author in reflogs(None) if key == copy.mark}
        return len(versions) == 1 and any(commit.id in versions for commit in current)

    missing = [
        commit
        for commit, changes in zip(carried, _changes(git, carried), strict=True)
        if changes not in current_changes and not only_the_copy_differs(commit)
    ]
    same_commits = {x.mark for x in current} & {x.mark for x in carried}
    same_files = log.paths_of(current) & log.paths_of(missing)
    is_rewritten = bool(not missing or same_commits or same_files)
    return ParentDrift(missing, is_rewritten or _was_amended_or_rebased(git, branch, old_tip))


def _was_amended_or_rebased(git: Git, branch: str, old_tip: Oid) -> bool:
    """Whether that is how the branch left the commit, rather than by a reset."""
    for (_, how), (older, _) in pairwise(log.reflog(git, f"refs/heads/{branch}")):
        if older == old_tip:
            return how.startswith(("commit (amend)", "rebase"))
    return False


def _changes(git: Git, commits: Sequence[Commit]) -> list[object]:
    """What each commit changes, in a form that a rebase leaves as it is."""
    pairs = [(commit.parents[0], commit.id) for commit in commits]
    return [
        [(p.path, [(hunk.removed, hunk.added) for hunk in p.hunks] or p.blob) for p in patches]
        for patches in diff.patches_between(git, pairs, [])
    ]
