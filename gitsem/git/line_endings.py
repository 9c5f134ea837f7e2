"""Telling an edit from a file that `git status` lists only because of git's line-ending rules.

That happens to a file committed with CRLF before `text` was set for it, and to one whose line
endings an editor changed in a way that `git add` would undo.
"""

import os
import stat
from collections.abc import Collection

from gitsem.git.run import Git

_SNIFFED_BYTES = 8000


def unedited(git: Git, modified: Collection[str]) -> set[str]:
    """Those of these files that hold what the index does. `git` runs at the worktree's root."""
    if not modified:
        return set()
    git = git.using({"GIT_LITERAL_PATHSPECS": "1"}, ["core.safecrlf=false"])
    few = list(modified) if len(modified) <= 200 else []
    counting = ("diff-files", "-z", "--numstat", "--ignore-cr-at-eol", "--ignore-submodules=all")
    done = git.attempt(*counting, "--", *few)
    if done.returncode:  # a file vanished, or cannot be read
        return set()
    counts = (row.split("\t", 2) for row in os.fsdecode(done.stdout).split("\0")[:-1])
    edited = {path for added, removed, path in counts if (added, removed) != ("0", "0")}
    return {path for path in modified if path not in edited and _is_unedited(git, path)}


def remove_unedited(git: Git, paths: Collection[str]) -> None:
    """Delete those of `paths` that git would refuse to replace for their line endings alone."""
    modified = set(git.fields("diff-files", "-z", "--name-only", "--ignore-submodules=all"))
    for path in unedited(git, modified.intersection(paths)):
        os.unlink(os.path.join(git.cwd, path))


def has_crlf(path: str) -> bool:
    """Whether it is a regular file with CRLF near its start."""
    return b"\r\n" in (_content(path, _SNIFFED_BYTES) or b"")


def _content(path: str, most: int = -1) -> bytes | None:
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return file.read(most)
    except OSError:
        return None


def _is_unedited(git: Git, path: str) -> bool:
    on_disk = _content(os.path.join(git.cwd, path))
    if on_disk is None:
        return False
    listed = git.fields("diff-files", "-z", "--raw", "--no-abbrev", "--", path)
    if not listed:
        return False
    staged_mode, mode, blob, _, status = listed[0].removeprefix(":").split()
    if status != "M" or staged_mode != mode:
        return False
    [staged] = git.blobs([blob])
    # A clean filter may drop more than line endings, such as a notebook's results.
    if staged is None or staged.replace(b"\r\n", b"\n") != on_disk.replace(b"\r\n", b"\n"):
        return False
    return (
        on_disk == staged
        or git.text("hash-object", "--", path) == blob
        or git.raw("cat-file", "--filters", f"--path={path}", blob) == on_disk
    )
