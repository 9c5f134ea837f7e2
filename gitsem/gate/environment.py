"""The environment of a gate: its submitter's, with every way back to a checkout turned aside."""

import contextlib
import json
import os
import re
from collections.abc import Mapping, Sequence

from gitsem import resources
from gitsem.git.repo import Repo
from gitsem.git.run import neutral_environment

_CALLER_ONLY = ("GITSEM_AGENT", "GITSEM_HUMAN", "GITSEM_HOOK_OFF", "GITSEM_OVERRIDE")
# These differ from one shell to the next, and decide no test.
_INCIDENTAL = (
    r"_|(OLD)?PWD|SHLVL|(COLOR)?TERM.*|COLUMNS|LINES|SSH_.*|TMUX.*|STY|WINDOWID|GITSEM_.*"
    r"|CLAUDE.*|CODEX_.*|.*SESSION.*|PYTEST_CURRENT_TEST"
)


def _path(state_dir: str, entry_id: int) -> str:
    return os.path.join(state_dir, "environments", str(entry_id))


def keep(state_dir: str, entry_id: int) -> None:
    """Store the caller's, for its owner's eyes only, until the entry has its result."""
    path = _path(state_dir, entry_id)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(neutral_environment(), file)
    os.replace(draft, path)


def discard(state_dir: str, entry_id: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path(state_dir, entry_id))


def kept(state_dir: str, entry_id: int) -> dict[str, str]:
    with contextlib.suppress(OSError), open(_path(state_dir, entry_id)) as file:
        return dict(json.load(file))
    return neutral_environment()


def for_gate(repo: Repo, scratch: str, entry_ids: Sequence[int]) -> dict[str, str]:
    """For several entries, what they agree on: one's settings must not excuse another's tests."""
    checkouts = [w.path for w in repo.worktrees if not w.is_scratch and not w.bare]
    first, *others = [kept(repo.state_dir, id_) for id_ in entry_ids] or [neutral_environment()]
    env = {
        name: value
        for name, value in first.items()
        if name not in _CALLER_ONLY
        and (name in ("PATH", "HOME") or all(other.get(name) == value for other in others))
    }

    def in_candidate(entry: str) -> str:
        real = os.path.realpath(entry) if os.path.isabs(entry) else ""
        root = max((c for c in checkouts if f"{real}/".startswith(f"{c}/")), key=len, default="")
        return scratch + real[len(root) :] if root else entry

    def search_path(entry: str) -> list[str]:
        # A tool may stay where it is, but pnpm's launchers lead to their own workspace.
        return [in_candidate(entry), *([] if "node_modules" in entry else [entry])]

    for name in env.keys() & {"PATH", "NODE_PATH"}:
        entries = env[name].split(os.pathsep)
        moved = [search_path(e) if name == "PATH" else [in_candidate(e)] for e in entries]
        env[name] = os.pathsep.join(dict.fromkeys(e for group in moved for e in group))
    redirect = os.path.dirname(resources.hook_file("python/sitecustomize.py"))
    return env | {
        "PYTHONPATH": os.pathsep.join(filter(None, [redirect, env.get("PYTHONPATH")])),
        "GITSEM_TREES": "\n".join([scratch, *checkouts]),
        "PWD": scratch,
    }


def essentials(env: Mapping[str, str]) -> list[tuple[str, str]]:
    """What must be the same for one run's pass to stand for another's."""
    telling = {name: value for name, value in env.items() if not re.fullmatch(_INCIDENTAL, name)}
    path = (e for e in env.get("PATH", "").split(os.pathsep) if not e.startswith(env["PWD"]))
    return sorted((telling | {"PATH": os.pathsep.join(path)}).items())
