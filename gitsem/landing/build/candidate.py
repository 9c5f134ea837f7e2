"""A candidate: the commit that the target would move to, and how it came about."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.git import log, replay
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.git.trees import TreeEntry
from gitsem.history.arrival import Copy
from gitsem.history.authorship import Author
from gitsem.landing.build.intake import Intake
from gitsem.landing.change import Change
from gitsem.landing.model import Request
from gitsem.landing.target_view import TargetView
from gitsem.store.landing_note import Landing, Settled


class Divergence(NamedTuple):
    """How a branch and the target have drifted apart."""

    request: Request
    onto: Oid  # the target, with whatever is ahead in the batch
    fork: Oid  # where the branch leaves the target
    commits: Sequence[Commit]  # the branch's unlanded commits as it has them, newest first
    lacked: Sequence[Landing]  # what the target has and the branch has not, newest first
    copies: Sequence[Copy]  # those of its commits that have landed under new ids
    landed_tip: Oid | None = None  # the last of those, if a rebase would leave them behind
    intake: Intake | None = None  # its commits are not among `commits`

    @property
    def can_rebase(self) -> bool:
        return self.intake is None and replay.is_linear(self.commits)

    @property
    def base(self) -> Oid:
        """The commit from which the branch's unlanded changes count."""
        return self.landed_tip or self.fork

    def take_in_arguments(self, view: TargetView) -> list[str]:
        """What to give git so that the branch takes the target in."""
        name = view.onto.name
        return replay.by_hand(view.git, name, rebases=self.can_rebase, after=self.landed_tip)

    def take_in_command(self, view: TargetView) -> str:
        """The command by which the branch takes the target in."""
        if view.settings.settles_conflicts and not view.has_history_alone:
            return "git claim --catch-up --resolve"
        if self.copies and not self.can_rebase:
            return "git claim --catch-up"  # a plain merge would conflict with their landed copies
        return text.command("git", *self.take_in_arguments(view))


class Candidate(NamedTuple):
    divergence: Divergence
    commit: Oid
    changes: Mapping[str, TreeEntry | None]  # from `base` to `commit`; None for a deletion
    rebased: Mapping[Oid, Oid] = {}  # where each of the branch's commits went, if it was rebased
    carried: Mapping[Oid, Author] = {}  # those of its commits that another agent made
    settled: Sequence[Settled] = ()
    from_upstream: Collection[str] = ()  # the paths that it only takes in from there

    @property
    def request(self) -> Request:
        return self.divergence.request

    @property
    def base(self) -> Oid:
        return self.divergence.onto

    @property
    def is_empty(self) -> bool:
        return self.commit == self.base

    @property
    def paths(self) -> list[str]:
        return list(self.changes)

    @property
    def change(self) -> Change:
        return Change(
            self.request,
            self.base,
            self.commit,
            self.paths,
            self._carried_paths(),
            self.from_upstream,
        )

    def _carried_paths(self) -> dict[str, list[str]]:
        """The paths that only other agents' commits change, each with those agents."""
        commits = self.divergence.commits
        own_paths = log.paths_of(commit for commit in commits if commit.id not in self.carried)
        makers: dict[str, list[str]] = {}
        for commit in commits:
            for path in set(commit.paths) - own_paths:
                makers.setdefault(path, []).append(self.carried[commit.id].agent)
        return makers
