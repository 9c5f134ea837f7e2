"""Where each definition of a parsed file begins and ends."""

import zlib

from tree_sitter import Node

from gitsem.symbols import grammar
from gitsem.symbols.languages import Language
from gitsem.symbols.outline import CONTAINERS, KINDS, MAX_SYMBOLS, OWN, Outline

_MARKS = ("attribute_item", "decorator")


class Span:
    def __init__(self, kind: str, match: grammar.Match, language: Language, source: bytes) -> None:
        self.kind, self.node, self.named = kind, match[kind][0], match["name"][0]
        parts = (*match.get("owner", ()), self.named)
        self.name = ".".join(dotted(source[x.start_byte : x.end_byte]) for x in parts)
        self.outer = self.node
        self.start, self.end = self.node.start_byte, self.node.end_byte
        self.members: list[Span] = []
        self._wrappers = language.wrappers

    def widen(self, source: bytes) -> None:
        """Take in `export`, decorators, and the comments that belong to it."""
        node = self.node
        while (parent := node.parent) and parent.type in self._wrappers:
            siblings = (node.prev_named_sibling, node.next_named_sibling)
            is_one_of_several = any(x and x.type == node.type for x in siblings)
            if is_one_of_several or parent.end_point[0] != node.end_point[0]:
                break
            node = parent
        self.outer = first = node
        above = _before(node)
        while above and ("comment" in above.type or above.type in _MARKS):
            first = above if above.type in _MARKS else first  # whatever stands between them
            above = _before(above)
        while (above := _before(first)) and "comment" in above.type:
            start = above.start_byte
            trails = source[source.rfind(b"\n", 0, start) + 1 : start].strip()
            if trails or source.count(b"\n", above.end_byte - 1, first.start_byte) > 1:
                break
            first = above
        after = node.next_named_sibling
        beside = after and "comment" in after.type and after.start_point[0] == node.end_point[0]
        self.start, self.end = first.start_byte, (after if after and beside else node).end_byte


def _before(node: Node) -> Node | None:
    """A comment at the top of an indented block is parsed as standing before the block."""
    if (sibling := node.prev_named_sibling) or not (block := node.parent):
        return sibling
    return block.prev_named_sibling if block.start_byte == node.start_byte else None


def dotted(spelled: bytes) -> str:
    """`a::B<T>::c` as `a.B.c`."""
    name = spelled.decode(errors="replace")
    if name.isidentifier():
        return name
    kept, depth = list[str](), 0
    for letter in name:
        opens = letter == "<" and kept and "operator" not in name and name[0].isalpha()
        depth += bool(opens)
        kept += [] if depth else [letter]
        depth -= letter == ">" and depth > 0
    return "".join("".join(kept).split()).replace("::", ".").replace("/", "div").strip(".:'\"")


def find(language: Language, root: Node, source: bytes) -> list[Span]:
    """In the order of the file, with full names. What a function defines is not among them."""
    named: dict[int, Span] = {}
    ranges: list[tuple[int, int, int, Span | None]] = []
    defined: set[tuple[int, int]] = set()
    for match in grammar.matches(language, root, links=False):
        defined.update((x.start_byte, -x.end_byte) for x in match.get("open", ()))
        ranges += [(x.start_byte, -x.end_byte, 1, None) for x in match.get("opaque", ())]
        for kind in match.keys() & KINDS:
            named[match["name"][0].start_byte] = Span(kind, match, language, source)
    defined.update((x.start, -x.end) for x in named.values())
    ranges = [x for x in ranges if x[:2] not in defined]
    ranges += [(x.start, -x.end, 0, x) for x in named.values() if x.name]

    found: list[Span] = []
    around: list[tuple[int, int, Span | None]] = []
    for start, minus_end, _, span in sorted(ranges, key=lambda x: x[:3]):
        while around and (
            around[-1][1] <= start or (span and around[-1][:2] == (start, -minus_end))
        ):
            around.pop()
        owner = around[-1][2] if around else None
        if around and not (owner and owner.kind in CONTAINERS):
            continue
        around.append((start, -minus_end, span))
        if span:
            span.widen(source)
            found.append(span)
            if owner:
                span.name = f"{owner.name}.{span.name}"
                owner.members.append(span)
    return found


def outline(language: Language, source: bytes) -> Outline:
    root = grammar.parse(language, source)
    if root is None or root.has_error:
        return Outline({}, "it does not parse" if root else "it is too large to parse")
    spans = find(language, root, source)
    if len(spans) > MAX_SYMBOLS:
        return Outline({}, f"it has over {MAX_SYMBOLS} symbols")
    inner = {member for span in spans for member in span.members}
    outermost = [span for span in spans if span not in inner]
    symbols = {OWN: (1, zlib.crc32(_between(source, 0, len(source), outermost)))}
    for span in spans:
        own = source[span.start : span.end]
        if span.kind in CONTAINERS:
            own = _between(source, span.start, span.end, span.members)
        line, digest = symbols.get(span.name, (span.named.start_point[0] + 1, 0))
        symbols[span.name] = (line, zlib.crc32(own, digest))  # overloads are one symbol
    return Outline(symbols)


def _between(source: bytes, start: int, end: int, members: list[Span]) -> bytes:
    """Without the blank lines and separators that come and go with members."""
    pieces = []
    for member in members:
        pieces.append(source[start : member.start])
        start = max(start, member.end)
    lines = b"\n".join([*pieces, source[start:end]]).split(b"\n")
    return b"\n".join(line.rstrip() for line in lines if line.strip(b" \t,;"))
