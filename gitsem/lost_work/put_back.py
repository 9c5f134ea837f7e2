"""How much of a landing's change to a file the candidate turns back into what stood before."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from gitsem.lost_work.align import Replacement
from gitsem.lost_work.dropped import AddedLine
from gitsem.lost_work.versions import Versions
from gitsem.lost_work.words import SAME, Pool, bag, tokens, weight, words

HALF = 0.5
_NEIGHBOURS = 2  # old lines that may be replaced along with theirs, short of a rewrite
_BLOCK = 3  # lines that do not come back together by chance


class Undoing(NamedTuple):
    share: float  # of the words that the landing changed in the file
    doubtful: float  # a further share, gone in a way that honest work could also explain
    gone: list[str]
    back: list[str]


def whole_file(versions: Versions) -> bool:
    """Whether a name, a mode or a whole content is back as it was."""
    theirs, mine = versions.shared.theirs, versions.shared.mine
    if versions.shared.takes_old_name and mine.old:
        return theirs.new is not None and mine.old_path == theirs.path
    if theirs.old and theirs.new and mine.old and mine.new:
        modes = theirs.old.mode, theirs.new.mode
        if modes[0] != modes[1] and modes == (mine.new.mode, mine.old.mode):
            return True
    old, new, now, result = (e and e.blob for e in (theirs.old, theirs.new, mine.old, mine.new))
    if not versions.are_text or not (versions.before.keys or versions.after.keys):
        return result == old and now != old and (new != old or versions.shared.takes_old_name)
    # Only this shows that a new order of the same lines is undone.
    before, after = versions.before, versions.after
    reordered = before.keys != after.keys and before.count == after.count
    return reordered and versions.result.keys == before.keys != versions.now.keys


def measure(versions: Versions, added: Sequence[AddedLine], gone: Sequence[AddedLine]) -> Undoing:
    """How much of the landing's change is undone. `gone` are its lines that do not survive."""
    theirs = versions.theirs
    by_edit: dict[Replacement, list[AddedLine]] = defaultdict(list)
    for addition in gone:
        by_edit[addition.edit].append(addition)
    replacements = _Replacements(versions, added)
    total = sure = doubtful = 0.0
    lines, back = [], []
    for edit in theirs.edits:
        put, taken = weight(edit.gained), weight(edit.lost)
        if not put + taken or _is_a_move(versions, edit):
            continue
        total += put + taken
        returned = _returned(versions, edit) or _returned_within_lines(versions, edit)
        returned = returned or _returned_edited(versions, edit)
        came_back = bag(returned) & edit.lost
        is_telling = words(came_back) or not words(edit.lost)  # a sign alone may be any line's
        share_back = weight(came_back) / taken if taken and is_telling else 0
        sure += taken * share_back
        back += returned if share_back else []
        old_line_is_back = share_back >= HALF if taken else bool(returned)
        for addition in by_edit[edit]:
            size = min(weight(addition.put), put)
            put -= size
            if old_line_is_back or (not edit.old and replacements.is_bare(addition)):
                sure += size
            elif replacements.keeps_little(versions.mine.removing[addition.at]):
                doubtful += size
            else:
                continue
            lines.append(versions.now.lines[addition.at])
    return Undoing(sure / (total or 1), doubtful / (total or 1), lines, back)


def _is_a_move(versions: Versions, edit: Replacement) -> bool:
    before, after = versions.before, versions.after
    keys = (*(before.keys[at] for at in edit.old), *(after.keys[at] for at in edit.new))
    return all(before.count[key] == after.count[key] for key in keys)


def _returned(versions: Versions, edit: Replacement) -> list[str]:
    """The lines that the landing's edit removed, and the candidate writes again in that place."""
    before, mine, kept = versions.before, versions.mine, versions.overall.kept
    found = [
        at
        for at in edit.old
        if kept.get(at) in mine.adding
        and versions.result.count[key := before.keys[at]] > versions.now.count[key]
        and before.count[key] > versions.after.count[key]
    ]
    if not found:
        return []
    first, last = found[0], found[-1]
    in_place = kept.get(first - 1) == kept[first] - 1 or kept.get(last + 1) == kept[last] + 1
    mine_there = mine.adding[kept[first]]
    if _is_a_block_of_my_own(versions, edit, kept[first]) or _wraps(versions, edit, kept[first]):
        return []
    replaces_theirs = bool(edit.new) and versions.since.follow(edit.new[0]) in mine.removing
    alone = len(found) >= HALF * len(mine_there.new)
    if in_place or alone or replaces_theirs or len(found) >= _BLOCK:
        return [before.lines[at] for at in found]
    return []


