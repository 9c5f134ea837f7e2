"""Conflict markers that a change adds."""

import re
from collections.abc import Iterable, Sequence
from contextlib import nullcontext

from gitsem import text
from gitsem.git import diff, trees
from gitsem.git.run import Git, Oid, nul_joined
from gitsem.git.working_tree import index

# A line of `=` alone proves nothing: it underlines headings.
_MARKER = "^(<{7}|>{7})( |\r?$)"
_MOST_SEARCHED = 500
_MOST_BYTES_SEARCHED = 64 << 20


def added(git: Git, old: Oid, new: Oid | None) -> dict[str, int]:
    """The number of the first added marker line in each file. `new` None means the index.

    As in git, `conflict-marker-size` exempts a file.
    """
    found: dict[str, int] = {}
    if new:
        written = (entry for _, entry in diff.entries_changed(git, old, new).values() if entry)
        if not may_be_in(git, [entry.blob for entry in written]):
            return found
    options = ["-M", f"-G{_MARKER}"]
    if new is None:
        options.append("--cached")
    for patch in diff.patches(git, old, new, options=options):
        for hunk in patch.hunks:
            for number, line in enumerate(hunk.added, hunk.new_start):
                if re.match(_MARKER, line):
                    found.setdefault(patch.path, number)
    exempt = _with_other_size(git, new, found) if found else set()
    return {path: line for path, line in found.items() if path not in exempt}


def may_be_in(git: Git, blobs: Sequence[Oid]) -> bool:
    """False if they have no marker. For a large file, that spares a slow diff."""
    if len(blobs) > _MOST_SEARCHED or sum(trees.sizes(git, blobs).values()) > _MOST_BYTES_SEARCHED:
        return True
    return any(b"<" * 7 in blob or b">" * 7 in blob for blob in git.blobs(blobs) if blob)


def _with_other_size(git: Git, tree: Oid | None, paths: Iterable[str]) -> set[str]:
    query = ("check-attr", "--cached", "-z", "--stdin", "conflict-marker-size")
    with (
        index.temporary(git, tree=tree) if tree else nullcontext(git) as asked
    ):  # 2.39: no --source
        fields = asked.fields(*query, stdin=nul_joined(paths))
    sizes = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, size in sizes if size.isdigit() and size != "7"}


def search_command(paths: Iterable[str]) -> str:
    named = [f":(top,literal){path}" for path in list(paths)[:10]]
    return text.command("git", "grep", "-nE", "^(<{7}|>{7})", "--", *named)
