"""Differences between trees, as paths and as lines."""

import codecs
import os
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsem.git.model import FOLDER, TreeEntry
from gitsem.git.objects import Changes
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.worktrees import Worktree

PATCH = (
    "-p -U0 --inter-hunk-context=0 --full-index --no-color --no-ext-diff --no-textconv "
    "--diff-algorithm=myers --no-renames"
)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_RECORD = r":(\d+) (\d+) \w+ \w+ \w\0([^\0]*)\0|[0-9a-f ]+[\0\n]"
_PATHS_PER_CALL = 500
_EACH_PAIR = ("diff-tree", "--stdin", "--always", "--root", "-r", "--ignore-submodules=none")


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


class FileChange(NamedTuple):
    """How one file differs between two trees. None stands for no file."""

    path: str
    old_path: str
    old: TreeEntry | None
    new: TreeEntry | None


class Renames(NamedTuple):
    """The renames along a first-parent history."""

    order: dict[Oid, int]  # of its commits, from the oldest
    moves: dict[str, list[tuple[int, str]]]  # when each path was renamed, and to what

    def follow(self, path: str, commit: Oid) -> str:
        """The name at the tip of what was `path` in `commit`."""
        at = self.order.get(commit, -1)
        while later := [move for move in self.moves.get(path, ()) if move[0] > at]:
            at, path = later[0]
        return path


def entries_changed(git: Git, old: Oid, new: Oid) -> Changes:
    """Each path that differs between two trees or commits. A rename counts as both of its paths."""
    return git.objects.changes(git.tree(old), git.tree(new))


def changed_paths(git: Git, old: Oid, new: Oid) -> list[str]:
    return list(entries_changed(git, old, new))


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
        for patch in parse(git.text(*program, *PATCH.split(), *options, *sides, "--", *group))
    ]


def changes(
    git: Git, pairs: Sequence[tuple[Oid, Oid]], paths: Sequence[str] = (), *, renames: bool = True
) -> list[list[FileChange]]:
    """The changed files of each (old, new) pair of commits, from one process."""
    if not pairs:
        return []
    git = git.using({"GIT_LITERAL_PATHSPECS": "1"})
    options = ("-z", "--raw", "--no-abbrev", "-M" if renames else "--no-renames")
    return _raw_changes(git.fields(*_EACH_PAIR, *options, "--", *paths, stdin=_request(pairs)))


def patches_between(
    git: Git, pairs: Sequence[tuple[Oid, Oid]], paths: Sequence[str]
) -> list[list[FilePatch]]:
    """The patches of each (old, new) pair of commits, for at least these paths."""
    if not pairs:
        return []
    git = git.using({"GIT_LITERAL_PATHSPECS": "1"}, ["core.quotePath=true"])
    limit = paths if len(paths) <= _PATHS_PER_CALL else ()
    output = git.text(*_EACH_PAIR, *PATCH.split(), "-M", "--", *limit, stdin=_request(pairs))
    return [parse(part) for part in re.split(r"(?m)^[0-9a-f]{40,64}$", output)[1:]]


def renames_since(git: Git, tip: Oid, commits: Sequence[Oid]) -> Renames:
    """The renames up to `tip`, back to the oldest of `commits`. An empty id is the root."""
    floor = []
    if all(commits):
        floor = list(filter(None, [git.common_ancestor([tip, *dict.fromkeys(commits)])]))
    walk = git.text("rev-list", "--first-parent", "--reverse", "--parents", tip, "--not", *floor)
    steps = [[*map(Oid, line.split()), Oid("")] for line in walk.splitlines()]
    found = Renames({step[0]: at for at, step in enumerate(steps)}, {})
    for at, changed in enumerate(changes(git, [(step[1], step[0]) for step in steps])):
        for change in changed:
            if change.old_path != change.path:
                found.moves.setdefault(change.old_path, []).append((at, change.path))
    return found


def _request(pairs: Sequence[tuple[Oid, Oid]]) -> bytes:
    return "".join(f"{new} {old}".strip() + "\n" for old, new in pairs).encode()


def _raw_changes(listing: Sequence[str]) -> list[list[FileChange]]:
    found: list[list[FileChange]] = []
    fields = iter(listing)
    for field in fields:
        if not field.startswith(":"):
            found.append([])
            continue
        old_mode, new_mode, old_id, new_id, status = field[1:].split()
        old_path = next(fields)
        path = next(fields) if status[0] == "R" else old_path
        old = TreeEntry(old_mode, Oid(old_id)) if status != "A" else None
        new = TreeEntry(new_mode, Oid(new_id)) if status != "D" else None
        found[-1].append(FileChange(path, old_path, old, new))
    return found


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


def patch_ids(git: Git, commits: Sequence[str]) -> dict[Oid, str]:
    """The id of each "COMMIT [PARENT]", without the lines around a change, which may differ."""
    request = "".join(f"{line}\n" for line in commits)
    patches = git.raw("diff-tree", "--stdin", "-r", *PATCH.split(), stdin=request.encode())
    listed = git.text("patch-id", "--verbatim", stdin=patches).splitlines()
    return {Oid(commit): id_ for id_, commit in map(str.split, listed)}


def files_and_folders(
    git: Git, spans: Sequence[tuple[Oid, Oid]]
) -> list[tuple[list[str], list[str]] | GitError]:
    """The changed files and the removed folders: for commits (new, old), for trees (old, new)."""
    listing = ("diff-tree", "--stdin", "--always", "-r", "-t", "-z", "--ignore-submodules=none")
    done = git.attempt(*listing, stdin="".join(f"{one} {other}\n" for one, other in spans).encode())
    answers: list[tuple[list[str], list[str]]] = []
    for record in re.finditer(_RECORD, os.fsdecode(done.stdout)):
        old_mode, new_mode, path = record.groups()
        if path is None:
            answers.append(([], []))
        elif FOLDER not in (old_mode, new_mode):
            answers[-1][0].append(path)
        elif old_mode == FOLDER != new_mode:
            answers[-1][1].append(path)
    if done.returncode == 0 and len(answers) == len(spans):  # a missing commit is passed over
        return list(answers)
    if len(spans) == 1:
        return [GitError(listing, done.stderr or b"an object is missing")]
    return [answer for span in spans for answer in files_and_folders(git, [span])]


def for_a_reader(git: Git, old: Oid, new: Oid, paths: Collection[str]) -> str:
    """The patch of these paths, with context and renames."""
    options = ("-r", "-M", "-p", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
    return git.text("--literal-pathspecs", "diff-tree", *options, old, new, "--", *paths)
