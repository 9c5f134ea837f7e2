"""Deciding whether new members of a container could stand in any order."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from gitsem.settle.formats import node_types, nodes, ordering

_REQUIRE = rb"(require|require_relative|autoload)\b"
_TAKES_A_SET = rb"(?i)(parametrize|each|set|choice|freeze|sorted)$"
_POSITIONAL_CLASS = rb"dataclass|NamedTuple|attr|define|frozen|Struct|repr\(|Ord\b"


def holds(container: Node, added: Sequence[Node], *, language: str, file_name: str) -> bool:
    """Whether other new members could come before or after these, with no change of meaning."""
    if is_enum(container):
        return _enum_is_explicit(container)
    if container.type in node_types.MAPS or _has_keys(container):
        has_names = all(member_names(container, member) for member in added)
        return has_names and not _is_ordered_map(container, added, file_name)
    if container.type in node_types.LISTS:
        return _list_is_free(container, language, file_name)
    if is_scope(container):
        return all(_is_declaration(container, member, language) for member in added)
    return container.type in node_types.BODIES and all(map(_is_definition, added))


def member_names(container: Node, member: Node) -> list[bytes]:
    """What no two members of the container may share."""
    if container.type in ("import_from_statement", "named_imports", "export_clause", "use_list"):
        return [nodes.bound_name(member)]
    if member.type == "table_array_element":  # many share one name
        return [b" ".join(nodes.text(member).split())]
    if container.type in node_types.LISTS and not _has_keys(container):
        content = nodes.text(nodes.unwrapped(member))
        package = re.match(rb"""["']([\w.-]+)(\[.*\])? ?[<>=~!]=? ?\d""", content)
        return [package[1].lower() if package else content.strip(b"\"'")]
    is_only_a_name = member.type.startswith("shorthand") or container.type == "set"
    if is_only_a_name or (container.type in node_types.ENUMS and not member.named_children):
        return [nodes.text(member)]
    return nodes.names(member)


def unique_value(container: Node, member: Node) -> bytes | None:
    """The member's value, if the container gives each of its members a different one."""
    value = nodes.text(nodes.value_of(member))
    if is_enum(container):
        return value or None
    if not _is_number(value):
        return None
    values = (nodes.text(nodes.value_of(sibling)) for sibling in nodes.members(container))
    numbers = list(filter(_is_number, values))
    is_a_numbering = len(numbers) == len(set(numbers)) >= 3
    return value if is_a_numbering else None


def _is_number(value: bytes) -> bool:
    return bool(re.fullmatch(rb"-?\d\w*|1 ?<< ?\d+", value.strip()))


def is_scope(container: Node) -> bool:
    if container.type in node_types.SCOPES:
        return True
    owner = container.parent.type if container.parent else ""
    return owner in ("class_definition", "class", "module", "singleton_class")


def is_enum(container: Node) -> bool:
    if container.type in node_types.ENUMS:
        return True
    bases = container.parent.child_by_field_name("superclasses") if container.parent else None
    return bool(re.search(rb"(Enum|Flag|Choices)\b", nodes.text(bases)))


def _enum_is_explicit(container: Node) -> bool:
    """Whether no member takes its number from its position."""
    for member in nodes.members(container):
        member = nodes.unwrapped(member)
        is_no_member = member.type in node_types.DEFINITIONS | node_types.ANNOTATIONS
        if is_no_member or member.type in ("string", "enum_body_declarations"):
            continue
        if member.type == "enum_variant" and member.child_by_field_name("body"):
            return True  # a Rust enum with data has no numbers to rely on
        value = nodes.text(nodes.value_of(member))
        if not value or re.search(rb"\b(auto\(|iota\b)", value):
            return False
    return True


def _has_keys(container: Node) -> bool:
    """Go writes maps and lists alike."""
    first = nodes.members(container)[:1]
    return any(member.type in ("keyed_element", "initializer_pair") for member in first)


