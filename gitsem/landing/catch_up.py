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
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.history import work_start
from gitsem.history.unlanded import unlanded_paths
from gitsem.lost_work import handed_over
from gitsem.store import audit, landings, notices
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_MOST_HOLDERS = 5


class Goal(NamedTuple):
    """What to catch up with."""

    name: str  # as git commands can name it
    commit: Oid
    agent: str | None = None  # whose result it is


def target(session: Session, agent: str | None = None) -> Goal:
    onto, front = session.repo.destination, session.repo.front
    return Goal(onto.name if front == onto.tip else front, front, agent)


def result_of(
    session: Session, agent: str, branch: str | None, lease: Lease | None = None
) -> tuple[Goal, set[str]]:
    """An agent's branch and the paths that it has not landed; the target if there are none."""
    member = next((m for m in session.everyone if m.agent == agent), None)
    if lease and lease.home:  # it was held in another clone
        member = session.member(lease.worktree)
        if member is None:
            return target(session, agent), set()
    if member and not branch:
        branch = member.worktree.branch
    tip = session.tip_of(branch, member)
    paths = unlanded_paths(session.repo.git, tip, session.repo.front) if tip else set()
    if tip is None or not paths:
        return target(session, agent), set()
    name = tip[:12] if member and member.is_peer else branch or tip
    return Goal(name, tip, agent), paths


def lacking(session: Session, granted: Sequence[Lease], before: Sequence[Lease]) -> list[Goal]:
    """The work of these scopes' last holders that the caller does not have."""
    repo, head = session.repo, session.repo.here.head
    if head is None:
        return []
    by_pull_request = session.config.land_via == "pr"

    def is_in_scope(paths: set[str]) -> bool:
        return any(x.scope.covers(path, repo.ignore_case) for x in granted for path in paths)

    goals: dict[Oid, Goal] = {}
    for lease in before[:_MOST_HOLDERS]:
        their_branch, unlanded = result_of(session, lease.agent, lease.branch, lease)
        choices = [target(session, lease.agent)]
        if is_in_scope(unlanded):  # what they have begun since, elsewhere, was not handed over
            choices.insert(0, their_branch)
        needed = (x for x in choices if is_in_scope(unlanded_paths(repo.git, x.commit, head)))
        if by_pull_request:  # only the target is taken in unasked there, so both are named
            goals |= {goal.commit: goal for goal in needed}
            continue
        goal = next(needed, None)
        if goal and not any(repo.git.contains(other, goal.commit) for other in goals):
            goals[goal.commit] = goal
    return list(goals.values())


def catch_up(session: Session, goal: Goal) -> bool:
    """Take the goal in; False if the worktree has it. On a conflict, refuse and change nothing."""
    repo, here = session.repo, session.repo.here
    git, old = here.git, here.head
    if old is None or here.bare:
        raise UsageError("there is no checked-out commit here to bring up to date")
    if git.contains(old, goal.commit):
        return False
    _require_may_move(repo, goal)

    came = landings.among(git, f"{old}..{goal.commit}")
    landed_sources = [landing.source for landing in came]
    new = _combined(repo, goal, old, landed_sources)
    if not repo.is_trunk(here.branch):
        work_start.moved(session, old, new, landed_sources)
    _move_worktree(repo, goal, new)
    session.refresh()
    notices.withdraw_moves(session.db, session.agent, lambda x: git.contains(new, Oid(x)))
    if goal.agent:
        _record_hand_over(session, goal, goal.agent, came)
    audit.record(session.db, session.agent, "catch-up", f"{goal.name} at {goal.commit[:12]}")
    return True


def _require_may_move(repo: Repo, goal: Goal) -> None:
    here = repo.here
    if operation := here.operation():
        message = f"cannot catch up: this worktree is in the middle of a {operation}"
        raise Refusal(message, [Hint("finish that first:", "git status")], reason="conflict")
    if repo.is_trunk(here.branch) and not repo.git.contains(repo.front, goal.commit):
        message = f"cannot catch up: {here.branch} takes only landed work"
        hint = Hint("land it:", text.command("git", "land", goal.name))
        raise Refusal(message, [hint], reason="conflict")
    if here.branch == repo.target.branch != repo.destination.branch:
        promoted = (tip for tip in repo.landed_tips if tip != repo.destination.tip)
        if not any(repo.git.contains(tip, goal.commit) for tip in promoted):
            message = f"cannot catch up: {here.branch} takes staged work only through the gate"
            raise Refusal(message, [Hint("", "git land --promote")], reason="conflict")


