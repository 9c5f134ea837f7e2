"""Finding where two sides' edits touch, and choosing the rule for each such place."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from gitsem.settle import additions, edits, neighbours, one_line
from gitsem.settle.additions import Addition
from gitsem.settle.edits import Edit
from gitsem.settle.formats.layout import Joint, Layout, Unsettled
from gitsem.settle.sides import Line, Side, Step

_NEAR = 5  # lines between a clash and a parse error that may have misled the parser there
_MOST_MEETINGS = 100  # each may cost a reading of the file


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
    for side, other in ((ours, theirs), (theirs, ours)):
        replaced = {line for edit in other.edits for line in range(edit.start, edit.end)}
        inserted = {x.start: Step(other, x).new_keys for x in other.edits if x.is_insertion}
        side.edits = [x for edit in side.edits for x in _parts(side, edit, replaced, inserted)]
    steps = [Step(side, edit) for side in (ours, theirs) for edit in side.edits]
    found: list[Clash] = []
    for step in sorted(steps, key=lambda x: (x.edit.start, x.edit.end)):
        if found and step.edit.start <= found[-1].end:
            last = found.pop()
            found.append(Clash(last.start, max(last.end, step.edit.end), [*last.steps, step]))
        else:
            found.append(Clash(step.edit.start, step.edit.end, [step]))
    return found


def _parts(
    side: Side, edit: Edit, replaced: set[int], inserted: dict[int, list[bytes]]
) -> list[Edit]:
    """The edit, cut to fit the lines that the other side has replaced and inserted."""
    start, end, new_start, new_end = edit
    if not replaced.isdisjoint(range(start, end)):
        return edits.line_by_line(side.base_keys, side.keys, edit)
    own = set(side.keys[new_start:new_end])
    for at in (start, end) if start < end else ():
        is_shared = at in inserted and (own >= set(inserted[at]) or own <= set(inserted[at]))
        if is_shared and side.layout.entries(new_start, new_end):  # it deletes, and adds alike
            gap = new_end if at == start else new_start
            return sorted([Edit(at, at, new_start, new_end), Edit(start, end, gap, gap)])
    return [edit]


def _line_up(ours: Side, theirs: Side) -> None:
    """Where an insertion could touch the other side's edit, shift it to where it reads best."""
    meetings = 0
    for at in range(len(ours.edits)):
        mine = _positions(ours, at)
        first = bisect_left(theirs.edits, mine[0].start, key=lambda x: x.end)
        for other_at in range(max(first - 1, 0), len(theirs.edits)):
            other = _positions(theirs, other_at)
            if other[0].start > mine[-1].end:
                break
            if mine[0].start > other[-1].end:
                continue
            if (meetings := meetings + 1) > _MOST_MEETINGS:
                raise Unsettled(f"the two sides meet at more than {_MOST_MEETINGS} places")
            pairs = _pairs(mine, other)
            best = max(pairs, key=lambda x: _wholeness(ours, x[0]) + _wholeness(theirs, x[1]))
            ours.edits[at], theirs.edits[other_at] = best
            mine = _positions(ours, at)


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
    if Joint.ONE_PIECE in (layout.joint(edit.new_start), layout.joint(edit.new_end)):
        return 0
    parents = filter(None, map(layout.parents, range(edit.new_end, len(side.lines))[:3]))
    return 0 if any(edit.new_start <= line for line in next(parents, [])) else 1


def _overlap(one: Edit, other: Edit) -> bool:
    return one.start < other.end and other.start < one.end


def settle(clash: Clash, base: Layout, ours: Side, theirs: Side) -> list[Line]:
    """The lines that take the clash's place. Raises Unsettled."""
    _require_no_lone_comma(clash, base.lines, ours, theirs)
    if not clash.has_both_sides:
        return version_of(clash, clash.steps[0].side)
    if any(_is_near(clash, x, part) for x in (ours, theirs) for part in x.layout.broken):
        raise Unsettled("it does not parse there")
    groups = _by_span(clash.steps)
    if any(_overlap(above[0].edit, below[0].edit) for above, below in pairwise(groups)):
        raise Unsettled("both change the same lines")
    lines: list[Line] = []
    differing: list[Step] = []
    for first, *rest in groups:
        if not rest or first.new_keys == rest[0].new_keys:
            lines += first.side.added(first.edit)
            differing += [] if rest else [first]
        elif first.edit.is_insertion:
            lines += additions.join(Addition.of(*first), Addition.of(*rest[0]))
            differing += [first, *rest]
        else:
            lines.append(one_line.join(base, first, rest[0]))
    for above, below in combinations(differing, 2):
        if above.side is not below.side and above.edit[:2] != below.edit[:2]:
            neighbours.require_independent(above, below, base)
    return lines


def _is_near(clash: Clash, side: Side, part: range) -> bool:
    own = version_of(clash, side)
    first = own[0].number if own else next(x.edit.new_start for x in clash.steps if x.side is side)
    return part.start - _NEAR < first + len(own) and first < part.stop + _NEAR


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


def _require_no_lone_comma(clash: Clash, base: Sequence[bytes], ours: Side, theirs: Side) -> None:
    """A comma that no neighbouring edit explains is an edit, and must not be overwritten."""
    for side in (ours, theirs):
        other_replaces = any(x.side is not side and not x.edit.is_insertion for x in clash.steps)
        if not side.layout.has_commas or not other_replaces:
            continue
        kept = side.kept_lines
        for number in range(clash.start, clash.end):
            differs = number in kept and side.lines[kept[number]] != base[number]
            if differs and not any(edit.start == number + 1 for edit in side.edits):
                raise Unsettled("both change one line")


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
        kept = side.kept_lines
        return side.taken(kept[clash.start], kept[clash.end - 1] + 1)
    start = own[0].new_start - (own[0].start - clash.start)
    return side.taken(start, own[-1].new_end + (clash.end - own[-1].end))
