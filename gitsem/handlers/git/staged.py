"""What is about to be committed."""

import os

from gitsem.git.run import Git
from gitsem.store.session import Session


def git(session: Session) -> Git:
    """Git, reading the index of this commit: `commit -a` and `commit PATH` use a temporary one."""
    index = os.environ.get("GIT_INDEX_FILE")
    return session.repo.here.git.using({"GIT_INDEX_FILE": os.path.abspath(index)} if index else {})


def paths(session: Session) -> list[str]:
    """The committer's own changes. What a merge takes from its other side is not among them."""
    index, here = git(session), session.repo.here
    if here.head is None:
        return index.fields("ls-files", "-z")
    listing = (
        "diff-index",
        "--cached",
        "-z",
        "--name-only",
        "--no-renames",
        "--ignore-submodules=none",
    )
    changed = index.fields(*listing, here.head, "--")
    if here.operation() == "merge":
        own = set(index.fields(*listing, "MERGE_HEAD", "--"))
        return [path for path in changed if path in own]
    return changed
