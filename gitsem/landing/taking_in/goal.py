"""What a worktree catches up with, and the refusal when it cannot."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint, Refusal
from gitsem.git.run import Oid


class Goal(NamedTuple):
    name: str  # as git commands can name it
    commit: Oid
    agent: str | None = None  # whose result it is

    def command(self, *options: str) -> str:
        """The command that catches up with it."""
        return text.command("git", "claim", "--catch-up", *filter(None, [self.agent]), *options)

    def refusal(self, why: str, paths: Sequence[str], hints: Sequence[Hint]) -> Refusal:
        where = f": {text.listed(paths)}" if paths else ""
        message = f"cannot catch up with {self.name}, so nothing was changed; {why}{where}"
        return Refusal(message, hints, reason="conflict")

    def commit_first(self) -> Hint:
        why = f"Why: to take in {self.name}"
        commit = text.command("git", "commit", "-m", "Work in progress", "-m", why)
        return Hint("commit what you have:", f"git add -A && {commit}")
