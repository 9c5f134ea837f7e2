"""Writing a file so that a reader sees either the old content or the new."""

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
