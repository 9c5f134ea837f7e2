"""Source code, JSON, TOML and YAML, as tree-sitter reads them."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property

from tree_sitter import Node

from gitsem.settle.formats import free_order, naming, node_types, nodes, toml_tables
from gitsem.settle.formats.layout import Entry, InlineList, Layout, Place

_SEPARATORS = (",", ";")
# These mean something only at the top of a file, or in turn, as the examples of a doctest do.
_KEEPS_ITS_PLACE = rb"\s*(#!|//!|/\*!|#.*coding[:=]|from __future__ |//go:build|# frozen_|>>> )"
_JUMP = rb"\s*(return|raise|throw|break|continue|goto)\b"


class SyntaxTree(Layout):
    has_commas = True

    def __init__(self, lines: Sequence[bytes], root: Node, language: str, file_name: str) -> None:
        super().__init__(lines)
        self._root, self._language, self._file_name = root, language, file_name
        self.is_program = language not in ("json", "toml", "yaml")
        self._entries: dict[tuple[int, int], list[Entry] | None] = {}

    @cached_property
    def _ranks(self) -> dict[int, bytes]:
        return toml_tables.ranks(self._root)

    def _token(self, line: int, *, last: bool = False) -> Node | None:
        """The first or the last token on the line; None if it is blank."""
        content = self.lines[line]
        if not content.strip():
            return None
        column = len(content.rstrip()) - 1 if last else len(content) - len(content.lstrip())
        return self._root.descendant_for_point_range((line, column), (line, column + 1))

    def _is_comment_line(self, line: int) -> bool:
        token = self._token(line)
        return token is not None and any(map(nodes.is_comment, (token, token.parent or token)))

    def _code_token(self, lines: range, *, last: bool) -> Node | None:
        """The same, of the first of these lines that has code on it."""
        for line in lines:
            if self.lines[line].strip() and not self._is_comment_line(line):
                return self._token(line, last=last)
        return None

    def place(self, line: int) -> Place | None:
        token = self._token(line)
        if token is None or self._is_comment_line(line):
            return None
        enclosing = [
            (node.type, *_own_name(node))
            for node in nodes.ancestors(token)
            if node.start_point.row < line and _has_a_head(node)
        ]
        return (*reversed(enclosing), *self._labels_over(token))

    def _labels_over(self, token: Node) -> list[bytes]:
        """What governs the token without enclosing it: `private`, or TOML's `[[array]]`."""
        found = []
        for node in (token, *nodes.ancestors(token)):
            if node.type in node_types.TOML_TABLES and (owner := toml_tables.owner(node)):
                found.append(toml_tables.full_name(owner))
            elif (
                self._language in ("ruby", "cpp")
                and node.parent
                and free_order.is_scope(node.parent)
            ):
                above = [x for x in node.parent.children if x.start_byte <= node.start_byte]
                found += [nodes.text(x) for x in above if _is_access_label(x)][-1:]
        return found

    def container_at(self, gap: int) -> Hashable | None:
        above = self._code_token(range(gap - 1, -1, -1), last=True)
        below = self._code_token(range(gap, len(self.lines)), last=False)
        if above is None or below is None:
            return self._root.id
        shared = self._root.descendant_for_byte_range(above.start_byte, below.end_byte)
        if shared is None:
            return None
        if shared.type in node_types.CONTAINERS or nodes.is_docstring(shared):
            return shared.id
        if shared.type in ("decorated_definition", "stream"):
            return shared.id
        # Between a head and its body, or between two clauses of an `if` or a `try`.
        following = next((x for x in shared.children if x.end_byte >= below.end_byte), None)
        if following is None:
            return None
        is_body = following.type in node_types.BODIES or following.type == "block_node"
        is_clause = following.type.startswith(
            ("elif", "else", "except", "finally", "rescue", "end")
        )
        return following.id if is_body or is_clause else None

    def entries(self, start: int, end: int) -> list[Entry] | None:
        if (start, end) not in self._entries:
            self._entries[start, end] = self._find_entries(start, end)
        return self._entries[start, end]

    def _find_entries(self, start: int, end: int) -> list[Entry] | None:
        if any(re.match(_KEEPS_ITS_PLACE, line) for line in self.lines[start:end]):
            return None
        container, inside = self._children_on(start, end)
        if nodes.is_docstring(container) or nodes.is_comment(container) or not inside:
            is_prose = nodes.is_docstring(container) or self.container_at(start) is not None
            return [] if is_prose and self._holds_no_code(container, start, end) else None
        for child in inside:
            sticks_out = child.start_point.row < start or nodes.end_of(child)[0] >= end
            if sticks_out or not (child.is_named or child.type in _SEPARATORS):
                return None
        added = [child for child in inside if child.is_named and child.type != "empty_statement"]
        if not added or added[-1].type in node_types.ANNOTATIONS:
            return None
        if not free_order.holds(
            container, added, language=self._language, file_name=self._file_name
        ):
            return None
        return self._as_entries(container, added, start)

    def _children_on(self, start: int, end: int) -> tuple[Node, list[Node]]:
        """The innermost node that has code outside these lines, and its children on them."""
        node = self._root
        while True:
            inside = [
                child
                for child in node.children
                if child.start_point.row < end
                and child.end_point.row >= start
                and not nodes.is_comment(child)
                and nodes.text(child).strip()
                and nodes.end_of(child)[0] >= start
            ]
            if len(inside) != 1:
                return node, inside
            [only] = inside
            is_within = only.start_point.row >= start and nodes.end_of(only)[0] < end
            if is_within and only.type != "statement_list":  # Go's has no brackets of its own
                return node, inside
            node = only

    def _holds_no_code(self, container: Node, start: int, end: int) -> bool:
        if nodes.is_docstring(container):
            return True
        return self._code_token(range(start, end), last=False) is None

    def _as_entries(self, container: Node, added: Sequence[Node], start: int) -> list[Entry]:
        is_rust_struct = (container.type, self._language) == ("field_declaration_list", "rust")
        has_commas = is_rust_struct or container.type in node_types.WITH_COMMAS
        found: list[Entry] = []
        for member in added:
            if member.type in node_types.ANNOTATIONS:
                continue  # it goes with the next
            head, (last, column) = member.start_point.row, nodes.end_of(member)
            has_leading_comma = self.lines[head].lstrip().startswith(b",")
            is_one_line = head == last
            entry = Entry(
                start=found[-1].end if found else start,
                end=last + 1,
                head=head,
                comma_at=(last, column) if has_commas and not has_leading_comma else None,
                value=free_order.unique_value(container, member),
                is_compact=is_one_line
                and nodes.unwrapped(member).type not in node_types.DEFINITIONS,
                rank=self._ranks.get(member.id),
            )
            is_a_part = member.type in node_types.TOML_TABLES and toml_tables.owner(member)
            if found and (head < found[-1].end or is_a_part):  # these move together
                earlier = found.pop()
                entry = entry._replace(
                    start=earlier.start,
                    head=earlier.head,
                    rank=earlier.rank,
                    is_compact=entry.is_compact and not is_a_part,
                )
            found.append(entry)
        return found

    def names(self, edited: Collection[int]) -> Counter[Hashable]:
        containers = {self._root.id: self._root}
        for token in filter(None, map(self._token, edited)):
            containers |= {
                x.id: x for x in nodes.ancestors(token) if x.type in node_types.CONTAINERS
            }
        found: Counter[Hashable] = Counter()
        for container in containers.values():
            where = tuple(name for x in nodes.ancestors(container) for name in _own_name(x))
            defined = Counter((where, name) for name in _defined_in(container))
            found |= defined  # the larger count, since containers without names look alike
        return found

    def introduces_next(self, line: int) -> bool:
        if re.match(_KEEPS_ITS_PLACE, self.lines[line]):
            return False
        return self._is_comment_line(line) or self.lines[line].lstrip().startswith((b"@", b"#["))

    def is_a_jump(self, line: int) -> bool:
        return self.is_program and bool(re.match(_JUMP, self.lines[line]))

    def lists_on(self, line: int) -> list[InlineList]:
        content, found = self.lines[line], []
        for node in self._nodes_on(line):
            if node.type not in node_types.WITH_COMMAS:
                continue
            items = nodes.members(node)
            if not free_order.holds(
                node, items, language=self._language, file_name=self._file_name
            ):
                continue
            inside_brackets = node.end_point.column - 1
            first = items[0].start_point.column if items else inside_brackets
            last = items[-1].end_point.column if items else inside_brackets
            separator = b""
            if len(items) > 1:
                separator = content[items[0].end_point.column : items[1].start_point.column]
            texts = [nodes.text(item) for item in items]
            unique = [_unique_parts(node, item) for item in items]
            found.append(InlineList(content[:first], texts, content[last:], separator, unique))
        return found

    def lists_around(self, edited: Collection[int]) -> list[list[bytes]]:
        found: dict[int, Node] = {}
        for line in edited:
            if token := self._token(line):
                near = (*nodes.ancestors(token), *self._nodes_on(line))
                found |= {node.id: node for node in near if node.type in node_types.LISTS}
        return [[nodes.text(item) for item in nodes.members(node)] for node in found.values()]

    def _nodes_on(self, line: int) -> list[Node]:
        """Those that begin and end on the line."""
        found, todo = [], [self._root]
        while todo:
            node = todo.pop()
            if node.start_point.row == node.end_point.row:
                found.append(node)
            todo += [x for x in node.named_children if x.start_point.row <= line <= x.end_point.row]
        return found


