"""Moving a worktree to another commit with its uncommitted work on top. No stash is used."""

import os
import shutil
import tempfile

from gitsem.git import checkout, diff
from gitsem.git.checkout import Blocked
from gitsem.git.merge import commit_tree, merge
from gitsem.git.refs import Overtaken, RefUpdate, update_refs
from gitsem.git.run import Git, GitError, Oid, nul_joined
from gitsem.git.worktrees import Worktree


def carry(worktree: Worktree, new: Oid, why: str) -> None:
    """What was staged stays staged. Raises Blocked, with nothing changed, on any conflict."""
    old, git = worktree.head, worktree.git
    assert old
    changed = set(diff.changed_paths(git, old, new))
    dirty = set(worktree.dirty_paths("--ignore-submodules=all"))
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "index")
        shutil.copy2(os.path.join(worktree.git_dir, "index"), copy)
        files = git.using({"GIT_INDEX_FILE": copy}, ["core.splitIndex=false"])
        staged = Oid(files.text("write-tree"))
        add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        files.raw(*add, stdin=nul_joined(sorted(changed & dirty)))
        on_disk = Oid(files.text("write-tree"))
        new_on_disk = _onto(worktree, git, on_disk, old, new)
        new_staged = new_on_disk if staged == on_disk else _onto(worktree, git, staged, old, new)
        if hidden := set(checkout.in_the_way(worktree, on_disk, new_on_disk)) - (changed & dirty):
            raise Blocked(worktree, "has local files in the way", sorted(hidden))

        def switch() -> None:
            # The index goes first: it is the step that somebody's lock can refuse.
            index = ("read-tree", "-m", "-i", "--no-recurse-submodules")
            git.raw(*index, staged, new_staged)
            try:
                files.attempt("update-index", "-q", "--refresh")
                files.raw("read-tree", "-m", "-u", "--no-recurse-submodules", on_disk, new_on_disk)
            except GitError:
                git.raw(*index, new_staged, staged)
                raise

        try:
            update_refs(git, [RefUpdate("HEAD", new, old)], why, switch)
        except GitError as error:
            raise Blocked(worktree, f"could not be updated ({error.said})") from None
        except Overtaken:
            raise Blocked(worktree, "got a new commit meanwhile") from None
    git.attempt("update-index", "-q", "--refresh")


def _onto(worktree: Worktree, git: Git, tree: Oid, old: Oid, new: Oid) -> Oid:
    if tree == git.tree(old):
        return git.tree(new)
    merged = merge(git, new, commit_tree(git, tree, [old]), old)
    if not merged.clean:
        raise Blocked(worktree, "has uncommitted changes that conflict", merged.paths)
    return merged.tree
