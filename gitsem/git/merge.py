"""Merges that touch no worktree and no index.

Merge attributes come from the files on disk where `git` runs, so the caller chooses that folder.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitsem.git.run import OWN_IDENTITY, Git, GitError, Oid

# Without --messages, the first pair of a batch decides whether the later ones get any.
_MERGE_TREE = ("merge-tree", "--write-tree", "-z", "--messages")
_FILE_MODES = {"100644", "100755"}
_commit_times: dict[Oid, int] = {}  # a commit never changes, so each is asked for once


class Merge(NamedTuple):
    tree: Oid  # with conflict markers in it, unless clean
    clean: bool
    paths: tuple[str, ...]  # conflicted; can be empty although the merge is not clean
    structural: bool  # some conflict is about more than lines
    structural_paths: tuple[str, ...] = ()  # the part of `paths` that is


def commit_tree(git: Git, tree: str, parents: Sequence[Oid], message: str = "snapshot") -> Oid:
    """A commit for gitsem's own use. The same arguments always give the same id."""
    options = [word for parent in parents for word in ("-p", parent)]
    # Git searches history newest first: a commit older than its parent sends it through all of it.
    date = f"@{max((_commit_time(git, parent) for parent in parents), default=0) + 1} +0000"
    own = git.using(OWN_IDENTITY | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    return Oid(own.text("commit-tree", tree, *options, "-m", message))


def _commit_time(git: Git, commit: Oid) -> int:
    if commit not in _commit_times:
        listed = git.text("rev-list", "--no-walk", "--timestamp", commit, "--")
        _commit_times[commit] = int(listed.split()[0])
    return _commit_times[commit]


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
    """One process for all pairs, and one for each pair that it did not get to."""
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


def _read(fields: Iterator[str], clean: bool, sides: tuple[Oid, Oid]) -> Merge:
    tree = Oid(next(fields)[-len(sides[0]) :])  # a merge driver's chatter comes before it
    modes: dict[str, dict[str, str]] = {}
    for entry in iter(lambda: next(fields, ""), ""):
        about, _, path = entry.partition("\t")
        mode, _, stage = about.split()
        modes.setdefault(_real_name(path, sides), {})[stage] = mode
    odd = {path for path, by_stage in modes.items() if _modes_clash(by_stage)}
    while (count := next(fields, "")).isdigit():  # advice on submodules can follow the records
        named = [next(fields) for _ in range(int(count))]
        kind, _message = next(fields), next(fields)
        if kind.startswith("CONFLICT") and kind != "CONFLICT (contents)":
            odd.update(_real_name(path, sides) for path in named)
    if clean:
        return Merge(tree, True, (), False)
    return Merge(tree, False, tuple(sorted(modes)), bool(odd), tuple(sorted(odd & modes.keys())))


def _real_name(path: str, sides: tuple[Oid, Oid]) -> str:
    """A file that is in a directory's way is listed under an invented name, FILE~COMMIT."""
    name, tilde, suffix = path.rpartition("~")
    return name if tilde and suffix.partition("_")[0] in sides else path


def _modes_clash(by_stage: dict[str, str]) -> bool:
    """Git calls it a conflict of contents when links differ, or a file is added in two modes."""
    found = set(by_stage.values())
    return not found <= _FILE_MODES or ("1" not in by_stage and len(found) > 1)
