"""Everybody's work in progress, and where two pieces of work overlap."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from gitsem import text
from gitsem.accord import paperwork, records
from gitsem.accord.changed_symbols import Lens, Step
from gitsem.accord.paperwork import Papers
from gitsem.claims.arguments import MAX_SCOPES, is_within_limits
from gitsem.claims.scopes import Scope
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Git, Oid
from gitsem.history import file_kinds
from gitsem.store.landings import Landing
from gitsem.store.session import Session

if TYPE_CHECKING:
    from gitsem.accord.signing import Trust

MOST_COMMITS = 2000


class Work(NamedTuple):
    agent: str
    branch: str | None
    files: Collection[str]
    paperwork: Papers
    reasons: Sequence[str] = ()  # newest first
    intent: str = ""  # for want of a plan
    landed: bool = False
    tip: Oid | None = None  # of unlanded work
    steps: Sequence[Step] = ()  # by which `files` were changed, where that is known

    @property
    def goal(self) -> str:
        return self.paperwork.goal or self.intent

    def scopes(self, field: str) -> list[Scope]:
        named = self.paperwork.plan[field][:MAX_SCOPES] if self.paperwork.plan else []
        return [Scope.of_pattern(pattern) for pattern in named if is_within_limits(pattern)]


class Survey:
    """The unlanded commits and open records of every worktree, read in two git calls."""

    def __init__(self, session: Session, tips: Sequence[Oid], trust: Trust | None) -> None:
        """`tips` are where landed work ends; the first is the one to compare files with."""
        self._session, self._base, self.trust = session, tips[0], trust
        self._members = [
            m
            for m in session.everyone
            if m.id
            and m.worktree.head
            and not m.ignored
            and not session.repo.is_trunk(m.worktree.branch)
        ]
        self.records = records.read(
            session.repo, [session.agent, *(m.agent for m in session.everyone)]
        )
        # A branch that landed rebased, and was not brought up to date, still has the old commits.
        self.landed_sources = [
            Oid(r["source"])
            for found in self.records.values()
            for r in found
            if r["kind"] == "landed" and r["source"].isalnum()
        ]
        heads = {m.worktree.head for m in (*self._members, session.me) if m.worktree.head}
        revisions = [*heads, *(f"^{commit}" for commit in (*tips, *self.landed_sources))]
        found = log.commits(session.repo.git, revisions) if heads - set(tips) else []
        self.commits = {commit.id: commit for commit in found[:MOST_COMMITS]}

    def others(self, agent: str, tip: Oid | None) -> list[Work]:
        """Their work, without the commits that `tip` shares with them."""
        shared = log.reachable(self.commits, tip)
        return [
            self.work(m.agent, m.worktree.branch, m.worktree.head, shared)
            for m in self._members
            if m.agent != agent and (tip != m.worktree.head or not shared)
        ]

    def taken_in(self, agent: str, old: Oid, new: Oid) -> list[Work]:
        """Others' unlanded work whose tip `new` has and `old` had not."""
        gained = log.reachable(self.commits, new).keys() - log.reachable(self.commits, old).keys()
        return [
            self.work(m.agent, m.worktree.branch, m.worktree.head)
            for m in self._members
            if m.agent != agent and m.worktree.head in gained
        ]

    def work(
        self, agent: str, branch: str | None, tip: Oid | None, without: Collection[Oid] = ()
    ) -> Work:
        commits = [c for c in log.reachable(self.commits, tip).values() if c.id not in without]
        files, said = log.paths_of(commits), commits
        found = paperwork.from_records(agent, self.records.get(agent, []), self.trust)
        if self.trust:
            said = signed_by(self.trust, agent, commits)
        unsigned = log.paths_of(c for c in commits if c not in said)
        if tip:
            git = self._session.repo.git
            found = found.joined(
                paperwork.from_files(git, agent, files - unsigned, tip, self._base)
            )
        intent = said[0].subject if said else ""
        steps = [Step(next(iter(c.parents), None), c.id, c.paths) for c in commits]
        if steps and all(len(commit.parents) == 1 for commit in commits):
            steps = [Step(steps[-1].old, steps[0].new, files)]
        return Work(agent, branch, files, found, reasons(said), intent, tip=tip, steps=steps)


def signed_by(trust: Trust, agent: str, commits: Sequence[Commit]) -> list[Commit]:
    from gitsem.accord.signing import principal

    signers = trust.signers([commit.id for commit in commits])
    return [commit for commit in commits if signers.get(commit.id) == principal(agent)]


def reasons(commits: Sequence[Commit]) -> list[str]:
    found = (file_kinds.why(commit.message) for commit in commits)
    return list(dict.fromkeys(reason[:300] for reason in found if reason))[:10]


def of_landing(x: Landing, files: Collection[str]) -> Work:
    said, steps = Papers(x.plan, x.agreements), [Step(x.base, x.commit, files)]
    return Work(x.agent, x.branch, files, said, x.reasons, x.intent, True, steps=steps)


def landed(git: Git, landings: Sequence[Landing]) -> list[Work]:
    files = log.changes_between(git, [(x.base, x.commit) for x in landings])
    return [of_landing(x, paths) for x, paths in zip(landings, files, strict=True)]


def agree_command(agent: str, shared: Sequence[str]) -> str:
    words = f"I keep your changes to {text.listed(shared, 2)} working"
    option = [f"--agree={agent}"] if agent.startswith("-") else ["--agree", agent]
    return text.command("git", "plan", *option, "-m", words)


def overlap(
    a: Work, b: Work, unguarded: Callable[[str], bool], ignore_case: bool, lens: Lens
) -> list[str]:
    """Where one's changes or Touches meet the other's changes, Touches or Depends.

    A change is as narrow as the symbols that it touches, which are read only if that decides.
    """
    found: set[str] = set()
    doubtful = set(a.files).intersection(b.files)
    named = [x.scopes("touches") + x.scopes("depends") for x in (b, a)]
    for one, theirs in zip((a, b), named, strict=True):
        for scope in theirs:
            covered = (path for path in one.files if scope.covers(path, ignore_case))
            (doubtful if scope.symbol else found).update(covered)
        for mine in one.scopes("touches"):
            found.update(_narrower(mine, x) for x in theirs if mine.meets(x, ignore_case))

    def counts(path: str) -> bool:
        return not file_kinds.is_paper(path) and not unguarded(path)

    paths = sorted(filter(counts, doubtful - found))
    ours, others = (lens.changed(x.steps, [p for p in paths if p in x.files]) for x in (a, b))
    for path in paths:
        pairs = [
            *product(ours.get(path, ()), [*others.get(path, ()), *named[0]]),
            *product(others.get(path, ()), named[1]),
        ]
        met = {_narrower(x, y) for x, y in pairs if x.meets(y, ignore_case)}
        found |= {path} if path in met else met
    return sorted(name for name in found if counts(Scope(name).path))


def _narrower(one: Scope, other: Scope) -> str:
    return max(one.claimable.text, other.claimable.text, key=len)
