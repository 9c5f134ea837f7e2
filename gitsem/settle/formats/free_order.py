"""The evidence that new members of a container could stand in any order."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tree_sitter import Node

from gitsem.settle.formats import conventions, naming, node_types, nodes
from gitsem.settle.formats.layout import LONG


def holds(container: Node, added: Sequence[Node], language: str, file_name: str) -> bool:
    """Whether other new members could come before or after these, with no change of meaning."""
    above = added[0].prev_named_sibling if added else None
    if above and above.type in node_types.ANNOTATIONS:
        return False  # it would go to whichever comes first
    if language == "css":  # whether two can meet is a matter of their addresses
        return all(member.type in ("rule_set", "declaration") for member in added)
    if is_enum(container):
        return language == "php" or _enum_is_explicit(container)  # PHP's have no numbers
    if container.type in node_types.ARGUMENTS:
        return all(_goes_by_name(container, member) for member in added)
    if container.type in node_types.LISTS and not naming.has_keys(container):
        return is_a_set(container, file_name) or bool(ranks(nodes.members(container), added))
    if container.type in node_types.MAPS | node_types.LISTS:
        has_names = all(naming.of_member(container, member) for member in added)
        return has_names and all(_is_free_key(container, x, file_name) for x in added)
    is_bazel = container.type == "module" and re.fullmatch(conventions.BAZEL_FILE, file_name)
    if is_bazel and all(re.match(conventions.BAZEL_DECLARATION, nodes.text(x)) for x in added):
        return True
    if nodes.is_scope(container):
        are_free = all(_is_declaration(container, member, language) for member in added)
    else:
        are_free = nodes.is_body(container) and all(is_free_statement(container, x) for x in added)
    return are_free and not _sets_a_name_again(container, added)


def is_a_set(container: Node, file_name: str) -> bool:
    """Whether the language or the file's format says that each member stands by itself."""
    if container.type in node_types.IMPORT_LISTS or container.type == "set":
        return True
    if container.type in node_types.MAPS:
        return bool(conventions.DEPENDENCY_TABLES.fullmatch(_path(container, file_name)))
    if container.type not in node_types.LISTS:
        return False
    items = (nodes.text(nodes.unwrapped(x)) for x in nodes.members(container))
    if any(re.match(rb"""(- +)?["']?[!-]""", item) for item in items):
        return False  # an exception or an option applies to what stands beside it
    if conventions.UNORDERED_LISTS.fullmatch(_path(container, file_name)):
        return True
    return are_test_cases(container, file_name) or _is_given_to(container, conventions.MAKES_A_SET)


def are_test_cases(container: Node, file_name: str) -> bool:
    if file_name.endswith("_test.go") and container.parent:
        return nodes.text(nodes.field(container.parent, "type")).startswith(b"[]struct")
    return _is_given_to(container, conventions.RUNS_EACH_CASE)


def _is_given_to(container: Node, callees: bytes) -> bool:
    call = container.parent.parent if container.parent else None
    return bool(call and re.match(callees, nodes.text(nodes.field(call, "function"))))


def ranks(members: Sequence[Node], added: Sequence[Node]) -> dict[Node, bytes]:
    """What each member is sorted by, if those around the added ones are many and kept sorted.

    Digits do not count: a list that is in order by its numbers is a sequence.
    """
    if not added or len(members) - len(added) < LONG:
        return {}
    first, last = members.index(added[0]), members.index(added[-1])
    members = members[max(first - 2 * LONG, 0) : last + 1 + 2 * LONG]
    names = [naming.of_list_item(member) for member in members]
    for keys in ([name.lower() for name in names], names):
        without_digits = [re.sub(rb"\d+", b"", key) for key in keys]
        if keys == sorted(keys) and sum(a < b for a, b in pairwise(without_digits)) >= LONG:
            return dict(zip(members, keys, strict=True))
    return {}


