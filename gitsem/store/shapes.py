"""Whether a record has the shape that its readers rely on. Anybody may have pushed it."""

import re
from collections.abc import Callable
from typing import Any

# Above anything that gitsem writes: a plan file's size, and a branch name's.
_MOST_CHARACTERS, _MOST_IN_A_NAME = 64 << 10, 4096

# A test; a list of one shape, for each item; a dict of shapes, where "key?" may be absent or null.
Shape = Callable[[Any], object] | list[Any] | dict[str, Any]


def fits(value: object, shape: Shape) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return bool(shape(value))
    return isinstance(value, dict) and all(
        (key[-1] == "?" and value.get(key[:-1]) is None) or fits(value.get(key.rstrip("?")), part)
        for key, part in shape.items()
    )


def words(value: object) -> bool:
    """Whether it is text that is safe to show in quotes."""
    if not isinstance(value, str) or len(value) > _MOST_CHARACTERS:
        return False
    return value.isascii() or not re.search("[\ud800-\udc7f\udd00-\udfff]", value)  # no such byte


def name(value: object) -> bool:
    """Whether it is text that is safe to show unquoted: it cannot start a new line."""
    fitting = words(value) and len(str(value)) <= _MOST_IN_A_NAME
    return fitting and not re.search("[\0-\x1f\x7f]", str(value))


def oid(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value))


def number(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 2**53


def whole(value: object) -> bool:
    return isinstance(value, int) and number(value)


def flag(value: object) -> bool:
    return value in (True, False)


def among(*values: str) -> Shape:
    return lambda value: value in values


PLAN = {"goal": words, "touches": [words], "depends": [words], "tests": [words], "next": words}
