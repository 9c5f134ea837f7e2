"""Where the candidate changes a file that a landing changed."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem.git import diff
from gitsem.git.diff import FileChange
from gitsem.git.run import Git, Oid
from gitsem.store.landing_note import Landing


class SharedFile(NamedTuple):
    """A file that both a landing (`theirs`) and the candidate (`mine`) change."""

    landing: Landing
    concurrent: bool
    theirs: FileChange
    mine: FileChange
    whole: tuple[FileChange, ...]  # all of the landing

    @property
    def path(self) -> str:
        """As the target names the file, if it has it."""
        return self.mine.old_path if self.theirs.new else self.mine.path

    @property
    def takes_old_name(self) -> bool:
        """The candidate makes a file where the landing renamed one away."""
        renamed = self.theirs.old_path != self.theirs.path
        arrives = self.mine.old is None or self.mine.old_path != self.mine.path
        return renamed and arrives and self.mine.path == self.theirs.old_path


def between(
    git: Git, base: Oid, mine: Sequence[FileChange], landings: Sequence[tuple[Landing, bool]]
) -> list[SharedFile]:
    """The files that `mine` shares with landings. Each of those says if it is concurrent."""
    standing = {change.old_path: change for change in mine if change.old}
    arriving = {c.path: c for c in mine if c.old is None or c.old_path != c.path}
    ranges = [(landing.base, landing.commit) for landing, _ in landings]
    renames = diff.renames_since(git, base, [landing.base for landing, _ in landings])
    found = []
    wholes = map(tuple, diff.changes(git, ranges))
    for (landing, concurrent), whole in zip(landings, wholes, strict=True):
        for theirs in whole:
            met = []
            if theirs.new:
                met.append(standing.get(renames.follow(theirs.path, landing.commit)))
            if theirs.new is None or theirs.old_path != theirs.path:
                met.append(arriving.get(theirs.old_path))
            for change in filter(None, dict.fromkeys(met)):
                found.append(SharedFile(landing, concurrent, theirs, change, whole))
    return found