def _is_ordered_map(container: Node, added: Sequence[Node], file_name: str) -> bool:
    if any(member.type == "table_array_element" for member in added):
        names = [name.decode(errors="replace") for x in added for name in nodes.names(x)]
        return any(ordering.is_ordered_list(name, [], in_data_file=True) for name in names)
    in_exports = any(nodes.names(above) == [b"exports"] for above in nodes.ancestors(container))
    if file_name == "package.json" and in_exports:  # the first condition that matches wins
        return not all(nodes.text(member).startswith(b'".') for member in added)
    return ordering.is_ordered_map(_name_of(container, file_name) or "")


def _list_is_free(container: Node, language: str, file_name: str) -> bool:
    name = _name_of(container, file_name)
    if name is None:
        return False
    items = [nodes.text(nodes.unwrapped(member)) for member in nodes.members(container)]
    if container.type == "tuple" and not (name.isupper() or name.startswith("__")):
        return False  # more likely a record
    in_data_file = language in ("json", "toml", "yaml")
    return not ordering.is_ordered_list(name, items, in_data_file=in_data_file)


def _name_of(container: Node, file_name: str) -> str | None:
    """The name that a list or a map is given; None if it is passed on or is part of a list."""
    for above in nodes.ancestors(container):
        if above.type in node_types.CALLS:
            callee = above.child_by_field_name("function") or above.named_children[0]
            if not re.search(_TAKES_A_SET, nodes.text(callee)):
                return None
            if re.search(rb"(parametrize|each)$", nodes.text(callee)):
                return "cases"
        elif above.type in node_types.LISTS and not _has_keys(above):
            return None
        elif above.type not in node_types.WRAPPERS and (names := nodes.names(above)):
            return names[0].decode(errors="replace")
    return file_name


def _is_definition(member: Node) -> bool:
    """Whether it defines a function, a type or a test, and runs nothing."""
    if member.type in node_types.ANNOTATIONS:
        return True
    for decorator in (child for child in member.children if child.type == "decorator"):
        if re.search(rb"(?i)middleware|before_|after_", nodes.text(decorator)):
            return False  # those are called in the order of their definition
    member = nodes.unwrapped(member)
    return member.type in node_types.DEFINITIONS or nodes.test_title(member) is not None


def _is_declaration(scope: Node, member: Node, language: str) -> bool:
    if _is_definition(member):
        return True
    member = nodes.unwrapped(member)
    if member.type in node_types.IMPORTS or member.type in ("export_statement", "export_clause"):
        has_only_effects = re.match(rb"""import\s*["']""", nodes.text(member)) and language != "go"
        return not has_only_effects
    if language == "ruby" and re.match(_REQUIRE + rb"|gem\b|attr_", nodes.text(member)):
        return True
    if member.type not in node_types.VARIABLES or not nodes.names(member):
        return False
    return not _is_positional_field(scope, member, language) and _runs_nothing(member)


def _is_positional_field(scope: Node, member: Node, language: str) -> bool:
    """Whether its position decides a constructor's arguments, or a layout in memory."""
    owner = scope.parent
    if owner is None:
        return False
    if language in ("c", "cpp"):
        is_method = any(x.type == "function_declarator" for x in nodes.descendants(member))
        return member.type == "field_declaration" and not is_method
    if language == "python":
        definition = owner.parent if owner.parent and owner.parent.type != "module" else owner
        heading = nodes.text(definition)[: scope.start_byte - definition.start_byte]
        return bool(re.search(_POSITIONAL_CLASS, heading))
    above = owner.prev_named_sibling if language == "rust" else None
    is_annotated = above is not None and above.type in node_types.ANNOTATIONS
    return is_annotated and bool(re.search(_POSITIONAL_CLASS, nodes.text(above)))


def _runs_nothing(variable: Node) -> bool:
    """Whether setting it calls no code, or it is an import or a constant by its name."""
    value = nodes.value_of(variable)
    if value is None or value.type in node_types.FUNCTIONS | node_types.DEFINITIONS:
        return True
    if re.match(_REQUIRE, nodes.text(value)) or all(x.isupper() for x in nodes.names(variable)):
        return True
    if variable.type in ("field_declaration", "var_declaration", "var_spec"):
        return True  # the compiler orders or checks these
    return not any(node.type in node_types.CALLS for node in nodes.descendants(value))
