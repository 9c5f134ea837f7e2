"""Where the objects of snapshots go, so that the user's repository gains none."""

import os
from collections.abc import Collection, Sequence

from gitsem import files
from gitsem.git import trees
from gitsem.git.run import Git, Oid

_NO_UPKEEP = ("gc.auto=0", "maintenance.auto=false")  # a partial clone's fetch would start it
# For commands that write trees. Those hardly shrink, and trying is a third of the work.
PLAIN_OBJECTS = ("core.looseCompression=0",)


class ObjectStore:
    """A folder that takes new objects, and reads through to the repository's own."""

    def __init__(self, folder: str, common_dir: str) -> None:
        self.folder = os.path.realpath(folder)
        self.git = self.through(Git(common_dir, {"GIT_DIR": common_dir}))
        alternates = os.path.join(self.folder, "info", "alternates")
        if not os.path.exists(alternates):
            os.makedirs(os.path.dirname(alternates), exist_ok=True)
            # Relative, since a container may mount the repository elsewhere.
            real = os.path.relpath(os.path.join(common_dir, "objects"), self.folder)
            files.write_atomically(alternates, os.fsencode(real) + b"\n")

    def through(self, git: Git) -> Git:
        return git.using({"GIT_OBJECT_DIRECTORY": self.folder}, _NO_UPKEEP)

    def unused_path(self) -> str:
        return os.path.join(self.folder, f"tmp-{os.urandom(8).hex()}")

    def lacks_all(self, ids: Sequence[Oid]) -> bool:
        return not trees.sizes(self.git, ids)

    def is_damaged(self, commits: Collection[Oid], whole: Collection[Oid]) -> bool:
        """Whether any of these lacks an object, other than those that the commits `whole` hold."""
        request = [*commits, *(f"^{c}{part}" for c in whole for part in ("", "^{tree}"))]
        walk = ("rev-list", "--quiet", "--objects", "--stdin")
        return self.git.attempt(*walk, stdin="\n".join([*request, ""]).encode()).returncode != 0
