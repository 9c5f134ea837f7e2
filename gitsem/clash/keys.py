"""One key twice in one map, table or section."""

from codecs import BOM_UTF8
from collections.abc import Hashable, Iterator

from gitsem import line_diff
from gitsem.settle import files
from gitsem.settle.formats.layout import Layout, Named
from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs


def written_keys(blobs: Blobs, edit: SourceEdit) -> list[str]:
    """The keys on the lines that the edit writes."""
    layout = files.layout_of(edit.path, blobs.content(edit.new))
    if layout is None:
        return []
    lines = _written_lines(blobs, edit, layout)
    found = (x.exact for x in layout.named(sorted(lines)) if x.exact and x.line in lines)
    return sorted({key.decode(errors="replace") for key in found})


def find(
    blobs: Blobs, first: SourceEdit, second: SourceEdit, path: str, blob: str
) -> Iterator[SymbolClash]:
    """The keys of the merged file that stand once on a line of each side's."""
    merged = files.layout_of(path, blobs.content(blob))
    if merged is None:
        return
    ours, theirs = (_written_lines(blobs, edit, merged) for edit in (first, second))
    groups: dict[Hashable, list[Named]] = {}
    for named in merged.named(sorted({*ours, *theirs})):
        if named.exact:
            groups.setdefault((named.container, named.exact), []).append(named)
    for group in (x for x in groups.values() if len(x) > 1):
        lines = [named.line for named in group[:2]]
        pairs = [(a, b) for a in lines if a in ours for b in lines if b in theirs and a != b]
        if len(group) == 2 and pairs and not _stood_twice(blobs, first, group[0]):
            within, name = group[0].key.within, group[0].exact
            symbol = b".".join([*within[-3:], name]).decode(errors="replace")
            line, other_line = pairs[0]
            yield SymbolClash(ClashKind.DUPLICATE, symbol, path, line + 1, path, other_line + 1)


def _stood_twice(blobs: Blobs, edit: SourceEdit, named: Named) -> bool:
    layout = files.layout_of(edit.path, blobs.content(edit.new))
    if layout is None:
        return True
    alike = (x for x in layout.named(range(len(layout.lines))) if x.key == named.key)
    containers = [x.container for x in alike if x.exact == named.exact]
    return len(set(containers)) < len(containers)


def _written_lines(blobs: Blobs, edit: SourceEdit, layout: Layout) -> set[int]:
    """The lines that read like one which the edit has added."""
    old, new = (map(_bare, blobs.content(x).splitlines()) for x in (edit.old, edit.new))
    written = line_diff.added(old, new)
    return {number for number, line in enumerate(layout.lines) if _bare(line) in written}


def _bare(line: bytes) -> bytes:
    return line.removeprefix(BOM_UTF8).rstrip(b", \t\r\n")
