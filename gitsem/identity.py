"""Who is calling: an agent's name, and whether a person is behind it."""

import os
import sys

from gitsem import text
from gitsem.errors import UsageError

MAX_NAME = 200
AGENT_BRANCH = "agent/"


def stated_name() -> str | None:
    """The name in GITSEM_AGENT."""
    name = text.clean(os.environ.get("GITSEM_AGENT", ""))
    if len(name) > MAX_NAME:
        raise UsageError(f"GITSEM_AGENT has {len(name)} characters; the limit is {MAX_NAME}")
    return name or None


def name_in_branch(branch: str | None) -> str | None:
    """NAME of the branch agent/NAME."""
    if branch and branch.startswith(AGENT_BRANCH):
        return text.clean(branch.removeprefix(AGENT_BRANCH)) or None
    return None


def name_of_folder(path: str) -> str:
    return text.clean(os.path.basename(path)) or "worktree"


def switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "true", "yes")


def may_be_a_person() -> bool:
    return switched_on("GITSEM_HUMAN") or is_at_a_terminal()


def is_at_a_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)


def person_confirms(question: str) -> bool:
    """True if GITSEM_HUMAN says so, or somebody at a terminal answers yes."""
    return switched_on("GITSEM_HUMAN") or (is_at_a_terminal() and ask(question))


def ask(question: str, *, by_default: bool = False) -> bool:
    """Whether the answer is yes. No answer at all, as after Ctrl-D, is a no."""
    print(f"{question} [{'Y/n' if by_default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return by_default if answer.isspace() else answer.strip().lower() in ("y", "yes")