def _unique_parts(container: Node, member: Node) -> set[tuple[str, bytes]]:
    parts = {("name", name) for name in free_order.member_names(container, member)}
    if value := free_order.unique_value(container, member):
        parts.add(("value", value))
    return parts


def _is_access_label(node: Node) -> bool:
    is_a_word = node.type in ("identifier", "access_specifier")
    return is_a_word and nodes.text(node) in (
        b"public",
        b"protected",
        b"private",
        b"module_function",
    )


def _has_a_head(node: Node) -> bool:
    """Whether it begins with something of its own, rather than with whichever child is first."""
    if node.type in node_types.TOML_TABLES:
        return True
    return node.type not in node_types.CONTAINERS and node.type not in node_types.WRAPPERS


def _own_name(node: Node) -> list[bytes]:
    if node.type in node_types.TOML_TABLES:
        return [toml_tables.full_name(node)]
    is_a_group = node.type in node_types.IMPORTS or node.type == "var_declaration"
    return naming.names(node)[:1] if _has_a_head(node) and not is_a_group else []


def _defined_in(container: Node) -> list[bytes]:
    members = nodes.members(container)
    if container.type in node_types.BODIES and not free_order.is_scope(container):
        # In a body, a variable may well be set twice.
        members = [x for x in members if nodes.unwrapped(x).type not in node_types.VARIABLES]
    names = [name for member in members for name in free_order.member_names(container, member)]
    return [*names, *naming.packages_bound(members)]
