"""Writing a file in one step, adding a line to one, and deleting a folder whatever is in it."""

import contextlib
import os


def write_atomically(
    path: str, content: bytes, *, mode: int = 0o666, durable: bool = False
) -> None:
    """Write beside `path`, then rename. The umask applies to `mode`.

    With `durable`, the content is on the disk before it takes the name.
    """
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        raise


def remove_folder(folder: str) -> None:
    """Delete a folder, read-only parts included: Go makes its module cache read-only."""
    if not os.path.lexists(folder):
        return
    import shutil

    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
    for parent, folders, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):  # a container's gate left it, as another user
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):  # what cannot be deleted can still be moved out of the way
        os.rename(folder, f"{folder}-undeletable-{os.urandom(4).hex()}")


def add_line(path: str, line: str) -> None:
    """Append it, unless the file has it already."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(0)
        content = file.read()
        if line.encode() not in content.splitlines():
            gap = b"\n" if content and not content.endswith(b"\n") else b""
            file.write(gap + f"{line}\n".encode())
