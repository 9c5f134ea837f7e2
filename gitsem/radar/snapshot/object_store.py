"""Where the objects of snapshots go, so that the user's repository gains none."""

import os
from collections.abc import Sequence

from gitsem import files
from gitsem.git.run import Git, Oid

_NO_UPKEEP = ("gc.auto=0", "maintenance.auto=false")  # a partial clone's fetch would start it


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

    def lacking(self, ids: Sequence[Oid]) -> set[Oid]:
        if not ids:
            return set()
        answers = self.git.text("cat-file", "--batch-check", stdin="\n".join(ids).encode() + b"\n")
        return {Oid(line.split()[0]) for line in answers.splitlines() if line.endswith(" missing")}


def remove_folder(folder: str) -> None:
    if os.path.lexists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
