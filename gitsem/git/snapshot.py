"""A worktree as `git add -A` would commit it, taken without touching anything of its owner's."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from typing import NamedTuple

from gitsem.errors import GitsemError
from gitsem.git import line_endings
from gitsem.git.merge import commit_tree
from gitsem.git.run import Git, GitError, Oid, nul_joined
from gitsem.git.worktrees import Worktree

MIB = 1 << 20
LARGE_FILE = 16 * MIB  # above this, a file is hashed but not stored
HUGE_FILE = 512 * MIB  # above this, it is not even read
MOST_FILES = 20_000
MOST_BYTES = 256 * MIB  # to be stored, for one worktree

_ATTEMPTS = 3
_CHANGING = "its files are changing"
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=dirty"),
)
_NO_UPKEEP = ("gc.auto=0", "maintenance.auto=false")  # a partial clone's fetch would start it
_BUILDING = (
    "core.splitIndex=false",  # a split copy adds and expires shared indexes beside the real one
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "index.skipHash=true",
)


class Unreadable(GitsemError):
    """This worktree has no snapshot. The message says why."""


class Snapshot(NamedTuple):
    head: Oid
    commit: Oid  # `head` itself if nothing is uncommitted, or if unstable
    unstable: str = ""  # why no single state could be seen
    large: tuple[str, ...] = ()  # files that were compared without being stored
    unstored: tuple[Oid, ...] = ()  # their ids, where the tree holds a stand-in
    signature: str = ""  # the same while this snapshot holds; empty if that cannot be told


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
            draft = self.unused_path()
            with open(draft, "wb") as file:
                file.write(os.fsencode(real) + b"\n")
            os.replace(draft, alternates)

    def through(self, git: Git) -> Git:
        return git.using({"GIT_OBJECT_DIRECTORY": self.folder}, _NO_UPKEEP)

    def unused_path(self) -> str:
        return os.path.join(self.folder, f"tmp-{os.urandom(8).hex()}")

    def lacking(self, ids: Sequence[Oid]) -> set[Oid]:
        if not ids:
            return set()
        answers = self.git.text("cat-file", "--batch-check", stdin="\n".join(ids).encode() + b"\n")
        return {Oid(line.split()[0]) for line in answers.splitlines() if line.endswith(" missing")}


class _Dirt(NamedTuple):
    """What `git status` found."""

    head: Oid
    entries: list[str]
    written: dict[str, str]  # the files that differ from the index, each with git's mode if known
    removed: list[str]


_Stats = Mapping[str, os.stat_result | None]


def take(worktree: Worktree, store: ObjectStore, known: Snapshot | None = None) -> Snapshot:
    """A snapshot, with its objects in `store`. That is `known`, if nothing has changed since."""
    if worktree.head is None:
        raise Unreadable("it has no commit yet")
    with _scratch(store) as scratch:
        # Even `status` runs clean filters, and that of LFS keeps a copy of all it sees.
        git = store.through(worktree.git).using(config=[f"lfs.storage={scratch}/lfs"])
        for _ in range(_ATTEMPTS):
            if operation := worktree.operation():
                return Snapshot(worktree.head, worktree.head, f"a {operation} is in progress")
            snapshot = _attempt(worktree, git, store, scratch, known)
            if snapshot and not worktree.operation():
                return snapshot
    return Snapshot(worktree.head, worktree.head, _CHANGING)


def remove_folder(folder: str) -> None:
    if os.path.lexists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _scratch(store: ObjectStore) -> Iterator[str]:
    """A name for temporary files. Most snapshots need none, so nothing is created here."""
    scratch = store.unused_path()
    try:
        yield scratch
    finally:
        with suppress(FileNotFoundError):
            os.unlink(f"{scratch}.index")
        remove_folder(scratch)


def _attempt(
    worktree: Worktree, git: Git, store: ObjectStore, scratch: str, known: Snapshot | None
) -> Snapshot | None:
    """None if the worktree moved on while it was being read."""
    index = os.path.join(worktree.git_dir, "index")
    started, index_stat = time.time_ns(), _lstat(index)
    dirt = _status(git)
    if any(entry.startswith("u") for entry in dirt.entries):
        return Snapshot(dirt.head, dirt.head, "it has unresolved conflicts")
    if not dirt.entries:
        return Snapshot(dirt.head, dirt.head)

    stats = _stats(worktree, dirt)
    signature = _signature(dirt, stats)
    if (
        known
        and known.signature == signature
        and store.lacking(known.unstored) == {*known.unstored}
    ):
        return known

    large = _large_files(stats)
    copy = _IndexCopy(index, f"{scratch}.index", git)
    if _identity(index_stat) != _identity(_lstat(index)):
        return None
    try:
        built = _build_twice(copy, store, _edits_only(git, dirt, large), large)
    except GitError:
        if _signature(dirt, _stats(worktree, dirt)) != signature:
            return None
        raise
    if built is None:
        return Snapshot(dirt.head, dirt.head, _CHANGING)

    if _signature(dirt, _stats(worktree, dirt)) != signature:
        return None
    if _just_changed(worktree, dirt, stats, started):
        if _status(git) != dirt:
            return None
        signature = ""
    if "160000" in dirt.written.values():  # a submodule's HEAD moves without a sign in its folder
        signature = ""
    tree, unstored = built
    commit = commit_tree(store.git, tree, [dirt.head])
    return Snapshot(dirt.head, commit, "", tuple(large), unstored, signature)


def _status(git: Git) -> _Dirt:
    head, entries, written, removed = "", [], {}, []
    for entry in git.fields(*_STATUS):
        if entry.startswith("# branch.oid "):
            head = entry.split()[2]
        if entry.startswith("#") or entry.endswith("/"):  # the latter is a nested repository
            continue
        entries.append(entry)
        if entry.startswith("?"):
            written[entry[2:]] = ""
        elif entry.startswith("1") and entry[3] != ".":
            _, _, _, _, staged_mode, mode, _, _, path = entry.split(" ", 8)
            if entry[3] == "D" or mode == "160000" != staged_mode:
                removed.append(path)
            else:
                written[path] = mode
    if not head.isalnum():
        raise Unreadable("it has no commit yet")
    return _Dirt(Oid(head), entries, written, removed)


def _edits_only(git: Git, dirt: _Dirt, large: Collection[str]) -> _Dirt:
    """Without the files that `git add` would change only by normalising their line endings."""
    tracked = (path for path, mode in dirt.written.items() if mode and path not in large)
    suspects = [path for path in tracked if line_endings.has_crlf(f"{git.cwd}/{path}")]
    unedited = line_endings.unedited(git, suspects)
    return dirt._replace(written={p: mode for p, mode in dirt.written.items() if p not in unedited})


def _lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _stats(worktree: Worktree, dirt: _Dirt) -> _Stats:
    if len(dirt.written) > MOST_FILES:
        raise Unreadable(f"it has {len(dirt.written)} unstaged files; the limit is {MOST_FILES}")
    return {path: _lstat(f"{worktree.path}/{path}") for path in dirt.written}


def _identity(s: os.stat_result | None) -> tuple[int, ...]:
    return (s.st_ino, s.st_size, s.st_mode, s.st_mtime_ns, s.st_ctime_ns) if s else ()


def _signature(dirt: _Dirt, stats: _Stats) -> str:
    seen = (dirt.head, dirt.entries, [_identity(s) for s in stats.values()])
    return blake2b(ascii(seen).encode(), digest_size=16).hexdigest()


def _just_changed(worktree: Worktree, dirt: _Dirt, stats: _Stats, started: int) -> bool:
    """Whether a change could hide in one tick of the file clock, or have slipped past `status`."""
    folders = {os.path.dirname(path) for path in (*dirt.written, *dirt.removed)}
    for found in (*stats.values(), *(_lstat(f"{worktree.path}/{name}") for name in folders)):
        if found:
            tick = 20_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_000_000_000
            if found.st_ctime_ns + tick >= started:
                return True
    return False


def _large_files(stats: _Stats) -> dict[str, os.stat_result]:
    files = {path: s for path, s in stats.items() if s and stat.S_ISREG(s.st_mode)}
    stored = sum(s.st_size for s in files.values() if s.st_size <= LARGE_FILE)
    if stored > MOST_BYTES:
        raise Unreadable(
            f"it has {stored // MIB} MiB of unstaged files; the limit is {MOST_BYTES // MIB} MiB"
        )
    return {path: s for path, s in files.items() if s.st_size > LARGE_FILE}


class _IndexCopy:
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
        return Oid(self.git.text("write-tree", "--missing-ok"))


def _build_twice(
    copy: _IndexCopy, store: ObjectStore, dirt: _Dirt, large: Mapping[str, os.stat_result]
) -> tuple[Oid, tuple[Oid, ...]] | None:
    """The tree and the ids left unstored, or None if the two builds differ."""
    unstored = _build(copy, store, dirt, large)
    first = copy.content()
    tree = copy.tree()
    _build(copy, store, dirt, large)
    # Equal indexes give equal trees. Unequal ones may differ in their stat data only.
    return (tree, unstored) if copy.content() == first or copy.tree() == tree else None


def _build(
    copy: _IndexCopy, store: ObjectStore, dirt: _Dirt, large: Mapping[str, os.stat_result]
) -> tuple[Oid, ...]:
    copy.reset()
    # Plain --remove fails where a symbolic link has taken a folder's place.
    stated = [f"0 {'0' * len(dirt.head)}\t{path}" for path in dirt.removed]
    unstored = []
    for path, found in large.items():
        if found.st_size > HUGE_FILE:
            blob = _stand_in(store, str(_identity(found)))
        elif store.lacking([blob := _hashed(copy.git, path)]):
            unstored.append(blob)
            blob = _stand_in(store, blob)
        mode = dirt.written[path] or ("100755" if found.st_mode & stat.S_IXUSR else "100644")
        stated.append(f"{mode} {blob}\t{path}")
    if stated:
        copy.git.raw("update-index", "--replace", "-z", "--index-info", stdin=nul_joined(stated))
    if small := nul_joined(path for path in dirt.written if path not in large):
        copy.git.raw("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=small)
    return tuple(unstored)


def _hashed(git: Git, path: str) -> Oid:
    streaming = git.using(config=[f"core.bigFileThreshold={LARGE_FILE}", "pack.compression=0"])
    return Oid(streaming.text("hash-object", "--", path))


def _stand_in(store: ObjectStore, identity: str) -> Oid:
    """The NUL makes it binary, so that git never merges two of them line by line."""
    content = b"\0" + identity.encode()
    return Oid(store.git.text("hash-object", "-w", "--stdin", stdin=content))
