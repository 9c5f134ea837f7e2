"""commit-msg: on an accord branch, a plan comes first and each commit says why."""

import re
from collections.abc import Sequence

from gitsem.accord import duties
from gitsem.app.reply import Reply
from gitsem.handlers.git import paperwork
from gitsem.store import audit
from gitsem.store.session import Session


def run(session: Session, args: Sequence[str]) -> Reply:
    if not duties.owed(session):
        return Reply()
    if refusal := paperwork.with_the_message(session, _message_lines(args[0])):
        audit.record(session.db, session.agent, "commit-refused", refusal.message.split("\n")[0])
    return Reply(error=refusal)


def _message_lines(path: str) -> list[str]:
    """The message without its comments, and without the diff that `commit -v` appends."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        message = re.split(r"(?m)^. -+ >8 -+$", file.read(), maxsplit=1)[0]
    return [line for line in message.strip().splitlines() if not line.startswith("#")]
