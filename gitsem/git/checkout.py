"""Moving a branch so that a worktree which has it checked out follows, or nothing moves."""

import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.git import diff
from gitsem.git.repo import Repo
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.worktrees import Worktree

_PATIENCE_SECONDS = 3  # for a lock that somebody's git process holds


class RefUpdate(NamedTuple):
    ref: str
    new: Oid
    old: Oid | None  # None: the ref must not exist


class Blocked(Exception):
    """A worktree cannot follow its branch."""

    def __init__(self, worktree: Worktree, why: str, paths: Sequence[str] = ()) -> None:
        super().__init__(why)
        self.worktree, self.why, self.paths = worktree, why, paths


class Overtaken(Exception):
    """A ref was not where it was expected."""


def update_refs(
    git: Git, updates: Sequence[RefUpdate], why: str, while_locked: Callable[[], None] | None = None
) -> None:
    """All or none. `while_locked` runs once nobody else can move the refs; raising aborts."""
    commands = "".join(f"update {u.ref} {u.new} {u.old or '0' * len(u.new)}\n" for u in updates)
    patient = git.using(config=[f"core.filesRefLockTimeout={_PATIENCE_SECONDS}000"], hooks=True)
    with patient.start("update-ref", "-m", why, "--stdin") as process:
        assert process.stdin and process.stdout
        process.stdin.write(f"start\n{commands}prepare\n".encode(errors="surrogateescape"))
        process.stdin.flush()
        prepared = b"prepare: ok\n" in iter(process.stdout.readline, b"")
        if prepared and while_locked:
            while_locked()
        _, said = process.communicate(b"commit\n" if prepared else b"")
    if process.returncode:
        # A lost race and a leftover lock file have the same exit code.
        if any(git.resolve(u.ref) != u.old for u in updates):
            raise Overtaken
        raise GitError(["update-ref"], said)


def move_branch(
    repo: Repo, branch: str, old: Oid, new: Oid, why: str, also: Sequence[RefUpdate] = ()
) -> None:
    """Unrelated local edits stay. Raises Blocked or Overtaken with nothing changed."""
    update = RefUpdate(f"refs/heads/{branch}", new, old)
    worktree = follower(repo, branch, old, new)
    if worktree is None:
        update_refs(repo.git, [*also, update], why)
        return

    moved = False

    def follow() -> None:
        nonlocal moved
        # Run in the worktree, the transaction holds its HEAD too: this answer stays true.
        if worktree.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) != update.ref:
            raise Overtaken
        switch_files(worktree, old, new)
        moved = True

    try:
        update_refs(worktree.git, [*also, update], why, follow)
    except GitError:
        if moved:
            switch_files(worktree, new, old)
        raise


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
    changed = set(diff.changed_paths(worktree.git, old, new))
    added = set(diff.changed_paths(worktree.git, old, new, "--diff-filter=A"))
    found = changed.intersection(worktree.dirty_paths("--ignore-submodules=all"))
    # Git itself overwrites ignored files without a word, so look at the disk.
    leaving = changed - added
    for path in added:
        full = os.path.join(worktree.path, path)
        names = path.split("/")
        parents = ("/".join(names[:depth]) for depth in range(1, len(names)))
        if file := next((p for p in parents if _is_file(os.path.join(worktree.path, p))), None):
            found |= {file} - leaving
        elif _is_file(full):
            twins = (os.path.join(worktree.path, p) for p in leaving if p.lower() == path.lower())
            if not any(_same_file(full, twin) for twin in twins):  # renamed by letter case
                found.add(path)
        else:
            for folder, folders, files in os.walk(full):
                inside = (os.path.join(folder, name) for name in files + folders)
                found |= {
                    os.path.relpath(p, worktree.path) for p in inside if _is_file(p)
                } - leaving
    return sorted(found)


def _is_file(path: str) -> bool:
    return os.path.islink(path) or (os.path.exists(path) and not os.path.isdir(path))


def _same_file(one: str, other: str) -> bool:
    return os.path.lexists(other) and os.path.samestat(os.lstat(one), os.lstat(other))


def switch_files(worktree: Worktree, old: Oid, new: Oid) -> None:
    """Take the index and the files from one tree to the other, keeping unrelated edits."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        worktree.git.attempt("update-index", "-q", "--refresh")  # or a touched file blocks it
        done = worktree.git.attempt("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
        if done.returncode == 0:
            return
        if b"index.lock" not in done.stderr or time.monotonic() > deadline:
            said = text.clean(os.fsdecode(done.stderr).split("\n")[0])
            raise Blocked(worktree, f"could not be updated ({said})")
        time.sleep(0.1)
