"""COMMON_DIR/gitsem/symbols: what was read from each blob. On the guard's path."""

from __future__ import annotations

import marshal
import os
import sys
from hashlib import sha1

from gitsem.symbols import languages
from gitsem.symbols.languages import Language
from gitsem.symbols.outline import MAX_BYTES, Outline, plain, touched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FORMAT = 3  # raise it when a query, or what is made of one, changes
_KEPT_PER_FOLDER = 1000  # of 16


class SymbolCache:
    """Outlines and links by blob, kept on disk. With no `state_dir`, nothing is kept."""

    def __init__(self, state_dir: str | None) -> None:
        self._folder = state_dir and os.path.join(state_dir, "symbols")

    def outline(self, path: str, content: bytes) -> Outline:
        language = languages.of(path)
        if language is None:
            return Outline({}, "its language has no outlines")
        if len(content) > MAX_BYTES:
            return Outline({}, f"it is over {MAX_BYTES >> 20} MiB")

        def read() -> object:
            from gitsem.symbols import spans

            made = spans.outline(language, plain(content))
            return made.symbols, made.fault

        return Outline(*self.kept("outline", language, content, read))

    def touched(self, path: str, old: bytes | None, new: bytes | None) -> list[str] | None:
        """The symbols that a change touches. None for all: the file is new, gone or unreadable."""
        if old is None or new is None:
            return None
        before = self.outline(path, old)
        return None if before.fault else touched(before, self.outline(path, new))

    def kept(self, kind: str, language: Language, blob: bytes, read: Callable[[], object]) -> Any:
        """What was stored for this blob, or else the result of `read`, which is then stored."""
        if not self._folder:
            return read()
        id_ = sha1(b"blob %d\0%s" % (len(blob), blob), usedforsecurity=False).hexdigest()
        folder = os.path.join(self._folder, id_[0])
        name = f"{id_}.{language.name}.{kind}{FORMAT}.{sys.implementation.cache_tag}"
        try:
            with open(os.path.join(folder, name), "rb") as file:
                return marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            value = read()
        try:
            _store(folder, name, value, prune=id_[1] == "0")
        except OSError:  # a sandbox may only read the git directory
            return value
        return value


def _store(folder: str, name: str, value: Any, *, prune: bool) -> None:
    if not os.path.isdir(os.path.dirname(os.path.dirname(folder))):
        return  # bad input must leave no trace
    from gitsem import files  # the guard should not pay for this on a hit

    os.makedirs(folder, exist_ok=True)
    files.write_atomically(os.path.join(folder, name), marshal.dumps(value))
    if prune and len(entries := list(os.scandir(folder))) > _KEPT_PER_FOLDER:
        for entry in sorted(entries, key=lambda x: x.stat().st_mtime)[: len(entries) // 2]:
            os.unlink(entry.path)
