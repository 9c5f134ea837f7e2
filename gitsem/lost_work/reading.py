"""A file as lines of code and lines of remarks, read so that neither can pass for the other."""

import os
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from gitsem.history import file_kinds
from gitsem.lost_work import language_tables as tables
from gitsem.lost_work.syntax import Place, Syntax
from gitsem.lost_work.words import IN_REMARK, IN_STRING, Bag, bag, marked, says_something
from gitsem.symbols import grammar, languages

_CODE, _STRING, _DEAD, _REMARK, _IGNORED = range(5)
_LARGEST = 1 << 19  # bytes; a larger file is read as plain lines


def kind_of(path: str) -> str:
    """A line can move only between files of one kind."""
    if file_kinds.is_prose(path) or re.search(tables.TEXT_DOCUMENT, path):
        return "document"
    language = languages.with_grammar(path)
    if (language and language.name in tables.DATA_FORMATS) or re.search(tables.SETTINGS_FILE, path):
        return "settings"
    return language.kin.replace("cpp", "c") if language else os.path.splitext(path)[1].lower()


class Reading:
    """What each byte of a file is. With no path, all of it is code."""

    def __init__(self, content: bytes, path: str = "") -> None:
        self.content = content
        self.source = source = b"\n".join(content.removeprefix(BOM_UTF8).splitlines())
        self.kinds = bytearray(len(source))
        language = languages.with_grammar(path)
        if language and language.name in tables.READ_BY_PATTERNS:
            language = None
        root = grammar.parse(language, source) if language and len(source) <= _LARGEST else None
        self.syntax = Syntax(language, source, root) if language and root else None
        self.is_too_large = bool(language) and not self.syntax
        if self.syntax:
            # One word in quotes is often a name, which may as well stand without them.
            phrases = [x for x in self.syntax.strings if re.search(rb"[\s(=]", self._at(x))]
            self._mark(_STRING, phrases)
            self._mark(_DEAD, self.syntax.dead)
            self._mark(_REMARK, self.syntax.remarks)
        elif not language:
            self._read_by_patterns(path)

    def _at(self, span: range) -> bytes:
        return self.source[span.start : span.stop]

    def _mark(self, kind: int, spans: Collection[range]) -> None:
        for span in spans:
            self.kinds[span.start : span.stop] = bytes([kind]) * len(span)

    def _read_by_patterns(self, path: str) -> None:
        if re.search(tables.SETTINGS_FILE, path):
            section: dict[bytes, range] = {}
            for line in re.finditer(tables.SETTING.encode(), self.source):
                if line[1] in section:
                    self._mark(_DEAD, [section[line[1]]])
                if line[1]:
                    section[line[1]] = range(*line.span())
                else:
                    section = {}
        for files, dead in tables.DEAD_BY_FILE.items():
            if re.search(files, path, re.IGNORECASE):
                found = re.finditer(dead.encode(), self.source)
                self._mark(_DEAD, [range(*x.span(x.lastindex or 0)) for x in found])
        for files, comment in tables.COMMENT_BY_FILE.items():
            if re.search(files, path, re.IGNORECASE):
                found = re.finditer(comment.encode(), self.source)
                said = [x for x in found if not re.match(tables.DIRECTIVE.encode(), x[0])]
                self._mark(_REMARK, [range(*x.span()) for x in said])
        if b"    # via" in self.source:
            notes = re.finditer(tables.PIN_NOTE.encode(), self.source)
            self._mark(_IGNORED, [range(*note.span(1)) for note in notes])

    def rows(self) -> Iterator[list[tuple[int, str]]]:
        """Each row as its stretches of one kind."""
        start = 0
        for row in self.source.split(b"\n"):
            runs = re.finditer(rb"(?s)(.)\1*", self.kinds[start : start + len(row)])
            yield [(x[1][0], row[x.start() : x.end()].decode(errors="replace")) for x in runs]
            start += len(row) + 1


class Text:
    """The lines of a file that are more than blanks and brackets.

    A remark at the end of a row is a line of its own. What has died since `earlier` is left out.
    """

    def __init__(self, reading: Reading, earlier: "Text | None" = None) -> None:
        self.reading = reading
        self.lines: list[str] = []
        self.rows: list[int] = []  # of each line, in the file
        self.dead: set[str] = set()
        for number, row in enumerate(reading.rows()):
            code = remark = ""
            for kind, stretch in row:
                if kind == _REMARK:
                    remark += marked(stretch, IN_REMARK)
                elif kind == _STRING:
                    code += marked(stretch, IN_STRING)
                elif kind == _DEAD:
                    self.dead.add(key := "".join(stretch.split()))
                    code += stretch if earlier is None or key in earlier.dead else ""
                elif kind == _CODE:
                    code += stretch
            for line in (code, code + remark if code.isspace() else remark):
                if says_something(line):
                    self.lines.append(line)
                    self.rows.append(number)
        self.keys = ["".join(line.split()) for line in self.lines]

    @cached_property
    def count(self) -> Counter[str]:
        return Counter(self.keys)

    @cached_property
    def tokens(self) -> Bag:
        return bag(self.lines)

    def is_remark(self, at: int) -> bool:
        return IN_REMARK in self.lines[at]

    def place(self, at: int) -> Place | None:
        """None for a remark, and where the syntax is not known."""
        if self.reading.syntax is None or self.is_remark(at):
            return None
        return self.reading.syntax.places.get(self.rows[at])

    def senses(self, at: int) -> set[tuple[str, bool]]:
        """The words of its row, and whether each is negated."""
        syntax = self.reading.syntax
        return syntax.senses.get(self.rows[at], set()) if syntax else set()

    def runs_as(self, at: int) -> object:
        """All that the code around a line does to it, for comparing."""
        return self.place(at), self.senses(at)

    @cached_property
    def held(self) -> dict[tuple[str, ...], list[int]]:
        """The lines of each definition, with those of the definitions within it."""
        found: dict[tuple[str, ...], list[int]] = {(): []}
        for at in range(len(self.lines)):
            if place := self.place(at):
                for depth in range(len(place.holder)):
                    found.setdefault(place.holder[: depth + 1], []).append(at)
        return found
