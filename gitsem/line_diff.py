"""Which lines of one version of a file stand in another: a patience diff."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import AnyStr

_DEPTH = 12  # so that no input makes it quadratic
_MOST_PAIRS = 250_000  # of lines that are compared each with each

_Pairs = list[tuple[int, int]]


def matches(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> dict[int, int]:
    """For each line that is kept, its new number. Lines that each side has once match first."""
    found = {}
    todo = [(0, len(old), 0, len(new), _DEPTH)]
    while todo:
        i, i_end, j, j_end, depth = todo.pop()
        while i < i_end and j < j_end and old[i] == new[j]:
            found[i] = j
            i, j = i + 1, j + 1
        while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
            i_end, j_end = i_end - 1, j_end - 1
            found[i_end] = j_end
        if i == i_end or j == j_end or not depth:
            continue
        anchors: _Pairs = [(i + a, j + b) for a, b in _anchors(old[i:i_end], new[j:j_end])]
        for a, b in (*anchors, (i_end, j_end)) if anchors else ():
            if a > i and b > j:
                todo.append((i, a, j, b, depth - 1))
            i, j = a + 1, b + 1
        found.update(anchors)
    return found


def added(old: Iterable[AnyStr], new: Iterable[AnyStr]) -> set[AnyStr]:
    """The lines that stand more often than they did. Much cheaper than a diff."""
    before, after = Counter(old), Counter(new)
    return {line for line, count in after.items() - before.items() if count > before[line]}


def _anchors(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> _Pairs:
    places: dict[AnyStr, list[int]] = defaultdict(list)
    for j in reversed(range(len(new))):
        places[new[j]].append(j)
    count = Counter(old)
    once = [
        (i, places[line][0])
        for i, line in enumerate(old)
        if count[line] == 1 == len(places[line]) and line.strip()
    ]
    if once:
        return _rising(once)
    if len(old) * len(new) > _MOST_PAIRS:  # then the nth of a line goes with its nth
        return _rising([(i, places[line].pop()) for i, line in enumerate(old) if places[line]])
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return [(i + at, j + at) for i, j, size in blocks for at in range(size)]


def _rising(pairs: _Pairs) -> _Pairs:
    """The longest run of them that is in order on both sides."""
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        at = bisect_left(ends, j)
        ends[at : at + 1] = [j]
        lengths.append(at + 1)
    run: _Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(run):
            run.append(pair)
    return run[::-1]


def gaps(kept: dict[int, int], old_length: int, new_length: int) -> list[tuple[range, range]]:
    """Each run of lines between those matches, with the run that took its place."""
    found, old, new = [], 0, 0
    for i, j in (*sorted(kept.items()), (old_length, new_length)):
        if i > old or j > new:
            found.append((range(old, i), range(new, j)))
        old, new = i + 1, j + 1
    return found
