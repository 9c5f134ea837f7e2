"""Fencing: nobody lands over a path that is, or has become, somebody else's."""

import math
from collections.abc import Sequence
from functools import cache

from gitsem import text
from gitsem.claims import handover, leases
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.errors import Hint
from gitsem.git import diff
from gitsem.git.run import Oid
from gitsem.landing import entries
from gitsem.landing.candidate import Candidate
from gitsem.landing.entries import Entry, Problem
from gitsem.store import landings
from gitsem.store.session import Session


def check(session: Session, candidate: Candidate) -> list[Problem]:
    entry = candidate.entry
    held = held_by_others(session, candidate)
    for holder in {lease.agent for lease in held}:
        if _goes_first(session, entry, holder, candidate.base):
            held = {lease: paths for lease, paths in held.items() if lease.agent != holder}
    blocked = {path for paths in held.values() for path in paths}
    lost = _lost_to_others(session, candidate, [p for p in candidate.paths if p not in blocked])
    return [*_held_problem(entry, held), *(_lost_problem(*item) for item in lost.items())]


def as_it_stands(session: Session, entry: Entry, target: Oid) -> Candidate:
    """An entry's own changes, before anything has been built from it."""
    git = session.repo.git
    fork = git.merge_base(target, entry.source) or entry.source
    return Candidate(entry, fork, entry.source, diff.changed_paths(git, fork, entry.source))


def held_by_others(session: Session, candidate: Candidate) -> dict[Lease, list[str]]:
    """Exclusive leases on changed paths, except where the change was handed over before."""
    db, agent, ignore_case = session.db, candidate.entry.agent, session.repo.ignore_case
    held: dict[Lease, list[str]] = {}

    def authors(path: str) -> list[str]:
        """A change that the branch merely carries goes by its maker's leases too."""
        return [agent, *candidate.carried_paths.get(path, ())]

    for path in candidate.paths:
        for lease in leases.near(db, Scope(path), ignore_case):
            if lease.mode == "exclusive" and not any(map(lease.belongs_to, authors(path))):
                held.setdefault(lease, []).append(path)
    if not held:
        return held

    blocked = sorted({path for paths in held.values() for path in paths})
    changes: dict[str, set[str]] = {path: set() for path in blocked}
    for patch in diff.patches(session.repo.git, candidate.base, candidate.commit, blocked):
        changes.get(patch.path, set()).update(handover.fingerprints(patch))
    for mine in leases.select(db, "handed_over IS NOT NULL"):
        recorded = handover.recorded(db, mine)
        state = {p: recorded[p] for p in recorded if any(map(mine.belongs_to, authors(p)))}
        for theirs in held:
            if (mine.ended_epoch or 0) < theirs.epoch:
                held[theirs] = [p for p in held[theirs] if changes[p].isdisjoint(state.get(p, ()))]
    return {lease: paths for lease, paths in held.items() if paths}


def _goes_first(session: Session, entry: Entry, holder: str, target: Oid) -> bool:
    """Whether the two fence each other, and `entry` was the earlier to try."""
    tries = entries.select(
        session.db,
        "kind = 'land' AND agent IN (?, ?) AND state != 'landed' ORDER BY id",
        entry.agent,
        holder,
    )
    standing = [e for e in tries if e.active or e.result.reason == "fenced"]
    theirs = [e for e in standing if e.agent == holder and session.repo.tip(e.branch) == e.source]
    mine = [e.id for e in standing if e.agent == entry.agent and e.source == entry.source]
    if not theirs or min([*mine, entry.id]) > theirs[0].id:
        return False
    blockers = held_by_others(session, as_it_stands(session, theirs[-1], target))
    return any(lease.belongs_to(entry.agent) for lease in blockers)


def _lost_to_others(
    session: Session, candidate: Candidate, paths: Sequence[str]
) -> dict[Lease, list[str]]:
    """Successors to a lease that the lander lost, whose unlanded changes the candidate lacks."""
    db, agent, ignore_case = session.db, candidate.entry.agent, session.repo.ignore_case
    own = leases.select(db, "mode != 'intent' AND ?1 IN (agent, granted_to)", agent)
    first_loss = min((x.epoch for x in own if x.ending in leases.LOST), default=None)
    if first_loss is None:
        return {}
    later = leases.select(db, "mode != 'intent' AND epoch > ?", first_loss)

    @cache
    def lacked(branch: str | None, worktree: str) -> set[str]:
        member = session.member(worktree)
        tips = {session.repo.tip(branch) if branch else member and member.worktree.head}
        found = {p for tip in tips if tip for p in unlanded_paths(session, tip, candidate.commit)}
        if member and member.worktree.present() and worktree != candidate.entry.worktree:
            found.update(member.worktree.dirty_paths())
        return found

    lost: dict[Lease, list[str]] = {}
    for path in paths:
        mine = [x for x in own if x.scope.covers(path, ignore_case)]
        # Claiming again does not undo a loss, but those who come after that are no successors.
        for gone, again in zip(mine, [*(x.epoch for x in mine[1:]), math.inf], strict=False):
            for theirs in later if gone.ending in leases.LOST else ():
                if (
                    gone.epoch < theirs.epoch < again
                    and not theirs.belongs_to(agent)
                    and leases.excludes(theirs.mode, gone.mode)
                    and theirs.scope.covers(path, ignore_case)
                    and path in lacked(theirs.branch, theirs.worktree)
                ):
                    lost.setdefault(theirs, []).append(path)
    return lost


def unlanded_paths(session: Session, tip: Oid, target: Oid) -> set[str]:
    """Paths changed by commits of `tip` that `target` has neither as they are nor rebased."""
    git = session.repo.git
    sources = [f"^{x.source}\n" for x in landings.among(git, f"{tip}..{target}")]
    commits = git.raw(
        *("rev-list", "--ignore-missing", "--no-merges", "--cherry-pick", "--right-only"),
        *(f"{target}...{tip}", "--stdin"),
        stdin="".join(sources).encode(),
    )
    listing = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-only", "--no-renames")
    return set(git.fields(*listing, stdin=commits))


def _held_problem(entry: Entry, held: dict[Lease, list[str]]) -> list[Problem]:
    if not held:
        return []
    paths = sorted({path for group in held.values() for path in group})
    scopes = [Scope(p) for p in paths] if len(paths) <= 5 else [x.scope for x in held][:20]
    wait = claim_command(scopes, None, "-m", entry.intent, "--wait")
    lines = [f"it changes {text.listed(paths)}, which another agent holds"]
    lines += [f"  {line}" for line in leases.describe(list(held))]
    hint = Hint("wait for your turn and take over their result:", wait)
    return [Problem("fenced", lines, paths, [hint], sorted({x.agent for x in held}))]


def _lost_problem(successor: Lease, paths: list[str]) -> Problem:
    name = successor.agent
    lines = [
        f"you lost your claim on {text.listed(paths)} to {name}, whose work there has not landed",
        f"  {name}'s intent: {text.quoted(successor.intent)}",
    ]
    hints = [Hint(f"wait until {name} has landed")]
    if successor.branch:
        command = text.command("git", "merge", "--no-edit", successor.branch)
        hints = [Hint(f"wait until {name} has landed, or take in what they committed:", command)]
    return Problem("fenced", lines, paths, hints, [name])
