"""Fencing: nobody lands over a path that is, or has become, somebody else's."""

import math
from collections.abc import Sequence
from functools import cache

from gitsem import text
from gitsem.claims import handover, leases, touched
from gitsem.claims.arguments import claim_command
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.errors import Hint
from gitsem.git import diff, naming
from gitsem.git.run import Oid
from gitsem.landing import queue
from gitsem.landing.build.combine import Candidate
from gitsem.landing.queue import Entry, Problem
from gitsem.store import landings
from gitsem.store.session import Session


def check(session: Session, candidate: Candidate) -> list[Problem]:
    entry = candidate.entry
    held = held_by_others(session, candidate)
    for holder in {lease.agent for lease in held}:
        if _goes_first(session, entry, holder, candidate.base):
            held = {lease: scopes for lease, scopes in held.items() if lease.agent != holder}
    blocked = {scope.path for scopes in held.values() for scope in scopes}
    lost = _lost_to_others(session, candidate, [p for p in candidate.paths if p not in blocked])
    return [
        *_held_problem(entry, held),
        *(_lost_problem(session, successor, paths) for successor, paths in lost.items()),
    ]


def as_it_stands(session: Session, entry: Entry, target: Oid) -> Candidate:
    """An entry's own changes, before anything has been built from it."""
    git = session.repo.git
    fork = git.merge_base(target, entry.source) or entry.source
    return Candidate(entry, fork, entry.source, diff.changed_paths(git, fork, entry.source))


def held_by_others(session: Session, candidate: Candidate) -> dict[Lease, list[Scope]]:
    """Exclusive leases on what is changed, except where the change was handed over before."""
    db, agent, ignore_case = session.db, candidate.entry.agent, session.repo.ignore_case

    def authors(path: str) -> list[str]:
        """A change that the branch merely carries goes by its maker's leases too."""
        return [agent, *candidate.carried_paths.get(path, ())]

    near = [
        (lease, path)
        for path in candidate.paths
        for lease in leases.near(db, Scope(path), ignore_case)
        if lease.mode == "exclusive" and not any(map(lease.belongs_to, authors(path)))
    ]
    if not near:
        return {}
    blocked = sorted({path for _, path in near})
    handed = [(x, handover.recorded(db, x)) for x in leases.select(db, "handed_over IS NOT NULL")]
    known = [*(lease for lease, _ in near), *(lease for lease, _ in handed)]
    divided = _divided(session, known, blocked)
    marks = handover.symbol_marks(session.repo.state_dir, divided, *_sides(session, candidate))
    changes: dict[str, set[str]] = {path: set() for path in blocked}
    for patch in diff.patches(session.repo.git, candidate.base, candidate.commit, blocked):
        changes.get(patch.path, set()).update(handover.fingerprints(patch))

    held: dict[Lease, list[Scope]] = {}
    for theirs, path in near:
        before = {
            fingerprint
            for mine, recorded in handed
            if path in recorded
            and (mine.ended_epoch or 0) < theirs.epoch
            and any(map(mine.belongs_to, authors(path)))
            and mine.scope.meets(theirs.scope, ignore_case)
            for fingerprint in recorded[path]
        }
        parts = [x for x in marks if x.path == path] or [Scope(path)]
        scopes = [
            x for x in parts if theirs.scope.meets(x, ignore_case) and marks.get(x) not in before
        ]
        if scopes and changes[path].isdisjoint(before):
            held.setdefault(theirs, []).extend(scope.claimable for scope in scopes)
    return held


def _divided(session: Session, among: Sequence[Lease], paths: Sequence[str]) -> list[str]:
    """The paths that some of those leases cover only a part of."""
    fold = str.lower if session.repo.ignore_case else str
    files = {fold(x.scope.path) for x in among if x.scope.symbol}
    return touched.outlined([path for path in paths if fold(path) in files])


def _sides(session: Session, candidate: Candidate) -> tuple[touched.Reader, touched.Reader]:
    git = session.repo.git
    return touched.at(git, candidate.base), touched.at(git, candidate.commit)


def _goes_first(session: Session, entry: Entry, holder: str, target: Oid) -> bool:
    """Whether the two fence each other, and `entry` was the earlier to try."""
    tries = queue.select(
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
        tips = {session.tip_of(branch, member)}
        found = {p for tip in tips if tip for p in unlanded_paths(session, tip, candidate.commit)}
        if member and member.worktree.present() and worktree != candidate.entry.worktree:
            found.update(member.worktree.dirty_paths())
        return found

    lost: dict[Lease, list[str]] = {}
    divided = _divided(session, [*own, *later], paths)
    parts = touched.within(session.repo.state_dir, divided, *_sides(session, candidate))
    for path, scope in ((p, x) for p in paths for x in parts.get(p, [Scope(p)])):
        mine = [x for x in own if x.scope.covers(path, ignore_case)]
        mine = [x for x in mine if x.scope.meets(scope, ignore_case)]
        # Claiming again does not undo a loss, but those who come after that are no successors.
        for gone, again in zip(mine, [*(x.epoch for x in mine[1:]), math.inf], strict=False):
            for theirs in later if gone.ending in leases.LOST else ():
                if (
                    gone.epoch < theirs.epoch < again
                    and not theirs.belongs_to(agent)
                    and leases.excludes(theirs.mode, gone.mode)
                    and theirs.scope.covers(path, ignore_case)
                    and theirs.scope.meets(scope, ignore_case)
                    and theirs.scope.meets(gone.scope, ignore_case)
                    and path not in lost.get(theirs, ())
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


def _held_problem(entry: Entry, held: dict[Lease, list[Scope]]) -> list[Problem]:
    if not held:
        return []
    changed = sorted({scope for group in held.values() for scope in group}, key=lambda x: x.text)
    paths = sorted({scope.path for scope in changed})
    scopes = changed if len(changed) <= 5 else [x.scope for x in held][:20]
    wait = claim_command(scopes, None, "-m", entry.intent, "--wait")
    lines = [f"it changes {text.listed([x.text for x in changed])}, which another agent holds"]
    lines += [f"  {line}" for line in leases.describe(list(held))]
    if whole := {x.scope.path for x in held if x.scope.symbol and Scope(x.scope.path) in held[x]}:
        files = text.listed(sorted(whole))
        lines.append(f"  {files} counts as a whole file: it is deleted or does not parse")
    hint = Hint("wait for your turn and take over their result:", wait)
    return [Problem("fenced", lines, paths, [hint], sorted({x.agent for x in held}))]


def _lost_problem(session: Session, successor: Lease, paths: list[str]) -> Problem:
    name = successor.agent
    lines = [
        f"you lost your claim on {text.listed(paths)} to {name}, whose work there has not landed",
        f"  {name}'s intent: {text.quoted(successor.intent)}",
    ]
    hints = [Hint(f"wait until {name} has landed")]
    if successor.branch:
        ref = naming.unambiguous(session.repo.git, successor.branch)
        command = text.command("git", "merge", "--no-edit", ref)
        if successor.home:
            command = text.command("git", "claim", "--catch-up", name)
        hints = [Hint(f"wait until {name} has landed, or take in what they committed:", command)]
    return Problem("fenced", lines, paths, hints, [name])
