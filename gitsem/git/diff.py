"""Differences between trees, as paths and as lines."""

import codecs
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.git.run import Git, Oid
from gitsem.git.worktrees import Worktree

_PATCH = (
    "-p -U0 --inter-hunk-context=0 --full-index --no-color --no-ext-diff --no-textconv "
    "--diff-algorithm=myers --no-renames"
)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_PATHS_PER_CALL = 500


class Hunk(NamedTuple):
    old_start: int  # the first removed line; if there is none, the line before the insertion
    new_start: int
    removed: list[str]
    added: list[str]


class FilePatch(NamedTuple):
    path: str
    old_path: str
    blob: str | None  # the new content; None if the file is deleted
    hunks: list[Hunk]


def changed_paths(git: Git, old: Oid, new: Oid, *options: str) -> list[str]:
    """A rename counts as both of its paths."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
    return git.fields(*listing, *options, old, new)


def patches(
    git: Git,
    old: Oid,
    new: Oid | None,
    paths: Sequence[str] | None = None,
    options: Sequence[str] = (),
) -> list[FilePatch]:
    """Changed lines without context. `new` None means the files of the worktree."""
    git = git.using({"GIT_LITERAL_PATHSPECS": "1"}, ["core.quotePath=true"])
    program, sides = (("diff-tree", "-r"), (old, new)) if new else (("diff-index",), (old,))
    groups: list[Sequence[str]] = [()]
    if paths is not None:
        groups = [paths[at : at + _PATHS_PER_CALL] for at in range(0, len(paths), _PATHS_PER_CALL)]
    return [
        patch
        for group in groups
        for patch in parse(git.text(*program, *_PATCH.split(), *options, *sides, "--", *group))
    ]


def parse(output: str) -> list[FilePatch]:
    found = []
    for section in f"\n{output}".split("\ndiff --git ")[1:]:
        header, *lines = section.split("\n")
        # Unless it is a rename, the header names one path twice.
        path = old_path = _unquoted(header[len(header) // 2 + 1 :]).removeprefix("b/")
        blob: str | None = "same"
        hunks: list[Hunk] = []
        for line in lines:
            if place := _HUNK.match(line):
                hunks.append(Hunk(int(place[1]), int(place[2]), [], []))
            elif hunks and line[:1] in ("+", "-"):
                (hunks[-1].added if line[0] == "+" else hunks[-1].removed).append(line[1:])
            elif line.startswith("index "):
                named = line.split()[1].partition("..")[2]
                blob = named if named.strip("0") else None
            elif line.startswith("rename from "):
                old_path = _unquoted(line.removeprefix("rename from "))
            elif line.startswith("rename to "):
                path = _unquoted(line.removeprefix("rename to "))
        found.append(FilePatch(path, old_path, blob, hunks))
    return found


def _unquoted(name: str) -> str:
    if not (name.startswith('"') and name.endswith('"')):
        return name
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0])


def hash_files(worktree: Worktree, paths: Sequence[str]) -> dict[str, Oid]:
    """The blob id that each regular file would get. Stores nothing."""
    full = {path: os.path.join(worktree.path, path) for path in paths}
    files = [
        path for path in paths if os.path.isfile(full[path]) and not os.path.islink(full[path])
    ]
    found: dict[str, Oid] = {}
    for at in range(0, len(files), _PATHS_PER_CALL):
        group = files[at : at + _PATHS_PER_CALL]
        ids = worktree.git.text("hash-object", "--", *group).split()
        found |= zip(group, map(Oid, ids), strict=True)
    return found
