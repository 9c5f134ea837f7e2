"""Deciding whether new members of a container could stand in any order."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from gitsem.settle.formats import naming, node_types, nodes, ordering, toml_tables
from gitsem.settle.formats.line_lists import as_package

_REQUIRE = rb"(require|require_relative|autoload)\b"
_TAKES_A_SET = rb"(?i)(parametrize|each|set|choice|freeze|sorted)$"
_POSITIONAL_CLASS = rb"dataclass|NamedTuple|attr|define|frozen|Struct"


def holds(container: Node, added: Sequence[Node], *, language: str, file_name: str) -> bool:
    """Whether other new members could come before or after these, with no change of meaning."""
    above = added[0].prev_named_sibling if added else None
    if above and above.type in node_types.ANNOTATIONS:
        return False  # it would go to whichever comes first
    if is_enum(container):
        return _enum_is_explicit(container)
    if container.type in node_types.MAPS or _has_keys(container):
        has_names = all(member_names(container, member) for member in added)
        return has_names and not _is_ordered_map(container, added, file_name)
    if container.type in node_types.LISTS:
        return _list_is_free(container, language, file_name)
    if is_scope(container):
        are_declarations = all(_is_declaration(container, member, language) for member in added)
        return are_declarations and not _sets_a_name_again(container, added)
    return container.type in node_types.BODIES and all(map(_is_definition, added))


def member_names(container: Node, member: Node) -> list[bytes]:
    """What no two members of the container may share."""
    if container.type in ("import_from_statement", "named_imports", "export_clause"):
        return [naming.bound_name(member)]
    if container.type == "use_list":
        return naming.used_names(member)
    if member.type in node_types.TOML_TABLES:
        return [toml_tables.full_name(member)]
    if container.type in node_types.LISTS and not _has_keys(container):
        name = naming.of_list_item(member)
        is_a_package = re.search(r"(?i)dependencies|requires", _name_of(container, "") or "")
        return [as_package(name) if is_a_package else name]
    is_only_a_name = member.type.startswith("shorthand") or container.type == "set"
    if is_only_a_name or (container.type in node_types.ENUMS and not member.named_children):
        return [nodes.text(member)]
    value = member.child_by_field_name("value") if member.type == "block_mapping_pair" else None
    anchors = [nodes.text(x) for x in value.children if x.type == "anchor"] if value else []
    return [*naming.names(member), *naming.routes(member), *anchors]


def unique_value(container: Node, member: Node) -> bytes | None:
    """The member's value, if the container gives each of its members a different one."""
    number = _number(member)
    if is_enum(container):
        return number or nodes.text(nodes.value_of(member)) or None
    if number is None:
        return None
    numbers = list(filter(None, map(_number, nodes.members(container))))
    is_a_constant = is_scope(container) and all(name.isupper() for name in naming.names(member))
    is_a_numbering = len(numbers) == len(set(numbers)) >= (1 if is_a_constant else 3)
    return number if is_a_numbering else None


def _number(member: Node) -> bytes | None:
    """Its value if that is a whole number, in one spelling for `4`, `0x4u` and `(1 << 2)`."""
    value = nodes.text(nodes.value_of(member)).strip(b"() \t\r")
    if shift := re.fullmatch(rb"1[uUlL]* ?<< ?(\d{1,3})", value):
        return b"%d" % (1 << int(shift[1]))
    if not re.fullmatch(rb"-?\d\w*", value):
        return None
    try:
        return b"%d" % int(value.rstrip(b"uUlL"), 0)
    except ValueError:
        return value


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
            # A Rust enum with data has no numbers to rely on, unless it is compared by them.
            return not _has_positional_attribute(container.parent)
        value = nodes.text(nodes.value_of(member))
        if not value or re.search(rb"\b(auto\(|iota\b)", value):
            return False
    return True


def _has_keys(container: Node) -> bool:
    """Go writes maps and lists alike."""
    first = next((x for x in container.named_children if not nodes.is_comment(x)), None)
    return first is not None and first.type in ("keyed_element", "initializer_pair")


def _is_ordered_map(container: Node, added: Sequence[Node], file_name: str) -> bool:
    if added and added[0].type in node_types.TOML_TABLES and toml_tables.owner(added[0]):
        return True  # it must stay below its owner
    if any(member.type == "table_array_element" for member in added):
        names = [name.decode(errors="replace") for x in added for name in naming.names(x)]
        return any(ordering.is_ordered_list(name, [], in_data_file=True) for name in names)
    in_exports = any(naming.names(above) == [b"exports"] for above in nodes.ancestors(container))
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
    if len(set(items)) < len(items):
        return False  # an entry stands twice only where positions count
    if language == "yaml" and name == file_name:
        return False  # such as a playbook
    if language in ("c", "cpp") and not re.search(rb"\[\]|<", _declared_before(container)):
        return False  # the fields of a struct, or an array of a fixed size
    is_local = any(
        x.type in node_types.BODIES and not is_scope(x) for x in nodes.ancestors(container)
    )
    if is_local and not re.search(r"(?i)(s|list|table)$", name):
        return False  # in a function, only a plural tells a collection from a record
    in_data_file = language in ("json", "toml", "yaml")
    return not ordering.is_ordered_list(name, items, in_data_file=in_data_file)


