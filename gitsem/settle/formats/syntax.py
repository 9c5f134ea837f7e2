"""Source code, JSON, TOML, YAML and XML, as tree-sitter reads them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import groupby, pairwise, takewhile

from tree_sitter import Node

from gitsem.settle.formats import (
    conventions,
    free_order,
    literals,
    naming,
    node_types,
    nodes,
    spelling,
    toml_tables,
)
from gitsem.settle.formats.layout import LONG, Entry, InlineList, Joint, Key, Layout, Literal, Named
from gitsem.symbols import grammar

_SEPARATORS = (",", ";")
_VARIABLE = conventions.OWN_ATTRIBUTE + rb"|(?<![\w.])(?<!::)[A-Za-z_]\w*"


class SyntaxTree(Layout):
    has_commas = True

    def __init__(self, lines: Sequence[bytes], root: Node, language: str, file_name: str) -> None:
        super().__init__(lines)
        self._root, self._language, self._file_name = root, language, file_name
        self.is_program = language not in conventions.DATA_LANGUAGES
        self.broken = [_lines_of(_statement_around(node) or root) for node in grammar.errors(root)]
        self._entries = cache(self._find_entries)
        self._labels = cache(_label_lines)

    @cached_property
    def _owners(self) -> dict[Node, Node]:
        return toml_tables.owners(self._root)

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

    def has_code(self, start: int, end: int) -> bool:
        tokens = (self._token(x) for x in range(start, end) if not self._is_comment_line(x))
        return any(token and not nodes.is_docstring(token) for token in tokens)

    def parents(self, line: int) -> list[int] | None:
        token = self._token(line)
        if token is None or self._is_comment_line(line):
            return None
        found: list[int] = []
        for node in (token, *nodes.ancestors(token))[:-1]:
            if _has_a_head(node):
                named = nodes.members(node)[:1] if node.type == "table_array_element" else []
                head = next((x for x in named if x.start_point.row < line), node)
                found.append((nodes.field(node, "name") or head).start_point.row)
            found += self._label_over(node)
        return sorted({row for row in found if row < line})

    def _label_over(self, node: Node) -> list[int]:
        """The line of what governs it without enclosing it: `private`, or TOML's `[[array]]`."""
        if node.type in node_types.TOML_TABLES and node in self._owners:
            return [self._owners[node].start_point.row]
        scope = node.parent if self._language in ("ruby", "cpp") else None
        if scope is None or not nodes.is_scope(scope):
            return []
        rows = self._labels(scope)
        return rows[: bisect_left(rows, node.start_point.row)][-1:]

    def joint(self, gap: int) -> Joint:
        above = self._code_token(range(gap - 1, -1, -1), last=True)
        below = self._code_token(range(gap, len(self.lines)), last=False)
        if above is None or below is None:
            return Joint.STATEMENTS
        shared = self._root.descendant_for_byte_range(above.start_byte, below.end_byte)
        if shared is None or nodes.is_docstring(shared):
            return Joint.ENTRIES
        upper, lower = _child_with(shared, above), _child_with(shared, below)
        if upper is None or lower is None:
            return Joint.ONE_PIECE
        if shared.type == "union_type" and lower.type == "|":
            return Joint.ENTRIES
        if shared.type not in node_types.CONTAINERS:
            return _joint_within(shared, lower)
        if shared.type in node_types.ARGUMENTS:
            parts = [x for x in (upper.prev_sibling, upper, lower) if x and x.is_named]
            is_free = bool(parts) and self._is_free(shared, parts[-1:])
            return Joint.FIELDS if is_free else Joint.ONE_PIECE
        if not upper.is_named and upper.type not in _SEPARATORS and "\n" not in upper.type:
            holds_items = shared.type in node_types.MAPS | node_types.LISTS
            return Joint.ENTRIES if holds_items else Joint.HEAD_AND_BODY
        if self._language == "css":
            return Joint.FIELDS if lower.type == "declaration" else Joint.ENTRIES
        if shared.type in node_types.SCOPES | node_types.BODIES | node_types.ENUMS:
            return Joint.STATEMENTS
        value = nodes.value_of(lower) or nodes.unwrapped(lower)
        holds_records = value.type in node_types.MAPS or value.type == "tuple"
        if holds_records or self._is_a_set(shared):
            return Joint.ENTRIES
        is_a_list = shared.type in node_types.LISTS - {"tuple"} and not naming.has_keys(shared)
        is_long = len(nodes.members(shared)) > LONG and self._language != "xml"
        return Joint.ENTRIES if is_a_list and is_long else Joint.FIELDS

    def _is_free(self, container: Node, added: Sequence[Node]) -> bool:
        return free_order.holds(container, added, self._language, self._file_name)

    def _is_a_set(self, container: Node) -> bool:
        return free_order.is_a_set(container, self._file_name)

    def entries(self, start: int, end: int) -> list[Entry] | None:
        return self._entries(start, end)

    def _find_entries(self, start: int, end: int) -> list[Entry] | None:
        if any(re.match(conventions.STAYS_ON_TOP, line) for line in self.lines[start:end]):
            return None
        container, inside = self._children_on(start, end)
        if nodes.is_docstring(container):  # the examples of a doctest run in turn
            return None if any(b">>> " in line for line in self.lines[start:end]) else []
        if container.type == "union_type" and all(self._is_a_choice(x) for x in range(start, end)):
            return [Entry(x, x + 1, x, is_compact=True) for x in range(start, end)]
        if nodes.is_comment(container) or not inside:
            is_whole = self.joint(start) is not Joint.ONE_PIECE
            return [] if is_whole and not self.has_code(start, end) else None
        for child in inside:
            sticks_out = child.start_point.row < start or nodes.end_of(child)[0] >= end
            if sticks_out or not (child.is_named or child.type in _SEPARATORS):
                return None
        added = [child for child in inside if child.is_named and child.type != "empty_statement"]
        if not added or added[-1].type in node_types.ANNOTATIONS:
            return None
        if self._is_a_part(added[0]) or not self._is_free(container, added):
            return None
        return self._as_entries(container, added, start)

    def _is_a_part(self, member: Node) -> bool:
        """Whether it belongs to the member above it."""
        return member in self._owners or nodes.documents_a_variable(member)

    def _is_a_choice(self, line: int) -> bool:
        """Whether the line is one whole member of a union."""
        return bool(re.fullmatch(rb"""\s*\| *([\w.]+|["'][^"']*["'])\s*""", self.lines[line]))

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

    def _as_entries(self, container: Node, added: Sequence[Node], start: int) -> list[Entry]:
        is_rust_struct = (container.type, self._language) == ("field_declaration_list", "rust")
        has_commas = is_rust_struct or container.type in node_types.WITH_COMMAS
        may_be_sorted, ranks = self._may_be_sorted(container), self._ranks(container, added)
        found: list[Entry] = []
        for member in added:
            if member.type in node_types.ANNOTATIONS:
                continue  # it goes with the next
            head, (last, column) = member.start_point.row, nodes.end_of(member)
            has_leading_comma = self.lines[head].lstrip().startswith(b",")
            kind = nodes.unwrapped(member).type
            entry = Entry(
                start=found[-1].end if found else start,
                end=last + 1,
                head=head,
                comma_at=(last, column) if has_commas and not has_leading_comma else None,
                is_compact=head == last and kind not in node_types.DEFINITIONS,
                may_be_sorted=may_be_sorted or kind in node_types.IMPORTS,
                is_definition=kind in node_types.DEFINITIONS,
                rank=ranks.get(member),
                addresses=_addresses(container, member),
            )
            is_a_part = self._is_a_part(member)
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

    def _may_be_sorted(self, container: Node) -> bool:
        are_cases = free_order.are_test_cases(container, self._file_name)
        return self._is_a_set(container) and not are_cases

    def _ranks(self, container: Node, added: Sequence[Node]) -> dict[Node, bytes]:
        if added[0].type == "table_array_element":
            name = naming.names(added[0])
            tables = [x for x in container.children if naming.names(x) == name]
            return free_order.ranks(tables, added[:1])
        is_a_list = container.type in node_types.LISTS
        return free_order.ranks(nodes.members(container), added) if is_a_list else {}

    def _containers(self, lines: Sequence[int]) -> Iterator[tuple[tuple[bytes, ...], Node]]:
        """Those that reach one of these lines, each with the names of what encloses it."""
        todo: list[tuple[tuple[bytes, ...], Node]] = [((), self._root)]
        while todo:
            within, node = todo.pop()
            at = bisect_left(lines, node.start_point.row)
            if at == len(lines) or lines[at] > node.end_point.row or not node.named_child_count:
                continue
            if node.type in node_types.TOML_TABLES:
                within += (toml_tables.full_name(node, self._owners),)
            elif node.type not in node_types.CONTAINERS | node_types.WRAPPERS | node_types.IMPORTS:
                within += tuple(naming.names(node)[:1])
            if node.type in node_types.CONTAINERS:
                yield within, node
            todo += [(within, child) for child in node.named_children]

    def named(self, lines: Sequence[int]) -> Iterator[Named]:
        for within, container in self._containers(lines if self._language != "css" else []):
            members = nodes.members(container)
            yield from (Named(Key(within, x), 0, container) for x in naming.packages_bound(members))
            is_a_set = self._is_a_set(container)
            if container.type in node_types.LISTS and not (is_a_set or naming.has_keys(container)):
                continue  # where positions count, an item may well stand twice
            for member in members:
                for name in self._names_of(container, member):
                    exact = naming.exact(container, member, name, self._language, in_a_set=is_a_set)
                    yield Named(Key(within, name), member.start_point.row, container, exact)

    def _names_of(self, container: Node, member: Node) -> list[bytes]:
        if member.type in node_types.TOML_TABLES:
            return [toml_tables.full_name(member, self._owners)]
        if nodes.is_body(container) and not free_order.is_free_statement(container, member):
            return []
        types = self._overload(member)
        suffix = b"" if types is None else b"(%s)" % b",".join(types)
        names = [name + suffix for name in naming.of_member(container, member)]
        ignores_case = self._language == "php" and free_order.is_definition(member)
        return [name.lower() for name in names] if ignores_case else names

    def _overload(self, member: Node) -> list[bytes] | None:
        if self._language not in conventions.OVERLOADING_LANGUAGES:
            return None
        return naming.parameter_types(nodes.unwrapped(member))

    def literals(self, lines: Sequence[int]) -> Counter[Literal]:
        found: Counter[Literal] = Counter()
        for within, container in self._containers(lines):
            if container.type in node_types.ARGUMENTS or self._is_a_set(container):
                continue
            own: Counter[Literal] = Counter()
            in_an_enum = free_order.is_enum(container)
            for member in nodes.members(container):
                if nodes.is_body(container) and not free_order.is_definition(member):
                    continue
                held = set(literals.of_member(member, in_an_enum=in_an_enum))
                if (types := self._overload(member)) is not None:  # one call could fit two
                    held |= {((name, len(types)), name) for name in naming.names(member)}
                own.update(Literal((within, slot), value) for slot, value in held)
            found.update({x: max(count - found[x], 0) for x, count in own.items()})
        return found

    def parameters(self, lines: Sequence[int]) -> dict[tuple[bytes, ...], list[bytes]]:
        found = {}
        for within, container in self._containers(lines if self._language == "python" else []):
            if container.type == "parameters":
                names = [re.split(rb"[\s:=]", nodes.text(x))[0] for x in nodes.members(container)]
                by_position = takewhile(lambda name: not name.startswith(b"*"), names)
                found[within] = [x for x in by_position if x not in (b"self", b"cls", b"/")]
        return found

    def variables(self, start: int, end: int) -> tuple[set[bytes], set[bytes]]:
        changed, used = set[bytes](), set[bytes]()
        tokens = filter(None, map(self._token, range(start, end)))
        for statement in set(filter(None, map(_statement_around, tokens))):
            enclosing = (statement, *nodes.ancestors(statement))
            begun_here = (x for x in enclosing[:-1] if x.start_point.row >= start)
            is_new = any(map(free_order.is_definition, begun_here))
            kind = nodes.unwrapped(statement).type
            if is_new or kind in node_types.IMPORTS or free_order.is_definition(statement):
                continue
            names = self._variables_in(statement)
            is_declared = kind in node_types.VARIABLES and nodes.is_scope(enclosing[1])
            changed |= set(naming.names(statement)) if is_declared else names
            used |= names
        return changed, used

    def _variables_in(self, statement: Node) -> set[bytes]:
        found = set()
        for word in re.finditer(_VARIABLE, nodes.text(statement)):
            at = statement.start_byte + word.start()
            token = statement.descendant_for_byte_range(at, at + 1)
            if word[1] or (token and token.type in node_types.NAMES):
                found.add(word[0])
        return found

    def introduces_next(self, line: int) -> bool:
        if re.match(conventions.STAYS_ON_TOP, self.lines[line]):
            return False
        return self._is_comment_line(line) or self.lines[line].lstrip().startswith((b"@", b"#["))

    def lists_on(self, line: int) -> list[InlineList]:
        content, found = self.lines[line], []
        for node in self._nodes_on(line):
            spans = [(x.start_point.column, y.end_point.column) for x, y in _items(node)]
            closing = node.children[-1].start_point.column
            first, last = (spans[0][0], spans[-1][1]) if spans else (closing, closing)
            usual = b" " if node.type in node_types.TAGS else b", "
            separator = node_types.SETS.get(node.type, usual)
            if len(spans) > 1:
                separator = content[spans[0][1] : spans[1][0]]
            items = [content[start:end] for start, end in spans]
            may_be_sorted = len(items) > LONG or self._may_be_sorted(node)
            is_free_for = partial(self._is_free_for, node)
            before, after = content[:first], content[last:]
            found.append(InlineList(before, items, after, separator, may_be_sorted, is_free_for))
        return found

    def _is_free_for(self, container: Node, items: Collection[bytes]) -> bool:
        if container.type == "token_tree":
            return nodes.text(container.prev_sibling) == b"derive"
        if container.type == "binary_operator":
            return container.parent is not None and container.parent.type == "type"
        if container.type in node_types.SETS:
            return True
        added = [x for x in nodes.members(container) if nodes.text(x) in items]
        addresses = (address for member in added for address in _addresses(container, member))
        return not any(map(spelling.is_a_pattern, addresses)) and self._is_free(container, added)

    def _nodes_on(self, line: int) -> Iterator[Node]:
        """The lists that begin and end on the line."""
        todo = [self._root]
        while todo:
            node = todo.pop()
            if node.type in node_types.INLINE_LISTS and node.start_point.row == node.end_point.row:
                yield node
            todo += [x for x in node.named_children if line in _lines_of(x)]


