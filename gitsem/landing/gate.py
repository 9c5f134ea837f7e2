"""The gate: the project's own tests, run on the candidate. Anything but exit 0 is a failure."""

import os
import signal
import time
from typing import Any, BinaryIO, NamedTuple

from gitsem import config, resources, text
from gitsem.config import Config
from gitsem.errors import ConfigError, Hint
from gitsem.git.run import GitError, Oid, neutral_environment
from gitsem.landing import process
from gitsem.landing.entries import Problem
from gitsem.landing.scratch import Scratch
from gitsem.store.session import Session

KEPT_LOGS = 100
_TAIL_LINES = 20
_CALLER_ONLY = ("GITSEM_AGENT", "GITSEM_HUMAN", "GITSEM_HOOK_OFF", "GITSEM_OVERRIDE")


class Verdict(NamedTuple):
    problem: Problem | None
    record: dict[str, Any]  # for the landing note


def require(settings: Config) -> None:
    if not settings.gate_run:
        raise ConfigError(
            f"no gate is configured, and nothing lands untested: set `run` under [gate] in "
            f"{config.FILE}, or pass --gate CMD to `git sem init`",
            [Hint("have one proposed from the project's files:", "git sem init")],
        )


def log_path(state_dir: str, entry_id: int) -> str:
    return os.path.join(state_dir, "logs", f"{entry_id}.log")


def open_log(state_dir: str, entry_id: int) -> BinaryIO:
    path = log_path(state_dir, entry_id)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    with os.scandir(folder) as logs:
        for old in sorted(logs, key=lambda log: -log.stat().st_mtime)[KEPT_LOGS:]:
            os.unlink(old.path)
    return open(path, "wb")


def run(
    session: Session, scratch: Scratch, settings: Config, commit: Oid, base: Oid, log: BinaryIO
) -> Verdict:
    started = time.monotonic()
    try:
        missing = scratch.prepare(commit, settings.gate_copy, os.path.dirname(session.config_path))
    except GitError as error:
        lines = [f"the candidate could not be checked out with its submodules: {error.said}"]
        return Verdict(Problem("gate", lines), {})
    env = environment(session, scratch, base)
    for name, command in (("setup", settings.gate_setup), ("gate", settings.gate_run)):
        if not command:
            continue
        log.write(f"$ {command}\n".encode())
        left = settings.gate_timeout - (time.monotonic() - started)
        ran = process.run(command, scratch.path, env, left, log)
        if ran.code != 0:
            lines = [
                f"the {name} {text.quoted(command)} {how_it_ended(ran, settings)}",
                *tail(ran),
                *(f"gate.copy found no {text.shown(path)} to copy in" for path in missing),
                f"full log: {text.shown(log.name)}",
            ]
            return Verdict(Problem("gate", lines), {})
    record = {
        "result": "pass",
        "run": settings.gate_run,
        "setup": settings.gate_setup or None,
        "tree": scratch.git.tree(commit),
        "seconds": round(time.monotonic() - started, 2),
    }
    return Verdict(None, record)


def how_it_ended(ran: process.Run, settings: Config) -> str:
    if ran.code is None:
        return f"timed out after {text.duration(settings.gate_timeout)} (gate.timeout)"
    if ran.code < 0:
        return f"was killed by a signal ({signal.strsignal(-ran.code)})"
    return f"failed with exit code {ran.code}" + (": command not found" * (ran.code == 127))


def tail(ran: process.Run) -> list[str]:
    """The end of the output, set off so that it cannot pass for gitsem's own words."""
    lines = [line for line in ran.tail.splitlines() if line.strip()][-_TAIL_LINES:]
    return [f"  | {text.output_line(line)[:240]}" for line in lines]


def environment(session: Session, scratch: Scratch, base: Oid) -> dict[str, str]:
    """The worker's environment, with every way back to a user's checkout turned aside."""
    env = {k: v for k, v in neutral_environment().items() if k not in _CALLER_ONLY}
    checkouts = [w.path for w in session.repo.worktrees if not w.is_scratch and not w.bare]

    def in_candidate(entry: str) -> str:
        real = os.path.realpath(entry) if os.path.isabs(entry) else ""
        root = max((c for c in checkouts if f"{real}/".startswith(f"{c}/")), key=len, default="")
        return scratch.path + real[len(root) :] if root else entry

    def search_path(entry: str) -> list[str]:
        # A tool may stay where it is, but pnpm's launchers lead to their own workspace.
        return [in_candidate(entry), *([] if "node_modules" in entry else [entry])]

    for name in ("PATH", "NODE_PATH"):
        if name in env:
            entries = env[name].split(os.pathsep)
            moved = [search_path(e) if name == "PATH" else [in_candidate(e)] for e in entries]
            env[name] = os.pathsep.join(dict.fromkeys(e for group in moved for e in group))
    redirect = os.path.dirname(resources.hook_file("python/sitecustomize.py"))
    return env | {
        "PYTHONPATH": os.pathsep.join(filter(None, [redirect, env.get("PYTHONPATH")])),
        "GITSEM_TREES": "\n".join([scratch.path, *checkouts]),
        "GITSEM_BASE": base,
        "PWD": scratch.path,
    }
