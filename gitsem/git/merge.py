"""Merges that touch no worktree and no index.

Merge attributes come from the files on disk where `git` runs, so the caller chooses that folder.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from gitsem.git.run import OWN_IDENTITY, Git, GitError, Oid
from gitsem.git.trees import TreeEntry, edited, entries, write_blobs

# Without --messages, the first pair of a batch decides whether the later ones get any.
_MERGE_TREE = ("merge-tree", "--write-tree", "-z", "--messages")
_FILE_MODES = {"100644", "100755"}


class TextConflict(NamedTuple):
    """The three versions of a file whose lines git could not merge."""

    base: TreeEntry | None  # None if each side made the file
    ours: TreeEntry
    theirs: TreeEntry

    @property
    def blobs(self) -> list[Oid]:
        return [entry.blob for entry in self if entry]


class Merge(NamedTuple):
    tree: Oid  # with conflict markers in it, unless clean
    clean: bool
    paths: tuple[str, ...]  # conflicted; can be empty although the merge is not clean
    structural: bool  # some conflict is about more than lines
    structural_paths: tuple[str, ...] = ()  # the part of `paths` that is
    stages: Mapping[str, Mapping[int, TreeEntry]] = {}  # each path's versions, as in an index

    @property
    def text_stages(self) -> dict[str, Mapping[int, TreeEntry]]:
        """The stages of the files whose conflict is only about lines."""
        return {
            path: stages
            for path, stages in self.stages.items()
            if path not in self.structural_paths and 2 in stages and 3 in stages
        }

    @property
    def text_conflicts(self) -> dict[str, TextConflict]:
        return {path: TextConflict(x.get(1), x[2], x[3]) for path, x in self.text_stages.items()}

    def without(self, settled: Collection[str]) -> "Merge":
        """The same, once these files of its tree are no longer in conflict."""
        if not settled:
            return self
        left = tuple(path for path in self.paths if path not in settled)
        return self._replace(
            clean=not left and not self.structural,
            paths=left,
            stages={path: stages for path, stages in self.stages.items() if path in left},
        )


class Settler(Protocol):
    """Something that settles conflicts which git leaves."""

    settled: list[str]  # the files in which it has done so

    def apply(self, git: Git, merged: Merge) -> Merge: ...


def commit_tree(git: Git, tree: str, parents: Sequence[Oid], message: str = "snapshot") -> Oid:
    """A commit for gitsem's own use. The same arguments always give the same id.

    Its time is just after that of its parents.
    """
    options = [word for parent in parents for word in ("-p", parent)]
    # Git searches history newest first: a commit older than its parent sends it through all of it.
    at = max((git.objects.commit(parent).committed for parent in parents), default=0) + 1
    date = f"@{at} +0000"
    own = git.using(OWN_IDENTITY | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    return Oid(own.text("commit-tree", tree, *options, "-m", message))


def merge(git: Git, ours: Oid, theirs: Oid, base: Oid | None = None) -> Merge:
    """Merge two commits, on `base` if given, else on their own merge base."""
    if base:  # git 2.39 has no --merge-base
        ours = commit_tree(git, f"{ours}^{{tree}}", [base], "ours")
        theirs = commit_tree(git, f"{theirs}^{{tree}}", [base], "theirs")
    done = git.attempt(*_MERGE_TREE, ours, theirs)
    if done.returncode not in (0, 1) or b"\0" not in done.stdout:  # an unknown commit gives 1 too
        raise GitError(_MERGE_TREE, done.stderr)
    return _read(iter(os.fsdecode(done.stdout).split("\0")), done.returncode == 0, (ours, theirs))


def merge_many(git: Git, pairs: Sequence[tuple[Oid, Oid]]) -> list[Merge | GitError]:
    """Merge each pair: with one process for all, and one for each that it did not get to."""
    if not pairs:
        return []
    request = "".join(f"{ours} {theirs}\n" for ours, theirs in pairs).encode()
    done = git.attempt(*_MERGE_TREE, "--stdin", stdin=request)
    fields = iter(os.fsdecode(done.stdout).split("\0")[:-1])
    results: list[Merge | GitError] = []
    for pair in pairs:
        if (status := next(fields, None)) is None:
            try:
                results.append(merge(git, *pair))
            except GitError as error:
                results.append(error)
            continue
        results.append(_read(fields, status.endswith("1"), pair))  # here, 1 means clean
    return results


def merged_in_favour_of_ours(
    git: Git, ours: TreeEntry, base: TreeEntry, theirs: TreeEntry
) -> TreeEntry:
    """One file's lines, merged as text. Where they conflict, or are no text, ours stand."""
    contents = git.blobs([ours.blob, base.blob, theirs.blob])
    merged = merge_lines(git, *(content or b"" for content in contents))
    return ours._replace(blob=write_blobs(git, [merged])[0])


def tree_in_favour_of_ours(git: Git, ours: Oid, merged: Merge) -> Oid:
    """The merged tree, with each conflict decided for the commit that was merged as ours."""
    kept = entries(git, ours, merged.paths)
    decided: dict[str, TreeEntry | None] = {path: kept.get(path) for path in merged.paths}
    for path, conflict in merged.text_conflicts.items():
        if conflict.base:
            one = merged_in_favour_of_ours(git, conflict.ours, conflict.base, conflict.theirs)
            decided[path] = one
    return edited(git, merged.tree, decided)


def merge_lines(git: Git, ours: bytes, base: bytes, theirs: bytes) -> bytes:
    """Git's own text merge, in which ours wins every conflict, as it does in a binary file."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        paths = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            with open(path, "wb") as file:
                file.write(content)
        merged = git.attempt("merge-file", "--stdout", "--ours", *paths)
    return merged.stdout if merged.returncode == 0 else ours


def _read(fields: Iterator[str], clean: bool, sides: tuple[Oid, Oid]) -> Merge:
    tree = Oid(next(fields)[-len(sides[0]) :])  # a merge driver's chatter comes before it
    stages: dict[str, dict[int, TreeEntry]] = {}
    for entry in iter(lambda: next(fields, ""), ""):
        about, _, path = entry.partition("\t")
        mode, blob, stage = about.split()
        stages.setdefault(_real_name(path, sides), {})[int(stage)] = TreeEntry(mode, Oid(blob))
    odd = {path for path, by_stage in stages.items() if _modes_clash(by_stage)}
    while (count := next(fields, "")).isdigit():  # advice on submodules can follow the records
        named = [next(fields) for _ in range(int(count))]
        kind, _message = next(fields), next(fields)
        if kind.startswith("CONFLICT") and kind != "CONFLICT (contents)":
            odd.update(_real_name(path, sides) for path in named)
    if clean:
        return Merge(tree, True, (), False)
    return Merge(
        tree=tree,
        clean=False,
        paths=tuple(sorted(stages)),
        structural=bool(odd),
        structural_paths=tuple(sorted(odd & stages.keys())),
        stages=stages,
    )


def _real_name(path: str, sides: tuple[Oid, Oid]) -> str:
    """The path of a conflicted file. One in a directory's way is listed as FILE~COMMIT."""
    name, tilde, suffix = path.rpartition("~")
    return name if tilde and suffix.partition("_")[0] in sides else path


def _modes_clash(by_stage: dict[int, TreeEntry]) -> bool:
    """Whether the conflict is over links or modes, which git reports as one of contents."""
    found = {entry.mode for entry in by_stage.values()}
    return not found <= _FILE_MODES or (1 not in by_stage and len(found) > 1)
