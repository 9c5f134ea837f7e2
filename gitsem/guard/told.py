"""Which leases the guard has mentioned to an agent: a file each, as it may not use the database."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from gitsem.claims.leases import HISTORY_SECONDS, Lease
from gitsem.guard.paths import WorktreePaths


def take_news(
    worktree: WorktreePaths, found: Iterable[Lease], *, about_shell: bool = False
) -> list[Lease]:
    """Those that the caller has not been told of. From now on it has.

    What it was told about a shell command is counted apart: an agent whose tool was refused, and
    who then gets round that with the shell, is to hear of it again.
    """
    suffix = "-shell" if about_shell else ""
    return [x for x in found if _create(worktree.told_marker(x.id, x.epoch) + suffix)]


def forget_old(worktree: WorktreePaths) -> None:
    folder = os.path.join(worktree.folder, "told")
    if not os.path.isdir(folder):
        return
    for marker in os.scandir(folder):
        with suppress(FileNotFoundError):
            if marker.stat().st_mtime < time.time() - HISTORY_SECONDS:
                os.unlink(marker)


def _create(marker: str) -> bool:
    """False if it exists already."""
    os.makedirs(os.path.dirname(marker), exist_ok=True)
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL, 0o666))
    except FileExistsError:
        return False
    return True