def _declared_before(initializer: Node) -> bytes:
    declaration = next((x for x in nodes.ancestors(initializer) if "declaration" in x.type), None)
    return nodes.text(declaration).partition(b"{")[0]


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
        elif above.type in node_types.BODIES:
            return None  # it is returned, or looped over
        elif above.type not in node_types.WRAPPERS and (names := naming.names(above)):
            return names[0].decode(errors="replace") if len(names) == 1 else None
    return file_name


def _is_definition(member: Node) -> bool:
    """Whether it defines a function, a type, a test or a dependency, and runs nothing."""
    if member.type in node_types.ANNOTATIONS:
        return True
    for decorator in (child for child in member.children if child.type == "decorator"):
        if re.search(rb"(?i)middleware|before_|after_", nodes.text(decorator)):
            return False  # those are called in the order of their definition
    member = nodes.unwrapped(member)
    return member.type in node_types.DEFINITIONS or bool(naming.declared_by_call(member))


def _is_declaration(scope: Node, member: Node, language: str) -> bool:
    if _is_definition(member):
        return True
    member = nodes.unwrapped(member)
    if member.type in node_types.IMPORTS or member.type in ("export_statement", "export_clause"):
        has_only_effects = re.match(rb"""import\s*["']""", nodes.text(member)) and language != "go"
        may_hide_names = any(child.type == "wildcard_import" for child in member.children)
        return not has_only_effects and not may_hide_names
    if language == "ruby" and re.match(_REQUIRE, nodes.text(member)):
        return True
    if member.type == "macro_invocation":  # outside a function, Rust's can only define
        return True
    if member.type == "preproc_def" and re.match(rb"#\s*define\s+(_|\w+\s*$)", nodes.text(member)):
        return False  # a switch for the headers below it
    if re.match(rb"var _ [^=]+= \(\*\w+\)\(nil\)", nodes.text(member)):
        return True  # Go's way to assert that a type has an interface
    if naming.names(member) == [b"exports"]:
        return False  # it replaces what was exported above it
    if member.type not in node_types.VARIABLES or not naming.names(member):
        return False
    return not _is_positional_field(scope, member, language) and _runs_nothing(member)


def _sets_a_name_again(scope: Node, added: Sequence[Node]) -> bool:
    """Whether a variable gets a second value, or a function one more signature to try in turn."""
    kinds = node_types.VARIABLES | {"function_signature", "method_signature"}
    own = [x for x in added if nodes.unwrapped(x).type in kinds]
    if not own:
        return False
    others = {name for x in nodes.members(scope) if x not in added for name in naming.names(x)}
    return any(name in others for member in own for name in naming.names(member))


def _is_positional_field(scope: Node, member: Node, language: str) -> bool:
    """Whether its position decides a constructor's arguments, or a layout in memory."""
    owner = scope.parent
    if owner is None:
        return False
    if language in ("c", "cpp"):
        is_method = any(
            x.type == "function_declarator" and not nodes.text(x).startswith(b"(")  # a pointer
            for x in nodes.descendants(member)
        )
        return member.type == "field_declaration" and not is_method
    if language == "python":
        definition = owner.parent if owner.parent and owner.parent.type != "module" else owner
        heading = nodes.text(definition)[: scope.start_byte - definition.start_byte]
        return bool(re.search(_POSITIONAL_CLASS, heading))
    if language == "c_sharp":
        return owner.type == "struct_declaration" and member.type == "field_declaration"
    return language == "rust" and _has_positional_attribute(owner)


def _has_positional_attribute(item: Node | None) -> bool:
    """Whether a Rust type is laid out, or compared, in the order of its members."""
    above = item.prev_named_sibling if item else None
    while above and (above.type in node_types.ANNOTATIONS or nodes.is_comment(above)):
        if re.match(rb"#.*(repr\(|Ord\b)", nodes.text(above), re.DOTALL):
            return True
        above = above.prev_named_sibling
    return False


def _runs_nothing(variable: Node) -> bool:
    """Whether setting it calls no code, or it is an import or a constant by its name."""
    value = nodes.value_of(variable)
    if value is None or value.type in node_types.FUNCTIONS | node_types.DEFINITIONS:
        return True
    if re.match(_REQUIRE, nodes.text(value)) or all(x.isupper() for x in naming.names(variable)):
        return True
    if variable.type in ("field_declaration", "var_declaration", "var_spec"):
        return True  # the compiler orders or checks these
    return not any(node.type in node_types.EFFECTS for node in nodes.descendants(value))
