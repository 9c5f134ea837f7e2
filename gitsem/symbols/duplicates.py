"""Finding the names that two sides both add to one scope."""

import os
from collections.abc import Iterator, Sequence

from gitsem.symbols import edits, languages
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.links import Links
from gitsem.symbols.tree import Blobs, Tree


def scope_of(edit: SourceEdit) -> str:
    """The file or folder whose namespace an edit adds to."""
    language = languages.of(edit.path)
    shared = language and language.modules == "folder"
    return f"{os.path.dirname(edit.path)}/" if shared else edit.path


def find(
    blobs: Blobs, pairs: Sequence[tuple[SourceEdit, SourceEdit]], merged: Tree
) -> Iterator[SymbolClash]:
    """Names that both add to one scope, unless the merge takes them for one change."""
    for ours, theirs in pairs:
        found = both_add(blobs, ours, theirs)
        for (name, variant), (line, other_line) in found.items():
            alone = max(_count(blobs.links(x.path, x.new), name, variant) for x in (ours, theirs))
            together = sum(
                _count(merged.links(path), name, variant) for path in {ours.path, theirs.path}
            )
            inner = any(name.startswith(f"{other}.") for other, _ in found)
            if together > alone and not inner:
                yield SymbolClash(
                    kind=ClashKind.DUPLICATE,
                    symbol=name,
                    path=ours.path,
                    line=line,
                    other_path=theirs.path,
                    other_line=other_line,
                )


def both_add(
    blobs: Blobs, ours: SourceEdit, theirs: SourceEdit
) -> dict[tuple[str, str], tuple[int, int]]:
    """The definitions that both edits add, by name and variant, with each side's line."""
    read = [blobs.links(x.path, id_) for x in (ours, theirs) for id_ in (x.old, x.new)]
    our_old, our_new, their_old, their_new = read
    if not (our_old and our_new and their_old and their_new):
        return {}
    here, there = _platforms(ours.path), _platforms(theirs.path)
    if our_new.package != their_new.package or (here - there and there - here):
        return {}
    a, b = (
        edits.unique_new_definitions(our_old, our_new),
        edits.unique_new_definitions(their_old, their_new),
    )
    return {key: (a[key].line, b[key].line) for key in a if key in b}


def _platforms(path: str) -> set[str]:
    """The platforms that the file's name confines it to."""
    language = languages.of(path)
    words = os.path.splitext(os.path.basename(path))[0].removesuffix("_test").split("_")[1:]
    return set(words[-2:]).intersection(language.platforms if language else ())


def _count(links: Links | None, name: str, variant: str) -> int:
    """How often a file defines the name in this variant."""
    definitions = links.definitions.get(name, ()) if links else ()
    return sum(1 for definition in definitions if definition.variant == variant)
