"""How the target stands to the branch that it follows: what has to come in, and to go out."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from gitsem import text
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.repo import Repo, Target
from gitsem.git.run import Git, Oid
from gitsem.history import landed
from gitsem.store import landings, upstreams
from gitsem.store.landing_note import Landing, Via
from gitsem.store.session import Session

TASK = "sync"  # the backlog's task for a sync that needs judgement
TASK_GOAL = "take in "  # and how its goal begins

_MOST_PUBLICATIONS = 20  # a later one contains the earlier ones


class Link(NamedTuple):
    """The target and its upstream, or the staging branch and its target."""

    ours: Target
    theirs: Target


def links(repo: Repo) -> list[Link]:
    """The outermost first, which is also the one that is published."""
    if repo.target_if_any is None:
        return []
    found = []
    if not repo.target.remote and repo.upstream:
        found.append(Link(repo.target, repo.upstream))
    if repo.destination != repo.target:
        found.append(Link(repo.destination, repo.target))
    return found


def outward(repo: Repo) -> Link | None:
    """The link that `git land --publish` goes by."""
    return next((link for link in links(repo) if link.theirs.remote), None)


def incoming(git: Git, ours: Oid, theirs: Oid, name: str) -> list[Landing]:
    """Colleagues' work that `ours` lacks, newest first: a landing for each move of the upstream."""
    found = []
    for landing in landed.between(git, ours, theirs):
        if landing.is_noted:
            found.append(landing)
        elif not any(git.contains(ours, x) for x in git.objects.commit(landing.commit).parents[1:]):
            intent = text.clean(landing.intent)[: text.MAX_TEXT]
            found.append(
                landing._replace(via=Via.UPSTREAM, branch=name, intent=intent, at=time.time())
            )
    return found


def copied(git: Git, theirs: Oid) -> list[Oid]:
    """The target's former tips that a host has squashed or rebased into `theirs`."""
    noted = (x for x in landings.published(git) if git.resolve(x.commit) and git.resolve(x.source))
    return [
        x.source
        for x in islice(noted, _MOST_PUBLICATIONS)
        if git.contains(theirs, x.commit) and not git.contains(theirs, x.source)
    ]


def was_copied(git: Git, link: Link) -> bool:
    """Whether the upstream has some of the target's commits under other ids."""
    return any(git.contains(link.ours.tip, tip) for tip in copied(git, link.theirs.tip))


def outgoing(git: Git, link: Link) -> list[Commit]:
    """The commits that the upstream has in no form, newest first. Merges alone are nothing new."""
    if link.ours.tip == link.theirs.tip:
        return []
    had = [link.theirs.tip, *copied(git, link.theirs.tip)]
    found = log.commits(git, [link.ours.tip, *(f"^{tip}" for tip in had)])
    return found if any(len(commit.parents) == 1 for commit in found) else []


def unpublished(git: Git, link: Link, commits: Sequence[Commit]) -> list[Landing]:
    """The landings of these outgoing commits, newest first. A commit made by hand is one too."""
    ids = {commit.id for commit in commits}
    return [x for x in landed.between(git, link.theirs.tip, link.ours.tip) if x.commit in ids]


def is_on_first_parent_line(git: Git, commit: Oid, tip: Oid) -> bool:
    line = log.ids(git, [tip, f"^{commit}"], first_parent=True)
    return commit in (git.objects.commit(line[-1]).parents[:1] if line else [tip])


def dropped(session: Session, link: Link) -> list[Oid]:
    """The commits, newest first, that ours has from the upstream and a forced push took from it.

    None count once somebody has merged the new history by hand.
    """
    git, ours, theirs = session.repo.git, link.ours.tip, link.theirs.tip
    if not link.theirs.remote:
        return []
    known = upstreams.last_fetch(session.db, link.theirs)
    former = [*([known.tip] if known else []), *log.past_tips(git, link.theirs.ref, most=50)]
    if not (gone := log.ids(git, [*former, f"^{theirs}"])):
        return []
    never_had = set(log.ids(git, [*former, f"^{theirs}", f"^{ours}"]))
    gone = [commit for commit in gone if commit not in never_had]
    fork = git.merge_base(ours, theirs)
    was_merged = fork is not None and log.ids(git, [fork, *(f"^{commit}" for commit in gone)])
    return [] if was_merged else gone
