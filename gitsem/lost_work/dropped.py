"""The lines that a landing added, and whether what it put in them survives the candidate."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gitsem.git.diff import FileChange
from gitsem.lost_work.align import Alignment, Replacement
from gitsem.lost_work.versions import CandidateChanges, Moves, Versions
from gitsem.lost_work.words import (
    COMPARISON,
    RELATED,
    SAME,
    Bag,
    Pool,
    bag,
    is_constant,
    is_word,
    tokens,
    words,
)

_OPERATORS = frozenset("<>=!+-*/%&|^~")
_WITNESSES = 40
_REFLOW = 8  # lines on either side that one line may have been spread over


class AddedLine(NamedTuple):
    """A line that a landing added, and that the target still has."""

    at: int  # where the line stands now
    landed_at: int  # where it stood after the landing
    edit: Replacement  # the landing's
    put: Bag  # what the landing put in the line
    novel: frozenset[str]  # those of its words that the file did not have


def additions(versions: Versions) -> list[AddedLine]:
    """The lines that the landing added and that still stand, moved lines aside."""
    before, after, now = versions.before, versions.after, versions.now
    removed = Pool([before.lines[at] for at in versions.theirs.removing])
    moved = Counter(map(tokens, removed.lines))
    found = []
    for at, edit in versions.theirs.adding.items():
        line = after.lines[at]
        if moved[tokens(line)]:
            moved[tokens(line)] -= 1
        elif (place := versions.since.follow(at)) is not None:
            put = _put_in(line, edit, removed)
            standing = put & bag([now.lines[place]])
            if standing and 2 * len(words(standing)) >= len(words(put)):
                novel = frozenset(word for word in words(standing) if word not in before.tokens)
                found.append(AddedLine(place, at, edit, standing, novel))
    return found


def by_last_writer(files: Sequence[Versions]) -> dict[Versions, list[AddedLine]]:
    """Each file's additions, newest landing first. What a later one wrote again is that one's."""
    found, rewritten = {}, defaultdict[tuple[FileChange, int], Bag](Bag)
    for file in files:
        added = additions(file)
        own = (x._replace(put=x.put - rewritten[file.shared.mine, x.at]) for x in added)
        found[file] = [addition for addition in own if addition.put]
        for addition in added if file.shared.concurrent else ():
            rewritten[file.shared.mine, addition.at].update(addition.put)
    return found


def _put_in(line: str, edit: Replacement, removed: Pool) -> Bag:
    source = edit.removed.closest(line)
    put = _beyond(line, removed) if source is None else bag([line]) - edit.removed.bags[source]
    put &= edit.gained  # the rest was only wrapped from one line to the next
    is_a_part = source is None and len(edit.new) > len(edit.old) and words(tokens(line))
    return Bag() if is_a_part and not words(put) else put


def _beyond(line: str, sources: Pool) -> Bag:
    """What the line has, over the one of these that it was moved from."""
    source = sources.closest(line, SAME)
    return bag([line]) if source is None else bag([line]) - sources.bags[source]


def not_moved_in(versions: Versions, added: Sequence[AddedLine], sources: Pool) -> list[AddedLine]:
    """`added`, without what the landing brought from `sources`, its removals in other files."""
    own = (a._replace(put=a.put & _beyond(versions.now.lines[a.at], sources)) for a in added)
    return [addition for addition in own if addition.put]


class Survival:
    """Judges whether added lines survive. A word changed in `theirs` is no sign of a rename."""

    def __init__(
        self, candidate: CandidateChanges, theirs: Mapping[Versions, Sequence[AddedLine]]
    ) -> None:
        self._candidate = candidate
        self._owned: dict[tuple[FileChange, int], Bag] = defaultdict(Bag)
        for versions, added in theirs.items():
            for addition in added:
                self._owned[versions.shared.mine, addition.at].update(addition.put)
        self._new_names = cache(self._find_new_names)
        self._gained = cache(_gained)

    def dropped(self, versions: Versions, added: Sequence[AddedLine]) -> list[AddedLine]:
        mine, theirs = versions.mine, {addition.at for addition in added}
        return [
            addition
            for addition in added
            if addition.at in mine.removing
            and not _may_be_the_old_copy(versions, addition, theirs)
            and not self._survives(versions, addition)
        ]

    def _survives(self, versions: Versions, addition: AddedLine) -> bool:
        mine = versions.mine
        edit, line = mine.removing[addition.at], mine.before.lines[addition.at]
        heir = edit.added.closest(line, RELATED)
        if heir is not None and tokens(edit.added.lines[heir]) == tokens(line):
            return True
        missing = _missing(addition, line, edit, heir)
        if all(self._renamed(word, line, mine, edit) for word in missing):
            return True
        # A line as common as `return True` turns up in new code without having moved there.
        changed_in_place = heir is not None and not addition.novel
        near = (n for n in (addition.at - 1, addition.at + 1) if n in mine.removing)
        if changed_in_place and not any(mine.before.keys[n] in versions.moves.by_key for n in near):
            return False
        return self._moved(mine, addition, versions.moves)

    def _moved(self, mine: Alignment, addition: AddedLine, candidate: Moves) -> bool:
        """Whether the line is somewhere else in the candidate, perhaps edited or reflowed."""
        line = mine.before.lines[addition.at]
        if mine.before.keys[addition.at] in candidate.by_key:
            return True
        here, all_words = mine.removing[addition.at], words(tokens(line))
        heir = candidate.added.closest(line)
        for lead in candidate.added.leads(line):
            file, at = candidate.places[lead]
            if (edit := file.adding[at]) is here:
                continue
            if lead == heir:
                missing = addition.put - candidate.added.bags[lead]
                if all(self._renamed(token, line, file, edit) for token in missing):
                    return True
            at -= edit.new.start
            around = edit.added.bags[max(at - _REFLOW, 0) : at + _REFLOW + 1]
            is_spread = (any(x in found for found in around) for x in (*all_words, *addition.put))
            if len(all_words) > 2 and all(is_spread):
                return True
        return False

    def _renamed(self, word: str, line: str, file: Alignment, edit: Replacement) -> bool:
        """Whether the edit has the name that the candidate gives the word in others' lines."""
        if not is_word(word) or is_constant(word):
            return False
        # A string that the file still uses was not renamed: another value was chosen.
        if word in file.after.tokens and any(f"{q}{word}{q}" in line for q in "\"'"):
            return False
        return any(name in edit.gained for name in self._new_names(word))

    def _find_new_names(self, word: str) -> set[str]:
        removals = self._candidate.removals.get(word, ())
        others = [(e, at) for c, e, at in removals if word not in self._owned.get((c, at), ())]
        return {name for other in others[:_WITNESSES] for name in self._gained(*other)}


