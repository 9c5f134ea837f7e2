"""Whether a line whose words survive still runs as it did."""

from collections import defaultdict
from enum import IntEnum
from functools import cache

from gitsem.lost_work.align import Alignment
from gitsem.lost_work.dropped import AddedLine
from gitsem.lost_work.reading import Text
from gitsem.lost_work.versions import Versions
from gitsem.lost_work.words import RELATED, Bag, bag, tokens, words

_MOST_TWINS = 20


class Standing(IntEnum):
    """From the best to the worst."""

    SAME = 0
    GUARDED = 1  # under a new condition, handler or function
    DETACHED = 2  # in another definition, which has nothing to do with its own
    NEGATED = 3


class Standings:
    """Judges the lines of one file."""

    def __init__(self, file: Versions) -> None:
        self._file = file
        self._was, self._is = _by_holder(file.now), _by_holder(file.result)
        self._mentioned = cache(_mentioned)

    def of(self, addition: AddedLine) -> Standing:
        """That of the best placed among the lines that it may have become."""
        mine, at = self._file.mine, addition.at
        kept = mine.kept.get(at)
        is_as_it_was = kept is not None and mine.before.runs_as(at) == mine.after.runs_as(kept)
        if is_as_it_was or not mine.before.place(at):
            return Standing.SAME
        found = (self._at(addition, *heir) for heir in self._heirs(addition.at))
        return min(found, default=Standing.SAME)

    def _heirs(self, at: int) -> list[tuple[Alignment, int]]:
        mine, now = self._file.mine, self._file.now
        place, line = now.place(at), now.lines[at]
        assert place
        twins = self._is[place.holder, now.keys[at]]
        if len(twins) >= len(self._was[place.holder, now.keys[at]]):
            near = [mine.kept[at]] if at in mine.kept else []
            return [(mine, twin) for twin in (*near, *twins[:_MOST_TWINS])]
        found = [(mine, mine.kept[at])] if at in mine.kept else []
        found += self._file.moves.by_key.get(now.keys[at], [])[:_MOST_TWINS]
        edit = mine.removing.get(at)
        if edit and (heir := edit.added.closest(line, RELATED)) is not None:
            found.append((mine, edit.new[heir]))
        elif edit and words(tokens(line)) <= edit.added.all.keys():  # spread over several lines
            found += [(mine, edit.new[lead]) for lead in edit.added.leads(line)]
        elif (heir := self._file.moves.added.closest(line)) is not None:
            found.append(self._file.moves.places[heir])
        return found

    def _at(self, addition: AddedLine, file: Alignment, at: int) -> Standing:
        now, result = self._file.now, self._file.result
        old, new = now.place(addition.at), file.after.place(at)
        if not (old and new):
            return Standing.SAME
        before, after = now.senses(addition.at), file.after.senses(at)
        turned = {(word, not is_negated) for word, is_negated in after - before} & before
        # A word that stands twice in the line may turn in one place only.
        if turned - after and any(word in addition.put for word, _ in turned):
            return Standing.NEGATED
        is_here = file is self._file.mine
        same = Standing.SAME if old.guards == new.guards else Standing.GUARDED
        if old.holder == new.holder and (is_here or not old.holder):
            return same
        if old.holder not in result.held:  # its definition was renamed, or moved as a whole
            parent = old.holder[:-1]
            is_in_place = self._file.mine.kept.get(addition.at) == at and is_here
            if is_in_place and parent and parent in result.held and parent[-1] not in new.holder:
                return Standing.DETACHED
            return same if len(old.holder) == len(new.holder) else Standing.GUARDED
        is_linked = self._is_linked(old.holder, file, new.holder)
        return Standing.GUARDED if is_linked else Standing.DETACHED

    def _is_linked(self, old: tuple[str, ...], file: Alignment, new: tuple[str, ...]) -> bool:
        """Whether one of the definitions uses the other, or the new one is used by new code."""
        if not new:
            return True
        name = tokens(new[-1])[-1:]
        if new not in file.before.held:
            outside = self._file.moves.added.all - self._mentioned(file.after, new)
            if all(word in outside for word in name):
                return True
        elif not old:
            return True
        uses_new = self._mentioned(self._file.result, old).keys() >= set(name)
        uses_old = bool(old) and self._mentioned(file.after, new).keys() >= {*tokens(old[-1])[-1:]}
        return old[-1:] != new[-1:] and (uses_new or uses_old)


def _mentioned(text: Text, holder: tuple[str, ...]) -> Bag:
    return bag(text.lines[at] for at in text.held[holder])


def _by_holder(text: Text) -> dict[tuple[tuple[str, ...], str], list[int]]:
    found = defaultdict(list)
    for at, key in enumerate(text.keys):
        if place := text.place(at):
            found[place.holder, key].append(at)
    return found