def _returned_edited(versions: Versions, edit: Replacement) -> list[str]:
    """The lines that a concurrent landing deleted, and the candidate has in their place, edited."""
    mine = versions.overall.removing.get(edit.old.start)
    if edit.new or not versions.shared.concurrent or mine is None or mine.old != edit.old:
        return []
    heirs = ((line, mine.added.closest(line, SAME)) for line in edit.removed.lines)
    return [line for line, at in heirs if at is not None and mine.new[at] in versions.mine.adding]


def _is_a_block_of_my_own(versions: Versions, edit: Replacement, at: int) -> bool:
    """Whether the old line at `at` is a copy, under a new heading and apart from their rewrite.

    A new test that was modelled on an old one is such a block. Their rewrite must stand whole.
    """
    mine = versions.mine.adding[at]
    places = [versions.since.follow(line) for line in edit.new]
    stands_apart = all(
        place in versions.mine.kept and not mine.old.start - 1 <= place <= mine.old.stop
        for place in places
    )
    lead = versions.result.keys[mine.new.start : at]
    return bool(places) and stands_apart and any(key not in versions.before.count for key in lead)


def _wraps(versions: Versions, edit: Replacement, at: int) -> bool:
    """Whether the old line at `at` is in a new definition that calls the one which they renamed."""
    mine, result = versions.result.place(at), versions.result
    theirs = versions.after.place(edit.new[0]) if edit.new else None
    if not (mine and theirs and theirs.holder) or mine.holder in versions.now.held:
        return False
    body = bag(result.lines[line] for line in result.held[mine.holder])
    return theirs.holder in result.held and theirs.holder[-1] in body


def _returned_within_lines(versions: Versions, edit: Replacement) -> list[str]:
    """The candidate's own lines that have the words the landing took out, and none it put in."""
    found = []
    for at, line, theirs in zip(edit.new, edit.added.lines, edit.added.bags, strict=True):
        place = versions.since.follow(at)
        if place is None or not (mine := versions.mine.removing.get(place)):
            continue
        source, heir = edit.removed.closest(line), mine.added.closest(line)
        if source is None or heir is None:
            continue
        old, new = edit.removed.bags[source], mine.added.bags[heir]
        taken, put = words((old - theirs) & edit.lost), words((theirs - old) & edit.gained)
        if not (taken and taken <= words((new - theirs) & mine.gained)):
            continue
        texts = edit.removed.lines[source], line, mine.added.lines[heir]
        if put <= words(theirs - new) and all(_is_back(word, *texts) for word in taken):
            found.append(mine.added.lines[heir])
    return found


def _is_back(word: str, old: str, theirs: str, mine: str) -> bool:
    """If they took out one of several, another one is theirs only beside the same neighbour."""
    if word not in tokens(theirs):
        return True
    before, after, result = (Counter(pairwise(("", *tokens(x), ""))) for x in (old, theirs, mine))
    return any(word in pair for pair in (before - after) & (result - after))


class _Replacements:
    """What the candidate writes where a landing's lines were."""

    def __init__(self, versions: Versions, added: Sequence[AddedLine]) -> None:
        self._versions = versions
        self._theirs = {addition.at for addition in added}
        self._novel: dict[Replacement, set[str]] = defaultdict(set)
        for addition in added:
            if edit := versions.mine.removing.get(addition.at):
                self._novel[edit] |= addition.novel or words(addition.put)
        self.keeps_little = cache(self._keeps_little)
        self._is_bare_edit = cache(self._writes_nothing_new)

    def _keeps_little(self, edit: Replacement) -> bool:
        novel = self._novel[edit]
        return sum(word in edit.added.all for word in novel) < HALF * len(novel)

    def is_bare(self, addition: AddedLine) -> bool:
        """Whether the line is simply taken out: not rewritten, nor deleted with what held it."""
        versions, edit = self._versions, self._versions.mine.removing[addition.at]
        if versions.shared.mine.new is None:
            return versions.shared.theirs.old is None
        around = addition.edit.old.start - 1, addition.edit.old.stop
        enclosed = all(at in versions.overall.removing for at in around)
        return self._is_bare_edit(edit) and not (enclosed and len(edit.new) < _NEIGHBOURS)

    def _writes_nothing_new(self, edit: Replacement) -> bool:
        versions = self._versions
        others = Pool([versions.now.lines[at] for at in edit.old if at not in self._theirs])
        fresh = [
            line
            for at, line in zip(edit.new, edit.added.lines, strict=True)
            if at in versions.overall.adding and others.closest(line) is None
        ]
        if not fresh:
            return True
        neighbours_only = len(fresh) <= len(others.lines) <= _NEIGHBOURS
        return neighbours_only and self._novel[edit].isdisjoint(bag(fresh))
