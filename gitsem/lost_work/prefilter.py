"""Rules out, from patches alone, the shared files in which nothing can have been lost."""

from collections.abc import Sequence

from gitsem.git import diff
from gitsem.git.diff import Hunk
from gitsem.git.run import Git
from gitsem.lost_work.shared_files import SharedFile
from gitsem.lost_work.versions import CandidateChanges
from gitsem.lost_work.words import Bag, bag, weight

_WORTH_A_LOOK = 0.3  # well under the half that must be put back, as this count is a rough one


def sift(git: Git, met: Sequence[SharedFile], candidate: CandidateChanges) -> list[SharedFile]:
    ranges = list(dict.fromkeys((m.landing.base, m.landing.commit) for m in met))
    paths = sorted({path for m in met for path in (m.theirs.path, m.theirs.old_path)})
    hunks = {
        (*span, patch.path): patch.hunks
        for span, patches in zip(ranges, diff.patches_between(git, ranges, paths), strict=True)
        for patch in patches
    }
    return [
        m
        for m in met
        if _may_lose(m, hunks.get((m.landing.base, m.landing.commit, m.theirs.path)), candidate)
    ]


def _may_lose(
    shared: SharedFile, hunks: Sequence[Hunk] | None, candidate: CandidateChanges
) -> bool:
    theirs, mine = shared.theirs, shared.mine
    entries = (theirs.old or theirs.new, theirs.new, mine.old, mine.new)
    modes = {entry and entry.mode for entry in entries}
    if not hunks or shared.takes_old_name or modes not in ({"100644"}, {"100755"}):
        return True
    put, taken = Bag(), Bag()
    for hunk in hunks:
        new, old = bag(hunk.added), bag(hunk.removed)
        put.update(new - old)
        taken.update(old - new)
    removed, written = candidate.tokens(mine)
    if put == taken:  # at most a new order
        return removed == written
    if shared.concurrent:
        return bool(put & removed or taken & written)
    put, taken = put - taken, taken - put
    touched = weight(put & removed) + weight(taken & written)
    return touched >= _WORTH_A_LOOK * (weight(put) + weight(taken))
