"""The rule for two sides that add different names to a list on one line."""

from collections.abc import Sequence

from gitsem.settle.formats.layout import InlineList
from gitsem.settle.sides import Unsettled


def join(
    base: Sequence[InlineList], ours: Sequence[InlineList], theirs: Sequence[InlineList]
) -> bytes:
    """The line with both sides' names. The arguments are the lists that each version has on it."""
    for old in base:
        mine = next((x for x in ours if _only_adds_to(old, x)), None)
        other = next((x for x in theirs if _only_adds_to(old, x)), None)
        if mine and other:
            _require_different(mine, other)
            items = _merged(old.items, mine.items, other.items)
            return mine.before + _separator(mine, other).join(items) + mine.after
    raise Unsettled("both change one line")


def _require_different(mine: InlineList, other: InlineList) -> None:
    taken = {part for parts in mine.unique for part in parts}
    for item, parts in zip(other.items, other.unique, strict=True):
        if item not in mine.items and not taken.isdisjoint(parts):
            raise Unsettled("one name or value would stand twice")


def _only_adds_to(old: InlineList, new: InlineList) -> bool:
    if _frame(old) != _frame(new) or len(new.items) <= len(old.items):
        return False
    return [item for item in new.items if item in old.items] == list(old.items)


def _frame(found: InlineList) -> tuple[bytes, bytes]:
    """The rest of the line. A tuple of one has a comma more, and an empty list no padding."""
    return found.before.rstrip(), found.after.lstrip(b", ")


def _merged(old: Sequence[bytes], mine: Sequence[bytes], other: Sequence[bytes]) -> list[bytes]:
    items = list(mine)
    for place, item in enumerate(other):
        if item not in items:
            following = next((x for x in other[place:] if x in old), None)
            items.insert(items.index(following) if following else len(items), item)
    for key in (bytes, bytes.lower):
        if list(mine) == sorted(mine, key=key) and list(other) == sorted(other, key=key):
            return sorted(items, key=key)
    return items


def _separator(*lists: InlineList) -> bytes:
    return next((found.separator for found in lists if found.separator), b", ")
