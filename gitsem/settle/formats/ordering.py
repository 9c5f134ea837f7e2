"""Telling by a list's name whether the order of its entries means something."""

import re
from collections.abc import Sequence

_ALWAYS_ORDERED = {
    "args",
    "argv",
    "chain",
    "cmd",
    "command",
    "entrypoint",
    "interceptors",
    "layers",
    "middleware",
    "middlewares",
    "migrations",
    "operations",
    "order",
    "ordered",
    "ordering",
    "passes",
    "path",
    "phases",
    "pipeline",
    "precedence",
    "priorities",
    "priority",
    "processors",
    "run",
    "script",
    "sequence",
    "stages",
    "steps",
    "urlpatterns",
}
# In a data file these are shell commands, run one after another.
_ORDERED_IN_DATA = {
    "after",
    "before",
    "build",
    "cmds",
    "commands",
    "deploy",
    "install",
    "post",
    "pre",
    "tasks",
}
_STEP = rb"""(?m)^[\s{]*"?(run|uses|shell|cmd|script)"?\s*[:=]"""
# The first match often wins in these. One that is kept sorted cannot rely on that.
_ORDERED_UNLESS_SORTED = {
    "backends",
    "extends",
    "filters",
    "handlers",
    "hooks",
    "loaders",
    "plugins",
    "presets",
    "routes",
    "rules",
    "transforms",
    "use",
}
_ORDERED_MAPS = {"middleware", "middlewares", "pipeline", "stages", "steps"}


def is_ordered_list(name: str, items: Sequence[bytes], *, in_data_file: bool) -> bool:
    words = _words(name)
    if words & _ALWAYS_ORDERED:
        return True
    if in_data_file and words & _ORDERED_IN_DATA and not words & {"requires", "dependencies"}:
        return True
    if in_data_file and any(re.search(_STEP, item) for item in items):
        return True
    if any(re.match(rb"""-?[\d.]+$|["']?--?\w|["']?!""", item) for item in items):
        return True  # numbers go by position, and so do options and negated patterns
    is_kept_sorted = len(items) >= 3 and list(items) == sorted(items, key=bytes.lower)
    return bool(words & _ORDERED_UNLESS_SORTED) and not is_kept_sorted


def is_ordered_map(name: str) -> bool:
    return bool(_words(name) & _ORDERED_MAPS)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
