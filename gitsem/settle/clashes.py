"""Finding where two sides' edits touch, and choosing the rule for each such place."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gitsem.settle import additions, edits, one_line
from gitsem.settle.additions import Addition
from gitsem.settle.edits import Edit
from gitsem.settle.formats.layout import Layout
from gitsem.settle.sides import Line, Side, Unsettled

_COUNT = rb"(?<![\w.])\d+(?![\w.])"


class Step(NamedTuple):
    side: Side
    edit: Edit


class Clash(NamedTuple):
    """Edits that touch one another, and the lines of the base that they span."""

    start: int
    end: int
    steps: Sequence[Step]  # in order

    @property
    def has_both_sides(self) -> bool:
        return len({step.side for step in self.steps}) > 1


def find(ours: Side, theirs: Side) -> list[Clash]:
    """Every edit of both sides, in groups. This may shift their insertions."""
    _line_up(ours, theirs)
    steps = [Step(side, edit) for side in (ours, theirs) for edit in side.edits]
    found: list[Clash] = []
    for step in sorted(steps, key=lambda x: (x.edit.start, x.edit.end)):
        if found and step.edit.start <= found[-1].end:
            last = found.pop()
            found.append(Clash(last.start, max(last.end, step.edit.end), [*last.steps, step]))
        else:
            found.append(Clash(step.edit.start, step.edit.end, [step]))
    return found


def _line_up(ours: Side, theirs: Side) -> None:
    """Where an insertion could touch the other side's edit, shift it to where it reads best."""
    for at in range(len(ours.edits)):
        for other_at in range(len(theirs.edits)):
            if abs(ours.edits[at].start - theirs.edits[other_at].start) > 400:
                continue
            mine, other = _positions(ours, at), _positions(theirs, other_at)
            if mine[0].start > other[-1].end or other[0].start > mine[-1].end:
                continue
            pairs = _pairs(mine, other)
            best = max(pairs, key=lambda x: _wholeness(ours, x[0]) + _wholeness(theirs, x[1]))
            ours.edits[at], theirs.edits[other_at] = best


def _positions(side: Side, at: int) -> list[Edit]:
    shifts = edits.shifts(side.base_keys, side.keys, side.edits, at)
    return [side.edits[at].shifted(by) for by in shifts]


def _pairs(mine: Sequence[Edit], other: Sequence[Edit]) -> list[tuple[Edit, Edit]]:
    """The ways to place two edits. Two insertions that can stand at one place do."""
    if mine[0].is_insertion and other[0].is_insertion:
        by_start = {edit.start: edit for edit in other}
        return [(edit, by_start[edit.start]) for edit in mine if edit.start in by_start]
    every = [(one, two) for one in mine for two in other]
    return [pair for pair in every if not _overlap(*pair)] or every


def _wholeness(side: Side, edit: Edit) -> int:
    """How well the edit's new lines stand by themselves, from 0 to 3."""
    if not edit.is_insertion:
        return 0
    layout = side.layout
    entries = layout.entries(edit.new_start, edit.new_end)
    if entries is not None and not layout.introduces_next(edit.new_end - 1):
        return 3 if not layout.is_prose or layout.begins_a_block(edit.new_start) else 2
    container = layout.container_at(edit.new_start)
    return 1 if container is not None and container == layout.container_at(edit.new_end) else 0


def _overlap(one: Edit, other: Edit) -> bool:
    return one.start < other.end and other.start < one.end


def settle(
    clash: Clash, base: Sequence[bytes], ours: Side, theirs: Side, read_base: Callable[[], Layout]
) -> list[Line]:
    """The lines that take the clash's place. Raises Unsettled."""
    _require_no_lone_comma(clash, base, ours, theirs)
    lines: list[Line] = []
    groups = _by_span(clash.steps)
    for group in groups:
        first, *rest = group
        if not rest or _new_keys(first) == _new_keys(rest[0]):
            lines += first.side.added(first.edit)
        elif first.edit.is_insertion:
            lines += additions.join(Addition.of(*first), Addition.of(*rest[0]))
        else:
            lines.append(_one_line_list(first, rest[0], read_base()))
    for above, below in pairwise(groups):
        if _overlap(above[0].edit, below[0].edit):
            raise Unsettled("both change the same lines")
        if {step.side for step in above}.isdisjoint(step.side for step in below):
            _require_separate(above[0], below[0], base)
    return lines


def _by_span(steps: Sequence[Step]) -> list[list[Step]]:
    """Edits of exactly the same lines go together, ours first."""
    groups: dict[tuple[int, int], list[Step]] = {}
    for step in steps:
        group = groups.setdefault((step.edit.start, step.edit.end), [])
        if group and group[-1].side is step.side:  # two insertions that were shifted together
            earlier = group.pop().edit
            step = Step(step.side, step.edit._replace(new_start=earlier.new_start))
        group.append(step)
    return list(groups.values())


def _new_keys(step: Step) -> list[bytes]:
    return step.side.keys[step.edit.new_start : step.edit.new_end]


def _require_no_lone_comma(clash: Clash, base: Sequence[bytes], ours: Side, theirs: Side) -> None:
    """A comma that no neighbouring edit explains is an edit, and must not be overwritten."""
    for side in (ours, theirs):
        if not side.layout.has_commas or all(
            x.side is side or x.edit.is_insertion for x in clash.steps
        ):
            continue
        kept, edit_starts = side.kept_lines(), {edit.start for edit in side.edits}
        for number in range(clash.start, clash.end):
            differs = number in kept and side.lines[kept[number]] != base[number]
            if differs and number + 1 not in edit_starts:
                raise Unsettled("both change one line")


