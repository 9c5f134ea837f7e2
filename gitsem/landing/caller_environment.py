"""The environment of whoever made a request, kept for its gate until it has a result."""

import contextlib
import json
import os

from gitsem import files
from gitsem.git.run import neutral_environment
from gitsem.landing import queue
from gitsem.landing.model import Request, State
from gitsem.store.sidecar import Sidecar


def keep(state_dir: str, request: Request) -> None:
    """Store this process's environment, readable by its owner alone."""
    _write(_path(state_dir, request), neutral_environment())


def lend(state_dir: str, request: Request, *, to: Request) -> None:
    _write(_path(state_dir, to), kept(state_dir, request))


def _write(path: str, environment: dict[str, str]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    files.write_atomically(path, json.dumps(environment).encode(), mode=0o600)


def kept(state_dir: str, request: Request) -> dict[str, str]:
    """The stored one or, if that cannot be read, this process's own."""
    with contextlib.suppress(OSError), open(_path(state_dir, request)) as file:
        return dict(json.load(file))
    return neutral_environment()


def discard_unneeded(db: Sidecar) -> None:
    """Remove each whose request is gone or has its result, whichever way that came about."""
    folder = os.path.join(db.folder, "environments")
    with db.transaction():  # a request and its environment are stored in one
        needed = {str(x.id) for x in (*queue.active(db), *queue.in_state(db, State.HELD))}
        for name in set(os.listdir(folder) if os.path.isdir(folder) else ()) - needed:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))


def _path(state_dir: str, request: Request) -> str:
    return os.path.join(state_dir, "environments", str(request.id))
