"""Whether somebody is in a worktree: a process that runs there, or an agent's session.

A session is a file in the worktree's git directory, which names the agent's process.
"""

import functools
import glob
import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitsem import files, text

if TYPE_CHECKING:  # it takes 20 ms to import, and most calls find no session to look at
    import psutil

_PREFIX = "gitsem-session-"
_GO_BETWEENS = ("sh", "bash", "dash", "zsh", "git", "git-sem", "gitsem-hook")
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "nu", "ksh", "tcsh")
_UNSEEN_SECONDS = 86400  # how long a session counts when its process cannot be seen from here


class Process(NamedTuple):
    pid: int
    name: str
    folder: str | None  # None: it may be anywhere


class Sessions(NamedTuple):
    are_open: bool
    have_died: bool  # there were some, and every one's process has gone


def processes() -> list[Process]:
    """Every process whose current folder can be seen.

    Where they cannot be listed, as in Codex's sandbox on macOS, one stands for them all.
    """
    import psutil

    try:
        found = list(psutil.process_iter(["pid", "name", "cwd"]))
    except (psutil.AccessDenied, OSError):
        return [Process(0, "whatever this sandbox hides", None)]
    return [Process(x.pid, x.info["name"], x.info["cwd"]) for x in found if x.info["cwd"]]


def inside(running: list[Process], folder: str) -> list[Process]:
    real = os.path.realpath(folder)
    return [x for x in running if x.folder is None or f"{x.folder}/".startswith(f"{real}/")]


def in_words(running: list[Process]) -> str:
    return text.listed([f"{process.name} (pid {process.pid})" for process in running], 3)


def may_be_an_agent(found: Process) -> bool:
    """False for a person's own shell, for gitsem's commands, and for what started this one."""
    import psutil

    if found.name.startswith("git") or found.pid in _own_line():
        return False
    try:
        process = psutil.Process(found.pid)
        words = process.cmdline()
        is_prompt = found.name in _SHELLS and all(word.startswith("-") for word in words[1:])
        return not is_prompt and not any(word.startswith("gitsem.") for word in words[:4])
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


@functools.cache
def _own_line() -> set[int]:
    import psutil

    return {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}


def open_for(git_dir: str, pid: int) -> None:
    """For the agent's process, or one that is about to become it."""
    import psutil

    forget_dead(git_dir)
    record = [pid, psutil.Process(pid).create_time(), _pid_namespace()]
    files.write_atomically(os.path.join(git_dir, f"{_PREFIX}{pid}"), json.dumps(record).encode())


def open_for_agent(git_dir: str) -> None:
    """For a hook: the agent is the program that has called it."""
    open_for(git_dir, _calling_agent().pid)


def close_for_agent(git_dir: str) -> None:
    Path(git_dir, f"{_PREFIX}{_calling_agent().pid}").unlink(missing_ok=True)


def is_open_for_agent(git_dir: str) -> bool:
    return Path(git_dir, f"{_PREFIX}{_calling_agent().pid}").exists()


def of_calling_agent() -> set[int]:
    """The ids of its process and of those under it, such as its MCP servers and this hook."""
    agent = _calling_agent()
    return {agent.pid, *(child.pid for child in agent.children(recursive=True))}


def forget_dead(git_dir: str) -> None:
    for path in _files(git_dir):
        if not _is_open(path):
            Path(path).unlink(missing_ok=True)


def sessions(git_dir: str) -> Sessions:
    states = [_is_open(path) for path in _files(git_dir)]
    return Sessions(are_open=any(states), have_died=bool(states) and not any(states))


def _calling_agent() -> "psutil.Process":
    import psutil

    me = psutil.Process()
    return next((x for x in me.parents() if x.name() not in _GO_BETWEENS), me)


def _pid_namespace() -> str:
    """A process id means nothing in another container. Only Linux has those."""
    link = "/proc/self/ns/pid"
    return os.readlink(link) if os.path.islink(link) else ""


def _files(git_dir: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(git_dir), f"{_PREFIX}*[0-9]"))


def _is_open(path: str) -> bool:
    import psutil

    try:
        pid, created, namespace = json.loads(Path(path).read_text())
        if namespace != _pid_namespace():
            return os.path.getmtime(path) > time.time() - _UNSEEN_SECONDS
        process = psutil.Process(pid)
        is_the_same = abs(process.create_time() - created) < 2  # it shifts when the clock is set
        return bool(is_the_same and process.status() != psutil.STATUS_ZOMBIE)
    except (FileNotFoundError, psutil.NoSuchProcess):
        return False
    except (PermissionError, psutil.AccessDenied):
        return True
