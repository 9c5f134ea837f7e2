"""Bringing the caller's worktree onto the target, or onto another agent's commits."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.claims import leases
from gitsem.claims.leases import Lease
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.git import drivers, log, naming, replay, shallow
from gitsem.git.carry import Unmergeable, carry
from gitsem.git.checkout import Blocked
from gitsem.git.merge import commit_tree, merge
from gitsem.git.replay import Committer
from gitsem.git.run import Oid
from gitsem.history import work_start
from gitsem.landing import fence
from gitsem.lost_work import handed_over
from gitsem.store import audit, landings, notices
from gitsem.store.session import Session


class Goal(NamedTuple):
    name: str  # as git commands can name it
    commit: Oid
    agent: str | None = None  # whose result it is


def target(session: Session, agent: str | None = None) -> Goal:
    onto, front = session.repo.destination, session.repo.front
    return Goal(onto.name if front == onto.tip else front, front, agent)


def result_of(
    session: Session, agent: str, branch: str | None, lease: Lease | None = None
) -> tuple[Goal, set[str]]:
    """Their branch and the paths that it has not landed; the target if there are none."""
    member = next((m for m in session.everyone if m.agent == agent), None)
    if lease and lease.home and not (member := session.member(lease.worktree)):
        return target(session, agent), set()
    branch = branch or (member.worktree.branch if member else None)
    tip = session.tip_of(branch, member)
    if tip and (paths := fence.unlanded_paths(session, tip, session.repo.front)):
        return Goal(tip[:12] if member and member.is_peer else branch or tip, tip, agent), paths
    return target(session, agent), set()


def lacking(session: Session, granted: Sequence[Lease], before: Sequence[Lease]) -> list[Goal]:
    """The work of these scopes' last holders that the caller does not have."""
    git, head, goals = session.repo.git, session.repo.here.head, dict[Oid, Goal]()
    by_request = session.config.land_via == "pr"

    def meets(paths: set[str]) -> bool:
        return any(x.scope.covers(p, session.repo.ignore_case) for x in granted for p in paths)

    for lease in before[:5] if head else ():
        assert head
        theirs, unlanded = result_of(session, lease.agent, lease.branch, lease)
        # What they have begun since, elsewhere, is not part of the hand-over.
        for goal in [*[theirs] * meets(unlanded), target(session, lease.agent)]:
            if meets(fence.unlanded_paths(session, goal.commit, head)):
                within = any(git.contains(other, goal.commit) for other in goals)
                if by_request or not within:
                    goals[goal.commit] = goal
                if not by_request:  # there, only the target is taken in unasked
                    break
    return list(goals.values())


def catch_up(session: Session, goal: Goal) -> bool:
    """False if there was nothing to take in. Refuses, with nothing changed, on a conflict."""
    repo, here = session.repo, session.repo.here
    git, old = here.git, here.head
    if old is None or here.bare:
        raise UsageError("there is no checked-out commit here to bring up to date")
    if git.contains(old, goal.commit):
        return False
    if operation := here.operation():
        message = f"cannot catch up: this worktree is in the middle of a {operation}"
        raise Refusal(message, [Hint("finish that first:", "git status")], reason="conflict")
    if repo.is_trunk(here.branch) and not git.contains(repo.front, goal.commit):
        hint = Hint("land it:", text.command("git", "land", goal.name))
        raise Refusal(
            f"cannot catch up: {here.branch} takes only landed work", [hint], reason="conflict"
        )
    if here.branch == repo.target.branch != repo.destination.branch:
        promoted = (tip for tip in repo.landed_tips if tip != repo.destination.tip)
        if not any(git.contains(tip, goal.commit) for tip in promoted):
            message = f"cannot catch up: {here.branch} takes staged work only through the gate"
            raise Refusal(message, [Hint("", "git land --promote")], reason="conflict")

    came = landings.among(git, f"{old}..{goal.commit}")
    new = _combined(session, goal, old, [x.source for x in came])
    if not repo.is_trunk(here.branch):
        work_start.moved(session, old, new, [x.source for x in came])
    try:
        carry(here, new, f"gitsem: catch up with {goal.name}")
    except Unmergeable as blocked:
        rebase = ["git", "rebase", naming.unambiguous(git, goal.name)]
        why = f"this worktree {blocked.why}"
        raise _by_hand(session, goal, why, blocked.paths, rebase) from None
    except Blocked as blocked:  # git's own rebase would overwrite an ignored file
        again = text.command("git", "claim", "--catch-up", *filter(None, [goal.agent]))
        hint = Hint("put that right without discarding anything, then:", again)
        raise _refusal(goal, f"this worktree {blocked.why}", blocked.paths, [hint]) from None
    session.refresh()
    notices.withdraw_moves(session.db, session.agent, lambda x: git.contains(new, Oid(x)))
    if goal.agent:
        held = [x for x in leases.live(session.db, session.agent) if x.mode != "intent"]
        theirs = [x.commit for x in came if x.agent == goal.agent] + [goal.commit] * (
            not git.contains(repo.front, goal.commit)
        )
        handed_over.record(session, [x for x in held if _came_from(session, x, goal.agent)], theirs)
    audit.record(session.db, session.agent, "catch-up", f"{goal.name} at {goal.commit[:12]}")
    return True


