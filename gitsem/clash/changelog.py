"""A new entry under a release that the other side has made."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitsem.settle import files
from gitsem.settle.formats.prose import OPEN_RELEASE, Prose
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs

_VERSION = rb"\d+(\.\d+)+(-?[a-z]+\.?\d+)?"
_DATE = rb"\b\d{4}[-/]\w\w+[-/]\d\d\b|\b(19|20)\d\d\b(?!\.)"


class _Section(NamedTuple):
    line: int
    headings: list[bytes]
    entries: dict[int, bytes]  # the first line of each, by its number

    @property
    def is_open(self) -> bool:
        return bool(re.search(OPEN_RELEASE, b" ".join(self.headings)))


def made_releases(blobs: Blobs, edit: SourceEdit) -> list[str]:
    """The versions that the edit closes. A bare heading over only new entries may open one."""
    old, new = (_sections(edit.path, blobs.content(blob)) for blob in (edit.old, edit.new))
    older = {entry for section in old.values() for entry in section.entries.values()}
    had_an_open_one = any(section.is_open for section in old.values())
    return [
        version
        for version, section in new.items()
        if version and not section.is_open
        if version not in old
        or old[version].is_open
        or _is_dated(section) > _is_dated(old[version])
        if had_an_open_one or _is_dated(section) or not older.isdisjoint(section.entries.values())
    ]


def find(
    blobs: Blobs, releaser: SourceEdit, writer: SourceEdit, path: str, blob: str
) -> Iterator[SymbolClash]:
    """For each release that the one makes, the first entry that the other has put under it."""
    versions = made_releases(blobs, releaser)
    if not versions:
        return
    released, merged = (_sections(path, blobs.content(x)) for x in (releaser.new, blob))
    old, new = (map(bytes.strip, blobs.content(x).splitlines()) for x in (writer.old, writer.new))
    written = set(new) - set(old)
    for version in (x for x in versions if x in merged):
        section, own = merged[version], list(released[version].entries.values())
        late = [at + 1 for at, x in section.entries.items() if x in written and x not in own]
        if late and len(section.entries) > len(own) and not section.is_open:
            yield SymbolClash(ClashKind.RELEASED, version, path, section.line + 1, path, late[0])


def _is_dated(section: _Section) -> bool:
    return bool(re.search(_DATE, b" ".join(section.headings)))


def _sections(path: str, content: bytes) -> dict[str, _Section]:
    """By version. The empty one has all that stands under no version."""
    layout = files.layout_of(path, content)
    found: dict[str, _Section] = {}
    if not isinstance(layout, Prose):
        return found
    for number, line in enumerate(layout.lines):
        if (parents := layout.parents(number)) is None:
            continue
        headings = (layout.lines[x] for x in (*parents, number) if x in layout.headings)
        version = re.search(_VERSION, b" ".join(headings))
        section = found.setdefault(version[0].decode() if version else "", _Section(number, [], {}))
        if number not in layout.headings:
            if layout.begins_an_entry(number):
                section.entries[number] = line.strip()
        elif not section.entries or not version:
            section.headings.append(line)
    return found
