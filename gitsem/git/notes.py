"""Building notes commits. `git notes` itself loses data when two run at once."""

import os
import stat
import time
from collections.abc import Mapping
from contextlib import closing

# dulwich takes longer to import than most verbs take to run: import this module only to write.
from dulwich.file import FileLocked
from dulwich.object_format import get_object_format
from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.repo import parse_shared_repository

from gitsem.git.repo import Repo
from gitsem.git.run import Oid


def commit_files(repo: Repo, parent: Oid | None, files: Mapping[str, bytes], message: str) -> Oid:
    """A commit that is `parent` with these files put in. The caller publishes it."""
    with closing(_Objects(repo)) as objects:
        before = objects.store[ObjectID(parent.encode())] if parent else None
        root = before.tree if isinstance(before, Commit) else None
        for path, content in files.items():
            root = objects.put(root, path.encode().split(b"/"), content)
        commit = Commit()
        commit.tree = root or objects.add(Tree())
        commit.parents = [ObjectID(parent.encode())] if parent else []
        commit.author = commit.committer = b"gitsem <gitsem@localhost>"
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{message}\n".encode()
        return Oid(objects.add(commit).decode())


class _Objects:
    def __init__(self, repo: Repo) -> None:
        self._git = repo.git
        sharing = repo.settings.get("core.sharedrepository", "false")
        self.store = DiskObjectStore(
            os.path.join(repo.common_dir, "objects"),
            object_format=get_object_format(repo.object_format),
            shared_perm=parse_shared_repository(sharing),
        )

    def close(self) -> None:
        self.store.close()

    def add(self, item: ShaFile) -> ObjectID:
        try:
            self.store.add_object(item)
        except FileLocked:  # by a writer of the same object, who may have been killed
            write = ("hash-object", "-w", "--stdin", "-t", item.type_name.decode())
            self._git.raw(*write, stdin=item.as_raw_string())
        return ObjectID(item.get_id(self.store.object_format))  # `item.id` is always SHA-1

    def put(self, at: ObjectID | None, names: list[bytes], data: bytes) -> ObjectID:
        """The tree `at`, with a file at the path that these names make."""
        tree = self.store[at] if at else Tree()
        assert isinstance(tree, Tree)
        name, *rest = names
        if rest:
            tree[name] = (
                stat.S_IFDIR,
                self.put(tree[name][1] if name in tree else None, rest, data),
            )
        else:
            tree[name] = (stat.S_IFREG | 0o644, self.add(Blob.from_string(data)))
        return self.add(tree)