def _came_from(session: Session, lease: Lease, agent: str) -> bool:
    before = leases.last_held(session.db, [lease.scope], session.agent, session.repo.ignore_case)
    return any(x.agent == agent for x in before)


def _combined(session: Session, goal: Goal, old: Oid, landed: Sequence[Oid]) -> Oid:
    """The caller's commits rebased onto the goal or, where that would do harm, merged with it."""
    repo, git = session.repo, session.repo.here.git
    own = log.commits(git, [old, f"^{goal.commit}", *(f"^{source}" for source in landed)])
    if not own:
        return goal.commit
    if not (fork := git.merge_base(old, goal.commit)):
        why, hints = shallow.no_common_history(repo, "this worktree", goal.name)
        raise Refusal(f"cannot catch up: {why}", hints, reason="conflict")
    linear = all(len(commit.parents) == 1 for commit in own)
    base = (
        own[-1].parents[0] if linear and not git.contains(goal.commit, own[-1].parents[0]) else None
    )
    # With the originals of what landed as parents, git finds the base that a squash hid.
    had = [] if linear else [source for source in landed if git.contains(old, source)]
    theirs = commit_tree(git, git.tree(goal.commit), [goal.commit, *had]) if had else goal.commit
    merged = merge(git, theirs, old, base)
    committer = Committer(git, sign=repo.enabled("commit.gpgsign"))
    # Commits that are on the target or on a remote keep their ids.
    private = ("rev-list", "-1", own[-1].id, "--not", "--remotes", repo.destination.ref, "--")
    # A pull request would show the squashed commits again, so there it is rebased all the same.
    rebases = linear and (bool(base and repo.target.remote) or bool(git.text(*private)))
    dropped = drivers.dropped_changes(
        git, base=base or fork, onto=goal.commit, side=old, merged=merged.tree
    )
    if not dropped:
        if rebases and (placed := replay.rebase(git, committer, own, goal.commit, merged)):
            return placed[old]
        if merged.clean:
            return committer.commit(merged.tree, [old, goal.commit], None, f"Merge {goal.name}")
    ref = naming.unambiguous(git, goal.name)
    how = ["rebase", *(["--onto", ref, base] if base else [ref])]
    how = drivers.without_drivers(dropped) + (how if rebases else ["merge", "--no-edit", ref])
    if dropped:
        raise _by_hand(session, goal, "a merge driver would drop your changes", list(dropped), how)
    raise _by_hand(session, goal, "your commits conflict", merged.paths, how)


def _by_hand(
    session: Session, goal: Goal, why: str, paths: Sequence[str], how: Sequence[str]
) -> Refusal:
    hints = [Hint("take it in, and resolve so that both changes survive:", text.command(*how))]
    if session.repo.here.dirty_paths():
        commit = text.command(
            "git", "commit", "-m", "Work in progress", "-m", f"Why: to take in {goal.name}"
        )
        hints.insert(0, Hint("commit what you have:", f"git add -A && {commit}"))
    return _refusal(goal, why, paths, hints)


def _refusal(goal: Goal, why: str, paths: Sequence[str], hints: Sequence[Hint]) -> Refusal:
    where = f": {text.listed(paths)}" if paths else ""
    message = f"cannot catch up with {goal.name}, so nothing was changed; {why}{where}"
    return Refusal(message, hints, reason="conflict")
