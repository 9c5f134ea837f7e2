"""What is true of every right merge. It is checked on the result, whichever rule made that."""

import re
from collections import Counter
from collections.abc import Sequence

from gitsem.settle.formats import calls, conventions
from gitsem.settle.formats.calls import Sources
from gitsem.settle.formats.layout import Key, Layout, Unsettled
from gitsem.settle.sides import Line, Side

_DIGITS = rb"\d+"


def result(
    merged: Layout, lines: Sequence[Line], ours: Side, theirs: Side, sources: Sources | None
) -> None:
    """`merged` is `lines`, read anew. Raises Unsettled."""
    if len(merged.broken) > max(len(x.layout.broken) for x in (ours, theirs)):
        raise Unsettled("the two together would not parse")
    edited = [number for number, line in enumerate(lines) if line.side]
    for number in edited:
        _require_same_parents(merged, lines, number)
    _require_unique_keys(merged, edited, ours, theirs)
    _require_unique_literals(merged, edited, ours, theirs)
    _require_no_shared_raise(ours, theirs)
    for side in (ours, theirs):
        _require_positions_unused(merged, edited, side, sources)


def _require_positions_unused(
    merged: Layout, edited: Sequence[int], side: Side, sources: Sources | None
) -> None:
    """No call may count on the position of a parameter that the other side's has pushed on."""
    now = merged.parameters(edited)
    for function, own in side.layout.parameters(_written(side)).items():
        given = now.get(function, own)
        moved = [at for at, name in enumerate(own) if name in given and given.index(name) != at]
        if moved and (not sources or calls.may_reach(sources, function, moved[0])):
            raise Unsettled(f"a call may pass {_quoted(own[moved[0]])} by its position")


def require_all_in_order(
    base: Sequence[bytes], versions: Sequence[Sequence[Line]], settled: Sequence[Line]
) -> None:
    """What each side wrote at one place is there in its order, but for words the other removed."""
    old_lines, old_words = set(base), Counter(_words(base))
    ours, theirs = ([line.text for line in version] for version in versions)
    for own, other in ((ours, theirs), (theirs, ours)):
        removed = old_words - Counter(_words(other))
        written = _words([line for line in own if line not in old_lines])
        remaining = iter(_words([line.text for line in settled]))
        if not all(word in remaining for word in written if word not in removed):
            raise Unsettled("a line would be lost, or leave its author's order")


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return re.findall(rb"[\w\x80-\xff]+", b"\n".join(lines))


def _require_same_parents(merged: Layout, lines: Sequence[Line], number: int) -> None:
    """A parent is the same if it comes from the same lines of the base, and still reads alike."""
    _, side, own_number = lines[number]
    meant = side.layout.parents(own_number) if side else None
    if side is None or meant is None:
        return
    found = merged.parents(number)
    if found and len(found) > len(meant):
        found = merged.without_implied(found)
    pairs = zip(meant, found or (), strict=False)
    are_same = (_is_same(merged, Line(side.lines[old], side, old), lines[x]) for old, x in pairs)
    if found is None or len(found) != len(meant) or not all(are_same):
        raise Unsettled("a line would end up in another block or section than its author's")


def _is_same(merged: Layout, old: Line, new: Line) -> bool:
    one, other = old.origin, new.origin
    if one != other and not (one.start < other.stop and other.start < one.stop):
        return False
    if old.text.rstrip(b", \r\n") == new.text.rstrip(b", \r\n"):
        return True
    return bool(one) and merged.is_same_parent(old.text, new.text)


def _written(side: Side) -> list[int]:
    return [line for edit in side.edits for line in side.written(edit)]


def _keys(layout: Layout, lines: Sequence[int]) -> Counter[Key]:
    """How often each stands among its siblings."""
    counts = Counter((named.key, named.container) for named in layout.named(lines))
    return Counter({key: count for (key, _), count in reversed(counts.most_common())})


def _require_unique_keys(merged: Layout, edited: Sequence[int], ours: Side, theirs: Side) -> None:
    if repeated := {key: count for key, count in _keys(merged, edited).items() if count > 1}:
        allowed = _keys(ours.layout, _written(ours)) | _keys(theirs.layout, _written(theirs))
        for key, count in repeated.items():
            if count > allowed[key]:
                raise Unsettled(f"{_quoted(key.name)} would be defined twice")


def _require_unique_literals(
    merged: Layout, edited: Sequence[int], ours: Side, theirs: Side
) -> None:
    """Where no two siblings have one value on either side, no two have afterwards."""
    if repeated := [x for x, count in merged.literals(edited).items() if count > 1]:
        before = ours.layout.literals(_written(ours)) | theirs.layout.literals(_written(theirs))
        may_repeat = {literal.slot for literal, count in before.items() if count > 1}
        for literal in repeated:
            if literal.slot not in may_repeat:
                raise Unsettled(f"two entries would share {_quoted(literal.value)}")


def _quoted(name: bytes) -> str:
    return ascii(name[:60].decode(errors="replace"))


def _require_no_shared_raise(ours: Side, theirs: Side) -> None:
    """If both raise a version or a count alike, each meant it for its own change."""
    if _raised(ours) & _raised(theirs):
        mine, other = (Counter(filter(bytes.strip, side.keys)) for side in (ours, theirs))
        if mine - other and other - mine:
            raise Unsettled("both raise one version or count, each for its own change")


def _raised(side: Side) -> set[tuple[int, bytes]]:
    """The lines of the base in which only digits have changed, each with its new version."""
    found = set()
    for edit in side.edits:
        old = {re.sub(_DIGITS, b"0", side.base_keys[x]): x for x in range(edit.start, edit.end)}
        for line in side.keys[edit.new_start : edit.new_end]:
            number = old.get(re.sub(_DIGITS, b"0", line))
            if number is not None and line != side.base_keys[number]:
                found.add((number, line))
    return found


def require_locked_versions_kept(base: Layout, ours: Side, theirs: Side) -> None:
    """In a lock file, no new line may name a package whose version the other side takes away."""
    for one, other in ((ours, theirs), (theirs, ours)):
        gone = {name for name, _ in _locked(base) - _locked(one.layout)}
        written = Counter(other.keys) - (Counter(one.base_keys) | Counter(one.keys))
        named = re.findall(conventions.LOCKED_NAME, b"\n".join(written))
        if needed := gone.intersection(named):
            raise Unsettled(f"one changes {_quoted(min(needed))}, which the other's entries need")


def _locked(layout: Layout) -> set[tuple[bytes, bytes]]:
    """Each package's name, with the text that locks its version."""
    content = b"".join(layout.lines)
    return {(x[1], x[0]) for form in conventions.LOCKED for x in re.finditer(form, content)}
