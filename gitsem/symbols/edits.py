"""What one side did to its source files. Words are cheap, and decide what is worth parsing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import line_diff
from gitsem.git.diff import FileChange
from gitsem.symbols import changed_part, languages
from gitsem.symbols.links import STAR, Links, Use
from gitsem.symbols.outline import MAX_BYTES, plain
from gitsem.symbols.tree import Blobs

_WORD = re.compile(r"(?<!\w)[^\W\d]\w*")
_ALIAS = re.compile(r"(?<!\w)(\w+)(?: +as +|: *)(\w+)")


class SourceEdit(NamedTuple):
    """One side's change to one source file."""

    path: str
    old_path: str
    old: str  # blobs; empty where there is no file
    new: str


def is_source(edit: SourceEdit) -> bool:
    return bool(languages.of(edit.path) or languages.of(edit.old_path))


def of_all(changes: Sequence[FileChange]) -> list[SourceEdit]:
    return [
        SourceEdit(x.path, x.old_path, *(e.blob if e and e.is_file else "" for e in (x.old, x.new)))
        for x in changes
    ]


def words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def text_of(blobs: Blobs, id_: str) -> str:
    content = blobs.content(id_)
    return plain(content).decode(errors="replace") if len(content) <= MAX_BYTES else ""


def added_words(blobs: Blobs, edit: SourceEdit) -> set[str]:
    """The words of an edit's new lines, and the names that those are aliases of."""
    old, new = text_of(blobs, edit.old), text_of(blobs, edit.new)
    lines, old_lines = new.split("\n"), old.split("\n") if edit.path == edit.old_path else []
    found = words("\n".join(line_diff.added(old_lines, lines)))
    if found and (" as " in new or "require(" in new):
        naming = "\n".join(line for line in lines if " as " in line or ":" in line)
        found.update([name for name, alias in _ALIAS.findall(naming) if alias in found])
    return found


def offered_names(blobs: Blobs, edit: SourceEdit) -> list[str]:
    """All that any edit of the old file could disturb. The empty name is the file."""
    old = blobs.offers(edit.old_path, edit.old)
    return ["", *old.definitions, *old.imports] if old else []


def disturbed_names(blobs: Blobs, edit: SourceEdit) -> list[str]:
    """The names in the old file that a use can no longer count on. The empty one is the file."""
    old, language = blobs.offers(edit.old_path, edit.old), languages.of(edit.old_path)
    if not edit.old or not old or not language:
        return []
    stays = edit.new and edit.path == edit.old_path
    before, after = (plain(blobs.content(id_)) for id_ in (edit.old, edit.new))
    if stays and changed_part.offers_the_same(language, before, after, whole=old):
        return []
    if not (new := blobs.offers(edit.path, edit.new)):
        return []
    if not stays or old.package != new.package:
        return offered_names(blobs, edit)
    was, now = old.terms(), new.terms()
    found = []
    for name in was | now:
        if was.get(name) == now.get(name):
            continue
        owner, _, last = name.rpartition(".")
        if name in was or last == STAR:
            found.append(name)
        is_constructor = last == (language.constructor or owner.rpartition(".")[2])
        if is_constructor and owner in old.definitions:
            found.append(owner)
    return found


def new_uses(blobs: Blobs, edit: SourceEdit, old: Links, new: Links) -> list[Use]:
    """The uses that an edit adds. Those on new lines come first."""
    fresh = _new_lines(*(text_of(blobs, id_).split("\n") for id_ in (edit.old, edit.new)))
    more = Counter(use[:3] for use in new.uses) - Counter(use[:3] for use in old.uses)
    found = [use for use in new.uses if use[:3] in more]
    return sorted(found, key=lambda use: (use.line not in fresh, use.line, len(use.chain)))


def _new_lines(old: list[str], new: list[str]) -> set[int]:
    kept = set(line_diff.matches(old, new).values())
    return {at + 1 for at in range(len(new)) if at not in kept}
