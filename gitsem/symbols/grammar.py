"""The one doorway to tree-sitter. Import it only to parse."""

import os
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder

import tree_sitter
from tree_sitter import Node

from gitsem.symbols.languages import Language

Match = dict[str, list[Node]]

_LINKS = "\n; Links\n"  # in a query file, what follows is not needed for an outline
_PATIENCE = 2.0  # seconds
_MOST_NODES = 200_000
_DEEPEST = 200
_CHUNK = 1 << 14


def parse(language: Language, source: bytes) -> Node | None:
    """The root of the syntax tree. None if it is huge, or takes too long, as errors can cause."""
    deadline, late = time.monotonic() + _PATIENCE, False

    def read(at: int, _: object) -> bytes:
        nonlocal late
        late = late or time.monotonic() > deadline
        return b"" if late else source[at : at + _CHUNK]

    root = tree_sitter.Parser(_grammar(language)).parse(read).root_node
    deadline = float("inf")  # a node's text is read the same way, whenever it is asked for
    return None if late or root.descendant_count > _MOST_NODES else root


def is_deeper(root: Node, *, than: int) -> bool:
    """Whether nodes stand in one another more than that many times."""
    level = [root]
    for depth in range(than):
        level = [x for node in level for x in node.children if x.descendant_count > than - depth]
    return bool(level)


def errors(root: Node) -> Iterator[Node]:
    """The parts that do not parse, and the tokens that are missing."""
    todo = [root] if root.has_error else []
    while todo:
        node = todo.pop()
        inner = [] if node.is_error else [x for x in node.children if x.has_error]
        todo += inner
        if not inner:
            yield node


def matches(language: Language, root: Node, *, links: bool) -> list[Match]:
    """The matches of the language's query, by pattern, so that a later one can overrule."""
    cursor = tree_sitter.QueryCursor(_query(language, links))
    cursor.set_max_start_depth(_DEEPEST)  # matching takes time quadratic in the depth
    found = cursor.matches(root)
    return [match for _, match in sorted(found, key=lambda pair: pair[0])]


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    module, _, function = language.grammar.partition(".")
    name = f"tree_sitter_{module}"
    # A grammar's __init__ imports importlib.resources, which takes longer than the write guard.
    package = PathFinder.find_spec(name)
    spec = package and PathFinder.find_spec(f"{name}._binding", package.submodule_search_locations)
    if spec and spec.loader and name not in sys.modules and (x := spec.loader.create_module(spec)):
        spec.loader.exec_module(x)
    else:
        x = __import__(name)
    return tree_sitter.Language(getattr(x, function)())


@cache
def _query(language: Language, links: bool) -> tree_sitter.Query:
    parts = []
    for name in language.queries:
        with open(os.path.join(os.path.dirname(__file__), "queries", f"{name}.scm")) as file:
            for_outline, _, for_links = file.read().partition(_LINKS)
        parts.append(for_links if links else for_outline)
    return tree_sitter.Query(_grammar(language), "\n".join(parts))
