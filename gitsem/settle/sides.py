"""The two sides of a conflicted file, and the lines that a merge takes from them."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gitsem.settle import edits
from gitsem.settle.edits import Edit
from gitsem.settle.formats.layout import Layout


class Side:
    """One side's version of the file, and how it came from the base."""

    def __init__(self, layout: Layout, base: Sequence[bytes]) -> None:
        self.layout, self.lines = layout, layout.lines
        self.base_keys, self.keys = comparable(layout, base), comparable(layout, layout.lines)
        self.edits = edits.between(self.base_keys, self.keys)

    def taken(self, start: int, end: int) -> list["Line"]:
        return [Line(self.lines[number], self, number) for number in range(start, end)]

    def added(self, edit: Edit) -> list["Line"]:
        return self.taken(edit.new_start, edit.new_end)

    def written(self, edit: Edit) -> list[int]:
        """The numbers of the edit's new lines that are not blank."""
        return [line for line in range(edit.new_start, edit.new_end) if self.lines[line].strip()]

    def origin(self, line: int) -> range:
        """The lines of the base that this line stands for. For an insertion, none, at its place."""
        at = bisect_right(self.edits, line, key=lambda edit: edit.new_start)
        edit = self.edits[at - 1] if at else Edit(0, 0, 0, 0)
        if line < edit.new_end:
            return range(edit.start, edit.end)
        kept = edit.end + line - edit.new_end
        return range(kept, kept + 1)

    @cached_property
    def kept_lines(self) -> dict[int, int]:
        """For each line of the base that it has kept, where that is now. Ask after lining up."""
        replaced = {line for x in self.edits for line in range(x.start, x.end)}
        written = {line for x in self.edits for line in range(x.new_start, x.new_end)}
        old = (line for line in range(len(self.base_keys)) if line not in replaced)
        new = (line for line in range(len(self.lines)) if line not in written)
        return dict(zip(old, new, strict=True))


class Step(NamedTuple):
    """One edit, and whose it is."""

    side: Side
    edit: Edit

    @property
    def new_keys(self) -> list[bytes]:
        return self.side.keys[self.edit.new_start : self.edit.new_end]

    @property
    def written(self) -> list[int]:
        return self.side.written(self.edit)


class Line(NamedTuple):
    """A line of the merged file."""

    text: bytes
    side: Side | None = None  # who wrote it; None if it is the base's
    number: int = 0  # in that side's version, or in the base

    @property
    def origin(self) -> range:
        """The lines of the base that it stands for."""
        return self.side.origin(self.number) if self.side else range(self.number, self.number + 1)


def comparable(layout: Layout, lines: Sequence[bytes]) -> list[bytes]:
    """The lines as they are compared: the comma that an entry gets for a successor is no edit."""
    if not layout.has_commas:
        return list(lines)
    return [line.rstrip(b"\r\n").removesuffix(b",") for line in lines]
