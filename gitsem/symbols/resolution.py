"""What following a name can come to: its definition, nothing, or the edge of the repository."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from gitsem.symbols.links import Definition

NameInFile = tuple[str, str]  # a path, and a name that it defines or imports; "" for the file


class Extent(StrEnum):
    """Which files share a namespace."""

    FILE = "file"
    FOLDER = "folder"
    PACKAGE = "package"


class Namespace(NamedTuple):
    """A set of files whose definitions see each other."""

    kind: Extent
    key: str  # the file's path, the folder's path or the package's name


class Found(NamedTuple):
    """The name leads to these definitions, or to a module."""

    home: Namespace
    name: str  # empty for a module
    hits: tuple[tuple[str, Definition], ...] = ()  # each with the path of its file

    def is_a(self, *kinds: str) -> bool:
        return any(definition.kind in kinds for _, definition in self.hits)


class Undefined(NamedTuple):
    """The name is not there, unless `doubts` bring it in from outside the repository."""

    doubts: tuple[NameInFile, ...] = ()


class Foreign(NamedTuple):
    """The name leads out of the repository, or cannot be followed."""

    module: str = ""  # the one that is not in the tree


Resolution = Found | Undefined | Foreign


def first_defined(attempts: Iterable[Resolution]) -> Resolution:
    """The first attempt that is not Undefined. Failing that, Undefined with all their doubts."""
    doubts: tuple[NameInFile, ...] = ()
    for attempt in attempts:
        if not isinstance(attempt, Undefined):
            return attempt
        doubts += attempt.doubts
    return Undefined(doubts)
