"""A branch that is built on another agent's branch, which may since have been rewritten."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from gitsem.git import log, replay
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.history import authorship, superseded
from gitsem.landing.taking_in.goal import Goal
from gitsem.store import landings
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session


class OldParent(NamedTuple):
    """The child's first commits are an old version of its parent's work."""

    last_commit: Oid  # the child's own come after this
    now: Goal  # where the parent's work is today: on its branch, or landed


def old_parent(session: Session, head: Oid) -> OldParent | None:
    """None unless the commits that `head` has from a parent branch have been replaced."""
    repo, git = session.repo, session.repo.git
    if repo.is_trunk(repo.here.branch):
        return None
    commits = log.commits(git, [head, f"^{repo.front}"])
    if not replay.is_linear(commits):
        return None
    reflogs = cache(partial(authorship.from_reflogs, session))
    authors = authorship.authors(session, commits, repo.here.branch, reflogs)
    others = {id_: x for id_, x in authors.items() if x.agent != session.agent}
    inherited = list(takewhile(lambda commit: commit.id in others, reversed(commits)))[::-1]
    if not inherited:
        return None
    parent = others[inherited[0].id]
    if parent.branch is None or parent.branch == repo.here.branch:
        return None
    carried = [commit for commit in inherited if others[commit.id].branch == parent.branch]
    tip = repo.tip(parent.branch)
    if landing := _last_word(session, parent.branch, tip, carried, head):
        now = Goal(repo.destination.name, repo.front)
        tip, below = landing.commit, landing.base
        if git.contains(landing.source, inherited[0].id):
            return OldParent(inherited[0].id, now)
    elif tip is None or git.contains(tip, inherited[0].id):
        return None
    else:
        now, below = Goal(parent.branch, tip, parent.agent), repo.front
    change = superseded.compare(
        git,
        carried,
        branch=parent.branch,
        tip=tip,
        old_tip=parent.commit,
        target=below,
        reflogs=reflogs,
    )
    # If the parent has simply gone on to other work, the child may have the only copy.
    return OldParent(inherited[0].id, now) if change.is_rewritten else None


def _last_word(
    session: Session, branch: str, tip: Oid | None, carried: Sequence[Commit], head: Oid
) -> Landing | None:
    """The parent's landing since it made these commits, unless it still has them to land."""
    git, front = session.repo.git, session.repo.front
    since_the_fork = landings.among(git, f"{head}..{front}")
    own = (x for x in since_the_fork if x.branch == branch and not x.is_carried)
    if not (landing := next((x for x in own if x.at > carried[0].authored), None)):
        return None
    unlanded = log.commits(git, [tip, f"^{front}", f"^{landing.source}"]) if tip else []
    return None if carried[0].mark in {x.mark for x in unlanded} else landing
