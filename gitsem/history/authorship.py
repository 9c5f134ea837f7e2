"""Which agent made a commit. Git's author is usually the same person for all of them."""

import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem import identity
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.history import file_kinds
from gitsem.store.session import Session

_KEPT_SECONDS = 90 * 86400
_AGENT_PROGRAMS = (
    "CLAUDECODE",
    "CODEX_SESSION_ID",
    "PI_SESSION_ID",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "COPILOT_CLI",
    "OPENCODE",
)


class Author(NamedTuple):
    agent: str
    branch: str | None
    commit: Oid  # as they made it, before any rebase
    is_agent: bool  # as opposed to a person


def remember(session: Session, commit: Commit) -> None:
    """Record that the caller has just made this commit."""
    branch = session.repo.here.branch
    scripted = session.stated_name or any(map(os.environ.get, _AGENT_PROGRAMS))
    is_for_agents = file_kinds.is_accord_branch(session.config, branch)
    is_agent = bool(scripted or (is_for_agents and not session.repo.is_trunk(branch)))
    is_agent &= not identity.switched_on("GITSEM_HUMAN")
    row = (commit.id, commit.mark, session.agent, branch, is_agent)
    session.db.run(
        "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, ?, ?, NULL)", *row, time.time()
    )


def newest_by_branch(session: Session) -> dict[str, Oid]:
    """The last commit that was seen being made on each branch of this clone."""
    newest = "SELECT branch, id, max(at) FROM commits WHERE branch NOT NULL AND home IS NULL"
    return {branch: commit for branch, commit, _ in session.db.rows(f"{newest} GROUP BY branch")}


def forget_old(session: Session) -> None:
    session.db.run("DELETE FROM commits WHERE at < ?", time.time() - _KEPT_SECONDS)


def authors(
    session: Session,
    commits: Sequence[Commit],
    branch: str | None,
    reflogs: Callable[[str | None], list[tuple[str, Author]]] | None = None,
) -> dict[Oid, Author]:
    """Who made each commit: by the hook's record, else by reflogs, else `branch`'s agent.

    `reflogs` stands in for `from_reflogs`, for a caller who remembers its answers.
    """
    marks = {commit.id: commit.mark for commit in commits}
    query = "SELECT agent, branch, id, by_agent FROM commits WHERE mark = ?"
    made = {key: [Author(*row) for row in session.db.rows(query, key)] for key in marks.values()}
    if any(all(author.commit != id_ for author in made[key]) for id_, key in marks.items()):
        for key, author in reflogs(branch) if reflogs else from_reflogs(session, branch):
            made.get(key, []).append(author)
    return {
        id_: min(made[key], key=lambda author: (author.commit != id_, author.branch != branch))
        for id_, key in marks.items()
        if made[key]
    }


def from_reflogs(session: Session, own: str | None) -> list[tuple[str, Author]]:
    """The commits made on worktrees' branches, accord branches and `own`, each with its mark."""
    git = session.repo.git
    names = {m.worktree.branch: m.agent for m in session.members if m.worktree.branch}
    for branch in session.repo.branches():
        if branch == own or file_kinds.is_accord_branch(session.config, branch):
            names.setdefault(branch, identity.name_in_branch(branch) or branch)
    refs = [f"refs/heads/{branch}" for branch in names if not session.repo.is_trunk(branch)]
    if not refs:
        return []
    found = []
    for ref, commit in log.made_on(git, refs, most=5000):
        branch = ref.removeprefix("refs/heads/")
        if branch in names:
            is_agent = file_kinds.is_accord_branch(session.config, branch)
            author = Author(names[branch], branch, commit.id, is_agent)
            found.append((commit.mark, author))
    return found
