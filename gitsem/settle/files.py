"""Merging one file by the rules. Every result is checked before it is believed."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gitsem.settle import clashes
from gitsem.settle.clashes import Clash
from gitsem.settle.formats import choose
from gitsem.settle.formats.choose import Reader
from gitsem.settle.formats.layout import Layout
from gitsem.settle.sides import Line, Side, Unsettled

MAX_BYTES = 10 << 20

_BOM = b"\xef\xbb\xbf"


class FileMerge(NamedTuple):
    content: bytes | None  # None: the file is left as git merged it
    unsettled: str = ""  # why not all is settled; then `content` has markers around what is left


class _Text(NamedTuple):
    """A file's lines, each with its ending, and what surrounds them."""

    lines: list[bytes]
    newline: bytes | None
    has_bom: bool
    lacks_last_newline: bool


def merge(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> FileMerge:
    """`base` is None if each side made the file. Where order is free, ours comes first."""
    try:
        return _merge(path, base, ours, theirs)
    except Unsettled as reason:
        return FileMerge(None, str(reason))


def _merge(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> FileMerge:
    read = choose.reader_for(path)
    if read is None:
        raise Unsettled("the rules do not know this kind of file")
    if base is None and not choose.may_start_empty(path):
        raise Unsettled("both create it")
    old, mine, other = (_split(content) for content in (base or b"", ours, theirs))
    if len({text.newline for text in (old, mine, other)} - {None}) > 1:
        raise Unsettled("one side changes its line endings")
    newline = mine.newline or other.newline or b"\n"
    for text in (old, mine, other):
        if text.lacks_last_newline:
            text.lines[-1] += newline

    our_side = Side(_parsed(read, mine.lines), old.lines)
    their_side = Side(_parsed(read, other.lines), old.lines)
    found = clashes.find(our_side, their_side)
    lines, reasons = _assemble(read, old.lines, our_side, their_side, found, newline)
    if reasons and len(reasons) == len([clash for clash in found if clash.has_both_sides]):
        raise Unsettled(reasons[0])
    if not reasons:
        clashes.require_no_shared_count(found)
        _verify(read, lines, our_side, their_side)

    content = b"".join(line.text for line in lines)
    if not reasons and _merged(*(text.lacks_last_newline for text in (old, mine, other))):
        content = content.removesuffix(newline)
    if _merged(old.has_bom, mine.has_bom, other.has_bom):
        content = _BOM + content
    if not reasons and not choose.is_as_valid(path, content, than=(ours, theirs)):
        raise Unsettled("the two together would not parse")
    return FileMerge(content, reasons[0] if reasons else "")


def _split(content: bytes) -> _Text:
    if len(content) > MAX_BYTES or b"\0" in content:
        raise Unsettled("it is binary, or over 10 MB")
    lines = re.findall(rb"[^\n]*\n|[^\n]+", content.removeprefix(_BOM))
    newline = None
    if b"\n" in content:
        newline = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    lacks_last_newline = bool(lines) and not content.endswith(b"\n")
    return _Text(lines, newline, content.startswith(_BOM), lacks_last_newline)


def _merged(base: bool, ours: bool, theirs: bool) -> bool:
    return theirs if ours == base else ours


def _parsed(read: Reader, lines: Sequence[bytes]) -> Layout:
    if (layout := read(lines)) is None:
        raise Unsettled("it does not parse")
    return layout


def _assemble(
    read: Reader,
    base: Sequence[bytes],
    ours: Side,
    theirs: Side,
    found: Sequence[Clash],
    newline: bytes,
) -> tuple[list[Line], list[str]]:
    """The merged lines, and a reason for each clash that stands between markers in them."""
    kept_by_us, kept_by_them = ours.kept_lines(), theirs.kept_lines()

    def unedited(start: int, end: int) -> list[Line]:
        lines = []
        for number in range(start, end):  # these can differ from the base in a last comma
            mine, other = ours.lines[kept_by_us[number]], theirs.lines[kept_by_them[number]]
            lines.append(Line(other if mine == base[number] else mine))
        return lines

    lines: list[Line] = []
    reasons, done = [], 0
    for clash in found:
        lines += unedited(done, clash.start)
        done = clash.end
        try:
            settled = clashes.settle(clash, base, ours, theirs, lambda: _parsed(read, base))
            if clash.has_both_sides:
                lines[-1:] = clashes.with_commas([*lines[-1:], *settled])
            else:
                lines += settled
        except Unsettled as reason:
            reasons.append(str(reason))
            lines.append(Line(b"<<<<<<< ours" + newline))
            lines += clashes.version_of(clash, ours)
            lines.append(Line(b"=======" + newline))
            lines += clashes.version_of(clash, theirs)
            lines.append(Line(b">>>>>>> theirs" + newline))
    return lines + unedited(done, len(base)), reasons


def _verify(read: Reader, lines: Sequence[Line], ours: Side, theirs: Side) -> None:
    """It must parse, with each new line where its author put it, and no name defined twice."""
    merged = read([line.text for line in lines])
    if merged is None:
        raise Unsettled("the two together would not parse")
    edited = [number for number, line in enumerate(lines) if line.side]
    for number in edited:
        _, side, own_number = lines[number]
        meant = side.layout.place(own_number) if side else None
        found = merged.place(number)
        if meant is not None and meant != found and not merged.may_move(meant, found or ()):
            raise Unsettled("a new line would end up in another section than its author's")
    allowed = _names(ours) | _names(theirs)
    if any(count > max(allowed[name], 1) for name, count in merged.names(edited).items()):
        raise Unsettled("one name would be defined twice")
    _require_lists_in_step(merged, lines, ours, theirs)
    for side in (ours, theirs):
        _require_added_lines(side, lines)


def _written(side: Side) -> list[int]:
    return [line for edit in side.edits for line in side.written(edit)]


def _names(side: Side) -> Counter[Hashable]:
    return side.layout.names(_written(side))


def _require_lists_in_step(merged: Layout, lines: Sequence[Line], ours: Side, theirs: Side) -> None:
    """Two lists of one length may be read side by side, so both sides' items must line up."""
    lists = merged.lists_around([number for number, line in enumerate(lines) if line.side])
    if len({len(items) for items in lists}) == len(lists):
        return
    our_items, their_items = (
        {item for items in side.layout.lists_around(_written(side)) for item in items}
        for side in (ours, theirs)
    )
    owners_by_length: dict[int, list[tuple[bool, bool]]] = {}
    for items in lists:
        owners = [(item in our_items, item in their_items) for item in items]
        has_both_sides = (True, False) in owners and (False, True) in owners
        if has_both_sides and owners_by_length.setdefault(len(items), owners) != owners:
            raise Unsettled("both add to two lists that may belong together")


def _require_added_lines(side: Side, lines: Sequence[Line]) -> None:
    """A last look that does not trust the rules: every word that the side added is there."""
    added = (side.lines[line] for edit in side.edits for line in side.written(edit))
    present = set(re.findall(rb"\w+", b"".join(line.text for line in lines if line.side)))
    if not present.issuperset(re.findall(rb"\w+", b"".join(added))):
        raise Unsettled("a line would be lost")
