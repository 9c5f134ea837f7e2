"""Where a round's merges run, and in whose name its commits are made."""

import copy

from gitsem.accord.signing import KEYS
from gitsem.gate.worktree import Scratch
from gitsem.git import drivers
from gitsem.git.merge import Merge, merge
from gitsem.git.replay import Committer
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid


class Merger:
    """Git reads merge attributes from disk, so merges run where the target's are checked out."""

    def __init__(self, repo: Repo, scratch: Scratch | None, *, attributes_of: Oid) -> None:
        """With no scratch worktree, the attributes in the caller's own worktree have to do."""
        self._repo, self._scratch, self._attributes_of = repo, scratch, attributes_of
        self._git: Git | None = None
        self.reads_attributes = True
        is_an_agents_key = KEYS in repo.settings.get("user.signingkey", "")
        signs = repo.enabled("commit.gpgsign") and not is_an_agents_key  # not for others' commits
        self.committer = Committer(repo.git, sign=signs)

    def for_separate_files(self) -> "Merger":
        """For sides that change no file in common. Git then merges no lines and asks no attribute.

        That spares a checkout: 50 ms on git's own repository.
        """
        other = copy.copy(self)
        other._git, other.reads_attributes = self._repo.git, False
        return other

    def prepared_git(self) -> Git:
        """A git that sees the right attributes. The first call checks the scratch worktree out."""
        if self._git is None and self._scratch:
            self._scratch.check_out(self._attributes_of)
            self._git = self._scratch.git
        return self._git or self._repo.here.git

    def merge(self, onto: Oid, side: Oid, base: Oid | None = None) -> Merge:
        return merge(self.prepared_git(), onto, side, base)

    def dropped_by_drivers(
        self, merged: Merge, *, base: Oid, onto: Oid, side: Oid
    ) -> dict[str, str]:
        """The files in which a merge driver has dropped the change of `side`, with the driver."""
        if not self.reads_attributes:
            return {}
        git = self.prepared_git()
        return drivers.dropped_changes(git, base=base, onto=onto, side=side, merged=merged.tree)