def _move_worktree(repo: Repo, goal: Goal, new: Oid) -> None:
    try:
        carry(repo.here, new, f"gitsem: catch up with {goal.name}")
    except Unmergeable as blocked:
        rebase = ["git", "rebase", naming.unambiguous(repo.git, goal.name)]
        raise _by_hand(repo, goal, f"this worktree {blocked.why}", blocked.paths, rebase) from None
    except Blocked as blocked:  # git's own rebase would overwrite an ignored file
        again = text.command("git", "claim", "--catch-up", *filter(None, [goal.agent]))
        hint = Hint("put that right without discarding anything, then:", again)
        raise _refusal(goal, f"this worktree {blocked.why}", blocked.paths, [hint]) from None


def _record_hand_over(session: Session, goal: Goal, agent: str, came: Sequence[Landing]) -> None:
    """The caller may rewrite the lines that it received with a claim."""
    db, repo = session.db, session.repo
    their_commits = [landing.commit for landing in came if landing.agent == agent]
    if not repo.git.contains(repo.front, goal.commit):
        their_commits.append(goal.commit)
    taken_over = []
    for lease in leases.live(db, session.agent):
        before = leases.last_held(db, [lease.scope], session.agent, repo.ignore_case)
        if lease.mode != "intent" and any(earlier.agent == agent for earlier in before):
            taken_over.append(lease)
    handed_over.record(session, taken_over, their_commits)


def _combined(repo: Repo, goal: Goal, old: Oid, landed_sources: Sequence[Oid]) -> Oid:
    """The caller's commits rebased onto the goal or, where that would do harm, merged with it."""
    git = repo.here.git
    own = log.commits(git, [old, f"^{goal.commit}", *(f"^{tip}" for tip in landed_sources)])
    if not own:
        return goal.commit
    if not (fork := git.merge_base(old, goal.commit)):
        why, hints = shallow.no_common_history(repo, "this worktree", goal.name)
        raise Refusal(f"cannot catch up: {why}", hints, reason="conflict")

    is_linear = all(len(commit.parents) == 1 for commit in own)
    landed_tip = None  # the last of the branch's commits that have landed under new ids
    theirs = goal.commit
    if is_linear and not git.contains(goal.commit, own[-1].parents[0]):
        landed_tip = own[-1].parents[0]
    if not is_linear and (originals := [x for x in landed_sources if git.contains(old, x)]):
        # With the originals of what landed as parents, git finds the base that a squash hid.
        theirs = commit_tree(git, git.tree(goal.commit), [goal.commit, *originals])
    merged = merge(git, theirs, old, landed_tip)
    dropped = drivers.dropped_changes(
        git, base=landed_tip or fork, onto=goal.commit, side=old, merged=merged.tree
    )
    # A pull request would show squashed commits again, so there even pushed ones are rebased.
    would_repeat = landed_tip is not None and bool(repo.target.remote)
    rebases = is_linear and (would_repeat or not _is_public(repo, own[-1].id))

    if not dropped:
        committer = Committer(git, sign=repo.enabled("commit.gpgsign"))
        if rebases and (placed := replay.rebase(git, committer, own, goal.commit, merged)):
            return placed[old]
        if merged.clean:
            message = f"Merge {goal.name}"
            return committer.commit(merged.tree, [old, goal.commit], like=None, message=message)

    ref = naming.unambiguous(git, goal.name)
    how = ["merge", "--no-edit", ref]
    if rebases:
        how = ["rebase", "--onto", ref, landed_tip] if landed_tip else ["rebase", ref]
    command = drivers.without_drivers(dropped) + how
    if dropped:
        raise _by_hand(repo, goal, "a merge driver would drop your changes", list(dropped), command)
    raise _by_hand(repo, goal, "your commits conflict", merged.paths, command)


def _is_public(repo: Repo, commit: Oid) -> bool:
    """Whether the commit is on the target or on a remote, and so must keep its id."""
    published = ("--remotes", repo.destination.ref)
    return not repo.git.text("rev-list", "-1", commit, "--not", *published, "--")


def _by_hand(
    repo: Repo, goal: Goal, why: str, paths: Sequence[str], command: Sequence[str]
) -> Refusal:
    hints = [Hint("take it in, and resolve so that both changes survive:", text.command(*command))]
    if repo.here.dirty_paths():
        commit = text.command(
            "git", "commit", "-m", "Work in progress", "-m", f"Why: to take in {goal.name}"
        )
        hints.insert(0, Hint("commit what you have:", f"git add -A && {commit}"))
    return _refusal(goal, why, paths, hints)


def _refusal(goal: Goal, why: str, paths: Sequence[str], hints: Sequence[Hint]) -> Refusal:
    where = f": {text.listed(paths)}" if paths else ""
    message = f"cannot catch up with {goal.name}, so nothing was changed; {why}{where}"
    return Refusal(message, hints, reason="conflict")
