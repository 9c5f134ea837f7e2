"""Lost work: others' landed changes that a candidate drops, or turns back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gitsem.accord.lost import meetings, put_back
from gitsem.accord.lost.dropped import Addition, Survival, additions
from gitsem.accord.lost.meetings import Candidate, Contents, Meeting, Versions
from gitsem.accord.lost.words import Bag, bag, weight
from gitsem.git import diff
from gitsem.git.diff import Change
from gitsem.git.run import Git, Oid
from gitsem.store.landings import Landing

DROPPED = "dropped"
PUT_BACK = "put-back"
_WORTH_A_LOOK = 0.3  # well under the half that is put back, as this count is a rough one


class Loss(NamedTuple):
    landing: Landing
    path: str
    kind: str
    lines: Sequence[str]  # those that are gone, or else those that came back


def find(
    git: Git,
    base: Oid,
    candidate: Oid,
    concurrent: Sequence[Landing],
    protected: Sequence[Landing],
    skip: Callable[[Landing, str, str], bool],
) -> list[Loss]:
    """What moving the target from `base` to `candidate` would lose of these landings.

    Concurrent landings are held to both rules, protected ones only to the put-back rule.
    """
    if not (concurrent or protected) or not (changes := diff.changes(git, [(base, candidate)])[0]):
        return []

    def kinds(meeting: Meeting) -> list[str]:
        rules = (PUT_BACK, DROPPED) if meeting.concurrent else (PUT_BACK,)
        return [kind for kind in rules if not skip(meeting.landing, _path(meeting), kind)]

    landings = [*((x, True) for x in concurrent), *((x, False) for x in protected)]
    met = meetings.between(git, base, changes, landings, lambda meeting: bool(kinds(meeting)))
    contents = Contents(git)
    contents.load(entry for meeting in met for entry in (meeting.mine.old, meeting.mine.new))
    mine = Candidate(contents, changes)
    met = _plausible(git, met, mine)
    contents.load(entry for meeting in met for entry in (meeting.theirs.old, meeting.theirs.new))
    contents.load(e for meeting in met for c in _sources(meeting) for e in (c.old, c.new))

    owned: dict[tuple[Change, int], Bag] = defaultdict(Bag)
    compared = []
    for meeting in met:
        versions = Versions(meeting, contents, mine)
        added = additions(versions, _taken_elsewhere(meeting, contents))
        compared.append((versions, added))
        for addition in added:
            owned[meeting.mine, addition.at].update(addition.put)
    survival = Survival(mine, owned)
    undone = [put_back.measure(versions, added, survival) for versions, added in compared]
    stale = {m.mine for m, u in zip(met, undone, strict=True) if u.share >= put_back.HALF}
    losses = {
        (meeting.landing.base, meeting.landing.commit, _path(meeting), kind): Loss(
            meeting.landing, _path(meeting), kind, lines
        )
        for meeting, (versions, added), undoing in zip(met, compared, undone, strict=True)
        for kind, lines in _judge(
            versions, added, undoing, survival, kinds(meeting), meeting.mine in stale
        )
    }
    return list(losses.values())


def _judge(
    versions: Versions,
    added: Sequence[Addition],
    undoing: put_back.Undoing,
    survival: Survival,
    kinds: Sequence[str],
    stale: bool,
) -> Iterator[tuple[str, list[str]]]:
    """`stale` says that the candidate's file undoes some landing beyond doubt."""
    share = undoing.share + (undoing.doubtful if stale or undoing.back else 0)
    if PUT_BACK in kinds and (share >= put_back.HALF or put_back.whole_file(versions)):
        yield PUT_BACK, undoing.gone or undoing.back
        return
    gone = survival.dropped(versions, added) if DROPPED in kinds else []
    if gone or (DROPPED in kinds and _overwritten(versions, added)):
        yield DROPPED, [versions.now.lines[addition.at] for addition in gone]
    if PUT_BACK in kinds and versions.meeting.concurrent and undoing.back:
        yield PUT_BACK, undoing.back


def _overwritten(versions: Versions, added: Sequence[Addition]) -> bool:
    """Whether a change that has no lines to show goes with the file's content."""
    theirs, mine = versions.meeting.theirs, versions.meeting.mine
    if not (theirs.new and mine.old):
        return False
    if not versions.are_text:
        changed = not theirs.old or theirs.old.id != theirs.new.id
        replaced = not mine.new or (changed and mine.new.id != mine.old.id)
        return replaced and mine.old.id == theirs.new.id
    changed = versions.before.tokens != versions.after.tokens or theirs.old_path != theirs.path
    return mine.new is None and not added and changed and mine.old.id == theirs.new.id


def _path(meeting: Meeting) -> str:
    return meeting.mine.old_path if meeting.theirs.new else meeting.mine.path


def _sources(meeting: Meeting) -> list[Change]:
    """The landing's other files, from which it may have moved lines into this one."""
    if not meeting.concurrent:
        return []
    return [change for change in meeting.whole if change.old and change != meeting.theirs]


def _taken_elsewhere(meeting: Meeting, contents: Contents) -> list[str]:
    return [line for change in _sources(meeting) for line in contents.removed(change)]


def _plausible(git: Git, met: Sequence[Meeting], mine: Candidate) -> list[Meeting]:
    """Leave out those where the candidate does not touch the words that the landing changed."""
    ranges = list(dict.fromkeys((m.landing.base, m.landing.commit) for m in met))
    paths = sorted({path for m in met for path in (m.theirs.path, m.theirs.old_path)})
    hunks = {
        (span, patch.path): patch.hunks
        for span, patches in zip(ranges, diff.patches_between(git, ranges, paths), strict=True)
        for patch in patches
    }

    def plausible(meeting: Meeting) -> bool:
        theirs, change = meeting.theirs, meeting.mine
        entries = theirs.old, theirs.new, change.old, change.new
        if len({entry and entry.mode for entry in entries}) > 1 or meeting.takes_old_name:
            return True
        found = hunks.get(((meeting.landing.base, meeting.landing.commit), theirs.path), [])
        put, taken = Bag(), Bag()
        for hunk in found:
            new, old = bag(hunk.added), bag(hunk.removed)
            put.update(new - old)
            taken.update(old - new)
        removed, written = mine.tokens(change)
        if not (put or taken) or not (removed or written):
            return not found or (theirs.old is not None and bool(removed or written))
        if meeting.concurrent:
            return bool(put & removed or taken & written)
        touched = weight(put & removed) + weight(taken & written)
        return touched >= _WORTH_A_LOOK * (weight(put) + weight(taken))

    return list(filter(plausible, met))
