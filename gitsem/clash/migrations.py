"""Two migrations with one number, or with one parent."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsem.symbols.clash_model import ClashKind, SymbolClash
from gitsem.symbols.edits import SourceEdit
from gitsem.symbols.tree import Blobs, Tree

_FOLDER = r"(?i)(^|/)(\w*migrat\w*|drizzle|alembic|versions)/"
# Prisma keeps a folder for each migration. The other tools keep a file.
_NUMBERED = (
    r"(?P<folder>.*/|)(?P<prefix>V?)(?P<number>\d+([._-]\d+)*)[_-]"
    r"[^/]*(\.(sql|py|rb|java|kt|js|ts|exs|php|go)|/(migration|up)\.sql)"
)
_DAY = r"(19|20)\d\d[._-]?\d\d[._-]?\d\d"
_NO_PARENT = "none"


class _Link(NamedTuple):
    """A migration that names its parents."""

    path: str
    name: str
    parents: Sequence[str]


def folder_of(edit: SourceEdit) -> str | None:
    """The folder of the sequence to which the edit may add a migration."""
    is_new = edit.new and (not edit.old or edit.path != edit.old_path)
    numbered = re.fullmatch(_NUMBERED, edit.path)
    is_flyway = re.search(r"(^|/)V\d[\d._]*__[^/]*\.sql$", edit.path)
    if not is_new or not (is_flyway or re.search(_FOLDER, edit.path)):
        return None
    return numbered["folder"] if numbered else edit.path[: edit.path.rfind("/") + 1]


def find(
    blobs: Blobs, first: Sequence[SourceEdit], second: Sequence[SourceEdit], merged: Tree
) -> Iterator[SymbolClash]:
    """The edits add migrations to one folder."""
    ours = [x.path for x in first if x.path in merged.files]
    theirs = [x.path for x in second if x.path in merged.files and x.path not in ours]
    read = (_link(path, blobs.content(merged.files[path])) for path in (*ours, *theirs))
    links = {link.path: link for link in read if link}
    lines = _lines_of_descent(list(links.values()))

    def are_joined(one: str, other: str, *, least_parents: int) -> bool:
        return any(
            {one, other} <= paths and len(links[last].parents) >= least_parents
            for last, paths in lines.items()
        )

    numbers = {number: path for path in ours if (number := _number(path))}
    by_parent = {x: path for path in ours if path in links for x in links[path].parents}
    by_name = {links[path].name: path for path in ours if path in links}
    newest = max(by_name, key=lambda name: len(lines[by_name[name]]), default="")
    for path in theirs:
        number, link = _number(path), links.get(path)
        twin = numbers.get(number or ())
        is_its_other_half = twin and _title(twin) == _title(path)
        if twin and not is_its_other_half and not are_joined(twin, path, least_parents=2):
            shown, free = _as_written(path), _next_number(twin, merged)
            yield SymbolClash(ClashKind.MIGRATION_NUMBER, shown, twin, 1, path, 1, free)
        if link and link.name in by_name:
            namesake = by_name[link.name]
            yield SymbolClash(ClashKind.DUPLICATE, f"revision {link.name}", namesake, 1, path, 1)
        for parent in link.parents if link else ():
            sibling = by_parent.get(parent)
            if sibling and not are_joined(sibling, path, least_parents=1):
                yield SymbolClash(ClashKind.MIGRATION_PARENT, parent, sibling, 1, path, 1, newest)


def _as_written(path: str) -> str:
    found = re.fullmatch(_NUMBERED, path)
    written = found["prefix"] + found["number"] if found else ""
    # In `0004_2_factors.py`, the 2 belongs to the title.
    plain = re.match(r"(0\d+|\d{14})_", written)
    return plain[1] if plain else written


def _number(path: str) -> tuple[int, ...]:
    """`V4_0` is `V04`. A day alone is no number, since any number of files may share one."""
    written = _as_written(path)
    if not written or re.fullmatch(_DAY, written):
        return ()
    parts = [int(part) for part in re.findall(r"\d+", written)]
    while len(parts) > 1 and parts[-1] == 0:
        parts.pop()
    return tuple(parts)


def _title(path: str) -> str:
    """What the files of one migration share, such as `.up.sql` and `.down.sql`."""
    return re.sub(r"([./](up|down|undo|do))?\.\w+$", "", path)


def _next_number(taken: str, merged: Tree) -> str:
    folder = taken[: taken.rfind(_as_written(taken))]
    found = (re.fullmatch(_NUMBERED, path) for path in merged.files if path.startswith(folder))
    last = max((x[0] for x in found if x and x["folder"] == folder), key=_number, default=taken)
    written = re.sub(r"([._]0+)+$", "", _as_written(last))
    return re.sub(r"\d+$", lambda digits: str(int(digits[0]) + 1).zfill(len(digits[0])), written)


def _link(path: str, content: bytes) -> _Link | None:
    """As Alembic, Drizzle or Django has it."""
    source = re.sub(r"(?m)^\s*#.*", "", content[:100_000].decode("utf-8-sig", errors="replace"))
    if revision := re.search(r"""(?m)^revision\b[^=\n]*=\s*["']([^"']+)""", source):
        if re.search(r"""(?m)^branch_labels\b[^=\n]*=\s*[(\["']""", source):
            return None  # a branch on purpose
        down = re.search(r"(?m)^down_revision\b[^=\n]*=\s*([(\[][^)\]]*|.*)", source)
        parents = re.findall(r"""["']([^"']+)["']""", down[1]) if down else []
        return _Link(path, revision[1], parents or [_NO_PARENT])
    if path.endswith("snapshot.json"):
        own, parent = (re.search(rf'"{key}":\s*"([^"]+)"', source) for key in ("id", "prevId"))
        return _Link(path, own[1], [parent[1]]) if own and parent else None
    listed = re.search(r"(?m)^\s+dependencies\s*=\s*\[([^\]]*)", source)
    if not path.endswith(".py") or not listed or re.search(r"(?m)^\s+replaces\s*=", source):
        return None
    named = re.findall(r"""\(\s*["'](\w+)["']\s*,\s*["'](\w+)["']""", listed[1])
    apps = {app for app, _ in named}
    app, _, name = path.removesuffix(".py").rpartition("/")
    own_apps = apps.intersection(app.split("/")) or (
        apps if len(apps) == 1 and _number(path) > (1,) else ()
    )
    return _Link(path, name, [parent for x, parent in named if x in own_apps])


def _lines_of_descent(links: Sequence[_Link]) -> dict[str, set[str]]:
    """For each one's path, that and the paths of its ancestors among them."""
    by_name = {link.name: link for link in links}
    found: dict[str, set[str]] = {}
    for link in links:
        paths, todo = {link.path}, [link]
        while todo:
            parents = [by_name[x] for x in todo.pop().parents if x in by_name]
            todo += [parent for parent in parents if parent.path not in paths]
            paths.update(parent.path for parent in parents)
        found[link.path] = paths
    return found
