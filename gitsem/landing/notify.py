"""land.notify: the person's own command for hearing of bounces and review items."""

import contextlib
import subprocess
import sys
from collections.abc import Sequence

from gitsem import text
from gitsem.errors import ConfigError
from gitsem.git.run import neutral_environment
from gitsem.store.ledger import Record
from gitsem.store.session import Session

# Nothing waits for the command, so it is given a minute by a process of its own.
_WITH_TIME_LIMIT = """
import os, subprocess, sys
message = os.environb[b"GITSEM_MESSAGE"] + os.linesep.encode()
try:
    subprocess.run(["sh", "-c", sys.argv[1]], input=message, timeout=60)
except subprocess.TimeoutExpired:
    os.killpg(0, 9)
"""


def send(session: Session, event: str, agent: str, message: str) -> None:
    """The words travel in variables and on stdin, never in the command."""
    with contextlib.suppress(ConfigError):
        if command := session.config.land_notify:
            said = {"EVENT": event, "FROM": agent, "MESSAGE": text.clean(message)[:1000]}
            subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WITH_TIME_LIMIT, command],
                cwd=session.repo.worktrees[0].path,
                env=neutral_environment() | {f"GITSEM_{k}": v for k, v in said.items()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )


def review_items(session: Session, items: Sequence[Record]) -> None:
    for item in items:
        against = f" against {item['against']}" if item["against"] else ""
        words = (
            f"for review: {item['kind']} by {item['agent']}{against}: {text.quoted(item['text'])}"
        )
        send(session, "review", item["agent"], words)
