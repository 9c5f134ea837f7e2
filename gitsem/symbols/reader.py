"""From the captures of a language's query to its links. docs/internals.md lists the captures."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from tree_sitter import Node

from gitsem.symbols import grammar, spans
from gitsem.symbols.languages import Language
from gitsem.symbols.links import STAR, UNKNOWN, Chain, Definition, Import, Links, Signature, Use
from gitsem.symbols.outline import CONTAINERS
from gitsem.symbols.spans import Span

Item = TypeVar("Item")

_LONGEST_CHAIN = 8
_ROLES = ("required", "optional", "rest", "keywords", "named.required", "named.optional", "self")
_OVERRIDING = re.compile(rb"\b(super|base\.|[Oo]verride)")


class _Nest(Generic[Item]):
    """Finds the nodes around a place in the file."""

    def __init__(self, pairs: Iterable[tuple[Node, Item]]) -> None:
        self._rows: list[tuple[int, int, Item]] = []  # end, the row around it, item
        self._starts: list[int] = []
        for node, item in sorted(pairs, key=lambda x: (x[0].start_byte, -x[0].end_byte)):
            self._rows.append((node.end_byte, self._innermost(node.start_byte), item))
            self._starts.append(node.start_byte)

    def _innermost(self, at: int) -> int:
        row = bisect_right(self._starts, at) - 1
        while row >= 0 and self._rows[row][0] <= at:
            row = self._rows[row][1]
        return row

    def around(self, node: Node) -> Iterator[Item]:
        """The items whose nodes contain this one, from the inside out."""
        row = self._innermost(node.start_byte)
        while row >= 0:
            _, row, item = self._rows[row]
            yield item


def read_links(language: Language, source: bytes, *, with_uses: bool = True) -> Links | None:
    """Parse a file for its definitions, imports and uses. None if it does not parse."""
    root = grammar.parse(language, source)
    if root is None or (root.has_error and not language.preprocessed):
        return None
    return _Reader(language, root, source).links(with_uses=with_uses)


class _Reader:
    def __init__(self, language: Language, root: Node, source: bytes) -> None:
        self._language, self._root, self._source = language, root, source
        self._spans = spans.find(language, root, source)
        self._symbols = _Nest((span.node, span) for span in self._spans)
        self._all: dict[str, list[Node]] = defaultdict(list)
        self._imports: list[grammar.Match] = []
        self._through: dict[int, Node] = {}
        self._receivers: dict[int, Node] = {}
        self._types: dict[int, Node] = {}
        self._calls: dict[int, tuple[Node, Node | None]] = {}
        for match in grammar.matches(language, root, links=True):
            self._take(match)
        self._skipped = _Nest((node, True) for node in self._all["skip"])
        self._blocks = _Nest((node, dict[str, dict[int, Node]]()) for node in self._all["block"])

    def _take(self, match: grammar.Match) -> None:
        """File the captures of one match."""
        for name, nodes in match.items():
            self._all[name] += nodes
        if to := match.get("to"):
            if (outer := match["through"][0]).id != to[0].id:
                self._through[outer.id] = to[0]
            if receiver := match.get("receiver"):
                self._receivers[to[0].id] = receiver[0]
                self._all["name"] += to
            if "arguments" in match or "called" in match:
                self._calls[outer.id] = (to[0], next(iter(match.get("arguments", ())), None))
        elif type_ := match.get("type"):
            self._types[match["typed"][0].id] = type_[0]
        elif match.keys() & {"module", "imported", "alias"}:
            self._imports.append(match)

    def links(self, *, with_uses: bool) -> Links:
        bindings = self._bind()
        definitions = self._definitions()
        for name, node in bindings:
            if name not in definitions or definitions[name][0].kind == "binding":
                made = Definition(kind="binding", line=_line(node), type=self._type(node))
                definitions.setdefault(name, []).append(made)
        imports: dict[str, list[Import]] = {}
        uses = list(self._uses()) if with_uses else []
        groups = _Nest(zip(self._all["group"], self._all["prefix"], strict=True))
        for match in self._imports:
            node, local, made_import = self._import(match, groups)
            owner = self._container(node)
            imports.setdefault(f"{owner}.{local}" if owner else local, []).append(made_import)
            if with_uses and local != STAR:
                uses.append(Use(chain=(local,), within=owner, call=None, line=made_import.line))
        package = ".".join(self._text(node) for node in self._all["package"][:1])
        return Links(definitions, imports, uses, package, self._unparsed_words())

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _container(self, node: Node) -> str:
        around = self._symbols.around(node)
        return next((span.name for span in around if span.kind in CONTAINERS), "")

    def _bind(self) -> list[tuple[str, Node]]:
        """Note the local names. Returns those that are bound outside any function."""
        loose = [(node, self._container(node)) for node in self._all["field"]]
        for capture, outward in (("local", 0), ("local.outer", 1)):
            for node in (x for x in self._all[capture] if not any(self._skipped.around(x))):
                if blocks := list(self._blocks.around(node))[outward:]:
                    blocks[0].setdefault(self._text(node), {})[node.id] = node
                elif not outward:
                    loose.append((node, self._container(node)))
        named = {span.named.id for span in self._spans}
        return [
            (f"{owner}.{self._text(node).lstrip(':')}".lstrip("."), node)
            for node, owner in loose
            if node.id not in named
        ]

    def _leaf(self, node: Node) -> Node:
        while inner := self._through.get(node.id):
            node = inner
        return node

    def _chain(self, node: Node | None, depth: int = 0) -> Chain:
        """The dotted name that a node spells, with a local variable traced to its origin."""
        names: Chain = ()
        while node:
            leaf = self._leaf(node)
            if leaf.named_child_count or len(names) + depth > _LONGEST_CHAIN:
                return (UNKNOWN, *names[-1:])
            names = (self._text(leaf), *names)
            if not (node := self._receivers.get(leaf.id)) and names[0] not in self._language.selves:
                scopes = (x[names[0]] for x in self._blocks.around(leaf) if names[0] in x)
                if bound := next(scopes, None):
                    origins = {self._type(x, depth + 3) for x in bound.values() if len(bound) < 4}
                    origin = origins.pop() if len(origins) == 1 else ()
                    return (*(origin or (UNKNOWN,)), *names[1:])
        return names

    def _type(self, node: Node, depth: int = 0) -> Chain:
        return self._chain(self._types.get(node.id), depth)

    def _is_local(self, node: Node) -> bool:
        name = self._text(node)
        return any(name in block for block in self._blocks.around(node))

    def _uses(self) -> Iterator[Use]:
        binding = ("local", "local.outer", "field", "keyword", "label")
        passed = {node.id for capture in binding for node in self._all[capture]}
        passed.update(span.named.id for span in self._spans)
        keywords = {node.start_byte: self._text(node) for node in self._all["keyword"]}
        spreads = {node.start_byte for node in self._all["spread"]}
        aside = {node.start_byte for node in self._all["aside"]}
        calls = {}
        for callee, arguments in self._calls.values():
            if callee.id in self._calls and callee.named_child_count:
                continue  # `f()(1)` passes nothing to f
            given = arguments.named_children if arguments else []
            starts = [x.start_byte for x in given if "comment" not in x.type]
            named = tuple(keywords[at] for at in starts if at in keywords)
            plain = sum(not (at in keywords or at in spreads or at in aside) for at in starts)
            calls[self._leaf(callee).id] = (plain, named, not spreads.isdisjoint(starts))

        for node in {node.id: node for node in self._all["name"]}.values():
            if node.id in passed or node.id in self._through or any(self._skipped.around(node)):
                continue
            chain = self._chain(node)
            if node.id not in self._receivers:
                # In a macro's arguments, a member looks like any other name.
                before = self._source[max(node.start_byte - 2, 0) : node.start_byte]
                if before.endswith((b".", b"::")) and before != b"..":
                    chain = (UNKNOWN, self._text(node))
                elif self._is_local(node):
                    continue
            within = next(self._symbols.around(node), None)
            chain = (UNKNOWN, chain[-1]) if chain[0] == UNKNOWN else chain
            yield Use(chain, within.name if within else "", calls.get(node.id), _line(node))

    def _definitions(self) -> dict[str, list[Definition]]:
        listed = {node.id: (node, list[tuple[str, Node]]()) for node in self._all["parameters"]}
        lists = _Nest((pair[0], pair) for pair in listed.values())
        roles = {node.id: (role, node) for role in (*_ROLES, "star") for node in self._all[role]}
        for role, node in sorted(roles.values(), key=lambda pair: pair[1].start_byte):
            if pair := next(lists.around(node), None):
                pair[1].append((role, node))
        own: dict[Span, tuple[Node, list[tuple[str, Node]]]] = {}
        for pair in sorted(listed.values(), key=lambda pair: pair[0].start_byte):
            span = next(self._symbols.around(pair[0]), None)
            if span and pair[0].start_byte >= span.named.end_byte:
                own.setdefault(span, pair)
        notes: dict[tuple[str, Span | None], list[Node]] = defaultdict(list)
        for capture in ("base", "variant", "tested", "variadic"):
            for node in self._all[capture]:
                notes[capture, next(self._symbols.around(node), None)].append(node)

        found: dict[str, list[Definition]] = {}
        for span in self._spans:
            holders = (*self._symbols.around(span.node), None)
            variant = " ".join(self._text(x) for s in holders for x in notes["variant", s])
            signature = None
            if span.kind in ("function", "prototype"):
                listing, parameters = own.get(span, (None, []))
                tested = set(map(self._text, notes["tested", span]))
                roles_here = [
                    ("optional" if role == "required" and self._text(x) in tested else role, x)
                    for role, x in parameters
                ]
                roles_here += [("rest", x) for x in notes["variadic", span]]
                signature = tuple(self._signature(roles_here))
                if listing and self._language.overloads:
                    names = {self._text(x) for _, x in parameters if x.type == "identifier"}
                    words = re.findall(r"\w+|\S", self._text(listing))
                    variant += " ".join(word for word in words if word not in names)
            overrides = signature and _OVERRIDING.search(self._source, span.start, span.end)
            made = Definition(
                kind=span.kind,
                line=_line(span.named),
                signature=signature,
                type=self._type(span.named),
                bases=tuple(self._chain(node) for node in notes["base", span]),
                variant=variant,
                decorators=self._decorators(span),
                overrides=bool(overrides),
            )
            found.setdefault(span.name, []).append(made)
        return found

    def _decorators(self, span: Span) -> str:
        return " ".join(self._text(x) for x in span.outer.named_children if x.type == "decorator")

    def _signature(self, parameters: list[tuple[str, Node]]) -> Signature:
        positional: list[str] = []
        required, named, starred = [], list[str](), False
        for role, node in parameters:
            name = self._text(node) if node.type == "identifier" else f"#{len(positional)}"
            starred |= role in ("rest", "star")
            if role.endswith(("required", "optional")):
                if starred or role.startswith("named"):
                    named.append(name)
                else:
                    positional.append(name)
            if role.endswith("required"):
                required.append(name)
        roles = {role for role, _ in parameters}
        return Signature(
            positional=tuple(positional),
            required=tuple(required),
            named=tuple(named),
            rest="rest" in roles,
            any_keyword="keywords" in roles,
        )

    def _import(self, match: grammar.Match, groups: _Nest[Node]) -> tuple[Node, str, Import]:
        node = next(match[key][0] for key in ("imported", "alias", "module") if key in match)
        module = "".join(self._text(x).strip("\"'`<>") for x in match.get("module", ()))
        parts = [*list(groups.around(node))[::-1], *match.get("imported", ())]
        spelled = (spans.dotted(self._text(part).encode()) for part in parts)
        names = tuple(name for part in spelled for name in part.split("."))
        names = names[:-1] if names[1:] and names[-1] in self._language.selves else names
        if "default" in match:
            names = ("default",)
        if "alias" in match:
            local = self._text(match["alias"][0])
        else:
            local = names[-1] if names else re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
        return node, STAR if "all" in match else local, Import(module, names, _line(node))

    def _unparsed_words(self) -> frozenset[str]:
        """The words in the parts of the file that have syntax errors."""
        parts = (self._text(node) for node in grammar.errors(self._root) if node.is_error)
        return frozenset(re.findall(r"\w+", " ".join(parts)))


def _line(node: Node) -> int:
    return node.start_point[0] + 1