def _one_line_list(mine: Step, other: Step, base: Layout) -> Line:
    lengths = [x.edit.new_end - x.edit.new_start for x in (mine, other)]
    if mine.edit.end - mine.edit.start != 1 or lengths != [1, 1]:
        raise Unsettled("both change the same lines")
    joined = one_line.join(
        base.lists_on(mine.edit.start),
        mine.side.layout.lists_on(mine.edit.new_start),
        other.side.layout.lists_on(other.edit.new_start),
    )
    return Line(joined, mine.side, mine.edit.new_start)


def _require_separate(above: Step, below: Step, base: Sequence[bytes]) -> None:
    """Two sides' edits of neighbouring lines must be about different statements."""
    upper, lower = above.side.layout, below.side.layout
    if upper.container_at(above.edit.new_end) is None:
        raise Unsettled("both edit one statement")
    if lower.container_at(below.edit.new_start) is None:
        raise Unsettled("both edit one statement")
    written = above.side.written(above.edit)
    if below.edit.is_deletion and written and upper.introduces_next(above.edit.new_end - 1):
        raise Unsettled("one annotates what the other deletes")
    if above.edit.is_deletion and _goes_on_from(below, base[above.edit.start : above.edit.end]):
        raise Unsettled("one goes on with what the other deletes")
    if written and upper.is_a_jump(written[-1]) and below.edit.is_insertion:
        _require_reached(below, after=above.side.lines[written[-1]])
    if upper.is_program:
        _require_names_kept(above, below, base)
        _require_names_kept(below, above, base)
    if above.edit.is_insertion and _adds_at_its_edge(below, base, top=True):
        _require_free_order(above)
    if below.edit.is_insertion and _adds_at_its_edge(above, base, top=False):
        _require_free_order(below)


def _goes_on_from(step: Step, deleted: Sequence[bytes]) -> bool:
    """Whether the step adds to a bullet or a paragraph that began in those lines."""
    written = step.side.written(step.edit)
    if not written or not step.side.layout.continues_above(written[0]):
        return False
    indent = edits.indent(step.side.lines[written[0]])
    return any(line.strip() and edits.indent(line) < indent for line in deleted)


def _require_reached(insertion: Step, *, after: bytes) -> None:
    for line in insertion.side.written(insertion.edit)[:1]:
        if edits.indent(insertion.side.lines[line]) == edits.indent(after):
            raise Unsettled("one adds a statement below the other's new way out")


def _require_names_kept(one: Step, other: Step, base: Sequence[bytes]) -> None:
    """The other must not begin to use a name of which the one has left no trace."""
    used = _words(_new_keys(other)) - _words(base[other.edit.start : other.edit.end])
    replaced = used & _words(base[one.edit.start : one.edit.end])
    if replaced and replaced - _words(one.side.lines):
        raise Unsettled("one uses a name that the other removes")


def _words(lines: Sequence[bytes]) -> set[bytes]:
    code = re.sub(rb"""(#|//).*|".*?"|'.*?'""", b"", b"\n".join(lines))
    return set(re.findall(rb"\b[A-Za-z_]\w*", code))


def require_no_shared_count(found: Sequence[Clash]) -> None:
    """If each adds something else and both raise a number alike, it has counted only one."""
    pairs = [group for clash in found for group in _by_span(clash.steps) if len(group) == 2]
    if all(_new_keys(one) == _new_keys(other) for one, other in pairs):
        return
    for one, other in pairs:
        old = b"".join(one.side.base_keys[one.edit.start : one.edit.end])
        new = b"".join(_new_keys(one))
        if _new_keys(one) == _new_keys(other) and re.split(_COUNT, old) == re.split(_COUNT, new):
            raise Unsettled("both raise one count, each for its own addition")


def _adds_at_its_edge(step: Step, base: Sequence[bytes], *, top: bool) -> bool:
    """Whether a replacement grows, and its first or last line is no new version of the old."""
    edit = step.edit
    if edit.new_end - edit.new_start <= edit.end - edit.start:
        return False
    old, new = (edit.start, edit.new_start) if top else (edit.end - 1, edit.new_end - 1)
    return not edits.is_new_version(step.side.lines[new], of=base[old])


def _require_free_order(insertion: Step) -> None:
    if Addition.of(*insertion).entries() is None:
        raise Unsettled("both add at one place, where order may matter")


def with_commas(lines: Sequence[Line]) -> list[Line]:
    """Give a line the comma that the other side's next line expects before it."""
    result = list(lines)
    for place, (line, following) in enumerate(pairwise(lines)):
        side = following.side
        if side is None or side is line.side or not side.layout.has_commas or not following.number:
            continue
        content = line.text.rstrip()
        expects_comma = side.lines[following.number - 1].rstrip().endswith(b",")
        is_open = not content or content.endswith((b",", b"[", b"{", b"(", b":"))
        has_remark = b"#" in content or b"//" in content.replace(b"://", b"")
        if expects_comma and not is_open and not has_remark:
            result[place] = line._replace(text=content + b"," + line.text[len(content) :])
    return result


def version_of(clash: Clash, side: Side) -> list[Line]:
    """What one side has where the clash is."""
    own = [step.edit for step in clash.steps if step.side is side]
    if not own:
        kept = side.kept_lines()
        return side.taken(kept[clash.start], kept[clash.end - 1] + 1)
    start = own[0].new_start - (own[0].start - clash.start)
    return side.taken(start, own[-1].new_end + (clash.end - own[-1].end))
