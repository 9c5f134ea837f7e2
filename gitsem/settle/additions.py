"""The rule for two sides that add lines at one place."""

import re
from collections.abc import Sequence
from itertools import product, starmap, takewhile
from typing import NamedTuple

from gitsem.settle import edits
from gitsem.settle.edits import Edit
from gitsem.settle.formats import conventions, prose, spelling
from gitsem.settle.formats.layout import LONG, Entry, Joint, Unsettled
from gitsem.settle.formats.prose import Prose
from gitsem.settle.sides import Line, Side

_MOST_PAIRS = 100_000  # of entries that are compared with one another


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

    @property
    def last_entry(self) -> Entry:
        return (self.entries() or [])[-1]

    def depths(self) -> list[int]:
        """How deeply each of its lines is nested, blanks and comments aside."""
        places = map(self.side.layout.parents, self.written)
        return [len(parents) for parents in places if parents is not None]

    @property
    def changelog(self) -> Prose | None:
        layout = self.side.layout
        return layout if isinstance(layout, Prose) and layout.is_changelog else None

    @property
    def indent(self) -> int:
        return edits.indent(self.side.lines[self.written[0]])

    def continues_above(self) -> bool:
        return self.side.layout.continues_above(self.written[0])

    def introduces_next(self) -> bool:
        return self.end - 1 in self.written and self.side.layout.introduces_next(self.end - 1)

    def leaves_a_label_open(self) -> bool:
        """Whether a comment in it would seem to be about the lines that follow it, too."""
        entries = self.entries() or []
        is_compact = all(entry.is_compact for entry in entries) and self.end - 1 in self.written
        return is_compact and any(map(self.side.layout.introduces_next, self.written))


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
    can_go_first = first.entries() is not None or not second_depths
    if second.introduces_next() and not first.introduces_next() and can_go_first:
        return first, second
    if first_depths[:1] == second_depths[:1] and _only_defines(first) and _only_runs(second, first):
        return first, second
    return _order_of_releases(first, second)


def _only_defines(addition: Addition) -> bool:
    entries = addition.entries() or []
    return bool(entries) and all(x.is_definition and not x.addresses for x in entries)


def _only_runs(addition: Addition, definitions: Addition) -> bool:
    """Whether it is whole statements that know nothing of the definitions, nor they of it."""
    layout = addition.side.layout
    are_whole = layout.joint(addition.start) is layout.joint(addition.end) is Joint.STATEMENTS
    if not are_whole or addition.entries() is not None:
        return False
    words = re.findall(rb"\w+", b"".join(line.text for line in definitions.lines))
    _, used = layout.variables(addition.start, addition.end)
    return bool(used) and used.isdisjoint(words)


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
    layout = addition.changelog
    if layout is None:
        return b""
    opening = takewhile(lambda line: not layout.is_text(line), addition.written)
    return b"".join(layout.lines[line] for line in opening)


def _shared_headings(ours: Addition, theirs: Addition) -> int:
    """How many lines the two have in common because both open the same section of a changelog."""
    layout, shared = ours.changelog, 0
    if layout is None:
        return 0
    for mine, other in zip(ours.lines, theirs.lines, strict=False):
        if mine.text != other.text or layout.is_text(mine.number):
            break
        shared += 1
    return shared if any(line.text.strip() for line in ours.lines[:shared]) else 0


def _join_below_headings(ours: Addition, theirs: Addition) -> list[Line]:
    """Two paragraphs need a blank line between them, which the heading had supplied to each."""
    joined, first, second = join(ours, theirs), ours.lines, theirs.lines
    if joined != first + second or not ours.written or not theirs.written:
        return joined
    are_touching = first[-1].text.strip() and second[0].text.strip()
    if are_touching and not re.match(prose.BULLET, second[0].text):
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
        _require_two_texts(*(b"".join(line.text for line in x.lines) for x in (ours, theirs)))
        goes_last = ours.leaves_a_label_open() and their_entries
        return theirs.lines + ours.lines if goes_last else ours.lines + theirs.lines
    if len(our_entries) * len(their_entries) > _MOST_PAIRS:
        raise Unsettled("both add hundreds of entries at one place")

    items = [_Item(ours, entry) for entry in our_entries]
    their_items = [_Item(theirs, entry) for entry in their_entries]
    known, shared = [x.content for x in items], [x.content for x in their_items]
    new = [item for item in their_items if item.content not in known]
    if not new:
        return ours.lines
    for mine, other in product([x for x in items if x.content not in shared], new):
        if any(starmap(spelling.can_meet, product(mine.entry.addresses, other.entry.addresses))):
            raise Unsettled("both add a pattern, and the order decides which applies")
        if isinstance(layout := ours.side.layout, Prose) and mine.entry.head not in layout.headings:
            _require_two_texts(b"\n".join(mine.content), b"\n".join(other.content), tags=False)
    is_a_label = ours.leaves_a_label_open() and not theirs.leaves_a_label_open()
    if len(new) < len(their_items):
        items = _interleaved(items, their_items)
    elif is_a_label or _is_newest_first(ours, items):
        ours, theirs, items = theirs, ours, new + items
        if not all(x.entry.rank for x in items):
            return _laid_out(items, ours, theirs)
    else:
        items += new
    if all(
        x.entry.rank and (x.entry.is_compact or x.entry.comma_at or x.entry.start < x.entry.head)
        for x in items
    ):
        items.sort(key=lambda item: item.entry.rank or b"")
    elif _is_sorted_list(ours) and _is_sorted_list(theirs):
        items.sort(key=lambda item: _sort_key(item.head))
    return _laid_out(items, ours, theirs)


