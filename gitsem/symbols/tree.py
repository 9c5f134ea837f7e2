"""The source files of one commit or tree, read as they are asked for."""

import os
import re
from functools import cache, cached_property

from gitsem.git import search, trees
from gitsem.git.run import Git, Oid
from gitsem.symbols import languages, link_cache
from gitsem.symbols.cache import SymbolCache
from gitsem.symbols.languages import Language
from gitsem.symbols.links import Links

_NOTHING = Links({}, {}, [], "", frozenset())
_DECLARATION = (
    "((class|interface|enum|record|struct|module|def) +)+[^ (<;{]*[A-Za-z0-9_]"
    "|^[A-Z][A-Za-z0-9_]* =|delegate [^(]*[A-Za-z0-9_]"
)


class Blobs:
    """File contents and their links by blob id, shared by trees that have most in common."""

    def __init__(self, git: Git, symbol_cache: SymbolCache) -> None:
        self.git, self._cache = git, symbol_cache
        self.content = cache(self._read)
        self._links: dict[tuple[str, Language | None], Links | None] = {}

    def _read(self, id_: str) -> bytes:
        """An empty id stands for no file."""
        if not id_:
            return b""
        return self.git.blobs([id_])[0] or b""

    def links(self, path: str, id_: str) -> Links | None:
        """None if it cannot be read. An empty id stands for no file."""
        key = (id_, languages.of(path))
        if key not in self._links:
            found = link_cache.read(self._cache, path, self.content(id_)) if id_ else _NOTHING
            self._links[key] = found
        return self._links[key]

    def offers(self, path: str, id_: str) -> Links | None:
        """As `links`, for one who needs no uses. Those take most of the time to read."""
        if not id_ or (id_, languages.of(path)) in self._links:
            return self.links(path, id_)
        return link_cache.read(self._cache, path, self.content(id_), with_uses=False)


class Tree:
    def __init__(self, blobs: Blobs, id_: Oid) -> None:
        self._blobs, self._id = blobs, id_
        self.holding = cache(self._holding)
        self.projects = cache(self._projects)
        self._declarations = cache(self._find_declarations)

    @cached_property
    def files(self) -> dict[str, str]:
        """The blob id of each regular file, by path."""
        every = trees.files(self._blobs.git, self._id)
        return {path: entry.blob for path, entry in every.items() if entry.is_file}

    @cached_property
    def folders(self) -> set[str]:
        found = {""}
        for path in self.files:
            while (path := os.path.dirname(path)) not in found:
                found.add(path)
        return found

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def links(self, path: str) -> Links | None:
        return self._blobs.links(path, self.files.get(path, ""))

    def mentions(self, path: str, word: str) -> bool:
        return word.encode() in self._blobs.content(self.files.get(path, ""))

    def _holding(self, words: str, language: Language, folder: str | None = None) -> list[str]:
        """The files that have these whole words."""
        return search.files_with(self._blobs.git, self._id, words, _globs(language, folder))

    def declaring(self, name: str, language: Language) -> list[str]:
        """At least the files that define the name outside any class."""
        return list(self._declarations(language).get(name.rstrip("?!"), ()))

    def _find_declarations(self, language: Language) -> dict[str, dict[str, None]]:
        index: dict[str, dict[str, None]] = {}
        among = _globs(language, None)
        for path, match in search.matches(self._blobs.git, self._id, _DECLARATION, among):
            for word in re.findall(r"\w+", match):
                index.setdefault(word, {})[path] = None
        return index

    def _projects(self, manifest: str, naming: bytes) -> dict[str, str]:
        """The folder of each project, by the name that its manifest gives it."""
        found = {}
        for path in self.by_name.get(manifest, [])[:500]:
            if name := re.search(naming, self._blobs.content(self.files[path])):
                found[os.fsdecode(name[1])] = os.path.dirname(path)
        return found


def _globs(language: Language, folder: str | None) -> list[str]:
    place = "**/" if folder is None else re.sub(r"([*?[\\])", r"\\\1", os.path.join(folder, ""))
    return [f"{place}*{end}" for end in languages.extensions(language)]
