"""A folder of the project, as those who propose a gate see it."""

import contextlib
import json
import posixpath
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

# What lies beneath one of these is not the project's own code, nor its suite.
FOREIGN_FOLDERS = {"fixtures", "__fixtures__", "testdata", "vendor", "node_modules", "third_party"}
SAMPLE_FOLDERS = FOREIGN_FOLDERS | {"example", "examples", "doc", "docs", "templates"}
SAMPLE_FOLDERS |= {"bench", "benchmarks"}


class Suite(NamedTuple):
    """How one language's tests run in one folder."""

    run: str  # empty if no tests were found; the setup may still serve a gate of the user's
    setup: str = ""
    test: str = ""
    needs: str = ""  # the program that must be installed
    served: str = ""  # a pattern for the commands that depend on the setup


class Folder:
    """Only files that a clone would get are seen. One that cannot be read counts as empty."""

    def __init__(self, path: Path, files: Sequence[str]) -> None:
        self.path, self.files = path, files
        self._names = set(files)

    def has(self, *names: str) -> bool:
        """Whether any of these files is here."""
        return not self._names.isdisjoint(names)

    def own_files(self) -> list[str]:
        return [file for file in self.files if SAMPLE_FOLDERS.isdisjoint(file.split("/")[:-1])]

    def folders_with(self, *names: str) -> list[str]:
        """Those that hold such a file, outermost first. This one's name is empty."""
        split = map(posixpath.split, self.own_files())
        return sorted({folder for folder, name in split if name in names and folder.isprintable()})

    def within(self, name: str) -> "Folder":
        prefix = f"{name}/" if name else ""
        files = [file.removeprefix(prefix) for file in self.files if file.startswith(prefix)]
        return Folder(self.path / name, files)

    def text(self, name: str) -> str:
        if self.has(name):
            with contextlib.suppress(OSError):
                return (self.path / name).read_text("utf-8-sig", errors="replace")
        return ""

    def toml(self, name: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            return tomllib.loads(self.text(name))
        return {}

    def json(self, name: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            return table(json.loads(self.text(name)))
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under those keys. Empty if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Those in a list."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
