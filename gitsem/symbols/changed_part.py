"""Proving that an edit leaves a file's names alone, by parsing only the paragraphs around it."""

import re
from collections.abc import Iterable
from itertools import takewhile

from gitsem.symbols.languages import Language
from gitsem.symbols.links import Links

_PARAGRAPH = re.compile(rb"\n\n(?=\S)")  # one begins at the margin, below a blank line
_CONDITIONAL = re.compile(rb"#[ \t]*(if|el|endif)")  # its other half may be outside the part
_LARGEST = 0.3  # of the file; a larger part saves too little to be worth a try


def offers_the_same(language: Language, old: bytes, new: bytes, *, whole: Links) -> bool:
    """False in any doubt. `whole` is the old file's links, which the part must agree with."""
    before, after = _PARAGRAPH.split(old), _PARAGRAPH.split(new)
    above = _count_equal(before, after)
    below = _count_equal(reversed(before[above:]), reversed(after[above:]))
    old_part, new_part = (b"\n\n".join(x[above : len(x) - below]) + b"\n" for x in (before, after))
    if len(new_part) > _LARGEST * len(new) or _CONDITIONAL.search(old_part + new_part):
        return False
    was, now = _read(language, old_part), _read(language, new_part)
    if not was or not now or was.package != now.package:
        return False
    first = 1 + sum(paragraph.count(b"\n") + 2 for paragraph in before[:above])
    lines = range(first, first + len(old_part.rstrip().splitlines()))
    return whole.terms(lines) == was.terms() == now.terms()


def _count_equal(one: Iterable[bytes], other: Iterable[bytes]) -> int:
    """How many paragraphs the two begin with alike."""
    pairs = zip(one, other, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _read(language: Language, part: bytes) -> Links | None:
    """None unless it parses by itself: an open bracket or comment reaches into the rest."""
    from gitsem.symbols import grammar, reader  # these load tree-sitter

    root = grammar.parse(language, part)
    if root is None or root.has_error:
        return None
    return reader.read_links(language, part, with_uses=False)
