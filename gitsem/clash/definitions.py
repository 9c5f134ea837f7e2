"""Two definitions of one name in one scope."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile

from gitsem.settle.edits import indent
from gitsem.symbols import languages
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs, Tree

_Name = tuple[str, str]  # a dotted name, and what tells it from its overloads

# A decorator that adds to an earlier definition of the same name.
_EXTENDS = r"\boverload\b|\.(setter|getter|deleter|register|expression)\b|dispatch\("
_BRANCH = rb"\s*(\}\s*)?(if|elif|elsif|else|unless|when|case|try|except|rescue)\b"


def scope_of(edit: SourceEdit) -> str:
    """The file or folder whose namespace an edit adds to."""
    language = languages.of(edit.path)
    shared = language and language.modules == "folder"
    return f"{os.path.dirname(edit.path)}/" if shared else edit.path


def added_names(blobs: Blobs, edit: SourceEdit) -> list[str]:
    return [name for name, _ in _added(blobs, edit)]


def find(
    blobs: Blobs, first: SourceEdit, second: SourceEdit, merged: Tree
) -> Iterator[SymbolClash]:
    """The names that both add, unless the merge takes them for one change."""
    ours, theirs = (blobs.offers(edit.path, edit.new) for edit in (first, second))
    here, there = _platforms(first.path), _platforms(second.path)
    if not ours or not theirs or ours.package != theirs.package or (here - there and there - here):
        return
    our_names, their_names = _added(blobs, first), _added(blobs, second)
    shared = [name for name in our_names if name in their_names]
    if not shared:
        return
    alone = _definitions(blobs, first.path, first.new)
    paths = {first.path, second.path}
    together = [_definitions(blobs, path, merged.files.get(path, "")) for path in paths]
    for name in shared:
        is_inner = any(name[0].startswith(f"{outer}.") for outer, _ in shared)
        count = sum(len(file.get(name, ())) for file in together)
        if len(alone[name]) == 1 and count > 1 and not is_inner:
            [line], lines = alone[name], their_names[name]
            others = [x for x in lines if not _reads_alike(blobs, first, line, second, x)]
            last = (others or lines)[-1]
            yield SymbolClash(ClashKind.DUPLICATE, name[0], first.path, line, second.path, last)


def _reads_alike(
    blobs: Blobs, one: SourceEdit, line: int, other: SourceEdit, other_line: int
) -> bool:
    """Whether the same few lines begin there. The second side's file may have both definitions."""
    ours, theirs = (blobs.content(edit.new).splitlines() for edit in (one, other))
    return ours[line - 1 : line + 1] == theirs[other_line - 1 : other_line + 1]


def _added(blobs: Blobs, edit: SourceEdit) -> dict[_Name, list[int]]:
    if not blobs.offers(edit.old_path, edit.old):
        return {}
    old = _definitions(blobs, edit.old_path, edit.old)
    new = _definitions(blobs, edit.path, edit.new)
    source = blobs.content(edit.new).splitlines()
    return {
        name: lines
        for name, lines in new.items()
        if len(lines) > len(old.get(name, ()))
        and not any(_is_conditional(source, line - 1) for line in lines)
    }


def _definitions(blobs: Blobs, path: str, blob: str) -> dict[_Name, list[int]]:
    """The lines of the definitions of which there can be only one."""
    links = blobs.offers(path, blob)
    found: dict[_Name, list[int]] = {}
    for name, group in links.definitions.items() if links else ():
        for x in group:
            is_unique = x.kind in ("class", "function", "constant")
            needs_no_name = name.rpartition(".")[2] == "_"
            if is_unique and not needs_no_name and not re.search(_EXTENDS, x.decorators):
                found.setdefault((name, x.variant), []).append(x.line)
    return found


def _is_conditional(source: list[bytes], at: int) -> bool:
    """Whether it stands under `if`, `#ifdef`, `#[cfg]` or their like, as one of several choices."""
    above = [line for line in reversed(source[:at]) if line.strip()]
    outer = next((line for line in above if indent(line) < indent(source[at])), b"")
    directive = next((line for line in above if re.match(rb"#\s*(if|el|endif)", line)), b"")
    attributes = takewhile(lambda line: line.lstrip().startswith((b"#[", b"//")), above)
    return bool(
        re.match(_BRANCH, outer)
        or re.match(rb"#(if|ifdef|elif|else)\b", directive)
        or any(b"#[cfg(" in line and b"cfg(test)" not in line for line in attributes)
    )


def _platforms(path: str) -> set[str]:
    """The platforms that the file's name confines it to."""
    language = languages.of(path)
    words = os.path.splitext(os.path.basename(path))[0].removesuffix("_test").split("_")[1:]
    return set(words[-2:]).intersection(language.platforms if language else ())
