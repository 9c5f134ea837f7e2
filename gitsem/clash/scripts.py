"""One function twice in a shell script, or one target with two recipes in a makefile."""

import re
from collections.abc import Iterator

from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs

# These have no grammar here. Each pattern's last group that matches is the name.
_DEFINITION_BY_FILE = {
    r"\.(sh|bash|zsh)$": r"^(?:function +([\w:.-]+)|([\w:.-]+) *\(\))",
    r"(?i)\.mk$|(^|/)(gnu)?makefile$": r"^(\w[\w./-]*) *:(?![:=])[^=\n]*\n\t",
}
_OPENS_A_CHOICE = re.compile(r"if(n?eq|n?def)?\b(?!.*\bfi\s*$)")
_CLOSES_A_CHOICE = re.compile(r"(fi|endif)\b")


def pattern_for(path: str) -> re.Pattern[str] | None:
    found = (x for name, x in _DEFINITION_BY_FILE.items() if re.search(name, path))
    return next(map(re.compile, found), None)


def added_names(blobs: Blobs, edit: SourceEdit) -> list[str]:
    old, new = (_definitions(blobs, edit.path, blob) for blob in (edit.old, edit.new))
    return [name for name, lines in new.items() if len(lines) > len(old.get(name, ()))]


def find(
    blobs: Blobs, first: SourceEdit, second: SourceEdit, path: str, blob: str
) -> Iterator[SymbolClash]:
    """The names that both add, and that the merged file then defines twice."""
    alone, merged = _definitions(blobs, path, first.new), _definitions(blobs, path, blob)
    for name in sorted(set(added_names(blobs, first)) & set(added_names(blobs, second))):
        lines = merged.get(name, [])
        if len(alone.get(name, ())) == 1 and len(lines) > 1:
            yield SymbolClash(ClashKind.DUPLICATE, name, path, lines[0], path, lines[-1])


def _definitions(blobs: Blobs, path: str, blob: str) -> dict[str, list[int]]:
    """The lines of each name, apart from those under a condition."""
    pattern = pattern_for(path)
    if pattern is None:
        return {}
    lines = blobs.content(blob).decode("utf-8-sig", errors="replace").splitlines()
    found: dict[str, list[int]] = {}
    depth = 0
    for at, line in enumerate(lines):
        if not line or line[0].isspace():
            continue
        if _OPENS_A_CHOICE.match(line):
            depth += 1
        elif _CLOSES_A_CHOICE.match(line):
            depth = max(depth - 1, 0)
        elif depth == 0 and (match := pattern.match("\n".join(lines[at : at + 2]))):
            found.setdefault(match[match.lastindex or 0], []).append(at + 1)
    return found
