"""Telling a shallow clone from histories that really have nothing in common."""

import os

from gitsem.errors import Hint
from gitsem.git.repo import Repo


def is_shallow(repo: Repo) -> bool:
    return os.path.exists(os.path.join(repo.common_dir, "shallow"))


def no_common_history(repo: Repo, one: str, other: str) -> tuple[str, list[Hint]]:
    """Why the two have no merge base, and what to do about it."""
    if not is_shallow(repo):
        return f"{one} shares no history with {other}", []
    why = f"this is a shallow clone, and {one} leaves {other} before its history begins"
    return why, [Hint("fetch the rest of the history:", "git fetch --unshallow")]
