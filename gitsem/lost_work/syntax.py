"""What a file's syntax tree says of its code: what never runs, and where each line stands."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from gitsem.lost_work import language_tables as tables
from gitsem.symbols.languages import Language

_DEEPEST = 150
_MAY_BE_NAMED = tables.DEFINITIONS | tables.ATTRIBUTES | tables.TABLES | tables.CALLS
_MAY_BE_NAMED |= tables.ENTRIES | tables.ASSIGNMENTS
_MAY_HOLD_DEAD_CODE = tables.BLOCKS | tables.GUARDS | tables.COLLECTIONS


class Place(NamedTuple):
    """Where a line stands."""

    holder: tuple[str, ...] = ()  # the names of the definitions around it, outermost first
    guards: tuple[str, ...] = ()  # the branches, loops and handlers around it, in the innermost


class Syntax:
    """Spans are ranges of bytes, and rows count from 0."""

    def __init__(self, language: Language, source: bytes, root: Node) -> None:
        self._language, self._source = language, source
        self._is_data = language.name in tables.DATA_FORMATS
        self.has_error = root.has_error
        self.remarks: list[range] = []  # comments and docstrings
        self.strings: list[range] = []
        self.dead: list[range] = []
        self.places: dict[int, Place] = {}
        self.senses: dict[int, set[tuple[str, bool]]] = {}  # each row's words: is it negated?
        self.ends: dict[int, int] = {}  # by row: the last row of the statement that begins there
        self._visit(root, Place(), is_negated=False, depth=0)

    def _text(self, node: Node | None) -> str:
        if node is None:
            return ""
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _visit(self, node: Node, place: Place, *, is_negated: bool, depth: int) -> None:
        kind, children, row = node.type, node.named_children, node.start_point[0]
        if kind in tables.COMMENTS or _is_docstring(kind, children):
            if not re.match(tables.DIRECTIVE, self._text(node)):
                self.remarks.append(range(*node.byte_range))
            return
        if kind in tables.STRING_PARTS and not self._is_data:
            self.strings.append(range(*node.byte_range))
        if not children or depth > _DEEPEST:
            self.places.setdefault(row, place)
            self.senses.setdefault(row, set()).add((self._text(node), is_negated))
            return
        if depth and kind in _MAY_BE_NAMED and (name := self._name(node)):
            place = Place((*place.holder, name))
        if kind in tables.OPERATIONS:
            is_negated ^= _operator(node) in tables.NEGATING
        if kind in _MAY_HOLD_DEAD_CODE and len(children) > 1:
            dead = (*self._unreachable(node, children), *self._shadowed(kind, children))
            self.dead += [range(*x.byte_range) for x in dead]
        is_guard = kind in tables.GUARDS
        condition = node.child_by_field_name("condition") if is_guard else None
        is_inverted = condition is not None and _operator(_unwrapped(condition)) in ("not", "!")
        otherwise = _otherwise(node) if is_guard else []
        for child in children:
            inner, negates = place, is_negated
            if is_guard and child == condition:
                negates = kind in tables.INVERTED_GUARDS
            elif is_guard:
                guard = "else" if (child in otherwise) != is_inverted else kind
                inner = place._replace(guards=(*place.guards, guard))
            elif kind == "navigation_expression" and child != children[0]:
                negates ^= _operator(children[0]) == "!"  # Kotlin's grammar has `(!a).b`
            if kind in tables.BLOCKS:
                self.ends.setdefault(child.start_point[0], child.end_point[0])
            self._visit(child, inner, is_negated=negates, depth=depth + 1)

    def _name(self, node: Node) -> str:
        """That of a definition, of a test such as `it("adds", ...)`, or of a section of data."""
        kind, field = node.type, node.child_by_field_name
        if kind in tables.ATTRIBUTES:
            owner = node.next_named_sibling
            while owner and owner.type in tables.ATTRIBUTES | tables.COMMENTS:
                owner = owner.next_named_sibling
            return self._name(owner) if owner and owner.type in tables.DEFINITIONS else ""
        if kind in tables.DEFINITIONS and (name := field("name") or field("declarator")):
            return self._text(name).partition("(")[0].strip("*& ")
        if kind in tables.TABLES:
            return self._text(node.named_children[0])
        if kind in tables.ENTRIES or kind in tables.ASSIGNMENTS:
            value = field("value") or field("right")
            is_section = self._is_data and value and value.end_point[0] > node.start_point[0]
            if is_section or (value and value.type in tables.FUNCTIONS):
                return self._text(node.named_children[0]).strip("\"'")
        if kind in tables.CALLS and (arguments := field("arguments")):
            given = arguments.named_children
            body = given and (field("block") or given[-1])
            if body and body.type in tables.FUNCTIONS and given[0].type in tables.STRINGS:
                return self._text(given[0]).strip("\"'`")
        return ""

    def _truth(self, node: Node | None) -> bool | None:
        """The value of a condition, if it is always the same."""
        if node is None:
            return None
        node = _unwrapped(node)
        if node.type not in tables.OPERATIONS:
            return tables.TRUTH.get(self._text(node))
        operator = _operator(node)
        operands = [_unwrapped(x) for x in node.named_children]
        values = [tables.TRUTH.get(self._text(x)) for x in operands]
        if operator in ("not", "!") and values[0] is not None:
            return not values[0]
        deciding = tables.DECIDED_BY.get(operator)
        return deciding if deciding in values else None

    def _unreachable(self, node: Node, children: Sequence[Node]) -> Iterator[Node]:
        if node.type in tables.BLOCKS:
            last = next((n for n, child in enumerate(children) if self._leaves(child)), None)
            if last is not None:
                yield from (x for x in children[last + 1 :] if x.type not in tables.REACHED_ANYWAY)
        elif node.type in tables.GUARDS:
            truth = self._truth(node.child_by_field_name("condition"))
            otherwise = _otherwise(node)
            if truth is not None and truth != (node.type in tables.INVERTED_GUARDS):
                yield from otherwise
            elif truth is not None:
                yield from (child for child in children if child not in otherwise)

    def _leaves(self, statement: Node) -> bool:
        """Whether nothing runs after it in its block."""
        node = _unwrapped(statement)
        if node.type in tables.CALLS or node.type in ("macro_invocation", "method_invocation"):
            return bool(re.match(tables.CALLS_THAT_END, self._text(node)))
        body = node.child_by_field_name("consequence")
        if body is None or node.type == "unless":
            return node.type in tables.JUMPS
        otherwise = _otherwise(node)
        if self._truth(node.child_by_field_name("condition")):
            return _jumps(body)
        is_exhaustive = bool(otherwise) and otherwise[-1].child_by_field_name("condition") is None
        return is_exhaustive and all(map(_jumps, (body, *otherwise)))

    def _shadowed(self, kind: str, children: Sequence[Node]) -> Iterator[Node]:
        """Those that a later one defines again, before anything has used them."""
        unused: dict[str, Node] = {}
        for child in children:
            name, is_run_now = self._defines(child)
            if unused and is_run_now and kind in tables.BLOCKS:
                said = self._text(child)
                if "(" in said:  # a call may read any attribute
                    unused = {x: unused[x] for x in unused if x.isidentifier() or x == name}
                for word in re.findall(r"[\w@$.]+", said.replace(name, "", 1)):
                    unused.pop(word, None)
                    unused.pop(word.strip("@.").partition(".")[0], None)
            if name in unused:
                yield unused[name]
            if name:
                unused[name] = child

    def _defines(self, statement: Node) -> tuple[str, bool]:
        """The name that it binds, if any, and whether the names in it are read there and then."""
        node = _unwrapped(statement)
        if len(declarators := node.children_by_field_name("declarator")) == 1:
            node = declarators[0] if declarators[0].type in tables.ASSIGNMENTS else node
        field = node.child_by_field_name
        if node.type in tables.ENTRIES and node.named_child_count > 1:
            return self._text(node.named_children[0]).strip("\"'"), False
        if node.type in tables.ASSIGNMENTS and any(x.type in ("=", ":=") for x in node.children):
            name = self._text(field("left") or field("name") or field("pattern"))
            is_plain = name != "_" and re.fullmatch(r"[\w@$.]+", name)
            return name if is_plain and (field("right") or field("value")) else "", True
        if node.type == "import_from_statement" and len(node.children_by_field_name("name")) == 1:
            return self._text(node).split()[-1].strip("()"), False
        if node.type not in tables.DEFINITIONS:
            return "", True
        definition = field("definition") or node
        head = self._source[node.start_byte : (field("name") or definition).start_byte]
        is_reopened = node.type in ("class", "module")
        is_one_of_several = re.search(rb"overload|register|etter|deleter|\b(get|set|static) ", head)
        if self._language.kin not in tables.REDEFINING or is_reopened or is_one_of_several:
            return "", False
        return ("self." if node.type == "singleton_method" else "") + self._name(definition), False


def _is_docstring(kind: str, children: Sequence[Node]) -> bool:
    """Or any other string that stands as a statement, apart from JavaScript's "use strict"."""
    if kind != "expression_statement" or len(children) != 1:
        return False
    return children[0].type in tables.STRINGS and (children[0].text or b"")[1:5] != b"use "


def _otherwise(guard: Node) -> list[Node]:
    """Its branches for when the condition fails. Kotlin's grammar gives them no field."""
    keywords = (x for x in guard.children if x.type == "else" and not x.is_named)
    after_else = [branch for x in keywords if (branch := x.next_named_sibling)]
    return guard.children_by_field_name("alternative") or after_else


def _jumps(branch: Node) -> bool:
    """Whether it ends with a return or the like."""
    while branch.type not in tables.JUMPS and branch.named_child_count:
        if branch.type not in tables.BLOCKS | tables.WRAPPERS | {"else_clause", "elif_clause"}:
            return False
        branch = branch.named_children[-1]
    return branch.type in tables.JUMPS


def _operator(node: Node) -> str:
    return next((child.type.replace(" ", "_") for child in node.children if not child.is_named), "")


def _unwrapped(node: Node) -> Node:
    while node.type in tables.WRAPPERS and node.named_child_count == 1:
        node = node.named_children[0]
    return node
