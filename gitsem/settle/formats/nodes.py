"""Reading the nodes of a syntax tree: their lines, their names and their values."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from gitsem.settle.formats import node_types

_TEST_CALL = rb"(it|test|describe|context|specify|suite)(\.\w+)?$"
_NAMING_FIELDS = ("name", "key", "left", "property", "declarator", "field")


def text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def is_comment(node: Node) -> bool:
    return "comment" in node.type


def is_docstring(node: Node) -> bool:
    """Whether it is, or is the text of, a string that is a statement by itself."""
    string = node.parent if node.type == "string_content" else node
    statement = string.parent if string and string.type == "string" else None
    return statement is not None and statement.type == "expression_statement"


def members(container: Node) -> list[Node]:
    """Its named children, without comments and without what names the container itself."""
    found = [child for child in container.named_children if not is_comment(child)]
    has_a_head = container.type in node_types.TOML_TABLES | {"import_from_statement"}
    return found[1:] if has_a_head else found


def end_of(node: Node) -> tuple[int, int]:
    """The line and column at which its last token ends. Grammars add blanks and comments."""
    while tokens := [child for child in node.children if not is_comment(child)]:
        if text(node)[tokens[-1].end_byte - node.start_byte :].strip() and not is_comment(
            node.children[-1]
        ):
            break  # the rest is text of its own, as in a YAML block scalar
        node = tokens[-1]
    content = text(node).rstrip()
    row, column = node.start_point
    if b"\n" not in content:
        return row, column + len(content)
    return row + content.count(b"\n"), len(content.rpartition(b"\n")[2])


def unwrapped(node: Node) -> Node:
    """The definition within a decorator, an `export` and their like."""
    while node.type in node_types.WRAPPERS and (inner := members(node)):
        if node.child_by_field_name("source"):  # export ... from
            break
        node = inner[-1]
    return node


def names(node: Node) -> list[bytes]:
    """The names that a statement or a map's entry defines."""
    node = unwrapped(node)
    if node.type in node_types.IMPORTS or node.type == "export_statement":
        return _imported_names(node)
    if title := test_title(node):
        return [title]
    if node.type == "impl_item":
        return [text(node).partition(b"{")[0].strip()]
    if node.type in node_types.TOML_TABLES or (node.type == "pair" and not _field(node, "key")):
        return [_bare(node.named_children[0])]
    for field in _NAMING_FIELDS:
        if named := node.children_by_field_name(field):
            owner = text(_field(node, "receiver")).split()[-1:]  # of a method in Go
            return [b"".join([*owner, *_declared(name)]) for name in named]
    if node.type in node_types.VARIABLES | {"type_declaration", "var_spec_list"}:
        return [name for child in members(node) for name in names(child)]
    return []


def _declared(name: Node) -> list[bytes]:
    """C nests a name within its pointers and parameters."""
    while inner := _field(name, "declarator") or (
        name.type == "variable_declarator" and _field(name, "name")
    ):
        name = inner
    return [_bare(name)]


def _bare(node: Node) -> bytes:
    return text(node).strip(b"\"':")


def _field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def _imported_names(node: Node) -> list[bytes]:
    if node.type == "import_spec":
        return [text(_field(node, "name")).strip(b"_") or text(node)]
    if listed := node.children_by_field_name("name"):  # Python
        return [bound_name(name) for name in listed]
    specifiers = [x for x in descendants(node) if x.type.endswith("port_specifier")]
    clauses = [x for x in descendants(node) if x.type in ("import_clause", "namespace_import")]
    defaults = [x for clause in clauses for x in clause.children if x.type == "identifier"]
    return [bound_name(x) for x in (*specifiers, *defaults)] or [b" ".join(text(node).split())]


def bound_name(item: Node) -> bytes:
    """The name under which one item of an import is known."""
    return text(item).split()[-1]


def test_title(node: Node) -> bytes | None:
    """For a call such as `it("adds", ...)`, which defines a test."""
    if node.type not in node_types.CALLS:
        return None
    callee = text(_field(node, "function") or _field(node, "method"))
    arguments = _field(node, "arguments")
    if re.match(_TEST_CALL, callee) and arguments and arguments.named_children:
        return callee + b" " + _bare(arguments.named_children[0])
    return None


def value_of(node: Node) -> Node | None:
    """What a variable, an enum's member or a map's entry is set to."""
    node = unwrapped(node)
    for field in ("value", "right", "arguments"):
        if value := _field(node, field):
            return unwrapped(value)
    if node.type == "pair":  # TOML's has no fields
        return members(node)[-1]
    declarators = [x for x in members(node) if x.type.endswith(("declarator", "_spec"))]
    return value_of(declarators[0]) if declarators else None


def descendants(node: Node) -> Iterator[Node]:
    todo = [node]
    while todo:
        current = todo.pop()
        yield current
        todo += current.named_children


def ancestors(node: Node) -> Iterator[Node]:
    """From the node's parent to the root."""
    while node.parent:
        node = node.parent
        yield node
