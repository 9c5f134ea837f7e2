"""Commits of a task that a person has given up, on which other branches are built."""

from collections.abc import Sequence

from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.store.session import Session


def holders(session: Session, branch: str | None, own: Sequence[Commit]) -> list[str]:
    """The other branches with any of the commits `own`, rebased or not, that `branch` made."""
    repo, marks = session.repo, {x.mark for x in own}
    others = {name: x for name, x in repo.branches().items() if name != branch}
    commits = log.commits(repo.git, [*others.values(), *(f"^{x}" for x in repo.landed_tips)])
    known = {commit.id: commit for commit in commits}
    return [
        name
        for name, other in others.items()
        if not marks.isdisjoint(x.mark for x in log.reachable(known, other).values())
    ]


def note(session: Session, task: str, own: Sequence[Commit], branches: Sequence[str]) -> None:
    with session.db.transaction():
        for branch in branches:
            for commit in own:
                row = (branch, commit.mark, task)
                session.db.run("INSERT OR REPLACE INTO given_up VALUES (?, ?, ?)", *row)


def among(session: Session, branch: str, commits: Sequence[Commit]) -> dict[Oid, str]:
    """The task of each of the branch's commits that was given up."""
    tasks = dict(session.db.rows("SELECT mark, task FROM given_up WHERE branch = ?", branch))
    return {commit.id: tasks[commit.mark] for commit in commits if commit.mark in tasks}


def forget(session: Session, branch: str) -> None:
    session.db.run("DELETE FROM given_up WHERE branch = ?", branch)
