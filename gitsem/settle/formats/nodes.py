"""Reading the nodes of a syntax tree: their lines, their names and their values."""

from collections.abc import Iterator

from tree_sitter import Node

from gitsem.settle.formats import node_types

_DECLARATORS = ("declarator", "_spec", "variable_declaration", "const_element")


def text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def is_comment(node: Node) -> bool:
    return "comment" in node.type.lower()


def is_docstring(node: Node) -> bool:
    """Whether it is, or is the text of, a string that is a statement by itself."""
    string = node.parent if node.type == "string_content" else node
    statement = string.parent if string and string.type == "string" else None
    return statement is not None and statement.type == "expression_statement"


def documents_a_variable(statement: Node) -> bool:
    """Whether it is a string below an assignment, as Python has them."""
    above = statement.prev_named_sibling
    is_a_string = statement.type == "expression_statement" and unwrapped(statement).type == "string"
    return is_a_string and above is not None and unwrapped(above).type == "assignment"


def members(container: Node) -> list[Node]:
    """Its named children, without comments and without what names the container itself."""
    found = [x for x in container.named_children if not is_comment(x) and not is_blank(x)]
    return found[1:] if container.type in node_types.NAMED_BY_FIRST_CHILD else found


def is_blank(node: Node) -> bool:
    return node.type == "CharData" and not text(node).strip()


def is_scope(container: Node) -> bool:
    if container.type in node_types.BODIES and container.parent:
        return container.parent.type in node_types.CLASSES
    return container.type in node_types.SCOPES


def is_body(container: Node) -> bool:
    """Whether its members run in order."""
    return container.type in node_types.BODIES and not is_scope(container)


def end_of(node: Node) -> tuple[int, int]:
    """The line and column at which its last token ends. Grammars add blanks and comments."""
    while tokens := [child for child in node.children if not is_comment(child)]:
        rest = text(node)[tokens[-1].end_byte - node.start_byte :]
        if rest.strip() and not is_comment(node.children[-1]):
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


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def value_of(node: Node) -> Node | None:
    """What a variable, an enum's member or a map's entry is set to."""
    node = unwrapped(node)
    if value := field(node, "value") or field(node, "right"):
        return unwrapped(value)
    if any(child.type in ("=", "=>") for child in node.children):
        return members(node)[-1]
    parts = [x for x in members(node) if x.type.endswith(_DECLARATORS)]
    return value_of(parts[0]) if parts else None


def descendants(node: Node) -> Iterator[Node]:
    todo = [node]
    while todo:
        current = todo.pop()
        yield current
        todo += current.named_children


def ancestors(node: Node) -> Iterator[Node]:
    """From the node's parent to the root."""
    while parent := node.parent:
        yield parent
        node = parent
