"""Working out the commit at which a branch has taken its goal in. No file is touched."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.errors import Refusal
from gitsem.git import drivers, log, replay, shallow
from gitsem.git.merge import merge
from gitsem.git.replay import Committer
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid
from gitsem.history import arrival
from gitsem.landing.taking_in.goal import Goal
from gitsem.settle.merges import Rules


class Conflict(NamedTuple):
    """The branch's commits do not go together with the goal."""

    paths: Sequence[str]
    dropped: Mapping[str, str]  # files whose merge driver would drop the branch's change
    by_hand: Sequence[str]  # the git command that would stop at it


def combined(
    repo: Repo, rules: Rules, goal: Goal, old: Oid, left_behind: Sequence[Oid]
) -> Oid | Conflict:
    """The commits of `old` rebased onto the goal or, where that would do harm, merged with it.

    `left_behind` are commits that the goal has in another form, or has replaced.
    """
    git = repo.here.git
    own = log.commits(git, [old, f"^{goal.commit}", *(f"^{tip}" for tip in left_behind)])
    if not own:
        return goal.commit
    if not (fork := git.merge_base(old, goal.commit)):
        why, hints = shallow.no_common_history(repo, "this worktree", goal.name)
        raise Refusal(f"cannot catch up: {why}", hints, reason="conflict")

    is_linear, start = replay.is_linear(own), replay.left_behind(git, own, goal.commit)
    theirs = goal.commit if is_linear else with_originals(git, goal.commit, old, left_behind)
    merged = merge(git, theirs, old, start)
    dropped = drivers.dropped_changes(
        git, base=start or fork, onto=goal.commit, side=old, merged=merged.tree
    )
    # A pull request would show squashed commits again, so there even pushed ones are rebased.
    would_repeat = start is not None and bool(repo.target.remote)
    rebases = is_linear and (would_repeat or not _is_public(repo, own[-1].id))

    if not dropped:
        merged = rules.apply(git, merged)
        committer = Committer(git, sign=repo.enabled("commit.gpgsign"))
        if rebases and (placed := replay.rebase(git, committer, own, goal.commit, merged, rules)):
            return placed[old]
        if merged.clean:
            message = f"Merge {goal.name}"
            return committer.commit(merged.tree, [old, goal.commit], like=None, message=message)

    how = replay.by_hand(git, goal.name, rebases=rebases, after=start)
    return Conflict(list(dropped) or merged.paths, dropped, drivers.without_drivers(dropped) + how)


def with_originals(git: Git, goal: Oid, old: Oid, landed_sources: Sequence[Oid]) -> Oid:
    """The goal with what landed as parents too, so that git finds the base that a squash hid."""
    originals = [source for source in landed_sources if git.contains(old, source)]
    return arrival.with_originals(git, goal, originals)


def _is_public(repo: Repo, commit: Oid) -> bool:
    """Whether the commit is on the target or on a remote, and so must keep its id."""
    return repo.git.contains(repo.destination.tip, commit) or log.is_on_a_remote(repo.git, commit)
