"""Merges and commits in the radar's own object store, each worked out only once."""

from collections.abc import Iterable

from gitsem.git.merge import Merge, commit_tree, merge_many
from gitsem.git.run import GitError, Oid
from gitsem.radar.parallel import each, in_batches
from gitsem.radar.workspace import Workspace

CommitPair = tuple[Oid, Oid]


def merge_pairs(
    workspace: Workspace, pairs: Iterable[CommitPair]
) -> dict[CommitPair, Merge | GitError]:
    """The merge of each pair, or why git could not make it."""
    if not (pairs := list(pairs)):
        return {}

    def merged(new: list[CommitPair]) -> list[Merge | GitError]:
        git = workspace.merging
        found = in_batches(lambda batch: merge_many(git, batch), new)
        return [x._replace(stages={}) if isinstance(x, Merge) else x for x in found]  # less to keep

    found = workspace.cache.many(f"merge {workspace.merge_rules}", pairs, merged)
    return {pair: v if isinstance(v, GitError) else Merge(*v) for pair, v in found.items()}


def commit_each(
    workspace: Workspace, wanted: Iterable[tuple[Oid, ...]]
) -> dict[tuple[Oid, ...], Oid]:
    """A commit for each tuple of a tree and its parents."""

    def commit(key: tuple[Oid, ...]) -> Oid:
        tree, *parents = key
        return commit_tree(workspace.git, tree, parents)

    return workspace.cache.many("commit", wanted, lambda new: each(commit, new))
