"""commit-msg: on an accord branch, each commit says why."""

import re
from collections.abc import Sequence

from gitsem import text
from gitsem.app.reply import Reply
from gitsem.claims.write_policy import own_intent
from gitsem.errors import Hint, Refusal
from gitsem.history import file_kinds
from gitsem.store.session import Session


def run(session: Session, args: Sequence[str]) -> Reply:
    here = session.repo.here
    is_required = "why" in file_kinds.required(session.config, here.branch)
    if not is_required or session.repo.is_trunk(here.branch):
        return Reply()
    lines = _message_lines(args[0])
    if not lines or here.operation() in ("merge", "revert"):
        return Reply()
    if not file_kinds.needs_why("\n".join(lines)):
        return Reply()
    refusal = f"commit refused: on {here.branch} each message has a `Why:` line, for other agents"
    command = text.command("git", "commit", "-m", lines[0], "-m", f"Why: {own_intent(session)}")
    hint = Hint("commit as before, with the reason in your own words:", command)
    return Reply(error=Refusal(refusal, [hint], reason="no-why"))


def _message_lines(path: str) -> list[str]:
    """The message without its comments, and without the diff that `commit -v` appends."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        message = re.split(r"(?m)^. -+ >8 -+$", file.read(), maxsplit=1)[0]
    return [line for line in message.strip().splitlines() if not line.startswith("#")]
