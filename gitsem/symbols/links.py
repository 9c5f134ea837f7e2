"""What a file defines, imports and uses: all that is needed to follow a name."""

import sys
from typing import NamedTuple

Chain = tuple[str, ...]  # `a.b().c` is (a, b, c)

UNKNOWN = "?"  # heads a chain that starts from a value of unknown type
STAR = "*"


class Arguments(NamedTuple):
    """What a call passes."""

    positional: int
    keywords: tuple[str, ...]
    spread: bool


class Signature(NamedTuple):
    """What a function takes."""

    positional: tuple[str, ...]
    required: tuple[str, ...]
    named: tuple[str, ...]  # those that can only be passed by name
    rest: bool
    any_keyword: bool

    def accepts(self, call: Arguments) -> bool:
        given = self.positional[: call.positional]
        if call.positional > len(given) and not self.rest:
            return False
        known = (*self.positional[call.positional :], *self.named)
        if not self.any_keyword and any(word not in known for word in call.keywords):
            return False
        return call.spread or all(name in (*given, *call.keywords) for name in self.required)


class Definition(NamedTuple):
    kind: str  # as in outline.py; or `binding`, which is no symbol, such as an attribute of `self`
    line: int
    signature: tuple[object, ...] | None = None
    type: Chain = ()  # of a variable, or of what a function returns
    bases: tuple[Chain, ...] = ()
    variant: str = ""  # two of one name can live side by side if this differs
    decorators: str = ""
    overrides: bool = False  # by the look of it

    def accepts(self, call: Arguments) -> bool:
        return self.signature is None or Signature._make(self.signature).accepts(call)


class Import(NamedTuple):
    module: str  # if empty, `names` start from the importing scope
    names: Chain
    line: int


class Use(NamedTuple):
    """One place where a name is used."""

    chain: Chain
    within: str  # the symbol that it stands in
    call: tuple[int, tuple[str, ...], bool] | None
    line: int


class Links(NamedTuple):
    definitions: dict[str, list[Definition]]  # by dotted name
    imports: dict[str, list[Import]]  # by the dotted name that they bind, or STAR
    uses: list[Use]
    package: str
    unparsed_words: frozenset[str]  # words in the parts that did not parse

    def terms(self, lines: range = range(sys.maxsize)) -> dict[str, set[object]]:
        """What a use can count on, for each name that is defined or imported on these lines."""
        found: dict[str, set[object]] = {}
        for name, definitions in self.definitions.items():
            if own := [(x.kind, x.signature, x.bases) for x in definitions if x.line in lines]:
                found[name] = set(own)
        for name, imports in self.imports.items():
            if sources := [(x.module, x.names) for x in imports if x.line in lines]:
                found.setdefault(name, set()).update(sources)
        return found
