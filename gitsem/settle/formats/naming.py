"""The names that a node defines. Two sides must not both define one."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from gitsem.settle.formats import node_types
from gitsem.settle.formats.nodes import descendants, field, members, text, unwrapped

_TEST_CALL = rb"((it|test|describe|context|specify|suite)(\.\w+)?|t\.Run)$"
_RUBY_DEPENDENCY = rb"gem|add_(\w+_)?dependency"
_NAMING_FIELDS = ("name", "key", "left", "property", "declarator", "field", "designator")
_IDENTIFYING_KEYS = (b"id", b"name", b"key")


def names(node: Node) -> list[bytes]:
    """The names that a statement or a map's entry defines."""
    is_default = node.type == "export_statement" and any(x.type == "default" for x in node.children)
    if is_default:
        return [*_names(unwrapped(node)), b"default"]
    return _names(unwrapped(node))


def _names(node: Node) -> list[bytes]:
    if node.type in node_types.IMPORTS or node.type == "export_statement":
        return _imported_names(node)
    if declared := declared_by_call(node):
        return declared
    if node.type == "impl_item":
        return [text(node).partition(b"{")[0].strip()]
    if node.type == "macro_invocation":  # most define what their first word names
        first = members(node.named_children[-1])[:1]
        return [text(first[0] if first and first[0].type == "identifier" else node)]
    if node.type in node_types.TOML_TABLES or (node.type == "pair" and not field(node, "key")):
        return [_bare(node.named_children[0])]
    for naming_field in _NAMING_FIELDS:
        if named := node.children_by_field_name(naming_field):
            owner = b"".join(text(field(node, "receiver")).split()[-1:])  # of a method in Go
            return [owner + name for child in named for name in _declared(child) if name != b"_"]
    if node.type in node_types.VARIABLES | {
        "type_declaration",
        "var_spec_list",
        "event_field_declaration",
    }:
        return [name for child in members(node) for name in names(child)]
    return []


def _declared(name: Node) -> list[bytes]:
    if name.type == "function_declarator" and text(field(name, "declarator")).isupper():
        return [b"".join(text(name).split())]  # a macro, such as TEST(Suite, Name)
    if inner := field(name, "declarator"):  # C nests a name within its pointers and parameters
        return _declared(inner)
    if name.type == "variable_declarator" and (inner := field(name, "name")):
        return _declared(inner)
    if name.type in node_types.PATTERNS:
        bound = (field(part, "value") or field(part, "left") or part for part in members(name))
        return [found for part in bound for found in _declared(part)]
    return [_bare(name).replace(b'"', b"'").replace(b"module.exports", b"exports")]


def _bare(node: Node) -> bytes:
    return text(node).strip(b"\"':")


def _imported_names(node: Node) -> list[bytes]:
    whole = [b" ".join(text(node).split())]
    if node.type == "import_spec":
        return _go_package(node) or whole
    if node.type == "use_declaration":
        return used_names(field(node, "argument") or node)
    if node.type in ("import_declaration", "using_declaration"):
        if specs := [x for x in descendants(node) if x.type == "import_spec"]:
            return [name for spec in specs for name in _imported_names(spec)]
        return re.findall(rb"(\w+)\s*;", text(node)) or whole  # Java and C++
    if listed := node.children_by_field_name("name"):  # Python
        return [bound_name(name) for name in listed]
    specifiers = [x for x in descendants(node) if x.type.endswith("port_specifier")]
    clauses = [x for x in descendants(node) if x.type in ("import_clause", "namespace_import")]
    defaults = [x for clause in clauses for x in clause.children if x.type == "identifier"]
    return [bound_name(x) for x in (*specifiers, *defaults)] or whole


def _go_package(spec: Node) -> list[bytes]:
    if alias := text(field(spec, "name")):
        return [] if alias in (b"_", b".") else [alias]
    path = re.sub(rb"[/.]v\d+$", b"", text(field(spec, "path")).strip(b'"`'))
    return [path.rpartition(b"/")[2]]


def used_names(item: Node) -> list[bytes]:
    """The names that a part of Rust's `use` brings in."""
    listed = item if item.type == "use_list" else field(item, "list")
    if listed:
        return [name for member in members(listed) for name in used_names(member)]
    name = bound_name(item).rpartition(b"::")[2]
    return [text(item.parent) + text(item)] if name in (b"*", b"_", b"self") else [name]


def bound_name(item: Node) -> bytes:
    """The name under which one item of an import is known."""
    return text(item).split()[-1]


def packages_bound(statements: Sequence[Node]) -> set[bytes]:
    """The names that only Python's `import a.b` binds here. Any number of those share `a`."""
    imports = (x for x in statements if x.type == "import_statement")
    modules = [x for statement in imports for x in statement.children_by_field_name("name")]
    plain = {text(module) for module in modules if module.type == "dotted_name"}
    return {module.partition(b".")[0] for module in plain} - plain


def declared_by_call(node: Node) -> list[bytes]:
    """For a call that only declares: `it("adds", ...)`, or Ruby's `gem` and `attr_reader`."""
    if node.type in ("if_modifier", "unless_modifier"):
        node = field(node, "body") or node
    arguments = field(node, "arguments") if node.type in node_types.CALLS else None
    if not arguments or not (given := members(arguments)):
        return []
    method = text(field(node, "method"))
    callee = text(field(node, "function")) or method
    if re.match(_TEST_CALL, callee):
        return [callee + b" " + _bare(given[0])]
    if re.fullmatch(_RUBY_DEPENDENCY, method):
        return [b"gem " + _bare(given[0])]
    return [_bare(name) for name in given] if method.startswith(b"attr_") else []


def routes(node: Node) -> list[bytes]:
    """Its decorators that give it an address, as `@app.get("/users")` does."""
    decorators = (text(child) for child in node.children if child.type == "decorator")
    return [x.replace(b'"', b"'") for x in decorators if re.search(rb"""\(["']/""", x)]


def of_list_item(item: Node) -> bytes:
    """What tells it from the others: a record's id, a package's name, or else all of it."""
    item = unwrapped(item)
    if item.type in node_types.MAPS:
        for member in members(item):
            if member.named_children and _bare(member.named_children[0]) in _IDENTIFYING_KEYS:
                return _bare(member.named_children[-1])
    content = _bare(item)
    if package := re.match(rb"([\w.-]+)(\[.*\])? ?([<>]=?|[=~!]=) ?\d", content):
        content = package[1]
    elif setting := re.match(rb"([A-Z_][A-Z_\d]*)=", content):
        return setting[1]
    return content
