"""Whether any Python code passes a function an argument by its position."""

import re
from collections.abc import Callable, Iterable, Sequence

from gitsem.symbols import languages

Sources = Callable[[bytes], Iterable[bytes]]  # both sides' Python files that have this word


def may_reach(sources: Sources, function: Sequence[bytes], position: int) -> bool:
    """`function` is its name, after those of what encloses it. Positions count from 0."""
    from gitsem.settle.formats import nodes
    from gitsem.symbols import grammar  # prose is settled without a parser

    is_a_constructor = len(function) > 1 and function[-1] in (b"__init__", b"__new__")
    names = [function[-2] if is_a_constructor else function[-1]]
    inner = (function[-1], b"cls") if is_a_constructor else ()
    python = languages.of(".py")
    for name in names:  # it grows by each alias and subclass
        for source in sources(name):
            root = grammar.parse(python, source) if python else None
            if root is None or root.has_error or name.startswith(b"__") or len(names) > 50:
                return True
            other = rb"\b%s +as +(\w+)|(\w+) *= *[\w.]*\b%s\b(?!\()|class +(\w+)\([^:]*\b%s\b"
            names += {*map(b"".join, re.findall(other % ((name,) * 3), source))} - {*names}
            for call in (x for x in nodes.descendants(root) if x.type == "call"):
                callee = nodes.text(nodes.field(call, "function")).rpartition(b".")[2]
                given = [x.type for x in nodes.members(call.children[-1])]
                count = sum(x not in ("keyword_argument", "dictionary_splat") for x in given)
                is_unknown = "list_splat" in given and callee == name
                if is_unknown or (callee in (name, *inner) and count > position):
                    return True
    return False
