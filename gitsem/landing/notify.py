"""land.notify: the person's own command for hearing of bounces and review items."""

import contextlib
import sys
from collections.abc import Sequence

from gitsem import detached, text
from gitsem.accord.review import ReviewItem
from gitsem.errors import ConfigError
from gitsem.git.run import neutral_environment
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
    """Run the command, if there is one. The words travel in variables and on stdin."""
    with contextlib.suppress(ConfigError):
        if command := session.config.land_notify:
            said = {
                "GITSEM_EVENT": event,
                "GITSEM_FROM": agent,
                "GITSEM_MESSAGE": text.clean(message)[:1000],
            }
            detached.start(
                [sys.executable, "-I", "-S", "-c", _WITH_TIME_LIMIT, command],
                cwd=session.repo.worktrees[0].path,
                env=neutral_environment() | said,
            )


def review_items(session: Session, items: Sequence[ReviewItem]) -> None:
    for item in items:
        against = f" against {item.against}" if item.against else ""
        words = f"for review: {item.kind} by {item.agent}{against}: {text.quoted(item.text)}"
        send(session, "review", item.agent, words)
