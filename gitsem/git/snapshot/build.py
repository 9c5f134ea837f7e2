"""Making a tree of a worktree's files, in a copy of its index."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from gitsem.git import trees
from gitsem.git.run import Git, Oid, nul_joined
from gitsem.git.snapshot.model import HUGE_FILE, LARGE_FILE
from gitsem.git.snapshot.object_store import PLAIN_OBJECTS, ObjectStore
from gitsem.git.snapshot.status import Uncommitted, identity

_BUILDING = (
    "core.splitIndex=false",  # a split copy adds and expires shared indexes beside the real one
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "index.skipHash=true",
)


class IndexCopy:
    """The real index as it was read once, and a temporary file to replay it into."""

    def __init__(self, real: str, path: str, git: Git) -> None:
        self.path = path
        self.git = git.using({"GIT_INDEX_FILE": path}, _BUILDING)
        self._original: tuple[bytes, int] | None = None
        with suppress(FileNotFoundError), open(real, "rb") as file:
            self._original = file.read(), os.fstat(file.fileno()).st_mtime_ns

    def reset(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)
        if self._original:
            content, written = self._original
            with open(self.path, "wb") as file:
                file.write(content)
            # By this time git knows which entries are too fresh for their stat data to be trusted.
            os.utime(self.path, ns=(written, written))

    def content(self) -> bytes:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            return file.read()
        return b""

    def tree(self) -> Oid:
        return Oid(self.git.using(config=PLAIN_OBJECTS).text("write-tree", "--missing-ok"))


def build_twice(
    copy: IndexCopy,
    store: ObjectStore,
    uncommitted: Uncommitted,
    large: Mapping[str, os.stat_result],
) -> tuple[Oid, tuple[Oid, ...]] | None:
    """Build the tree twice, and return it with the ids left unstored. None if they differ."""
    unstored = _build(copy, store, uncommitted, large)
    first = copy.content()
    tree = copy.tree()
    _build(copy, store, uncommitted, large)
    # Equal indexes give equal trees. Unequal ones may differ in their stat data only.
    return (tree, unstored) if copy.content() == first or copy.tree() == tree else None


def _build(
    copy: IndexCopy,
    store: ObjectStore,
    uncommitted: Uncommitted,
    large: Mapping[str, os.stat_result],
) -> tuple[Oid, ...]:
    copy.reset()
    # Plain --remove fails where a symbolic link has taken a folder's place.
    stated = [f"0 {'0' * len(uncommitted.head)}\t{path}" for path in uncommitted.removed]
    unstored = []
    for path, found in large.items():
        if found.st_size > HUGE_FILE:
            blob = _stand_in(store, str(identity(found)))
        elif store.lacks_all([blob := _hashed(copy.git, path)]):
            unstored.append(blob)
            blob = _stand_in(store, blob)
        mode = uncommitted.written[path] or ("100755" if found.st_mode & stat.S_IXUSR else "100644")
        stated.append(f"{mode} {blob}\t{path}")
    if stated:
        copy.git.raw("update-index", "--replace", "-z", "--index-info", stdin=nul_joined(stated))
    if small := nul_joined(path for path in uncommitted.written if path not in large):
        copy.git.raw("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=small)
    return tuple(unstored)


def _hashed(git: Git, path: str) -> Oid:
    streaming = git.using(config=[f"core.bigFileThreshold={LARGE_FILE}", "pack.compression=0"])
    return Oid(streaming.text("hash-object", "--", path))


def _stand_in(store: ObjectStore, fingerprint: str) -> Oid:
    """A small blob in place of a large file. Its NUL keeps git from merging it by lines."""
    content = b"\0" + fingerprint.encode()
    return trees.write_blobs(store.git, [content])[0]