def _interleaved(ours: Sequence[_Item], theirs: Sequence[_Item]) -> list[_Item]:
    """Both, in each one's order, with the entries that they share once."""
    by_content = {b"\n".join(item.content): item for item in (*theirs, *ours)}
    mine, other = ([b"\n".join(item.content) for item in x] for x in (ours, theirs))
    return [by_content[content] for content in edits.union(mine, other)]


def _require_two_texts(one: bytes, other: bytes, *, tags: bool = True) -> None:
    """They must not be one text in two wordings, nor document one thing."""
    fewer, more = sorted((set(re.findall(rb"\w+", x.lower())) for x in (one, other)), key=len)
    known = set().union(*map(_starts, more))
    is_contained = len(fewer) >= 4 and all(_starts(word) & known for word in fewer)
    is_much_alike = len(fewer) >= 12 and len(fewer & more) >= 0.8 * len(more)
    if all(any(map(bytes.isdigit, own)) for own in (fewer - more, more - fewer)):
        is_much_alike = False  # each cites an issue or a figure of its own
    ours, theirs = ({x[1] for x in re.finditer(conventions.DOC_TAG, t)} for t in (one, other))
    if is_contained or is_much_alike or (tags and ours & theirs):
        raise Unsettled("both add one text, in different words")


def _starts(word: bytes) -> set[bytes]:
    """The word, and what is left of it without an ending of one or two letters."""
    return {word, *(word[:-cut] for cut in (1, 2) if word.isalpha() and len(word) - cut > 2)}


def _laid_out(items: Sequence[_Item], first: Addition, second: Addition) -> list[Line]:
    """The items' lines, with the blank lines and the commas that they need in this order."""
    last_of = {x: max(i.entry.end for i in items if i.addition == x) for x in (first, second)}
    tail_of = {x: x.side.taken(max(last_of[x], x.last_entry.end), x.end) for x in last_of}
    is_compact = all(item.entry.is_compact for item in items) and not _is_loose_list(first)
    ends_with_comma = _has_comma(_Item(first, first.last_entry))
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
    layout, lines = addition.changelog, addition.side.lines
    if layout is None or not items[0].entry.is_compact:
        return False
    above = next((x for x in range(addition.start - 1, -1, -1) if layout.parents(x) is not None), 0)
    below = next((x for x in range(addition.end, len(lines)) if lines[x].strip()), above)
    return above in layout.headings and below not in layout.headings


def _is_loose_list(addition: Addition) -> bool:
    """Whether a blank line parts it from a bullet above or below."""
    lines, first, last = addition.side.lines, addition.written[0], addition.written[-1]
    if not addition.side.layout.is_prose:
        return False
    bullet = lines[first][: addition.indent + 2]
    for blank, beyond in ((first - 1, first - 2), (last + 1, last + 2)):
        while 0 < beyond < blank and edits.indent(lines[beyond]) > edits.indent(bullet):
            beyond -= 1  # from the last line of the bullet above to its first
        has_a_bullet = 0 <= beyond < len(lines) and lines[beyond].startswith(bullet)
        if has_a_bullet and not lines[blank].strip():
            return True
    return False


def _is_sorted_list(addition: Addition) -> bool:
    """Whether its entries and their neighbours are in alphabetical order, and not by chance."""
    lines, layout, entries = addition.side.lines, addition.side.layout, addition.entries() or []
    own = range(entries[0].start, entries[-1].end)
    if any(not lines[line].strip() or layout.introduces_next(line) for line in own):
        return False
    if not all(entry.is_compact or entry.comma_at for entry in entries):
        return False  # definitions are seldom kept sorted
    head = lines[entries[0].head]
    above = _siblings(addition.side, head, range(addition.start - 1, -1, -1))
    below = _siblings(addition.side, head, range(entries[-1].end, len(lines)))
    if len(above) + len(below) < (1 if all(x.may_be_sorted for x in entries) else LONG):
        return False
    heads = [*reversed(above), *(lines[entry.head] for entry in entries), *below]
    return heads == sorted(heads, key=_sort_key)


def _siblings(side: Side, head: bytes, numbers: range) -> list[bytes]:
    """The nearest lines of the same list, in this direction."""
    indent, found = edits.indent(head), list[bytes]()
    for number in numbers:
        line = side.lines[number]
        opens_the_list = edits.indent(line) < indent or re.match(rb"\[.*\]\s*$", line)
        if not line.strip() or opens_the_list or len(found) == LONG:
            break
        is_a_head = edits.indent(line) == indent and not re.match(rb"\s*[)\]}]", line)
        if is_a_head and not side.layout.introduces_next(number):
            found.append(line)
    return found


def _sort_key(line: bytes) -> bytes:
    """As people and formatters sort: by name, in any case, with `import` before `from`."""
    key = re.sub(rb"^from ", b"import\xff", line.strip().lower())
    return re.sub(rb"""["']|\s*[<>=~!:,].*""", b" ", key.replace(b"::", b"."))
