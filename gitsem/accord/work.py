"""Everybody's work in progress, and where two pieces of work overlap."""

from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from gitsem import text
from gitsem.accord import paperwork, records
from gitsem.accord.changed_symbols import ChangedSymbols, Step
from gitsem.accord.paperwork import Paperwork
from gitsem.accord.records import AgentRecords
from gitsem.claims.arguments import MAX_SCOPES, is_within_limits
from gitsem.claims.scopes import Scope
from gitsem.config import Config
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.history import file_kinds
from gitsem.store.landing_note import Landing
from gitsem.store.roster import Member
from gitsem.store.session import Session

if TYPE_CHECKING:
    from gitsem.accord.signing import Trust

MOST_COMMITS = 2000


class Work(NamedTuple):
    """One agent's changes, with what it has said about them."""

    agent: str
    branch: str | None
    files: Collection[str]
    paperwork: Paperwork
    reasons: Sequence[str] = ()  # newest first
    intent: str = ""  # for want of a plan
    landed: bool = False
    tip: Oid | None = None  # of unlanded work
    steps: Sequence[Step] = ()  # by which `files` were changed, where that is known

    @property
    def goal(self) -> str:
        return self.paperwork.goal or self.intent

    @property
    def touches(self) -> list[Scope]:
        return _scopes(self.paperwork.plan.touches) if self.paperwork.plan else []

    @property
    def depends(self) -> list[Scope]:
        return _scopes(self.paperwork.plan.depends) if self.paperwork.plan else []


def _scopes(patterns: Sequence[str]) -> list[Scope]:
    return [Scope.of_pattern(x) for x in patterns[:MAX_SCOPES] if is_within_limits(x)]


class Survey:
    """The unlanded commits and open records of every worktree, read in two git calls."""

    def __init__(self, session: Session, tips: Sequence[Oid], trust: "Trust | None") -> None:
        """`tips` are where landed work ends; the first is the one to compare files with."""
        self._session, self._base, self.trust = session, tips[0], trust
        self._members = [member for member in session.everyone if self._is_at_work(member)]
        agents = [session.agent, *(member.agent for member in session.everyone)]
        self.records = records.read(session.repo, agents)
        # A branch that landed rebased, and was not brought up to date, still has the old commits.
        self.landed_sources = [tip for found in self.records.values() for tip in found.landed_tips]
        heads = {m.worktree.head for m in (*self._members, session.me) if m.worktree.head}
        revisions = [*heads, *(f"^{commit}" for commit in (*tips, *self.landed_sources))]
        found = log.commits(session.repo.git, revisions) if heads - set(tips) else []
        self.commits = {commit.id: commit for commit in found[:MOST_COMMITS]}

    def _is_at_work(self, member: Member) -> bool:
        if not member.id or member.ignored or member.worktree.head is None:
            return False
        return not self._session.repo.is_trunk(member.worktree.branch)

    def others(self, agent: str, tip: Oid | None) -> list[Work]:
        """Other agents' work, without the commits that `tip` shares with them."""
        shared = log.reachable(self.commits, tip)
        return [
            self.work(m.agent, m.worktree.branch, m.worktree.head, without=shared)
            for m in self._members
            if m.agent != agent and (tip != m.worktree.head or not shared)
        ]

    def taken_in(self, agent: str, old: Oid, new: Oid) -> list[Work]:
        """Other agents' unlanded work whose tip `new` has and `old` had not."""
        gained = log.reachable(self.commits, new).keys() - log.reachable(self.commits, old).keys()
        return [
            self.work(m.agent, m.worktree.branch, m.worktree.head)
            for m in self._members
            if m.agent != agent and m.worktree.head in gained
        ]

    def work(
        self, agent: str, branch: str | None, tip: Oid | None, without: Collection[Oid] = ()
    ) -> Work:
        """The unlanded work that ends at `tip`. Where signatures count, only signed words do."""
        commits = [c for c in log.reachable(self.commits, tip).values() if c.id not in without]
        trusted = signed_by(self.trust, agent, commits) if self.trust else commits
        files = log.paths_of(commits)
        written = paperwork.from_records(agent, self.records.get(agent, AgentRecords()), self.trust)
        if tip:
            trusted_files = files - log.paths_of(c for c in commits if c not in trusted)
            git = self._session.repo.git
            in_files = paperwork.from_files(git, agent, trusted_files, tip, self._base)
            written = written.joined(in_files)
        return Work(
            agent=agent,
            branch=branch,
            files=files,
            paperwork=written,
            reasons=reasons(trusted),
            intent=trusted[0].subject if trusted else "",
            tip=tip,
            steps=_steps(commits),
        )


