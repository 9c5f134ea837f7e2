"""The lines that a landing added, and whether what it put in them survives the candidate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.accord.lost.align import Alignment, Edit
from gitsem.accord.lost.meetings import Candidate, Versions
from gitsem.accord.lost.words import Bag, Pool, bag, is_constant, is_word, tokens, words
from gitsem.git.diff import Change

_WITNESSES = 40
_REFLOW = 8  # lines on either side that one line may have been spread over


class Addition(NamedTuple):
    at: int  # where the line stands now
    edit: Edit  # the landing's
    put: Bag  # what the landing put in the line
    novel: frozenset[str]  # those of its words that the file did not have


def additions(versions: Versions, taken: Sequence[str]) -> list[Addition]:
    """Those that stand now. `taken` are the lines that the landing removed from other files."""
    before, after, now = versions.before, versions.after, versions.now
    removed = Pool([*(before.lines[at] for at in versions.theirs.removing), *taken])
    moved = Counter(map(tokens, removed.lines))
    found = []
    for edit in versions.theirs.edits:
        for at in edit.new:
            line = after.lines[at]
            if moved[tokens(line)]:
                moved[tokens(line)] -= 1
                continue
            if (place := versions.since.follow(at)) is None:
                continue
            put = bag([line]) & edit.gained
            if (source := edit.removed.closest(line)) is not None:
                put = edit.added.bags[at - edit.new.start] - edit.removed.bags[source]
                put = (
                    Counter({t: n for t, n in put.items() if t in edit.gained})
                    if _wraps(edit)
                    else put
                )
            elif (source := removed.closest(line, 0.8)) is not None:
                put &= bag([line]) - removed.bags[source]
            standing = put & bag([now.lines[place]])
            if standing and 2 * len(words(standing)) >= len(words(put)):
                novel = frozenset(word for word in words(standing) if word not in before.tokens)
                found.append(Addition(place, edit, standing, novel))
    return found


def _wraps(edit: Edit) -> bool:
    """Whether words may have gone from one line to another."""
    return len(edit.old) != len(edit.new) or not edit.gained


class Survival:
    """Judges additions. `owned` has what concurrent landings put in each line of the target."""

    def __init__(self, candidate: Candidate, owned: Mapping[tuple[Change, int], Bag]) -> None:
        self._candidate = candidate
        self._owned = owned
        self._new_names: dict[str, set[str]] = {}

    def dropped(self, versions: Versions, added: Sequence[Addition]) -> list[Addition]:
        mine, theirs = versions.mine, {addition.at for addition in added}
        return [
            addition
            for addition in added
            if addition.at in mine.removing
            and not _may_be_the_old_copy(versions, addition, theirs)
            and not self._survives(mine, addition)
        ]

    def _survives(self, mine: Alignment, addition: Addition) -> bool:
        edit, line = mine.removing[addition.at], mine.before.lines[addition.at]
        heir = edit.added.closest(line)
        if heir is not None and tokens(edit.added.lines[heir]) == tokens(line):
            return True
        missing = _missing(addition, line, edit, heir)
        if all(self._renamed(word, edit) for word in missing):
            return True
        # A line as common as `return True` turns up in new code without having moved there.
        changed_in_place = heir is not None and not addition.novel
        if changed_in_place and not self._moved_with_a_neighbour(mine, addition.at):
            return False
        return self.moved(mine, addition)

    def _moved_with_a_neighbour(self, mine: Alignment, at: int) -> bool:
        near = (n for n in (at - 1, at + 1) if n in mine.removing)
        return any(mine.before.keys[n] in self._candidate.added_keys for n in near)

    def moved(self, mine: Alignment, addition: Addition) -> bool:
        """Whether the line is somewhere else in the candidate, perhaps edited or reflowed."""
        candidate, line = self._candidate, mine.before.lines[addition.at]
        if mine.before.keys[addition.at] in candidate.added_keys:
            return True
        here, all_words = mine.removing[addition.at], words(tokens(line))
        heir = candidate.added.closest(line)
        for lead in candidate.added.leads(line):
            file, at = candidate.places[lead]
            if (edit := file.adding[at]) is here:
                continue
            if lead == heir:
                missing = addition.put - candidate.added.bags[lead]
                if all(self._renamed(token, edit) for token in missing):
                    return True
            at -= edit.new.start
            around = edit.added.bags[max(at - _REFLOW, 0) : at + _REFLOW + 1]
            if len(all_words) > 2 and all(
                any(token in found for found in around) for token in (*all_words, *addition.put)
            ):
                return True
        return False

    def _renamed(self, word: str, edit: Edit) -> bool:
        """Whether the edit has the name that the candidate gives the word in others' lines."""
        if not is_word(word) or is_constant(word):
            return False
        if word not in self._new_names:
            self._new_names[word] = names = set()
            removals = self._candidate.removals.get(word, ())
            others = [r for r in removals if word not in self._owned.get((r[0], r[2]), ())]
            for _, other, at in others[:_WITNESSES]:
                at -= other.old.start
                if (heir := other.added.closest(other.removed.lines[at], 0.5)) is not None:
                    old, new = other.removed.bags[at], other.added.bags[heir]
                    if word not in new:
                        names |= words(new - old)
        return any(name in edit.gained for name in self._new_names[word])


def _missing(addition: Addition, line: str, edit: Edit, heir: int | None) -> set[str]:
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
        missing |= {t for t in short if t in put and t in edit.lost and is_constant(t)}
    if not words(put):
        missing |= {sign for sign in put if sign in edit.lost}
    return missing


def _may_be_the_old_copy(versions: Versions, addition: Addition, theirs: set[int]) -> bool:
    """Where a new block begins or ends like the old one beside it, a diff may credit either."""
    at, keys, removed = addition.at, versions.now.keys, versions.mine.removing[addition.at].old
    if keys[at] not in versions.before.count or {removed[0], removed[-1]} <= theirs:
        return False
    twins = (at + way * len(run) for run in (removed, addition.edit.new) for way in (-1, 1))
    return any(0 <= n < len(keys) and n not in removed and keys[n] == keys[at] for n in twins)