def _path(container: Node, file_name: str) -> str:
    """See conventions.py. A list that is passed on, or is part of a list, has no keys."""
    keys: list[bytes] = []
    for node in (container, *nodes.ancestors(container)):
        callee = nodes.text(nodes.field(node, "function"))
        if node.type in node_types.CALLS and not re.match(conventions.KEEPS_A_LIST, callee):
            return ""
        if node.type not in node_types.WRAPPERS:
            keys += naming.names(node)[:1]
    return f"{file_name}:{b'.'.join(reversed(keys)).decode(errors='replace')}"


def _is_free_key(container: Node, member: Node, file_name: str) -> bool:
    if member.type in node_types.TOML_TABLES:
        path = _path(member, file_name)
        is_part_of_a_lock = file_name.endswith(".lock")
        is_known = is_part_of_a_lock or conventions.UNORDERED_LISTS.fullmatch(path)
        return member.type == "table" or bool(is_known)
    if re.match(r"package\.json:(exports|imports)\b", _path(container, file_name)):
        return nodes.text(member).startswith((b'".', b'"#'))  # of conditions, the first wins
    return True


def _goes_by_name(container: Node, member: Node) -> bool:
    if member.type in node_types.DEFAULTED_PARAMETERS:
        return True  # the calls are looked at afterwards
    return bool(naming.of_member(container, member))


def is_free_statement(body: Node, statement: Node) -> bool:
    return is_definition(statement) or _is_an_attribute(body, statement)


def _is_an_attribute(body: Node, statement: Node) -> bool:
    """Whether it sets an attribute in a constructor, and calls nothing."""
    owner = body.parent or body
    name = nodes.text(nodes.field(owner, "name"))
    if owner.type != "constructor_declaration" and name not in conventions.CONSTRUCTORS:
        return False
    statement = nodes.unwrapped(statement)
    target = nodes.text(nodes.field(statement, "left"))
    is_own = re.fullmatch(conventions.OWN_ATTRIBUTE, target)
    return bool(is_own) and statement.type in node_types.VARIABLES and not _has_effects(statement)


def _has_effects(node: Node) -> bool:
    effects = (x for x in nodes.descendants(node) if x.type in node_types.EFFECTS)
    return not all(re.fullmatch(conventions.MAKES_AN_EMPTY_ONE, nodes.text(x)) for x in effects)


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
        value = nodes.text(nodes.value_of(member) or nodes.field(member, "arguments"))
        if not value or re.search(rb"\b(auto\(|iota\b)", value):
            return False
    return True


def is_definition(member: Node) -> bool:
    """Whether it defines a function, a type, a test or a dependency, and runs nothing."""
    if member.type in node_types.ANNOTATIONS:
        return True
    member = nodes.unwrapped(member)
    if member.type == "property_declaration" and nodes.field(member, "accessors") is None:
        return False  # a variable, in Kotlin
    return member.type in node_types.DEFINITIONS or bool(naming.declared_by_call(member))


def _is_declaration(scope: Node, member: Node, language: str) -> bool:
    if is_definition(member) or nodes.documents_a_variable(member):
        return True
    member = nodes.unwrapped(member)
    if member.type in node_types.IMPORTS or member.type in ("export_statement", "export_clause"):
        has_only_effects = re.match(rb"""import\s*["']""", nodes.text(member)) and language != "go"
        may_hide_names = any(child.type == "wildcard_import" for child in member.children)
        return not has_only_effects and not may_hide_names
    if language == "ruby" and re.match(conventions.REQUIRE, nodes.text(member)):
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
    others = {name for x in set(nodes.members(scope)) - set(added) for name in naming.names(x)}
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
        return bool(re.search(conventions.POSITIONAL_CLASS, heading))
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
    is_a_constant = all(name.isupper() for name in naming.names(variable))
    if is_a_constant or re.match(conventions.REQUIRE, nodes.text(value)):
        return True
    if variable.type in ("field_declaration", "var_declaration", "var_spec"):
        return True  # the compiler orders or checks these
    return not _has_effects(value)
