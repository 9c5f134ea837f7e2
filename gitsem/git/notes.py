"""Building notes commits. `git notes` itself loses data when two run at once."""

import os
import stat
import time
from collections.abc import Mapping

# dulwich takes longer to import than most verbs take to run: import this module only to write.
from dulwich.object_format import get_object_format
from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.repo import parse_shared_repository

from gitsem.git.repo import Repo
from gitsem.git.run import Oid


def commit_files(repo: Repo, parent: Oid | None, files: Mapping[str, bytes], message: str) -> Oid:
    """A commit that is `parent` with these files put in. The caller publishes it."""
    store = DiskObjectStore(
        os.path.join(repo.common_dir, "objects"),
        object_format=get_object_format(repo.object_format),
        shared_perm=parse_shared_repository(repo.settings.get("core.sharedrepository", "false")),
    )
    try:
        before = store[ObjectID(parent.encode())] if parent else None
        root = before.tree if isinstance(before, Commit) else None
        for path, content in files.items():
            root = _put(store, root, path.encode().split(b"/"), content)
        commit = Commit()
        commit.tree = root or _add(store, Tree())
        commit.parents = [ObjectID(parent.encode())] if parent else []
        commit.author = commit.committer = b"gitsem <gitsem@localhost>"
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{message}\n".encode()
        return Oid(_add(store, commit).decode())
    finally:
        store.close()


def _add(store: DiskObjectStore, item: ShaFile) -> ObjectID:
    store.add_object(item)
    return ObjectID(item.get_id(store.object_format))  # `item.id` is always SHA-1


def _put(store: DiskObjectStore, at: ObjectID | None, names: list[bytes], data: bytes) -> ObjectID:
    tree = store[at] if at else Tree()
    assert isinstance(tree, Tree)
    name, *rest = names
    if rest:
        tree[name] = (
            stat.S_IFDIR,
            _put(store, tree[name][1] if name in tree else None, rest, data),
        )
    else:
        tree[name] = (stat.S_IFREG | 0o644, _add(store, Blob.from_string(data)))
    return _add(store, tree)
