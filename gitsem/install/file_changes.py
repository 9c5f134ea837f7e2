"""Changes to files that are all undone if a later one fails."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gitsem.files import write_atomically


def read(path: str) -> bytes:
    """The file's content; nothing if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def mode_of(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)


class Changes:
    """Makes changes to files, and remembers how to undo each."""

    def __init__(self) -> None:
        self.notes: list[str] = []  # for the user
        self._undo: list[Callable[[], None]] = []

    @property
    def made(self) -> bool:
        return bool(self._undo)

    def write(self, path: str, content: bytes, mode: int) -> None:
        if os.path.isfile(path) and (read(path), mode_of(path)) == (content, mode):
            return
        undo = _restorer(path)
        _replace(path, content, mode)
        self._undo.append(undo)

    def remove(self, path: str) -> None:
        """Remove a file, a link or an empty folder."""
        undo = _restorer(path)
        if stat.S_ISDIR(os.lstat(path).st_mode):
            os.rmdir(path)
        else:
            os.unlink(path)
        self._undo.append(undo)

    def remove_folder(self, folder: str) -> None:
        if os.path.isdir(folder):
            for name in names_in(folder):
                self.remove(os.path.join(folder, name))
            self.remove(folder)

    def make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            os.mkdir(folder)
            self._undo.append(lambda: os.rmdir(folder))

    def move(self, source: str, free_path: str) -> None:
        os.rename(source, free_path)
        self._undo.append(lambda: os.rename(free_path, source))

    def link(self, path: str, target: str) -> None:
        os.symlink(target, path)
        self._undo.append(lambda: os.unlink(path))

    def undo(self) -> None:
        while self._undo:
            with suppress(OSError):
                self._undo.pop()()


@contextmanager
def all_or_nothing(folder: str) -> Iterator[Changes]:
    """Changes that are undone on any error, made by one caller at a time.

    The lock is on the folder itself, so it leaves no file behind.
    """
    changes = Changes()
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield changes
    except BaseException:
        changes.undo()
        raise
    finally:
        os.close(descriptor)


def _restorer(path: str) -> Callable[[], None]:
    if os.path.islink(path):
        target = os.readlink(path)
        return lambda: os.symlink(target, path)
    if not os.path.exists(path):
        return lambda: os.unlink(path)
    content, mode = read(path), mode_of(path)
    if os.path.isdir(path):
        return lambda: os.mkdir(path, mode)
    return lambda: _replace(path, content, mode)


def _replace(path: str, content: bytes, mode: int) -> None:
    """Never write in place: a shell may be half way through reading the old file."""
    write_atomically(path, content, mode=mode)
    os.chmod(path, mode)  # whatever the umask
