"""The questions that the rules ask about one version of a file. Lines count from 0."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from gitsem.settle import edits

LONG = 5  # a list with this many older entries is not sorted by chance


class Unsettled(Exception):
    """The rules have no safe answer. The argument says why."""


class Entry(NamedTuple):
    """Whole lines that may stand anywhere among their siblings, with the comments above them."""

    start: int
    end: int
    head: int  # its first line that is neither blank nor a comment
    comma_at: tuple[int, int] | None = None  # the line and column for a comma after it
    is_compact: bool = False  # like an import or a bullet, it needs no blank line around it
    may_be_sorted: bool = False  # like an import, it is of a kind whose order nothing can read
    is_definition: bool = False  # of a function or a type
    rank: bytes | None = None  # what it is sorted by, if its whole container is kept sorted
    addresses: Sequence[bytes] = ()  # its routes or keys, which may be patterns


def entries_from(heads: Sequence[int], written: Iterable[int], start: int) -> list[Entry]:
    """One for each head, down to the last of the `written` lines before the next head."""
    ends = {heads[bisect_right(heads, line) - 1]: line + 1 for line in written}
    return list(map(Entry, [start, *ends.values()], ends.values(), heads))


class InlineList(NamedTuple):
    """A list on one line."""

    before: bytes
    items: Sequence[bytes]
    after: bytes
    separator: bytes
    may_be_sorted: bool
    is_free_for: Callable[[Collection[bytes]], bool]  # whether these items may stand anywhere


class Key(NamedTuple):
    """A key or a definition, in one spelling."""

    within: tuple[bytes, ...]  # the names of what encloses it, outermost first
    name: bytes


class Named(NamedTuple):
    """One place where a key stands."""

    key: Key
    line: int
    container: Hashable = None  # tells apart containers that have no names
    exact: bytes = b""  # as its reader compares it, if a second one is certainly a fault


class Literal(NamedTuple):
    """A value that may be what tells a member from its siblings, such as an id or a route."""

    slot: Hashable  # the container, and where in a member the value stands
    value: bytes


class Joint(Enum):
    """What stands above and below a gap between two lines."""

    ONE_PIECE = auto()  # parts of one statement
    HEAD_AND_BODY = auto()
    STATEMENTS = auto()
    FIELDS = auto()  # of one record
    ENTRIES = auto()  # each of which stands by itself


class Layout:
    """One version of a file that parses. Each kind of file has a subclass."""

    has_commas = False  # whether its lists separate their entries so
    is_prose = False
    is_program = False
    broken: Sequence[range] = ()  # the lines of each part that does not parse

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines

    def parents(self, line: int) -> list[int] | None:
        """The lines that open what encloses it. None for a blank line or a comment."""
        raise NotImplementedError

    def joint(self, gap: int) -> Joint:
        """The gap is the one above the line of that number."""
        raise NotImplementedError

    def entries(self, start: int, end: int) -> list[Entry] | None:
        """These lines as whole entries; None if they are not, or if their order may matter."""
        raise NotImplementedError

    def named(self, lines: Sequence[int]) -> Iterator[Named]:
        """The keys and definitions, at least of the containers around those lines (in order)."""
        raise NotImplementedError

    def literals(self, lines: Sequence[int]) -> Counter[Literal]:
        return Counter()

    def parameters(self, lines: Sequence[int]) -> dict[tuple[bytes, ...], list[bytes]]:
        """Those that a call may give by position or by name, for each function on these lines."""
        return {}

    def has_code(self, start: int, end: int) -> bool:
        """Whether there is more on these lines than blanks and comments."""
        return any(self.parents(line) is not None for line in range(start, end))

    def variables(self, start: int, end: int) -> tuple[set[bytes], set[bytes]]:
        """The names that the statements on these lines may change, and all that they use."""
        return set(), set()

    def introduces_next(self, line: int) -> bool:
        """Whether the line is about the one below it, as a comment or a decorator is."""
        return False

    def continues_above(self, line: int) -> bool:
        """Whether it is part of the bullet or the paragraph above it."""
        return False

    def begins_a_block(self, line: int) -> bool:
        """Whether a paragraph, a bullet or a section begins there, rather than going on."""
        return True

    def lists_on(self, line: int) -> list[InlineList]:
        return []

    def without_implied(self, parents: Sequence[int]) -> list[int]:
        """Those parents of a line without which it would mean something else."""
        return list(parents)

    def is_same_parent(self, old: bytes, new: bytes) -> bool:
        """Whether a line that opens something still opens the same after this edit."""
        return edits.is_new_version(new, of=old) or old.partition(b"(")[0] == new.partition(b"(")[0]
