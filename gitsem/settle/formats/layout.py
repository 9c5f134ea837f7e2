"""The questions that the rules ask about one version of a file. Lines count from 0."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

Place = tuple[Hashable, ...]  # what encloses a line, outermost first: sections, classes, keys


class Entry(NamedTuple):
    """Whole lines that may stand anywhere among their siblings, with the comments above them."""

    start: int
    end: int
    head: int  # its first line that is neither blank nor a comment
    comma_at: tuple[int, int] | None = None  # the line and column for a comma after it
    value: bytes | None = None  # one that no sibling may share
    is_compact: bool = False  # like an import or a bullet, it needs no blank line around it
    rank: bytes | None = None  # what it is sorted by, if that is not its first line


class InlineList(NamedTuple):
    """A list on one line whose order is free."""

    before: bytes
    items: Sequence[bytes]
    after: bytes
    separator: bytes  # between its first two items
    unique: Sequence[Collection[Hashable]]  # for each item, what no other may have


class Layout:
    """One version of a file that parses. Each kind of file has a subclass."""

    has_commas = False  # whether its lists separate their entries so
    is_prose = False
    is_program = False

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines

    def place(self, line: int) -> Place | None:
        """What encloses the line; None for one that belongs nowhere, such as a blank."""
        raise NotImplementedError

    def container_at(self, gap: int) -> Hashable | None:
        """What directly holds the gap above a line; None if that is within one statement."""
        raise NotImplementedError

    def entries(self, start: int, end: int) -> list[Entry] | None:
        """These lines as whole entries; None if they are not, or if their order matters."""
        raise NotImplementedError

    def names(self, edited: Collection[int]) -> Counter[Hashable]:
        """How often each name is defined, at least in whatever encloses those lines."""
        raise NotImplementedError

    def introduces_next(self, line: int) -> bool:
        """Whether the line is about the one below it, as a comment or a decorator is."""
        return False

    def is_a_jump(self, line: int) -> bool:
        """Whether the statement below it is never reached, as after `return`."""
        return False

    def continues_above(self, line: int) -> bool:
        """Whether it is part of the bullet or the paragraph above it."""
        return False

    def begins_a_block(self, line: int) -> bool:
        """Whether a paragraph, a bullet or a section begins there, rather than going on."""
        return True

    def lists_on(self, line: int) -> list[InlineList]:
        return []

    def lists_around(self, edited: Collection[int]) -> list[list[bytes]]:
        """The items of each list that begins on one of those lines, or encloses it."""
        return []

    def may_move(self, old: Place, new: Place) -> bool:
        """Whether a line may end up in another place than its author gave it."""
        return False
