"""Editing a JSON settings file in place: every byte that is not ours stays as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Path = Sequence[str]


class _Child(NamedTuple):
    key: str | None
    start: int  # of its key, if it has one
    value_start: int
    end: int


class JsonFile:
    """Raises ValueError for content that is not settings, or has the wrong shape."""

    def __init__(self, source: str, *, comments: bool) -> None:
        self.source = source if source.strip("\ufeff \t\r\n") else "{}\n"
        self._comments = comments
        if not isinstance(self.get([]), dict):
            raise ValueError("it does not hold an object")
        self._newline = "\r\n" if "\r\n" in source else "\n"
        indented = re.search(r'^([ \t]+)"', self._plain, re.MULTILINE)
        self._indent = indented[1] if indented else "  "

    @property
    def _plain(self) -> str:
        """The source with blanks for the byte order mark and comments, so that places agree."""
        plain = re.sub("^\ufeff", " ", self.source)
        if not self._comments:
            return plain
        return _COMMENT.sub(lambda m: re.sub(r"[^\r\n]", " ", m[0]) if m[1] else m[0], plain)

    def get(self, path: Path) -> Any:
        value = json.loads(self._plain)
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                raise ValueError(f"{'.'.join(path[:depth])} is not an object")
            if key not in value:
                return None
            value = value[key]
        return value

    def items(self, path: Path) -> list[Any]:
        found = self.get(path)
        if found is not None and not isinstance(found, list):
            raise ValueError(f"{'.'.join(path)} is not a list")
        return found or []

    def put(self, path: Path, value: object) -> None:
        *parent, key = path
        if parent and self.get(parent) is None:
            self.put(parent, {key: value})
            return
        self.get(path)
        opening = self._find(parent)
        if old := [child for child in self._children(opening)[0] if child.key == key]:
            margin = self._margin(old[-1].start)
            self._splice(old[-1].value_start, old[-1].end, self._spelled(value, margin))
        else:
            self._add(opening, f"{json.dumps(key)}: ", value)

    def append(self, path: Path, value: object) -> None:
        if self.get(path) is None:
            self.put(path, [value])
        else:
            self._add(self._find(path), "", value)

    def remove(self, path: Path, which: str | int) -> None:
        """Take out a key or an index, and then whatever that leaves empty."""
        opening = self._find(path)
        children, closing = self._children(opening)
        at = max(n for n, child in enumerate(children) if which in (n, child.key))
        child, plain = children[at], self._plain
        start = len(self.source[: child.start].rstrip())
        if "//" in self.source[self.source.rfind("\n", 0, start) + 1 : start]:
            ends_line = self.source[child.end :].lstrip(",").startswith(self._newline)
            start = start if ends_line else child.start  # nothing may slide into a comment
        if at + 1 < len(children):
            comma = plain.index(",", child.end)
            self._splice(comma, comma + 1, "")
        self._splice(start, child.end, "")
        if at + 1 == len(children) > 1:
            comma = plain.index(",", children[at - 1].end)
            self._splice(comma, comma + 1, "")
        closing -= child.end - start
        if len(children) == 1 and not self.source[opening + 1 : closing].strip():
            self._splice(opening + 1, closing, "")
            if path:
                self.remove(path[:-1], path[-1])

    def _add(self, opening: int, label: str, value: object) -> None:
        children, closing = self._children(opening)
        outer = self._margin(opening)
        if children and "\n" not in self.source[opening:closing]:
            self._splice(children[-1].end, children[-1].end, f", {label}{json.dumps(value)}")
            return
        margin = self._margin(children[-1].start) if children else outer + self._indent
        entry = f"{self._newline}{margin}{label}{self._spelled(value, margin)}"
        after = len(self.source[:closing].rstrip())  # beyond any comment on the last entry
        tail = "" if children or "\n" in self.source[after:closing] else self._newline + outer
        self._splice(after, after, entry + tail)
        if children:
            self._splice(children[-1].end, children[-1].end, ",")

    def _spelled(self, value: object, margin: str) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        line = self.source[self.source.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, start: int, end: int, new: str) -> None:
        self.source = self.source[:start] + new + self.source[end:]

    def _find(self, path: Path) -> int:
        at = self._plain.index("{")
        for key in path:
            at = [child for child in self._children(at)[0] if child.key == key][-1].value_start
        return at

    def _children(self, opening: int) -> tuple[list[_Child], int]:
        """Those of the object or list that opens there, and where it closes."""
        plain, found = self._plain, []
        at = _skip(plain, opening + 1)
        while plain[at] not in "]}":
            key, after = _DECODER.raw_decode(plain, at) if plain[opening] == "{" else (None, at)
            _, end = _DECODER.raw_decode(plain, value_start := _skip(plain, after))
            found.append(_Child(key, at, value_start, end))
            at = _skip(plain, end)
        return found, at


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at