def _steps(commits: Sequence[Commit]) -> list[Step]:
    """One step for a straight line of commits (newest first), and otherwise one for each."""
    if commits and all(len(commit.parents) == 1 for commit in commits):
        return [Step(commits[-1].parents[0], commits[0].id, log.paths_of(commits))]
    return [Step(c.parents[0] if c.parents else None, c.id, c.paths) for c in commits]


def signed_by(trust: "Trust", agent: str, commits: Sequence[Commit]) -> list[Commit]:
    from gitsem.accord.signing import principal

    signers = trust.signers([commit.id for commit in commits])
    return [commit for commit in commits if signers.get(commit.id) == principal(agent)]


def reasons(commits: Sequence[Commit]) -> list[str]:
    """The commits' `Why:` lines, each once."""
    found = (file_kinds.why(commit.message) for commit in commits)
    return list(dict.fromkeys(reason[:300] for reason in found if reason))[:10]


def of_landing(landing: Landing, files: Collection[str]) -> Work:
    return Work(
        agent=landing.agent,
        branch=landing.branch,
        files=files,
        paperwork=Paperwork(landing.plan, landing.agreements),
        reasons=landing.reasons,
        intent=landing.intent,
        landed=True,
        steps=[Step(landing.base, landing.commit, files)],
    )


def agree_command(agents: Sequence[str], shared: Sequence[str]) -> str:
    """One command for all of them."""
    words = f"I keep your changes to {text.listed(dict.fromkeys(shared), 2)} working"
    if any(agent.startswith("-") for agent in agents):
        return text.command("git", "plan", *(f"--agree={agent}" for agent in agents), "-m", words)
    return text.command("git", "plan", "--agree", *agents, "-m", words)


def needs_no_agreement(settings: Config) -> Callable[[str], bool]:
    """The test for files that two agents may both change without a word."""
    is_unguarded = file_kinds.unguarded(settings)
    return lambda path: is_unguarded(path) or file_kinds.is_prose(path)


def overlap(
    a: Work,
    b: Work,
    is_unguarded: Callable[[str], bool],
    ignore_case: bool,
    symbols: ChangedSymbols,
) -> list[str]:
    """Where one's changes or Touches meet the other's changes, Touches or Depends.

    A change is as narrow as the symbols that it touches, which are read only if that decides.
    """
    named_by_a, named_by_b = a.touches + a.depends, b.touches + b.depends
    found: set[str] = set()
    symbols_decide = set(a.files).intersection(b.files)
    for one, named_by_other in ((a, named_by_b), (b, named_by_a)):
        for scope in named_by_other:
            covered = {path for path in one.files if scope.covers(path, ignore_case)}
            if scope.symbol:
                symbols_decide |= covered
            else:
                found |= covered
        found |= _meetings(one.touches, named_by_other, ignore_case)

    def counts(path: str) -> bool:
        return not file_kinds.is_paper(path) and not is_unguarded(path)

    paths = sorted(filter(counts, symbols_decide - found))
    changed_by_a = symbols.changed(a.steps, [path for path in paths if path in a.files])
    changed_by_b = symbols.changed(b.steps, [path for path in paths if path in b.files])
    for path in paths:
        by_a, by_b = changed_by_a.get(path, ()), changed_by_b.get(path, ())
        met = _meetings(by_a, [*by_b, *named_by_b], ignore_case)
        met |= _meetings(by_b, named_by_a, ignore_case)
        found |= {path} if path in met else met
    return sorted(name for name in found if counts(Scope(name).path))


def _meetings(ours: Collection[Scope], theirs: Collection[Scope], ignore_case: bool) -> set[str]:
    """Of each pair of scopes that meet, the narrower."""
    return {
        max(one.claimable.text, other.claimable.text, key=len)
        for one, other in product(ours, theirs)
        if one.meets(other, ignore_case)
    }
