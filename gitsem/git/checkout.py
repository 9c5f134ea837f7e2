"""Moving a branch so that a worktree which has it checked out follows, or nothing moves."""

import itertools
import os
import time
from collections.abc import Sequence

from gitsem import text
from gitsem.git import journal
from gitsem.git.refs import PATIENCE_SECONDS, Overtaken, RefUpdate, update_refs
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.git.worktrees import Worktree


class Blocked(Exception):
    """A worktree cannot follow its branch."""

    def __init__(self, worktree: Worktree, why: str, paths: Sequence[str] = ()) -> None:
        super().__init__(why)
        self.worktree, self.why, self.paths = worktree, why, paths


def move_branch(
    repo: Repo, branch: str, old: Oid, new: Oid, why: str, also: Sequence[RefUpdate] = ()
) -> None:
    """Unrelated local edits stay. Raises Blocked or Overtaken with nothing changed."""
    update = RefUpdate(f"refs/heads/{branch}", new, old)
    worktree = follower(repo, branch, old, new)
    if worktree is None:
        update_refs(repo.git, [*also, update], why)
        return

    def follow() -> None:
        # Run in the worktree, the transaction holds its HEAD too: this answer stays true.
        if worktree.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) != update.ref:
            raise Overtaken
        switch_files(worktree, old, new)

    with journal.moving(repo, worktree, old, new):
        update_refs(worktree.git, [*also, update], why, follow)


def follower(repo: Repo, branch: str, old: Oid, new: Oid) -> Worktree | None:
    """The worktree that has `branch` checked out. Raises Blocked if it could not follow."""
    repo.refresh()
    found = repo.checkouts(branch)
    for worktree in found:
        if operation := worktree.operation():
            raise Blocked(worktree, f"is in the middle of a {operation}")
        if not worktree.present() and (worktree.locked or not repo.sees_other_folders):
            raise Blocked(worktree, "cannot be reached from here")
    found = [worktree for worktree in found if worktree.present()]
    if len(found) > 1:
        raise Blocked(found[0], f"shares the branch with {text.shown(found[1].path)}")
    if found and repo.tip(branch) != old:
        raise Overtaken
    if found and (paths := in_the_way(found[0], old, new)):
        raise Blocked(found[0], "has local files in the way", paths)
    return found[0] if found else None


def in_the_way(worktree: Worktree, old: Oid, new: Oid) -> list[str]:
    """Local files that going from `old` to `new` would overwrite, ignored ones included."""
    listing = worktree.git.fields(
        "diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new
    )
    changed = set(listing[1::2])
    added = {path for how, path in zip(listing[::2], listing[1::2], strict=True) if how == "A"}
    found = changed.intersection(worktree.dirty_within(changed, "--ignore-submodules=all"))
    # Git itself overwrites ignored files without a word, so look at the disk.
    leaving = changed - added
    for path in added:
        full = os.path.join(worktree.path, path)
        names = path.split("/")
        parents = ("/".join(names[:depth]) for depth in range(1, len(names)))
        if file := next((p for p in parents if is_file(os.path.join(worktree.path, p))), None):
            found |= {file} - leaving
        elif is_file(full):
            twins = (os.path.join(worktree.path, p) for p in leaving if p.lower() == path.lower())
            if not any(_same_file(full, twin) for twin in twins):  # renamed by letter case
                found.add(path)
        else:
            for folder, folders, files in os.walk(full):
                inside = (os.path.join(folder, name) for name in files + folders)
                found |= {os.path.relpath(p, worktree.path) for p in inside if is_file(p)} - leaving
    return sorted(found)


def is_file(path: str) -> bool:
    return os.path.islink(path) or (os.path.exists(path) and not os.path.isdir(path))


def _same_file(one: str, other: str) -> bool:
    return os.path.lexists(other) and os.path.samestat(os.lstat(one), os.lstat(other))


def switch_files(worktree: Worktree, old: Oid, new: Oid) -> None:
    """Take the index and the files from one tree to the other, keeping unrelated edits."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for attempt in itertools.count():
        if attempt:
            worktree.git.attempt("update-index", "-q", "--refresh")  # a touched file blocks it
        done = worktree.git.attempt("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
        if done.returncode == 0:
            return
        if attempt and (b"index.lock" not in done.stderr or time.monotonic() > deadline):
            said = text.clean(os.fsdecode(done.stderr).split("\n")[0])
            if b"index.lock" in done.stderr:
                said += " If no git command is running there, that file is a leftover: delete it"
            raise Blocked(worktree, f"could not be updated ({said})")
        time.sleep(0.1 if attempt else 0)
