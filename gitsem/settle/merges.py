"""Applying the rules to the files that git could not merge."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from gitsem.config import Config
from gitsem.git import search, trees
from gitsem.git.merge import Merge, TextConflict
from gitsem.git.run import Git
from gitsem.history import file_kinds

if TYPE_CHECKING:
    from gitsem.settle.files import FileMerge


class Rules:
    """Settles merges, and keeps a list of the files in which it has."""

    def __init__(self, settings: Config) -> None:
        self._settings = settings
        self.settled: list[str] = []

    def apply(self, git: Git, merged: Merge) -> Merge:
        """The merge with all settled that can be. Its `paths` are those that are left."""
        results = judge(git, merged, self._settings)
        contents = {path: x.content for path, x in results.items() if x.content is not None}
        settled = [path for path, result in results.items() if not result.unsettled]
        self.settled += [path for path in settled if path not in self.settled]
        if contents:
            merged = merged._replace(tree=trees.with_contents(git, merged.tree, contents))
        return merged.without(settled)


def would_settle(git: Git, merged: Merge, settings: Config) -> list[str]:
    """The conflicted files that the rules settle. Nothing is written."""
    return [path for path, result in judge(git, merged, settings).items() if not result.unsettled]


def judge(git: Git, merged: Merge, settings: Config) -> dict[str, FileMerge]:
    """What the rules make of each conflicted file that is theirs to try."""
    if not settings.land_settle or not merged.text_conflicts:
        return {}
    from gitsem.settle import files  # most merges have no conflict

    results = {}
    for path, conflict in _for_the_rules(merged, settings).items():
        sizes = trees.sizes(git, conflict.blobs)
        if any(blob not in sizes or sizes[blob] > files.MAX_BYTES for blob in conflict.blobs):
            results[path] = files.FileMerge(None, files.TOO_LARGE)
            continue
        *base, ours, theirs = (content or b"" for content in git.blobs(conflict.blobs))
        sources = partial(_sources, git, merged)
        results[path] = files.merge(path, base[0] if base else None, ours, theirs, sources)
    return results


def _sources(git: Git, merged: Merge, word: bytes) -> list[bytes]:
    """The Python files that have the word; of those in conflict, each side's version."""
    names: list[str] = []
    for path in search.files_with(git, merged.tree, os.fsdecode(word), ["**/*.py"]):
        sides = [entry.blob for stage, entry in merged.stages.get(path, {}).items() if stage > 1]
        names += sides or [f"{merged.tree}:{path}"]
    return [content or b"" for content in git.blobs(names)]


def _for_the_rules(merged: Merge, settings: Config) -> dict[str, TextConflict]:
    """The conflicts outside generated files, whose merged lines no command would have written.

    A lock file that is plain data is an exception while it has no command.
    """
    from gitsem.settle.formats.choose import is_a_readable_lock_file

    is_generated = file_kinds.generated(settings)
    has_command = settings.regenerators(merged.text_conflicts)
    return {
        path: conflict
        for path, conflict in merged.text_conflicts.items()
        if not is_generated(path) or (is_a_readable_lock_file(path) and path not in has_command)
    }
