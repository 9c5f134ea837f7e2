"""The names that a node defines. Two sides must not both define one."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from gitsem.settle.formats import conventions, node_types, nodes
from gitsem.settle.formats.nodes import descendants, field, members, text, unwrapped
from gitsem.settle.formats.spelling import as_key, as_list_item

_NAMING_FIELDS = ("name", "key", "left", "property", "declarator", "field", "designator")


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
    if node.type == "element":
        return [text(node.children[0].named_children[0])]
    if node.type in ("value_argument", "array_element_initializer"):
        return [_bare(node.children[0])] if len(members(node)) == 2 else []
    for naming_field in _NAMING_FIELDS:
        if named := node.children_by_field_name(naming_field):
            owner = b"".join(text(field(node, "receiver")).split()[-1:])  # of a method in Go
            return [owner + name for child in named for name in _declared(child) if name != b"_"]
    first = members(node)[:1] if node.type not in node_types.TOML_TABLES else node.named_children
    if node.type in node_types.NAME_FIRST and first and not _is_a_type(node, first[0]):
        return [_bare(first[0])]
    if node.type in node_types.GROUPS:
        return [name for child in members(node) for name in names(child)]
    return []


def _is_a_type(node: Node, first: Node) -> bool:
    """Only Kotlin's `variable_declaration` begins with its name."""
    return node.type == "variable_declaration" and (
        first.type != "identifier" or first == field(node, "type")
    )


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
    if argument := field(node, "argument"):  # Rust
        return used_names(argument)
    if node.type in ("namespace_use_declaration", "use_declaration", "import"):  # PHP and Kotlin
        return re.findall(rb"(\w+)\s*(?:[,;}]|$)", text(node)) or whole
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
    if re.match(conventions.TEST_CALL, callee):
        return [callee + b" " + _bare(given[0])]
    if re.fullmatch(conventions.RUBY_DEPENDENCY, method):
        return [b"gem " + _bare(given[0])]
    return [_bare(name) for name in given] if method.startswith(b"attr_") else []


def parameter_types(definition: Node) -> list[bytes] | None:
    """What tells a function from its overloads. None if it is no function."""
    while declarator := field(definition, "declarator"):
        if field(definition, "parameters"):
            break
        definition = declarator
    listed = next((x for x in definition.children if x.type in node_types.PARAMETER_LISTS), None)
    if listed is None:
        return None
    types = (field(x, "type") or (x.named_children or [x])[-1] for x in members(listed))
    return [b"".join(text(x).split()) for x in types]


def of_list_item(item: Node) -> bytes:
    """What tells it from the others: a record's id, a package's name, or else all of it."""
    item = unwrapped(item)
    if item.type == "element":
        found = re.match(conventions.XML_IDENTITY, text(item), re.DOTALL)
        identity = [b"".join(found.groups(b""))] if found else []
        return as_key(b" ".join([*names(item), *identity]))
    for member in members(item) if item.type in node_types.MAPS else ():
        parts = member.named_children
        if parts and _bare(parts[0]) in conventions.IDENTIFYING_KEYS:
            return _bare(parts[-1])
    return as_list_item(_bare(item))


def of_member(container: Node, member: Node) -> list[bytes]:
    """What no two members of the container may share."""
    if container.type == "use_list":
        return used_names(member)
    if container.type in node_types.IMPORT_LISTS:
        return [bound_name(member)]
    if container.type in node_types.LISTS and not has_keys(container):
        return [of_list_item(member)]
    if container.type in node_types.ARGUMENTS:
        is_keyword = member.type in node_types.KEYWORDS | node_types.DEFAULTED_PARAMETERS
        return names(member) if is_keyword else []
    is_only_a_name = member.type.startswith("shorthand") or container.type == "set"
    if is_only_a_name or (container.type in node_types.ENUMS and not member.named_children):
        return [text(member)]
    if container.type not in node_types.MAPS | node_types.LISTS:
        return names(member)
    key = field(member, "key")
    is_a_variable = key is not None and key.type.endswith(("identifier", "literal_element"))
    if is_a_variable and not text(key).startswith(b'"'):
        return names(member)
    value = field(member, "value") if member.type == "block_mapping_pair" else None
    anchors = [text(x) for x in value.children if x.type == "anchor"] if value else []
    return [*map(as_key, names(member)), *anchors]


def has_keys(container: Node) -> bool:
    """Go, C and PHP write maps and lists alike."""
    for index in range(container.named_child_count):
        first = container.named_child(index)
        if first and "comment" not in first.type:
            return first.type in node_types.KEYED or any(x.type == "=>" for x in first.children)
    return False


def styled(rule: Node) -> list[bytes]:
    """For each property that a CSS rule sets, a pattern: its family, the id and the element."""
    selectors = text(rule.children[0]) if rule.type == "rule_set" else b""
    subject = re.fullmatch(rb"(?:[^,(]*[\s>+~])?([a-z]\w*)?(#[\w-]+)?(?:[.:]+[\w-]+)*", selectors)
    element, id_ = subject.groups(b"") if subject else (b"", b"")
    if any(x.type == "rule_set" for x in descendants(rule) if x != rule):
        element = id_ = b""
    found = []
    for name in (text(x).lower() for x in descendants(rule) if x.type == "property_name"):
        word = name if name.startswith(b"--") else re.sub(rb"^-\w+-|-.*", b"", name)
        family = conventions.CSS_FAMILIES.get(word, word)
        found.append(b"*" if name == b"all" else b"%s %s*%s" % (family, id_, element))
    return found


def exact(container: Node, member: Node, name: bytes, language: str, *, in_a_set: bool) -> bytes:
    """The name as its reader compares it, if a second member of that name is certainly a fault."""
    inner, above = unwrapped(member), member.prev_named_sibling
    if container.type in node_types.IMPORT_LISTS or (above and above.type == "attribute_item"):
        return b""
    if inner.type in node_types.DEFINITIONS - node_types.VARIABLES:
        is_an_extension = b"." in text(inner).partition(b"(")[0]
        is_known_by_name = language == "php" or (language == "kotlin" and not is_an_extension)
        return name if is_known_by_name else b""  # gitsem.symbols reads the other languages
    if container.type in node_types.LISTS and not has_keys(container):
        is_versioned = re.match(conventions.ONE_VERSION, text(member), re.DOTALL)
        return name if is_versioned and not re.search(conventions.QUALIFIED, text(member)) else b""
    if nodes.is_scope(container):
        is_a_variable = inner.type in node_types.VARIABLES and language not in ("c", "cpp")
        value = text(nodes.value_of(inner))
        builds_on_itself = re.search(rb"(?<![\w.])%s\b" % re.escape(name), value)
        return name if is_a_variable and not builds_on_itself else b""
    if container.type in node_types.BODIES or member.type == "table_array_element":
        return b""
    written = name if in_a_set or member.type == "table" else b"".join(names(member)[:1])
    return b"" if written in (b"<<", b"//") or name.startswith(b"&") else written
