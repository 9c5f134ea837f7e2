"""GITSEM_SLOT: a small number for each worktree that gitsem makes, to add to a port.

It lies in the worktree's git directory, so it is free again once the worktree is removed.
"""

import glob
import os
from itertools import count
from pathlib import Path

from gitsem import files
from gitsem.git.repo import Repo
from gitsem.store.locks import locked

_FILE = "gitsem-slot"


def slot_of(repo: Repo, git_dir: str) -> int:
    """The worktree's number. At the first call it gets the lowest that is free, from 1."""
    own = Path(git_dir, _FILE)
    if not own.exists():
        with locked(repo.state_dir, "slots"):
            pattern = os.path.join(glob.escape(repo.common_dir), "worktrees", "*", _FILE)
            taken = {_read(path) for path in glob.glob(pattern)}
            free = next(number for number in count(1) if number not in taken)
            if not own.exists():
                files.write_atomically(str(own), b"%d\n" % free)
    return _read(str(own))


def _read(path: str) -> int:
    try:
        return int(Path(path).read_text())
    except FileNotFoundError:  # that worktree is being removed
        return 0
