"""The literals by which a member may be told from its siblings: ids, codes and routes."""

import re
from collections.abc import Hashable, Iterator

from tree_sitter import Node

from gitsem.settle.formats import conventions, naming, node_types, nodes, spelling

_MARK = rb"""(?:@|\[)([\w.:]+)(?:\(\s*(?:\w+\s*[=:]\s*)?\w?(?:["']([^"']*)|(\d+))|\s*$)"""
_TELLS_NOTHING = rb"(?i)|true|false|yes|no|null|~|[\^~<>=v ]*\d+\.[\w.*-]+"  # flags and versions
_RECORDS = node_types.MAPS | node_types.LISTS | node_types.ARGUMENTS | node_types.SCOPES


def of_member(member: Node, *, in_an_enum: bool) -> Iterator[tuple[Hashable, bytes]]:
    """Each with its slot. A slot in which siblings repeat a value holds no ids, so a value that
    counts whatever its siblings do gets a slot of its own."""
    for mark, argument in marks(member):
        yield (mark, argument if argument.startswith(b"/") else b""), argument
    member = nodes.unwrapped(member)
    value = nodes.value_of(member) or member
    if in_an_enum and value != member:
        own = spelling.as_number(nodes.text(value)) or nodes.text(value).strip(b"\"'")
        yield own, own
    elif value != member and (plain := _literal(value)):
        yield spelling.as_number(plain), plain
    elif value != member and re.fullmatch(conventions.COMPUTED_NUMBER, nodes.text(value)):
        yield nodes.text(value).replace(b" ", b""), nodes.text(value)
    for key, number, name in re.findall(conventions.GO_TAG, nodes.text(nodes.field(member, "tag"))):
        yield key, number or name
    for position, field in enumerate(_fields(value)):
        if literal := _literal(nodes.value_of(field) or nodes.unwrapped(field)):
            yield (*naming.names(field),) or position, literal


def marks(member: Node) -> Iterator[tuple[bytes, bytes]]:
    """Its decorators that may register it, each with the name or the route that it is given.

    One such as `@app.before_request` has none: it adds to a list that is called in order.
    """
    for node in (member, *member.children):
        if node.type not in node_types.ANNOTATIONS | node_types.ANNOTATION_HOLDERS:
            continue
        for name, string, number in re.findall(_MARK, nodes.text(node), re.MULTILINE):
            if re.match(conventions.REGISTERS_NOTHING, name):
                continue
            is_dotted = node.type == "decorator" and b"." in name
            if string or number or (is_dotted and not _is_of_a_module(node, name)):
                yield name, string or number or b"@" + name


def _is_of_a_module(node: Node, name: bytes) -> bool:
    *_, root = nodes.ancestors(node)
    top = (root.child(index) for index in range(min(root.child_count, 100)))
    imports = (x for x in top if x and x.type == "import_statement")
    return any(name.partition(b".")[0] in naming.names(x) for x in imports)


def _fields(value: Node) -> list[Node]:
    """Those of a record, a tuple, a call or a class."""
    is_a_class = "class" in value.type
    record = nodes.field(value, "body" if is_a_class else "arguments") or value
    if value.type in node_types.CALLS and naming.declared_by_call(value):
        return []
    if value.type in node_types.CALLS or is_a_class or record.type in _RECORDS:
        return nodes.members(record)
    return []


def _literal(value: Node) -> bytes | None:
    if value.end_byte - value.start_byte > 200:
        return None
    written = nodes.text(value)
    if number := spelling.as_number(written):
        return None if number == b"0" else number
    is_text = "string" in value.type or "scalar" in value.type or "symbol" in value.type
    content = written.strip(b"\"'")
    return content if is_text and not re.fullmatch(_TELLS_NOTHING, content) else None
