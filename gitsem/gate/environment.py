"""The environment of a gate: its caller's, with every way back to a checkout turned aside."""

import os
import re
from collections.abc import Mapping, Sequence

from gitsem import resources
from gitsem.git.repo import Repo

_CALLER_ONLY = r"GITSEM_(AGENT|GOAL|SLOT|CHANGED|HUMAN|HOOK_OFF|OVERRIDE|RUN|ATTEMPT|PROMPT)"
_INDISPENSABLE = ("PATH", "HOME")
# These differ from one shell to the next, and decide no test.
_INCIDENTAL = (
    r"_|(OLD)?PWD|SHLVL|(COLOR)?TERM.*|COLUMNS|LINES|SSH_.*|TMUX.*|STY|WINDOWID|GITSEM_.*"
    r"|CLAUDE.*|CODEX_.*|.*SESSION.*|PYTEST_CURRENT_TEST"
)


def for_gate(repo: Repo, scratch: str, callers: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The variables for a gate that runs in the folder `scratch` for these callers."""
    checkouts = [w.path for w in repo.worktrees if not w.is_scratch and not w.bare]
    env = _agreed(callers)
    if "PATH" in env:
        env["PATH"] = _search_path(env["PATH"], scratch, checkouts, keep_originals=True)
    if "NODE_PATH" in env:
        env["NODE_PATH"] = _search_path(env["NODE_PATH"], scratch, checkouts, keep_originals=False)
    redirect = os.path.dirname(resources.hook_file("python/sitecustomize.py"))
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [redirect, env.get("PYTHONPATH")]))
    env["GITSEM_TREES"] = "\n".join([scratch, *checkouts])
    env["PWD"] = scratch
    return env


def _agreed(callers: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """What they all have alike: one caller's settings must not excuse another's tests."""
    first, *others = callers
    return {
        name: value
        for name, value in first.items()
        if not re.fullmatch(_CALLER_ONLY, name)
        and (name in _INDISPENSABLE or all(other.get(name) == value for other in others))
    }


def _search_path(
    listed: str, scratch: str, checkouts: Sequence[str], *, keep_originals: bool
) -> str:
    """Each folder inside a checkout becomes the same folder of the scratch worktree."""
    folders = []
    for folder in listed.split(os.pathsep):
        folders.append(_in_scratch(folder, scratch, checkouts))
        # A tool may stay where it is, but pnpm's launchers lead to their own workspace.
        if keep_originals and "node_modules" not in folder:
            folders.append(folder)
    return os.pathsep.join(dict.fromkeys(folders))


def _in_scratch(folder: str, scratch: str, checkouts: Sequence[str]) -> str:
    if not os.path.isabs(folder):
        return folder
    real = os.path.realpath(folder)
    around = [checkout for checkout in checkouts if f"{real}/".startswith(f"{checkout}/")]
    if not around:
        return folder
    return scratch + real.removeprefix(max(around, key=len))


def essentials(env: Mapping[str, str]) -> list[tuple[str, str]]:
    """What must be the same for one run's pass to stand for another's."""
    telling = {name: value for name, value in env.items() if not re.fullmatch(_INCIDENTAL, name)}
    folders = env.get("PATH", "").split(os.pathsep)
    telling["PATH"] = os.pathsep.join(x for x in folders if not x.startswith(env["PWD"]))
    if "NODE_PATH" in telling:  # a pass in one scratch worktree holds in the others
        telling["NODE_PATH"] = telling["NODE_PATH"].replace(env["PWD"], "")
    return sorted(telling.items())
