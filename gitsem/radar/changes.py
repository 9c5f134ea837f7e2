"""The paths that differ between two trees, and whether two such sets can conflict."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitsem.git.run import Git, GitError, Oid
from gitsem.radar.parallel import in_batches
from gitsem.radar.workspace import Workspace

Span = tuple[Oid, Oid]  # as diff-tree reads them: commits as (new, old), trees as (old, new)

_DIFF = ("diff-tree", "--stdin", "--always", "-r", "-t", "-z", "--ignore-submodules=none")
_RECORD = r":(\d+) (\d+) \w+ \w+ \w\0([^\0]*)\0|[0-9a-f ]+[\0\n]"
_FOLDER = "040000"


class ChangedPaths(NamedTuple):
    """The paths that differ between two trees."""

    files: frozenset[str]
    paths: frozenset[str]  # the files, and the folders that are gone
    parents: frozenset[str]  # every folder above those

    def meet(self, other: "ChangedPaths") -> bool:
        """Whether they can conflict. A file can be in a folder's way, or new in a renamed one."""
        return not (
            self.paths.isdisjoint(other.paths)
            and self.paths.isdisjoint(other.parents)
            and self.parents.isdisjoint(other.paths)
        )


def changes_over(
    workspace: Workspace, spans: Iterable[Span]
) -> dict[Span, ChangedPaths | GitError]:
    found = workspace.cache.many(
        "changes", spans, lambda new: in_batches(lambda batch: _ask(workspace.git, batch), new)
    )
    return {s: v if isinstance(v, GitError) else _changes(*v) for s, v in found.items()}


def _changes(files: list[str], folders: list[str]) -> ChangedPaths:
    parents: set[str] = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in parents:
            parents.add(path)
    return ChangedPaths(frozenset(files), frozenset(files + folders), frozenset(parents))


def _ask(git: Git, spans: Sequence[Span]) -> list[tuple[list[str], list[str]] | GitError]:
    done = git.attempt(*_DIFF, stdin="".join(f"{one} {other}\n" for one, other in spans).encode())
    answers: list[tuple[list[str], list[str]]] = []
    for record in re.finditer(_RECORD, os.fsdecode(done.stdout)):
        old_mode, new_mode, path = record.groups()
        if path is None:
            answers.append(([], []))
        elif _FOLDER not in (old_mode, new_mode):
            answers[-1][0].append(path)
        elif old_mode == _FOLDER != new_mode:
            answers[-1][1].append(path)
    if done.returncode == 0 and len(answers) == len(spans):  # a missing commit is passed over
        return list(answers)
    if len(spans) == 1:
        return [GitError(_DIFF, done.stderr or b"an object is missing")]
    return [answer for span in spans for answer in _ask(git, [span])]
