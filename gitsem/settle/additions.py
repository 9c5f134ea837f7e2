"""The rule for two sides that add lines at one place."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.settle import edits
from gitsem.settle.edits import Edit
from gitsem.settle.formats import prose
from gitsem.settle.formats.layout import Entry
from gitsem.settle.formats.prose import Prose
from gitsem.settle.sides import Line, Side, Unsettled

_NEIGHBOURS_READ = 4  # on each side of the place, to see whether the list is sorted


class Addition(NamedTuple):
    side: Side
    start: int
    end: int

    @classmethod
    def of(cls, side: Side, edit: Edit) -> "Addition":
        return cls(side, edit.new_start, edit.new_end)

    @property
    def lines(self) -> list[Line]:
        return self.side.taken(self.start, self.end)

    @property
    def written(self) -> list[int]:
        """The numbers of its lines that are not blank."""
        return [line for line in range(self.start, self.end) if self.side.lines[line].strip()]

    def entries(self) -> list[Entry] | None:
        return self.side.layout.entries(self.start, self.end)

    def depths(self) -> list[int]:
        """How deeply each of its lines is nested, blanks and comments aside."""
        places = map(self.side.layout.place, self.written)
        return [len(place) for place in places if place is not None]

    @property
    def indent(self) -> int:
        return edits.indent(self.side.lines[self.written[0]])

    def continues_above(self) -> bool:
        return self.side.layout.continues_above(self.written[0])

    def introduces_next(self) -> bool:
        return self.end - 1 in self.written and self.side.layout.introduces_next(self.end - 1)


class _Item(NamedTuple):
    addition: Addition
    entry: Entry

    @property
    def head(self) -> bytes:
        return self.addition.side.lines[self.entry.head]

    @property
    def content(self) -> list[bytes]:
        keys = self.addition.side.keys[self.entry.start : self.entry.end]
        return [key.rstrip() for key in keys if key.strip()]


def join(ours: Addition, theirs: Addition) -> list[Line]:
    """Both additions, with what they share once."""
    if shared := _shared_headings(ours, theirs):
        ours_rest = ours._replace(start=ours.start + shared)
        theirs_rest = theirs._replace(start=theirs.start + shared)
        return ours.lines[:shared] + _join_below_headings(ours_rest, theirs_rest)
    if not ours.written or not theirs.written:
        return (theirs if theirs.written else ours).lines
    if order := _forced_order(ours, theirs) or _forced_order(theirs, ours):
        return order[0].lines + order[1].lines
    return _join_entries(ours, theirs)


def _forced_order(first: Addition, second: Addition) -> tuple[Addition, Addition] | None:
    """This order, if the first continues what is above or the second belongs to what is below."""
    first_depths, second_depths = first.depths(), second.depths()
    if first.continues_above() and (first.indent > second.indent or not second.continues_above()):
        return (first, second) if None not in (first.entries(), second.entries()) else None
    if first_depths and second_depths and first_depths[0] > second_depths[0]:
        stays_deeper = min(first_depths) > second_depths[0]
        if stays_deeper or second.entries() is not None:
            return first, second
    if second.introduces_next() and not first.introduces_next() and first.entries() is not None:
        return first, second
    return _order_of_releases(first, second)


def _order_of_releases(first: Addition, second: Addition) -> tuple[Addition, Addition] | None:
    """If each adds a release to a changelog, the newer stands above."""
    headings = [_opening_heading(first), _opening_heading(second)]
    if not all(map(prose.names_a_release, headings)):
        return None
    first_age, second_age = map(prose.release_order, headings)
    if first_age is None or second_age is None or first_age == second_age:
        raise Unsettled("both begin a release")
    return (first, second) if first_age > second_age else (second, first)


def _opening_heading(addition: Addition) -> bytes:
    """In a changelog: the headings that an addition begins with."""
    layout, found = addition.side.layout, b""
    if isinstance(layout, Prose) and layout.is_changelog:
        for line in addition.written:
            if line not in layout.headings and layout.place(line) is not None:
                break
            found += layout.lines[line]
    return found


def _shared_headings(ours: Addition, theirs: Addition) -> int:
    """How many lines the two have in common because both open the same section of a changelog."""
    layout, shared = ours.side.layout, 0
    if not (isinstance(layout, Prose) and layout.is_changelog):
        return 0
    for mine, other in zip(ours.lines, theirs.lines, strict=False):
        is_text = mine.number not in layout.headings and layout.place(mine.number) is not None
        if mine.text != other.text or is_text:
            break
        shared += 1
    return shared if any(line.text.strip() for line in ours.lines[:shared]) else 0


def _join_below_headings(ours: Addition, theirs: Addition) -> list[Line]:
    joined = join(ours, theirs)
    if joined == ours.lines + theirs.lines and ours.written and theirs.written:
        return _set_apart(ours.lines, theirs.lines, joined)
    return joined


def _set_apart(first: list[Line], second: list[Line], joined: list[Line]) -> list[Line]:
    """Two paragraphs need a blank line between them, which the heading had supplied to each."""
    are_touching = first[-1].text.strip() and second[0].text.strip()
    if are_touching and not re.match(rb"\s*[-*+]\s", second[0].text):
        line_ending = first[-1].text[len(first[-1].text.rstrip(b"\r\n")) :]
        return [*first, Line(line_ending), *second]
    return joined


def _join_entries(ours: Addition, theirs: Addition) -> list[Line]:
    our_entries, their_entries = ours.entries(), theirs.entries()
    if our_entries is None or their_entries is None:
        raise Unsettled("both add at one place, where order may matter")
    if ours.introduces_next() and theirs.introduces_next() and (our_entries or their_entries):
        raise Unsettled("both end with a remark on what follows")
    if not our_entries or not their_entries:  # comments, or lines of a docstring
        return ours.lines + theirs.lines

    items = [_Item(ours, entry) for entry in our_entries]
    known = [item.content for item in items]
    new = [x for entry in their_entries if (x := _Item(theirs, entry)).content not in known]
    if {x.entry.value for x in items} & {x.entry.value for x in new} - {None}:
        raise Unsettled("two members have one value")
    if not new:
        return ours.lines
    if _is_newest_first(ours, items):
        return _laid_out([*new, *items], theirs, ours)
    items += new
    if _is_sorted_list(ours, our_entries) and _is_sorted_list(theirs, their_entries):
        items.sort(key=lambda item: _sort_key(item.head))
    elif all(x.entry.rank and x.entry.start < x.entry.head for x in items):  # each has its blank
        items.sort(key=lambda item: item.entry.rank or b"")
    return _laid_out(items, ours, theirs)


def _laid_out(items: Sequence[_Item], first: Addition, second: Addition) -> list[Line]:
    """The items' lines, with the blank lines and the commas that they need in this order."""
    last_of = {x: max(i.entry.end for i in items if i.addition == x) for x in (first, second)}
    tail_of = {x: x.side.taken(max(last_of[x], _end_of_entries(x)), x.end) for x in last_of}
    is_compact = all(item.entry.is_compact for item in items) and not _is_loose_list(first)
    ends_with_comma = _has_comma(_Item(first, (first.entries() or [])[-1]))
    lines: list[Line] = []
    for place, item in enumerate(items):
        is_last = place == len(items) - 1
        own = _with_comma(item, wanted=ends_with_comma or not is_last)
        opens_its_addition = item.entry.start == item.addition.start
        if is_compact and opens_its_addition and lines:
            while not own[0].text.strip():
                own.pop(0)
        lines += own
        ends_the_first = item.addition == first and item.entry.end == last_of[first]
        if ends_the_first and not is_last:
            tail = tail_of.pop(first)
            if not is_compact or any(line.text.strip() for line in tail):
                lines += tail
            elif not tail_of[second]:
                tail_of[second] = tail
    return lines + tail_of[second] + [x for x in tail_of.get(first, []) if x.text.strip()]


