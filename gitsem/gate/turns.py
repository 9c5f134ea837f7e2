"""land.jobs: how many gates of one clone run at a time, whoever has started them."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from gitsem.store.locks import is_held, locked

_PRECEDENCE = "gate-first"
_POLL_SECONDS = 0.05


def precedence(folder: str) -> AbstractContextManager[bool]:
    """While a landing holds this, no other run begins. One that has begun is left to finish."""
    return locked(folder, _PRECEDENCE, shared=True)


@contextmanager
def take(
    folder: str, jobs: int, *, user: str, goes_first: bool, while_waiting: Callable[[], None]
) -> Iterator[bool]:
    """Wait for one of the turns, and hold it. Yields whether its last user was another.

    If so, whatever a set-up has installed outside its own tree may be that other's by now.
    """
    while True:
        if goes_first or not is_held(folder, _PRECEDENCE):
            for number in range(1, jobs + 1):
                with locked(folder, f"gate-{number}", wait=False) as is_ours:
                    if is_ours:
                        yield _sign(Path(folder, f"gate-{number}.lock"), user) and jobs == 1
                        return
        while_waiting()
        time.sleep(_POLL_SECONDS)


def _sign(file: Path, user: str) -> bool:
    """Leave the user's name in the file. True if another's was there."""
    was_anothers = file.read_text() != user
    file.write_text(user)
    return was_anothers
