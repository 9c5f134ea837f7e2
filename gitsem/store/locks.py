"""Locks between processes, as NAME.lock files. The kernel frees them when a holder dies.

Take each name with only one of the two functions. `locked` is for locks that are shared, or that a
claim or a hook takes or probes: those cannot afford the 50 ms that importing filelock takes.
`in_turn` is for long waits that must stay interruptible.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_TURN_POLL_SECONDS = 0.1


@contextmanager
def locked(
    folder: str, name: str, *, shared: bool = False, wait: bool | float = True
) -> Iterator[bool]:
    """Hold a lock, and yield whether it was taken.

    `wait` is True for as long as it takes, False for not at all, or a number of seconds.
    """
    descriptor = os.open(path(folder, name), os.O_RDWR | os.O_CREAT, 0o666)
    try:
        how = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if wait is not True:
            how |= fcntl.LOCK_NB
        deadline = time.monotonic() + wait
        while not (taken := take(descriptor, how)) and time.monotonic() < deadline:
            time.sleep(0.003)
        yield taken
    finally:
        os.close(descriptor)


def is_held(folder: str, name: str) -> bool:
    with locked(folder, name, wait=False) as was_free:
        return not was_free


@contextmanager
def in_turn(folder: str, name: str, *, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Wait for a lock and hold it. `while_waiting` is called often, and gives up by raising."""
    from filelock import FileLock, Timeout

    lock = FileLock(path(folder, name))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_TURN_POLL_SECONDS)
        except Timeout:
            while_waiting()
    try:
        yield
    finally:
        lock.release()


def path(folder: str, name: str) -> str:
    return os.path.join(folder, f"{name}.lock")


def take(descriptor: int, how: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> bool:
    """Lock an open file, until all its copies are closed or one is unlocked."""
    try:
        fcntl.flock(descriptor, how)
    except BlockingIOError:
        return False
    return True
