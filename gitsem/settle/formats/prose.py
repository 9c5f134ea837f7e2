"""Markdown, reStructuredText, AsciiDoc, RDoc and plain changelogs."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gitsem.settle.edits import indent
from gitsem.settle.formats.layout import Entry, Joint, Key, Layout, Literal, Named, entries_from

BULLET = rb"\s*[-*+]\s"
_NUMBERED = rb"\s*((\d+|#)[.)]|\.)\s"
_FENCE = rb"\s*(`{3,}|~{3,})"
_ASCIIDOC_FENCE = rb"(-{4,}|\.{4,}|\+{4,}|\|===)\s*$"  # a table's cells go by position too
_UNDERLINE = rb"""([=\-~^"'`#*+])\1{2,}\s*$"""
_DEFINITION = rb"\[([^\]]+)\]:\s|\.\. _([^:]+):|\|([^|]*\w[^|]*)\|"  # a link, or a table's row
_LIST_ITEM = BULLET + b"|" + _NUMBERED
_COMPACT = BULLET + b"|" + _DEFINITION  # an entry that needs no blank line around it
_CODE_DIRECTIVE = rb"\s*\.\. (code|code-block|sourcecode|doctest|click:\w+)::|(?!\s*\.\. ).*::\s*$"
# In a plain changelog these head a release, with no mark-up; under a heading they date it.
_RELEASE_LINE = (
    rb"(?i)[(\[*_]*(unreleased|released\b|not yet released|next release|in development"
    rb"|release date|upcoming|(version |release |v)?\d+\.\d+[\w.-]*(\W|$)|\d{4}-\d\d-\d\d)"
)
# So does a short line with a version in it, which is no bullet and ends no sentence.
_LINE_WITH_A_VERSION = rb"(?![-*+]\s)\S.*\d\.\d(.*[^.\s])?\s*$"
_NAMES_A_RELEASE = rb"(?i)\d+\.\d+|\d{4}-\d\d|release|upcoming|\bnext\b|\bhead\b"
_LABEL = rb"(\*\*|__)[^*_]+\1:?\s*$"  # a line in bold, where a heading could stand
_PLAIN_LABEL = rb"[A-Z]\w*( \w+){0,2}:\s*$"
_HEADING_NUMBER = rb"[#=\s]*((?:[A-Z]+[- ]?|Step )?\d+(?:\.\d+)*)[.:)]?\s"
_ANCHOR = rb"""^\[([^\]]+)\]:\s|^\.\. _([^:]+):|\{#([\w-]+)\}|<a (?:id|name)=["']([^"']+)"""
# How changelogs mark a release that is still to come.
OPEN_RELEASE = (
    rb"(?i)\b(unreleased|not (yet )?released|upcoming|pending|next|head|tb[ad]|wip|snapshot|dev"
    rb"|in (development|progress)|to be \w+)\b|\.dev\d|-(xx|\?\?|mm)-"
)
_LABELLED = 100  # its level
_DATED = 99  # the level of a line that says when the release above it was made


class Prose(Layout):
    is_prose = True

    def __init__(self, lines: Sequence[bytes], *, is_changelog: bool, extension: str) -> None:
        super().__init__(lines)
        self.is_changelog = is_changelog
        is_asciidoc = extension in (".adoc", ".asciidoc")
        self._fence = _ASCIIDOC_FENCE if is_asciidoc else _FENCE
        self._heading = rb"(={1,6})\s" if is_asciidoc or extension == ".rdoc" else rb"(#{1,6})\s"
        self._code = _code_lines(lines, self._fence)
        if extension in (".md", ".markdown", ".rdoc"):
            self._code |= _indented_code(lines, least=1 if extension == ".rdoc" else 4)
        self.headings = self._find_headings()  # each one's line, and its level
        self._underlines = {x + 1 for x in self.headings if self._is_underline(x + 1)}
        self._sections: list[list[int]] = []  # for each line, the headings over it
        self._bullets: list[list[int]] = []  # and the bullets, or the first row of its table
        sections: list[int] = []
        bullets: list[int] = []
        for number, line in enumerate(lines):
            if level := self.headings.get(number):
                sections = [above for above in sections if self.headings[above] < level]
            is_a_row = line.startswith(b"|") and number not in self._code
            goes_on = is_a_row and number > 0 and lines[number - 1].startswith(b"|")
            if line.strip() and not goes_on:
                least = 2 if re.match(BULLET, line) else 1  # by which a part is indented
                bullets = [x for x in bullets if indent(lines[x]) + least <= indent(line)]
            self._sections.append(sections)
            self._bullets.append(bullets)
            if level:
                sections = [*sections, number]
            elif (is_a_row and not goes_on) or re.match(_LIST_ITEM, line):
                bullets = [*bullets[:10], number]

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
            if hashes := re.match(self._heading, line):
                found[number] = len(hashes[1])
            elif self._is_underline(number + 1) and not re.match(BULLET, line):
                style = self.lines[number + 1][:1]
                if style not in styles:
                    styles.append(style)
                found[number] = 1 + styles.index(style)
            elif self.is_changelog and self._is_a_release_line(number):
                found[number] = _DATED
            elif re.match(_LABEL, line) or (self.is_changelog and re.match(_PLAIN_LABEL, line)):
                found[number] = _LABELLED
        return found

    def _is_a_release_line(self, number: int) -> bool:
        line = self.lines[number]
        if len(line) >= 80 or re.match(_DEFINITION, line):
            return False
        opens_a_paragraph = number == 0 or not self.lines[number - 1].strip()
        has_a_version = opens_a_paragraph and re.match(_LINE_WITH_A_VERSION, line)
        return bool(has_a_version or re.match(_RELEASE_LINE, line))

    def parents(self, line: int) -> list[int] | None:
        if not self.lines[line].strip() or line in self._underlines:
            return None
        return self._sections[line] + self._bullets[line]

    def is_text(self, line: int) -> bool:
        """Whether it is neither blank nor part of a heading."""
        return line not in self.headings and self.parents(line) is not None

    def joint(self, gap: int) -> Joint:
        if gap in self._underlines or self._is_within_brackets(gap):
            return Joint.ONE_PIECE
        return Joint.FIELDS if self._goes_on_a_paragraph(gap) else Joint.ENTRIES

    def _is_within_brackets(self, gap: int) -> bool:
        """Whether it cuts a call in an example."""
        start = gap
        while start - 1 in self._code and gap in self._code and gap - start < 50:
            start -= 1
        above = b"".join(self.lines[start:gap])
        return above.count(b"(") > above.count(b")")

    def _goes_on_a_paragraph(self, line: int) -> bool:
        if not 0 < line < len(self.lines) or line in self._code:
            return False
        if line in self.headings or line - 1 in self.headings:
            return False
        is_touching = None not in (self.parents(line - 1), self.parents(line))
        starts = _LIST_ITEM + b"|" + _DEFINITION
        return is_touching and not re.match(starts, self.lines[line])

    def continues_above(self, line: int) -> bool:
        if line in self.headings or line in self._code or self.lines[line].startswith(b"|"):
            return False
        return self._goes_on_a_paragraph(line) or bool(self._bullets[line])

    def begins_an_entry(self, line: int) -> bool:
        if re.match(BULLET, self.lines[line]):
            return True
        is_a_link = line in self._code or re.match(_DEFINITION, self.lines[line])
        return not is_a_link and not self.continues_above(line)

    def entries(self, start: int, end: int) -> list[Entry] | None:
        """Bullets, table rows, paragraphs and whole sections."""
        written = [line for line in range(start, end) if self.lines[line].strip()]
        if not written:
            return []
        cuts_code = any(gap - 1 in self._code and gap in self._code for gap in (start, end))
        if cuts_code or start in self._underlines or end in self._underlines:
            return None
        first = written[0]
        if first in self._code and not re.match(self._fence, self.lines[first]):
            return None
        if re.match(_NUMBERED, self.lines[first]):
            return None  # steps
        heads = [first, *(x for x in written[1:] if self._starts_entry(x, first))]
        return [
            x._replace(is_compact=bool(re.match(_COMPACT, self.lines[x.head])))
            for x in entries_from(heads, written, start)
        ]

    def _starts_entry(self, line: int, first: int) -> bool:
        if line in self._code:
            return False
        if first in self.headings:
            return line in self.headings and self.headings[line] <= self.headings[first]
        is_sibling = abs(indent(self.lines[line]) - indent(self.lines[first])) < 2
        return is_sibling and bool(re.match(_COMPACT, self.lines[line]))

    def named(self, lines: Sequence[int]) -> Iterator[Named]:
        for number, line in enumerate(self.lines):
            if number in self._code or (parents := self.parents(number)) is None:
                continue
            within = tuple(self.lines[parent].strip() for parent in parents)
            is_whole = re.match(BULLET, line) and not self._goes_on_a_paragraph(number + 1)
            if number in self.headings or is_whole:
                yield Named(Key(within, line.strip().lower()), number)
            elif cell := re.match(rb"\|([^|]*\w[^|]*)\|", line):
                yield Named(Key(within, cell[1].strip().lower()), number)
            if number in self.headings and (figure := re.match(_HEADING_NUMBER, line)):
                yield Named(Key(within, figure[1]), number)
            for anchor in re.findall(_ANCHOR, line):
                yield Named(Key((), b"".join(anchor).lower()), number)

    def literals(self, lines: Sequence[int]) -> Counter[Literal]:
        """The figures in each column of each table."""
        return Counter(
            Literal((self.lines[self._bullets[number][-1]], column), cell.strip())
            for number, line in enumerate(self.lines)
            if line.startswith(b"|") and self._bullets[number]
            for column, cell in enumerate(line.split(b"|"))
            if re.fullmatch(rb"\s*`?[A-Z]*\d+`?\s*", cell)
        )

    def begins_a_block(self, line: int) -> bool:
        if line in self.headings or not self.lines[line].strip():
            return True
        under_a_heading = any(x in self.headings for x in range(line - 3, line))
        return bool(re.match(BULLET, self.lines[line])) and not under_a_heading

    def without_implied(self, parents: Sequence[int]) -> list[int]:
        """What stands above all releases is unreleased, whether or not a heading says so."""
        releases = [x for x in parents if x in self.headings and names_a_release(self.lines[x])]
        is_open = len(releases) == 1 and re.search(OPEN_RELEASE, self.lines[releases[0]])
        return [x for x in parents if not (self.is_changelog and is_open and x in releases)]

    def is_same_parent(self, old: bytes, new: bytes) -> bool:
        """A heading may be reworded, but an entry never changes its release or its columns."""
        if old.startswith(b"|"):
            return old.count(b"|") == new.count(b"|")
        if re.match(_LIST_ITEM, old):
            return super().is_same_parent(old, new)
        return not (self.is_changelog or names_a_release(old) or names_a_release(new))


def names_a_release(heading: bytes) -> bool:
    return bool(re.search(_NAMES_A_RELEASE, heading))


def release_order(heading: bytes) -> tuple[float, ...] | None:
    """A key that is larger for a newer release; None if the heading does not tell."""
    if version := re.search(rb"\d+(\.\d+)+", heading):
        return tuple(float(number) for number in version[0].split(b"."))
    if re.search(rb"(?i)unreleased|upcoming|\bnext\b|\bhead\b", heading):
        return (math.inf,)
    return None


def _indented_code(lines: Sequence[bytes], *, least: int) -> set[int]:
    """The lines of blocks that are code because they are indented, and belong to no list."""
    found, is_in_a_list, is_in_a_paragraph = set[int](), False, False
    for number, line in enumerate(lines):
        if not line.strip():
            is_in_a_paragraph = False
        elif re.match(_LIST_ITEM, line) and number - 1 not in found:
            is_in_a_list = True
        elif indent(line.expandtabs(4)) < least:
            is_in_a_list, is_in_a_paragraph = is_in_a_list and indent(line) > 0, True
        elif not is_in_a_list and not is_in_a_paragraph:
            found.update((number - 1, number))
    return found


def _code_lines(lines: Sequence[bytes], fence_pattern: bytes) -> set[int]:
    """The lines of fenced blocks and of reStructuredText's literal blocks."""
    found = set()
    fence, literal_indent = b"", None
    for number, line in enumerate(lines):
        if literal_indent is not None and (not line.strip() or indent(line) > literal_indent):
            if line.strip():
                found.update((number - 1, number))
            continue
        literal_indent = None
        marks = re.match(fence_pattern, line)
        is_underline = number > 0 and lines[number - 1].strip() and re.match(rb"~+\s*$", line)
        if fence:
            found.add(number)
            if marks and marks[1].startswith(fence):
                fence = b""
        elif marks and not is_underline and marks[1] not in line[marks.end() :]:
            found.add(number)
            fence = marks[1]
        elif re.match(_CODE_DIRECTIVE, line):
            literal_indent = indent(line)
    return found