def _gained(edit: Replacement, at: int) -> set[str]:
    """The words that are new in the line that took the place of this one."""
    old = at - edit.old.start
    heir = edit.added.closest(edit.removed.lines[old], RELATED)
    return set() if heir is None else words(edit.added.bags[heir] - edit.removed.bags[old])


def _missing(addition: AddedLine, line: str, edit: Replacement, heir: int | None) -> set[str]:
    """What the landing put in the line, and its replacement lacks."""
    put = addition.put
    missing = {word for word in words(put) if word not in edit.added.all}
    if heir is not None:
        old, new = tokens(line), tokens(edit.added.lines[heir])
        # A flipped value may well occur a second time in the replacement.
        if len(old) == len(new) and (edit.lost or len(edit.old) == 1):
            flips = {a for a, b in zip(old, new, strict=True) if a != b and a in put}
            missing |= {t for t in flips if t in edit.lost or is_constant(t)}
        short = bag([line]) - edit.added.bags[heir]
        operators = _OPERATORS if words(old) == words(new) else ()
        values = {t for t in short if is_constant(t) or t in operators}
        missing |= {t for t in values if t in put and t in edit.lost}
    if not words(put):
        missing |= {sign for sign in put if sign in edit.lost}
        # My other lines may have as many of each sign as their `===` had.
        gone = set(COMPARISON.findall(line)) - edit.added.comparisons
        missing |= {sign for comparison in gone for sign in comparison if sign in put}
    return missing


def _may_be_the_old_copy(versions: Versions, addition: AddedLine, theirs: set[int]) -> bool:
    """Whether the removed line may be an older twin of the added one.

    Where a new block begins or ends like the old one beside it, a diff may credit either.
    """
    at, keys, removed = addition.at, versions.now.keys, versions.mine.removing[addition.at].old
    if keys[at] not in versions.before.count or {removed[0], removed[-1]} <= theirs:
        return False
    twins = (at + way * len(run) for run in (removed, addition.edit.new) for way in (-1, 1))
    return any(0 <= n < len(keys) and n not in removed and keys[n] == keys[at] for n in twins)