def _end_of_entries(addition: Addition) -> int:
    return (addition.entries() or [])[-1].end


def _has_comma(item: _Item) -> bool:
    if item.entry.comma_at is None:
        return False
    line, column = item.entry.comma_at
    return item.addition.side.lines[line][column:].lstrip().startswith(b",")


def _with_comma(item: _Item, *, wanted: bool) -> list[Line]:
    lines = item.addition.side.taken(item.entry.start, item.entry.end)
    if item.entry.comma_at is None or _has_comma(item) == wanted:
        return lines
    column, last = item.entry.comma_at[1], lines[-1]
    before, after = last.text[:column], last.text[column:]
    after = b"," + after if wanted else after.replace(b",", b"", 1)
    return [*lines[:-1], last._replace(text=before + after)]


def _is_newest_first(addition: Addition, items: Sequence[_Item]) -> bool:
    """Whether it adds to the top of a list in a changelog."""
    layout, lines = addition.side.layout, addition.side.lines
    if not (isinstance(layout, Prose) and layout.is_changelog and items[0].entry.is_compact):
        return False
    above = next((x for x in range(addition.start - 1, -1, -1) if layout.place(x) is not None), 0)
    below = next((x for x in range(addition.end, len(lines)) if lines[x].strip()), above)
    return above in layout.headings and below not in layout.headings


