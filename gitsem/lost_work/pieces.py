"""A landing's file without each piece that the candidate rewrites, for its tests to be tried on."""

import re
from collections.abc import Sequence

from gitsem.lost_work.dropped import AddedLine
from gitsem.lost_work.model import MOST_PIECES
from gitsem.lost_work.reading import Reading
from gitsem.lost_work.versions import Versions
from gitsem.lost_work.words import RELATED, plain, tokens, words

_LITERALS = (r"(?<![\w.])\d[\w.]*", r"(?i)\b(?:true|false)\b", r""""[^"]*"|'[^']*'""")


def without_each(file: Versions, gone: Sequence[AddedLine]) -> list[bytes]:
    """One content for each statement. None at all if tests could not speak for some line."""
    gone = [addition for addition in gone if not file.now.is_remark(addition.at)]
    if len(gone) > 5 * MOST_PIECES or any(_is_beyond_tests(file, x) for x in gone):
        return []
    found = [_without(file, addition) for addition in gone]
    return [] if None in found else list(dict.fromkeys(x for x in found if x is not None))


def _is_beyond_tests(file: Versions, addition: AddedLine) -> bool:
    """Whether the line is left standing dead, or a literal in it is replaced by another."""
    line, edit = plain(file.now.lines[addition.at]), file.mine.removing.get(addition.at)
    key = "".join(line.split())
    if edit is None:
        return False
    if key in file.result.dead or any(key in plain(file.result.keys[at]) for at in edit.new):
        return True
    heir = edit.added.closest(file.now.lines[addition.at], RELATED)
    if heir is None and len(edit.new) != 1:
        return False
    new, put = plain(edit.added.lines[heir or 0]), set(map(plain, addition.put))
    for literal in _LITERALS:
        was, becomes = (words(tokens(" ".join(re.findall(literal, x)))) for x in (line, new))
        if (was - words(tokens(new))) & put and becomes - words(tokens(line)):
            return True
    return False


def _without(file: Versions, addition: AddedLine) -> bytes | None:
    """The line is turned back or taken out, or else its statement is. The file must still parse."""
    after, edit = file.after, addition.edit
    rows, row = after.reading.content.splitlines(keepends=True), after.rows[addition.landed_at]
    source = edit.removed.closest(after.lines[addition.landed_at], RELATED)
    if source is None and len(edit.old) == len(edit.new) == 1:
        source = 0
    tries = []
    if source is not None:
        older = plain(edit.removed.lines[source]).strip().encode()
        tries.append((row, row, _indented_as(rows[row], older)))
    syntax = after.reading.syntax
    around = [(a, b) for a, b in syntax.ends.items() if a <= row <= b] if syntax else []
    if not around or max(around)[0] != row:
        tries.append((row, row, b""))
    if around:
        first, last = max(around)
        is_python = file.shared.path.endswith(".py")
        tries.append((first, last, _indented_as(rows[first], b"pass") if is_python else b""))
    for first, last, instead in tries:
        content = b"".join([*rows[:first], instead, *rows[last + 1 :]])
        left = Reading(content, file.shared.path).syntax
        if not left or not left.has_error:
            return content
    return None


def _indented_as(row: bytes, code: bytes) -> bytes:
    return row.removesuffix(row.lstrip()) + code + b"\n"
