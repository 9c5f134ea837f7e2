"""Short locks that many may share and one may own. The kernel frees them when a holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def locked(
    folder: str, name: str, *, shared: bool = False, wait: bool | float = True
) -> Iterator[bool]:
    """Yields whether the lock was taken. `wait` is True for as long as it takes, or seconds."""
    descriptor = os.open(os.path.join(folder, f"{name}.lock"), os.O_RDWR | os.O_CREAT, 0o666)
    try:
        how = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait is True else fcntl.LOCK_NB)
        deadline = time.monotonic() + wait
        while not (taken := _take(descriptor, how)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield taken
    finally:
        os.close(descriptor)


def _take(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how)
    except BlockingIOError:
        return False
    return True