def _items(container: Node) -> list[tuple[Node, Node]]:
    """The first and the last node of each item in a list on one line."""
    if container.type == "token_tree":
        runs = groupby(container.children[1:-1], key=lambda token: token.type == ",")
        return [(run[0], run[-1]) for run in (list(x) for is_comma, x in runs if not is_comma)]
    members = nodes.members(container)
    if container.type in node_types.SETS and members and members[0].type == container.type:
        return [*_items(members[0]), (members[-1], members[-1])]
    return [(member, member) for member in members]


def _addresses(container: Node, member: Node) -> list[bytes]:
    """Its routes, its key, or what it styles."""
    if member.type == "rule_set" or any(x.type == "property_name" for x in member.children):
        return naming.styled(member)
    if container.type in node_types.MAPS | node_types.LISTS:
        is_quoted = nodes.text(member).startswith((b'"', b"'", b"/", b"r"))
        return naming.names(member) if is_quoted else []
    marked = [member]
    while (above := marked[-1].prev_named_sibling) and above.type in node_types.ANNOTATIONS:
        marked.append(above)
    return [argument for node in marked for _, argument in literals.marks(node)]


def _joint_within(statement: Node, lower: Node) -> Joint:
    if statement.type in ("decorated_definition", "stream"):
        return Joint.FIELDS
    if lower.type in node_types.BODIES or lower.type in ("block_node", "content"):
        return Joint.HEAD_AND_BODY
    is_a_clause = lower.type.startswith(node_types.CLAUSES) or lower.type == "ETag"
    return Joint.STATEMENTS if is_a_clause else Joint.ONE_PIECE


def _child_with(ancestor: Node, token: Node) -> Node | None:
    return None if token == ancestor else ancestor.child_with_descendant(token)


def _statement_around(node: Node) -> Node | None:
    for inner, outer in pairwise((node, *nodes.ancestors(node))):
        if outer.type in node_types.SCOPES | node_types.BODIES and inner.is_named:
            return inner
    return None


def _lines_of(node: Node) -> range:
    return range(node.start_point.row, node.end_point.row + 1)


def _label_lines(scope: Node) -> list[int]:
    words = (x for x in scope.children if x.type in ("identifier", "access_specifier"))
    return [x.start_point.row for x in words if nodes.text(x) in conventions.ACCESS_LABELS]


def _has_a_head(node: Node) -> bool:
    """Whether it begins with something of its own, rather than with whichever child is first."""
    if node.type == "union_type":
        return False
    is_a_holder = node.type in node_types.CONTAINERS | node_types.WRAPPERS
    if not is_a_holder or node.type in node_types.LABELLED:
        return True
    first, parent = node.child(0) if node.child_count else None, node.parent
    is_a_body = parent is not None and nodes.field(parent, "body") == node
    return first is not None and not first.is_named and not is_a_body