def _is_loose_list(addition: Addition) -> bool:
    """Whether a blank line parts it from a bullet above or below."""
    lines, first, last = addition.side.lines, addition.written[0], addition.written[-1]
    if not addition.side.layout.is_prose:
        return False
    bullet = lines[first][: len(lines[first]) - len(lines[first].lstrip()) + 2]
    for blank, beyond in ((first - 1, first - 2), (last + 1, last + 2)):
        while 0 < beyond < blank and edits.indent(lines[beyond]) > edits.indent(bullet):
            beyond -= 1  # from the last line of the bullet above to its first
        if (
            0 <= beyond < len(lines)
            and not lines[blank].strip()
            and lines[beyond].startswith(bullet)
        ):
            return True
    return False


def _is_sorted_list(addition: Addition, entries: Sequence[Entry]) -> bool:
    """Whether its entries and their neighbours stand in alphabetical order."""
    lines, layout = addition.side.lines, addition.side.layout
    if not all(lines[line].strip() for line in range(entries[0].start, entries[-1].end)):
        return False
    if not all(entry.is_compact or entry.comma_at for entry in entries):
        return False  # definitions are seldom kept sorted
    head = lines[entries[0].head]
    above = _siblings(addition.side, head, range(addition.start - 1, -1, -1))
    below = _siblings(addition.side, head, range(entries[-1].end, len(lines)))
    if len(above) + len(below) < (3 if layout.is_prose else 1):
        return False
    heads = [*reversed(above), *(lines[entry.head] for entry in entries), *below]
    return heads == sorted(heads, key=_sort_key)


def _siblings(side: Side, head: bytes, numbers: range) -> list[bytes]:
    """The nearest lines of the same list, in this direction."""
    indent, found = edits.indent(head), list[bytes]()
    for number in numbers:
        line = side.lines[number]
        opens_the_list = edits.indent(line) < indent or re.match(rb"\[.*\]\s*$", line)
        if not line.strip() or opens_the_list or len(found) == _NEIGHBOURS_READ:
            break
        is_closing = line.lstrip().startswith((b")", b"]", b"}"))
        if (
            edits.indent(line) == indent
            and not is_closing
            and not side.layout.introduces_next(number)
        ):
            found.append(line)
    return found


def _sort_key(line: bytes) -> bytes:
    """As people and formatters sort: by name, in any case, with `import` before `from`."""
    key = re.sub(rb"^from ", b"import\xff", line.strip().lower())
    return re.sub(rb"""["']|\s*[<>=~!:,].*""", b" ", key.replace(b"::", b"."))
