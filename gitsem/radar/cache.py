"""What earlier scans worked out. Of two scans at once the later one's file stays; both are true."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from gitsem import files

Key = TypeVar("Key", bound=tuple[str, ...])
Value = TypeVar("Value")

_SPARE_BYTES = 256 * 1024  # for entries that this scan did not use


class Cache:
    """JSON values by key. All are forgotten when `context` changes."""

    def __init__(self, path: str, context: str, *, empty: bool = False) -> None:
        self._path, self._context = path, context
        self._spare: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        self._changed = empty
        if not empty:
            with suppress(FileNotFoundError, ValueError, TypeError), open(path, "rb") as file:
                written_for, entries = json.load(file)
                if written_for == context:
                    self._spare = entries

    def get(self, key: str) -> Any:
        if key in self._spare:
            self._used[key] = self._spare.pop(key)
        return self._used.get(key)

    def put(self, key: str, value: object) -> None:
        self._spare.pop(key, None)
        self._used[key] = value
        self._changed = True

    def one(self, key: str, compute: Callable[[], Value]) -> Value:
        """The value for the key, computed if it is missing. A stored one has been through JSON."""
        value: Value | None = self.get(key)
        if value is None:
            self.put(key, value := compute())
        return value

    def many(
        self, kind: str, keys: Iterable[Key], compute: Callable[[list[Key]], Sequence[object]]
    ) -> dict[Key, Any]:
        """A value for each key, the missing ones computed in one call. Errors are not kept."""
        found = {key: self.get(" ".join((kind, *key))) for key in keys}
        if missing := [key for key, value in found.items() if value is None]:
            for key, value in zip(missing, compute(missing), strict=True):
                found[key] = value
                if not isinstance(value, Exception):
                    self.put(" ".join((kind, *key)), value)
        return found

    def save(self) -> None:
        if not self._changed:
            return
        entries, room = dict(self._used), _SPARE_BYTES
        for key, value in self._spare.items():  # the most recently used come first
            if (room := room - len(key) - len(str(value))) < 0:
                break
            entries[key] = value
        content = json.dumps([self._context, entries], separators=(",", ":"))
        files.write_atomically(self._path, content.encode())
