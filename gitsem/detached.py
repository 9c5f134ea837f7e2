"""Starting a process that outlives its caller."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import BinaryIO


def start(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdin: BinaryIO | None = None,
    log: BinaryIO | None = None,
) -> "subprocess.Popen[bytes]":
    """It has no terminal, and a kill aimed at the caller's group misses it.

    It also lacks the variable by which a run finds, and ends, what its agents have left running.
    """
    return subprocess.Popen(
        argv,
        cwd=cwd,
        env={name: value for name, value in env.items() if name != "GITSEM_RUN"},
        stdin=stdin or subprocess.DEVNULL,
        stdout=log or subprocess.DEVNULL,
        stderr=log or subprocess.DEVNULL,
        start_new_session=True,
    )
