"""A file's links: from the cache, or else by parsing it."""

from collections.abc import Callable, Mapping
from typing import Any

from gitsem.symbols import languages
from gitsem.symbols.cache import SymbolCache
from gitsem.symbols.links import Definition, Import, Links, Use
from gitsem.symbols.outline import MAX_BYTES, plain


def read(cache: SymbolCache, path: str, content: bytes, *, with_uses: bool = True) -> Links | None:
    """The links of a file. None if its language is unknown, it is too large or does not parse."""
    language = languages.of(path)
    if language is None or len(content) > MAX_BYTES:
        return None

    def parse() -> object:
        from gitsem.symbols.reader import read_links  # loads tree-sitter

        links = read_links(language, plain(content), with_uses=with_uses)
        return None if links is None else _encode(links)

    stored = cache.kept("links" if with_uses else "offers", language, content, parse)
    return None if stored is None else _decode(stored)


def _encode(links: Links) -> tuple[object, ...]:
    """As the plain tuples that marshal can store. If this changes, raise cache.FORMAT."""
    definitions, imports = (_each(tuple, x) for x in (links.definitions, links.imports))
    return definitions, imports, list(map(tuple, links.uses)), links.package, links.unparsed_words


def _decode(stored: Any) -> Links:
    definitions, imports, uses, package, unparsed_words = stored
    definitions, imports = _each(Definition._make, definitions), _each(Import._make, imports)
    return Links(definitions, imports, list(map(Use._make, uses)), package, unparsed_words)


def _each(convert: Callable[[Any], object], groups: Mapping[str, Any]) -> dict[str, Any]:
    return {name: list(map(convert, group)) for name, group in groups.items()}
