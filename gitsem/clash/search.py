"""Finding the clashes between two sides' edits. Only files that both could touch are read."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

from gitsem import line_diff
from gitsem.clash import changelog, definitions, keys, migrations, scripts
from gitsem.git.run import Oid
from gitsem.history import file_kinds
from gitsem.settle.formats import choose
from gitsem.symbols import languages
from gitsem.symbols.clash_model import SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs, Tree

Reading = Callable[[Blobs, SourceEdit], list[str]]
Remembered = Callable[[Reading, SourceEdit], list[str]]


def can_clash(edit: SourceEdit) -> bool:
    if file_kinds.is_prose(edit.path):
        return file_kinds.is_changelog(edit.path)
    is_read = choose.reader_for(edit.path) or scripts.pattern_for(edit.path)
    return bool(is_read) or migrations.folder_of(edit) is not None


class Edits:
    """One side's edits, by where they could meet another's."""

    def __init__(self, edits: Sequence[SourceEdit]) -> None:
        self.all = [edit for edit in edits if edit.new and can_clash(edit)]
        self.by_path = {path: edit for edit in self.all for path in (edit.old_path, edit.path)}
        self.by_scope: dict[str, list[SourceEdit]] = {}
        self.by_sequence: dict[str, list[SourceEdit]] = {}
        for edit in self.all:
            if languages.of(edit.path):
                self.by_scope.setdefault(definitions.scope_of(edit), []).append(edit)
            if (folder := migrations.folder_of(edit)) is not None:
                self.by_sequence.setdefault(folder, []).append(edit)


def after(blobs: Blobs, first: Edits, second: Edits, tree: Oid) -> list[SymbolClash]:
    """The clashes in `tree`, which the second has made from what the first left."""
    read = cache(lambda reading, edit: reading(blobs, edit))
    return find(blobs, first, second, Tree(blobs, tree), read)


def are_near(first: Edits, second: Edits, read: Remembered) -> bool:
    """False if they cannot clash. It needs no merge, and reads each edit by itself."""
    for ours, theirs in _same_file(first, second):
        if file_kinds.is_changelog(ours.path):
            if read(changelog.made_releases, ours) or read(changelog.made_releases, theirs):
                return True
        elif any(_share(ours, theirs, read, x) for x in (keys.written_keys, scripts.added_names)):
            return True
    return not first.by_sequence.keys().isdisjoint(second.by_sequence) or any(
        _share(*pair, read, definitions.added_names) for pair in _same_scope(first, second)
    )


def find(
    blobs: Blobs, first: Edits, second: Edits, merged: Tree, read: Remembered
) -> list[SymbolClash]:
    """The clashes if the second lands after the first. It may have been written on top of it."""
    found: list[SymbolClash] = []
    for ours, theirs in _same_scope(first, second):
        if _share(ours, theirs, read, definitions.added_names):
            found += definitions.find(blobs, ours, theirs, merged)
    defined = {(clash.other_path, clash.symbol.rpartition(".")[2]) for clash in found}
    for ours, theirs in _same_file(first, second):
        path = theirs.path if theirs.path in merged.files else ours.path
        search = changelog.find if file_kinds.is_changelog(path) else keys.find
        if scripts.pattern_for(path):
            search = scripts.find
        clashes = search(blobs, ours, theirs, path, merged.files.get(path, ""))
        found += [x for x in clashes if (path, x.symbol.rpartition(".")[2]) not in defined]
    for folder in sorted(first.by_sequence.keys() & second.by_sequence.keys()):
        our_files, their_files = first.by_sequence[folder], second.by_sequence[folder]
        found += migrations.find(blobs, our_files, their_files, merged)
    return found


def _share(one: SourceEdit, other: SourceEdit, read: Remembered, names: Reading) -> bool:
    """Words are cheap, and decide what is worth parsing."""
    return all(not set(read(x, one)).isdisjoint(read(x, other)) for x in (_added_words, names))


def _added_words(blobs: Blobs, edit: SourceEdit) -> list[str]:
    """In lower case and in parts, so that two spellings of one key have one in common."""
    old, new = (blobs.content(x).splitlines() for x in (edit.old, edit.new))
    written = b"\n".join(line_diff.added(old, new)).decode(errors="replace").lower()
    return sorted(set(re.findall(r"[^\W_]+", written)))


def _same_file(first: Edits, second: Edits) -> Iterator[tuple[SourceEdit, SourceEdit]]:
    for theirs in second.all:
        ours = first.by_path.get(theirs.path) or first.by_path.get(theirs.old_path)
        if ours and ours.new != theirs.new:
            yield ours, theirs


def _same_scope(first: Edits, second: Edits) -> Iterator[tuple[SourceEdit, SourceEdit]]:
    for scope in sorted(first.by_scope.keys() & second.by_scope.keys()):
        for ours, theirs in product(first.by_scope[scope], second.by_scope[scope]):
            if (ours.path, ours.new) != (theirs.path, theirs.new):
                yield ours, theirs
