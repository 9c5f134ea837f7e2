"""Files with one entry to a line, such as INI, requirements, go.mod and .gitignore."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsem.settle.edits import indent
from gitsem.settle.formats import conventions, spelling
from gitsem.settle.formats.layout import Entry, Joint, Key, Layout, Literal, Named, entries_from


class Row(NamedTuple):
    """What one line is."""

    name: bytes  # two rows with the same parents must not share it; empty if it has none
    parents: tuple[int, ...] = ()
    is_movable: bool = True
    joint: Joint = Joint.ENTRIES  # with the row above
    value: bytes = b""  # of a setting
    exact: bytes = b""  # see `Named`
    addresses: Sequence[bytes] = ()  # patterns for what it applies to


_CONTINUES = Row(b"", joint=Joint.ONE_PIECE)


class LineList(Layout):
    def __init__(self, lines: Sequence[bytes], rows: Sequence[Row | None]) -> None:
        """`rows` has None for each blank line and each comment."""
        super().__init__(lines)
        self._rows = rows

    def parents(self, line: int) -> list[int] | None:
        row = self._rows[line]
        return list(row.parents) if row else None

    def has_code(self, start: int, end: int) -> bool:
        return any(self.lines[x].lstrip()[:1] != b"#" and self._rows[x] for x in range(start, end))

    def joint(self, gap: int) -> Joint:
        row = self._rows[gap] if gap < len(self._rows) else None
        return row.joint if row else Joint.ENTRIES

    def entries(self, start: int, end: int) -> list[Entry] | None:
        rows = {line: row for line in range(start, end) if (row := self._rows[line])}
        if Joint.ONE_PIECE in (self.joint(start), self.joint(end)):
            return None
        starts = {x: row for x, row in rows.items() if row.joint is not Joint.ONE_PIECE}
        depth = min((len(row.parents) for row in starts.values()), default=0)
        heads = [x for x, row in starts.items() if len(row.parents) == depth]
        if rows and min(rows) not in heads:
            return None
        if not all(rows[head].is_movable for head in heads):
            return None
        return [
            entry._replace(
                is_compact=entry.end == entry.head + 1,
                may_be_sorted=rows[entry.head].joint is Joint.ENTRIES,
                addresses=rows[entry.head].addresses,
            )
            for entry in entries_from(heads, rows, start)
        ]

    def _key(self, row: Row) -> Key:
        above = filter(None, (self._rows[parent] for parent in row.parents))
        return Key(tuple(parent.name for parent in above if parent.name), row.name)

    def named(self, lines: Sequence[int]) -> Iterator[Named]:
        for line, row in enumerate(self._rows):
            if row and row.name:
                yield Named(key := self._key(row), line, key.within, row.exact)

    def literals(self, lines: Sequence[int]) -> Counter[Literal]:
        numbers = ((x, spelling.as_number(x.value)) for x in self._rows if x)
        return Counter(Literal((self._key(x).within, n), n) for x, n in numbers if n and n != b"0")

    def introduces_next(self, line: int) -> bool:
        return self._rows[line] is None and bool(self.lines[line].strip())


def gitignore(lines: Sequence[bytes]) -> LineList:
    rows: list[Row | None] = []
    for line in map(bytes.strip, lines):
        if not line or line.startswith(b"#"):
            rows.append(None)
        else:  # the last pattern that matches wins, which matters once one is negated
            rows.append(Row(line, is_movable=not line.startswith(b"!")))
    return LineList(lines, rows)


def requirements(lines: Sequence[bytes]) -> LineList:
    rows: list[Row | None] = []
    continues = False
    for whole in lines:
        line = whole.strip()
        is_a_via_note = line.startswith(b"#") and whole[:1].isspace()
        if continues or is_a_via_note:
            rows.append(_CONTINUES)
        elif not line or line.startswith(b"#"):
            rows.append(None)
        else:
            is_plain = line[:1] != b"-" and not re.search(rb"[;\[]", line)  # else it may recur
            rows.append(Row(_package(line), exact=_package(line) if is_plain else b""))
        continues = line.endswith(b"\\")
    return LineList(lines, rows)


def _package(requirement: bytes) -> bytes:
    """Its name as package indexes compare it; the whole line for an option or an address."""
    if re.match(rb"(-i|--index-url)\b", requirement):
        return b"--index-url"  # there is only one
    name = re.match(rb"[A-Za-z0-9][\w.-]*(?=\s*($|[\[<>=!~;@#(\\]))", requirement)
    return spelling.as_key(name[0]) if name else requirement


def go_mod(lines: Sequence[bytes]) -> LineList | None:
    rows: list[Row | None] = []
    block: tuple[int, ...] = ()
    for number, line in enumerate(lines):
        words = line.partition(b"//")[0].split()
        if not words:
            rows.append(None)
        elif words == [b")"] or words[-1] == b"(":
            rows.append(Row(b"", block, is_movable=False))
            block = (number,) if words[-1] == b"(" else ()
        else:  # `require x v1` is the same as `x v1` in a block
            words = [*(lines[x].split()[0] for x in block), *words]
            name = words[:1] if words[0] in conventions.GO_MOD_SETTINGS else words[:2]
            rows.append(Row(b" ".join(name), block))
    return None if block else LineList(lines, rows)


def gradle(lines: Sequence[bytes]) -> LineList:
    """Only the plain lines of a `dependencies` block are read. The rest is one piece."""
    rows: list[Row | None] = []
    block: tuple[int, ...] = ()
    for number, line in enumerate(map(bytes.strip, lines)):
        if not line or line.startswith(b"//"):
            rows.append(None)
        elif block and (found := re.match(conventions.GRADLE_DEPENDENCY, line)):
            rows.append(Row(found[2] or found[3], block))
        else:
            closes = block and line == b"}"
            rows.append(Row(b"", block, is_movable=False) if closes else _CONTINUES)
            if re.search(rb"[{}]|[(,]$", line):
                block = (number,) if re.fullmatch(rb"dependencies\s*\{", line) else ()
    return LineList(lines, rows)


def go_sum(lines: Sequence[bytes]) -> LineList | None:
    """Each line has a module, a version and their checksum."""
    rows = [line.split() for line in lines]
    if any(len(words) not in (0, 3) for words in rows):
        return None
    return LineList(lines, [Row(b" ".join(words[:2])) if words else None for words in rows])


def settings(file_name: str, lines: Sequence[bytes]) -> LineList | None:
    """INI and its relatives: `.properties`, `.env` and `.gitmodules`."""
    rows: list[Row | None] = []
    section: tuple[int, ...] = ()
    key_line, path, goes_on = None, "", False
    for number, line in enumerate(lines):
        content = line.strip()
        if goes_on:
            rows.append(_CONTINUES)
        elif not content or content.startswith((b"#", b";", b"!")):
            rows.append(None)
            continue
        elif key_line is not None and indent(line) > indent(lines[key_line]):
            is_a_set = conventions.UNORDERED_LISTS.fullmatch(path)
            item = Row(content if b"::" in content else _package(content), (*section, key_line))
            rows.append(item if is_a_set else _CONTINUES._replace(parents=item.parents))
        elif content.startswith(b"[") and content.endswith(b"]"):
            is_a_pattern = b'"' not in content and content != b"[]"
            rows.append(Row(content, addresses=[content[1:-1]] if is_a_pattern else []))
            section, key_line = (number,), None
        elif setting := re.match(rb"(?:export +)?([^=:]+)[=:](.*)", content):
            key, key_line = setting[1].strip(), number
            name = spelling.as_key(key.lower())
            exact = b"" if key.endswith(b"[]") else name if section else key
            rows.append(Row(name, section, joint=Joint.FIELDS, value=setting[2], exact=exact))
            keys = [*(lines[x].strip(b"[] \t\r\n") for x in section), key]
            path = f"{file_name}:{b'.'.join(keys).decode(errors='replace')}"
        else:
            return None
        goes_on = content.endswith(b"\\")
    return LineList(lines, rows)
