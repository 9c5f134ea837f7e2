"""This clone's identity among the others. It outlives the sidecar."""

import json
import os
from typing import NamedTuple

from gitsem import files
from gitsem.git.repo import Repo

_FILE = "gitsem-clone"
_TOKENS_KEPT = 200


class Clone(NamedTuple):
    id: str
    # Each push carries a new one. Another under our id shows that this folder has been copied,
    # as into a container image.
    tokens: list[str]


def load(repo: Repo) -> Clone:
    try:
        with open(os.path.join(repo.common_dir, _FILE)) as file:
            return Clone(*json.load(file))
    except FileNotFoundError:
        return renew(repo)


def renew(repo: Repo) -> Clone:
    """Give this clone a new identity."""
    return _save(repo, Clone(os.urandom(8).hex(), []))


def with_new_token(repo: Repo, me: Clone, standing: str | None) -> Clone:
    """Add a token for the next push. `standing`, the one on the remote now, is kept."""
    kept = [token for token in me.tokens[-_TOKENS_KEPT:] if token != standing]
    return _save(repo, Clone(me.id, [*kept, *filter(None, [standing]), os.urandom(8).hex()]))


def _save(repo: Repo, me: Clone) -> Clone:
    path = os.path.join(repo.common_dir, _FILE)
    files.write_atomically(path, json.dumps(me).encode(), durable=True)
    return me
