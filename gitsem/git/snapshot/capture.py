"""A worktree as `git add -A` would commit it, taken without touching anything of its owner's."""

import os
import time
from contextlib import suppress

from gitsem.files import remove_folder
from gitsem.git.merge import commit_tree
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.snapshot import status
from gitsem.git.snapshot.build import IndexCopy, build_twice
from gitsem.git.snapshot.model import Snapshot, Unreadable
from gitsem.git.snapshot.object_store import ObjectStore
from gitsem.git.worktrees import Worktree

_ATTEMPTS = 3
_CHANGING = "its files are changing"


def take(worktree: Worktree, store: ObjectStore, known: Snapshot | None = None) -> Snapshot:
    """A snapshot, with its objects in `store`. That is `known`, if nothing has changed since."""
    if worktree.head is None:
        raise Unreadable("it has no commit yet")
    scratch = store.unused_path()  # for temporary files; most snapshots need none
    try:
        # Even `status` runs clean filters, and that of LFS keeps a copy of all it sees.
        git = store.through(worktree.git).using(config=[f"lfs.storage={scratch}/lfs"])
        for _ in range(_ATTEMPTS):
            if operation := worktree.operation():
                return _unstable(worktree.head, f"a {operation} is in progress")
            snapshot = _attempt(worktree, git, store, scratch, known)
            if snapshot and not worktree.operation():
                return snapshot
    finally:
        with suppress(FileNotFoundError):
            os.unlink(f"{scratch}.index")
        remove_folder(scratch)
    return _unstable(worktree.head, _CHANGING)


def _unstable(head: Oid, why: str) -> Snapshot:
    return Snapshot(head, head, unstable=why)


def _attempt(
    worktree: Worktree, git: Git, store: ObjectStore, scratch: str, known: Snapshot | None
) -> Snapshot | None:
    """Try once to take a snapshot. None if the worktree moved on while it was being read."""
    index = os.path.join(worktree.git_dir, "index")
    started, index_stat = time.time_ns(), status.lstat(index)
    uncommitted = status.read_status(git)
    if any(entry.startswith("u") for entry in uncommitted.entries):
        return _unstable(uncommitted.head, "it has unresolved conflicts")
    if not uncommitted.entries:
        return Snapshot(uncommitted.head, uncommitted.head)

    stats = status.stat_files(worktree, uncommitted)
    signature = status.signature_of(uncommitted, stats)
    if known and known.signature == signature and store.lacks_all(known.unstored):
        return known

    large = status.large_files(stats)
    copy = IndexCopy(index, f"{scratch}.index", git)
    if status.identity(index_stat) != status.identity(status.lstat(index)):
        return None
    try:
        built = build_twice(copy, store, status.edits_only(git, uncommitted, large), large)
    except GitError:
        if status.signature_of(uncommitted, status.stat_files(worktree, uncommitted)) != signature:
            return None
        raise
    if built is None:
        return _unstable(uncommitted.head, _CHANGING)

    if status.signature_of(uncommitted, status.stat_files(worktree, uncommitted)) != signature:
        return None
    if status.just_changed(worktree, uncommitted, stats, started):
        if status.read_status(git) != uncommitted:
            return None
        signature = ""
    # A submodule's HEAD moves without a sign in its folder.
    if "160000" in uncommitted.written.values():
        signature = ""
    tree, unstored = built
    commit = commit_tree(store.git, tree, [uncommitted.head])
    return Snapshot(
        head=uncommitted.head,
        commit=commit,
        large=tuple(large),
        unstored=unstored,
        signature=signature,
    )
