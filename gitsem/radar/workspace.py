"""COMMON_DIR/gitsem/radar: the radar's objects, its cache, and the folder that merges run in.

Scans hold radar.lock shared. Whoever gets it exclusively may delete the whole folder.
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import blake2b

from gitsem import __version__
from gitsem.files import remove_folder
from gitsem.git import settings, trees
from gitsem.git.repo import Repo, Target
from gitsem.git.run import Git, Oid
from gitsem.git.snapshot.model import MIB
from gitsem.git.snapshot.object_store import PLAIN_OBJECTS, ObjectStore
from gitsem.git.working_tree import index
from gitsem.radar.cache import Cache
from gitsem.store.locks import locked

MOST_BYTES = 256 * MIB

_WEIGH_EVERY = 60  # seconds
_SETTINGS = r"^(merge|diff|filter|core)\."


class Workspace:
    def __init__(self, repo: Repo, target: Target, *, cached: bool) -> None:
        self.repo, self.target = repo, target
        self.folder = _folder(repo)
        self.store = ObjectStore(os.path.join(self.folder, "objects"), repo.common_dir)
        # With no index to read, diff-tree starts faster and attributes have one source.
        self._no_index = {"GIT_INDEX_FILE": os.path.join(self.folder, "no-index")}
        self.git = self.store.git.using(self._no_index)
        self.cache = Cache(
            os.path.join(self.folder, "cache.json"), self._context(), empty=not cached
        )

    def _context(self) -> str:
        """Whatever besides object ids decides a snapshot or a merge."""
        seen: list[object] = [settings.matching(self.repo.git, _SETTINGS)]
        for name in ("info/attributes", "shallow"):
            with suppress(OSError), open(os.path.join(self.repo.common_dir, name), "rb") as file:
                seen.append(file.read())
        return digest((__version__, self.repo.version, seen))

    @property
    def target_tree(self) -> Oid:
        return self.repo.git.tree(self.target.tip)

    def is_damaged(self, commits: Collection[Oid], heads: Iterable[Oid]) -> bool:
        """Whether any of these lacks an object, other than those that the user's commits hold."""
        return bool(commits) and self.store.is_damaged(commits, [*heads, self.target.tip])

    @cached_property
    def _has_drivers(self) -> bool:
        return any(key.startswith("merge.") for key in self.repo.settings)

    @cached_property
    def _attribute_files(self) -> list[str]:
        """The blob and the path of each, in turn."""

        def listed() -> list[str]:
            every = trees.files(self.git, self.target.tip).items()
            found = (x for x in every if os.path.basename(x[0]) == ".gitattributes")
            return [word for path, entry in found for word in (entry.blob, path)]

        return self.cache.one(f"attributes {self.target.tip}", listed)

    @cached_property
    def merge_rules(self) -> str:
        """Names the files of the target that can sway a merge. A driver may be any script in it."""
        return self.target.tip if self._has_drivers else digest(self._attribute_files)

    @cached_property
    def merging(self) -> Git:
        """Git in a private checkout of those files, so that verdicts are the same for everyone."""
        folder = os.path.join(self.folder, f"rules-{self.merge_rules}")
        if not os.path.isdir(folder):
            draft = self.store.unused_path()
            os.mkdir(draft)
            self._check_out(draft)
            with suppress(OSError):  # another scan was first
                os.rename(draft, folder)
            remove_folder(draft)
        return self._git_in(folder)

    def _check_out(self, folder: str) -> None:
        if not self._has_drivers and not self._attribute_files:
            return
        git = self._git_in(folder).using({"GIT_LFS_SKIP_SMUDGE": "1"})
        with index.temporary(git, tree=self.target.tip) as filled:
            index.write_out(filled, None if self._has_drivers else self._attribute_files[1::2])

    def _git_in(self, folder: str) -> Git:
        place = {"GIT_DIR": self.repo.common_dir, "GIT_WORK_TREE": folder, **self._no_index}
        return self.store.through(Git(folder, place, PLAIN_OBJECTS))


@contextmanager
def opened(repo: Repo, target: Target, *, cached: bool = True) -> Iterator[Workspace]:
    os.makedirs(repo.state_dir, exist_ok=True)
    if not cached or _overgrown(_folder(repo)):
        _wipe(repo)
    with locked(repo.state_dir, "radar", shared=True):
        workspace = Workspace(repo, target, cached=cached)
        yield workspace
        workspace.cache.save()


def _folder(repo: Repo) -> str:
    return os.path.join(repo.state_dir, "radar")


def digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def _wipe(repo: Repo) -> None:
    with locked(repo.state_dir, "radar", wait=False) as alone:
        if alone:
            # Moved first, so that a kill leaves no cache that speaks of deleted objects.
            doomed = f"{_folder(repo)}.old"
            remove_folder(doomed)
            with suppress(FileNotFoundError):
                os.rename(_folder(repo), doomed)
            remove_folder(doomed)


def _overgrown(folder: str) -> bool:
    stamp = os.path.join(folder, "weighed")
    with suppress(FileNotFoundError):
        if 0 <= time.time() - os.stat(stamp).st_mtime < _WEIGH_EVERY:
            return False
    if _weight(folder) > MOST_BYTES:
        return True
    with suppress(FileNotFoundError), open(stamp, "w"):
        pass
    return False


def _weight(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += max(os.lstat(os.path.join(parent, name)).st_size, 4096)
    return total
