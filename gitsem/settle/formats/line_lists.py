"""Files with one entry to a line: INI, requirements, go.mod, go.sum and .gitignore."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from gitsem.settle.formats import ordering
from gitsem.settle.formats.layout import Entry, Layout, Place


class Row(NamedTuple):
    """What one line is."""

    place: Place
    name: Hashable  # two rows of one place must not share it
    is_movable: bool = True
    continues: bool = False  # it is a further line of the statement above


class LineList(Layout):
    def __init__(self, lines: Sequence[bytes], rows: Sequence[Row | None]) -> None:
        """`rows` has None for each blank line and each comment."""
        super().__init__(lines)
        self._rows = rows

    def place(self, line: int) -> Place | None:
        row = self._rows[line]
        return row.place if row else None

    def container_at(self, gap: int) -> Hashable | None:
        row = self._rows[gap] if gap < len(self._rows) else None
        return None if row and row.continues else "file"

    def entries(self, start: int, end: int) -> list[Entry] | None:
        rows = {line: row for line in range(start, end) if (row := self._rows[line])}
        if self.container_at(start) is None or self.container_at(end) is None:
            return None
        depth = min((len(row.place) for row in rows.values()), default=0)
        heads = [x for x, row in rows.items() if len(row.place) == depth and not row.continues]
        if rows and min(rows) not in heads:
            return None
        if not all(rows[head].is_movable for head in heads):
            return None
        found: list[Entry] = []
        for head, next_head in zip(heads, [*heads[1:], end], strict=False):
            last = max(line for line in rows if line < next_head)
            first = found[-1].end if found else start
            found.append(Entry(first, last + 1, head, is_compact=last == head))
        return found

    def names(self, edited: Collection[int]) -> Counter[Hashable]:
        return Counter((row.place, row.name) for row in self._rows if row and not row.continues)

    def introduces_next(self, line: int) -> bool:
        return self._rows[line] is None and bool(self.lines[line].strip())


def gitignore(lines: Sequence[bytes]) -> LineList:
    rows: list[Row | None] = []
    for line in map(bytes.strip, lines):
        if not line or line.startswith(b"#"):
            rows.append(None)
        else:  # the last pattern that matches wins, which matters once one is negated
            rows.append(Row((), line, is_movable=not line.startswith(b"!")))
    return LineList(lines, rows)


def requirements(lines: Sequence[bytes]) -> LineList:
    rows: list[Row | None] = []
    continues = False
    for whole in lines:
        line = whole.strip()
        is_a_via_note = line.startswith(b"#") and whole[:1].isspace()
        if continues or is_a_via_note:
            rows.append(Row((), line, continues=True))
        elif not line or line.startswith(b"#"):
            rows.append(None)
        else:
            rows.append(Row((), _package(line)))
        continues = line.endswith(b"\\")
    return LineList(lines, rows)


def _package(requirement: bytes) -> bytes:
    """Its name as package indexes compare it; the whole line for an option or an address."""
    if re.match(rb"(-i|--index-url)\b", requirement):
        return b"--index-url"  # there is only one
    name = re.match(rb"[A-Za-z0-9][\w.-]*(?=\s*($|[\[<>=!~;@#(\\]))", requirement)
    return as_package(name[0]) if name else requirement


def as_package(name: bytes) -> bytes:
    """The name as package indexes compare it."""
    return re.sub(rb"[-_.]+", b"-", name).lower()


def go_mod(lines: Sequence[bytes]) -> LineList | None:
    rows: list[Row | None] = []
    block: Place = ()
    for number, line in enumerate(lines):
        words = line.partition(b"//")[0].split()
        if not words:
            rows.append(None)
        elif words == [b")"]:
            rows.append(Row(block, number, is_movable=False))
            block = ()
        elif words[-1] == b"(":
            rows.append(Row((), number, is_movable=False))
            block = (words[0],)
        elif block:
            rows.append(Row(block, words[0]))
        else:  # `require x v1` is the same as `x v1` in a block
            rows.append(Row((words[0],), words[1] if len(words) > 2 else b""))
    return None if block else LineList(lines, rows)


def go_sum(lines: Sequence[bytes]) -> LineList | None:
    """Each line has a module, a version and their checksum."""
    rows = [line.split() for line in lines]
    if any(len(words) not in (0, 3) for words in rows):
        return None
    return LineList(lines, [Row((), tuple(words[:2])) if words else None for words in rows])


def ini(lines: Sequence[bytes]) -> LineList | None:
    rows: list[Row | None] = []
    section: Place = ()
    key, key_indent = b"", 0
    for line in lines:
        content, indent = line.strip(), len(line) - len(line.lstrip())
        if not content or content.startswith((b"#", b";")):
            rows.append(None)
        elif key and indent > key_indent:  # one more line of a value, which is a list of them
            name = key.decode(errors="replace")
            is_ordered = ordering.is_ordered_list(name, [content], in_data_file=True)
            item = content if b"::" in content else _package(content)
            rows.append(Row((*section, key), item, continues=is_ordered))
        elif content.startswith(b"[") and content.endswith(b"]"):
            rows.append(Row((), content))
            section, key = (content,), b""
        elif setting := re.match(rb"([^=:]+?)\s*[=:]", content):
            key, key_indent = setting[1].lower(), indent
            rows.append(Row(section, key))
        else:
            return None
    return LineList(lines, rows)
