"""Markdown, reStructuredText and plain changelogs."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from gitsem.settle.formats.layout import Entry, Layout, Place

_BULLET = rb"\s*[-*+]\s"
_NUMBERED = rb"\s*(\d+|#)[.)]\s"
_FENCE = rb"\s*(`{3,}|~{3,})"
_UNDERLINE = rb"""([=\-~^"'`#*+])\1{2,}\s*$"""
_DEFINITION = rb"\[([^\]]+)\]:\s|\.\. _([^:]+):|\|([^|]*\w[^|]*)\|"  # a link, or a table's row
_CODE_DIRECTIVE = rb"\s*\.\. (code|code-block|sourcecode|doctest|click:\w+)::|(?!\s*\.\. ).*::\s*$"
# In a plain changelog these head a release, with no mark-up; under a heading they date it.
_RELEASE_LINE = (
    rb"(?i)[(\[*_]*(unreleased|released\b|not yet released|next release|in development"
    rb"|release date|upcoming|(version |release |v)?\d+\.\d+[\w.-]*(\W|$)|\d{4}-\d\d-\d\d)"
)
_NAMES_A_RELEASE = rb"(?i)\d+\.\d+|\d{4}-\d\d|release|upcoming|\bnext\b|\bhead\b"
_DATED = 99  # the level of a line that says when the release above it was made


class Prose(Layout):
    is_prose = True

    def __init__(self, lines: Sequence[bytes], *, is_changelog: bool) -> None:
        super().__init__(lines)
        self.is_changelog = is_changelog
        self._code = _code_lines(lines)
        self.headings = self._find_headings()  # each one's line, and its level
        self._places: list[Place] = []
        self._underlines = {x + 1 for x in self.headings if self._is_underline(x + 1)}
        open_headings: list[tuple[int, bytes]] = []
        for number, line in enumerate(lines):
            level = self.headings.get(number)
            if level is not None:
                open_headings = [above for above in open_headings if above[0] < level]
            self._places.append(tuple(title for _, title in open_headings))
            if level is not None:
                open_headings.append((level, line.strip()))

    def _is_underline(self, line: int) -> bool:
        if line >= len(self.lines) or line in self._code:
            return False
        return bool(re.match(_UNDERLINE, self.lines[line]))

    def _find_headings(self) -> dict[int, int]:
        found: dict[int, int] = {}
        styles: list[bytes] = []  # reStructuredText ranks underlines by their first use
        for number, line in enumerate(self.lines):
            if number in self._code or not line.strip() or self._is_underline(number):
                continue
            if hashes := re.match(rb"(#{1,6})\s", line):
                found[number] = len(hashes[1])
            elif self._is_underline(number + 1) and not re.match(_BULLET, line):
                style = self.lines[number + 1][:1]
                if style not in styles:
                    styles.append(style)
                found[number] = 1 + styles.index(style)
            elif self.is_changelog and len(line) < 80 and re.match(_RELEASE_LINE, line):
                found[number] = _DATED
        return found

    def place(self, line: int) -> Place | None:
        if not self.lines[line].strip() or line in self._underlines:
            return None
        return self._places[line]

    def container_at(self, gap: int) -> Hashable | None:
        return None if gap in self._underlines else "text"

    def entries(self, start: int, end: int) -> list[Entry] | None:
        """Bullets, table rows, paragraphs and whole sections."""
        written = [line for line in range(start, end) if self.lines[line].strip()]
        if not written:
            return []
        cuts_code = any(gap - 1 in self._code and gap in self._code for gap in (start, end))
        if cuts_code or start in self._underlines or end in self._underlines:
            return None
        first = written[0]
        if first in self._code and not re.match(_FENCE, self.lines[first]):
            return None
        if re.match(_NUMBERED, self.lines[first]):
            return None  # steps
        heads = [first, *(x for x in written[1:] if self._starts_entry(x, first))]
        found: list[Entry] = []
        for head, next_head in zip(heads, [*heads[1:], end], strict=True):
            last = max(line for line in written if line < next_head)
            is_compact = bool(re.match(_BULLET + b"|" + _DEFINITION, self.lines[head]))
            found.append(
                Entry(found[-1].end if found else start, last + 1, head, is_compact=is_compact)
            )
        return found

    def _starts_entry(self, line: int, first: int) -> bool:
        if line in self._code:
            return False
        if first in self.headings:
            return line in self.headings and self.headings[line] <= self.headings[first]
        is_sibling = _indent(self.lines[line]) == _indent(self.lines[first])
        return is_sibling and bool(re.match(_BULLET + b"|" + _DEFINITION, self.lines[line]))

    def names(self, edited: Collection[int]) -> Counter[Hashable]:
        found: Counter[Hashable] = Counter()
        for number, line in enumerate(self.lines):
            if number in self.headings:
                found[self._places[number], line.strip().lower()] += 1
            elif number not in self._code and (defined := re.match(_DEFINITION, line)):
                found[self._places[number], b"".join(defined.groups(b"")).strip().lower()] += 1
        return found

    def begins_a_block(self, line: int) -> bool:
        if line in self.headings or not self.lines[line].strip():
            return True
        under_a_heading = any(x in self.headings for x in range(line - 3, line))
        return bool(re.match(_BULLET, self.lines[line])) and not under_a_heading

    def may_move(self, old: Place, new: Place) -> bool:
        """A heading may be reworded above it, but an entry never changes its release."""
        differing = set(old) ^ set(new)
        is_reworded = len(old) == len(new)
        return is_reworded and not self.is_changelog and not any(map(names_a_release, differing))


def names_a_release(heading: object) -> bool:
    return isinstance(heading, bytes) and bool(re.search(_NAMES_A_RELEASE, heading))


def release_order(heading: bytes) -> tuple[float, ...] | None:
    """A key that is larger for a newer release; None if the heading does not tell."""
    if version := re.search(rb"\d+(\.\d+)+", heading):
        return tuple(float(number) for number in version[0].split(b"."))
    if re.search(rb"(?i)unreleased|upcoming|\bnext\b|\bhead\b", heading):
        return (math.inf,)
    return None


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _code_lines(lines: Sequence[bytes]) -> set[int]:
    """The lines of fenced blocks and of reStructuredText's literal blocks."""
    found = set()
    fence, literal_indent = b"", None
    for number, line in enumerate(lines):
        if literal_indent is not None and (not line.strip() or _indent(line) > literal_indent):
            if line.strip():
                found.update((number - 1, number))
            continue
        literal_indent = None
        marks = re.match(_FENCE, line)
        is_underline = number > 0 and lines[number - 1].strip() and re.match(rb"~+\s*$", line)
        if fence:
            found.add(number)
            if marks and marks[1].startswith(fence):
                fence = b""
        elif marks and not is_underline and marks[1] not in line[marks.end() :]:
            found.add(number)
            fence = marks[1]
        elif re.match(_CODE_DIRECTIVE, line):
            literal_indent = _indent(line)
    return found
