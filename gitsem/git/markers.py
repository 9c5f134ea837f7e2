"""Conflict markers that a change adds."""

import re
from collections.abc import Iterable, Sequence

from gitsem import text
from gitsem.git import diff
from gitsem.git.run import Git, Oid, nul_joined

# A line of `=` alone proves nothing: it underlines headings.
_MARKER = "^(<{7}|>{7})( |\r?$)"
_MOST_SEARCHED = 500


def added(git: Git, old: Oid, new: Oid | None) -> dict[str, int]:
    """The number of the first added marker line in each file. `new` None means the index.

    As in git, `conflict-marker-size` exempts a file.
    """
    found: dict[str, int] = {}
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


def may_be_staged(git: Git, paths: Sequence[str]) -> bool:
    """False if the index has no marker in these files. For a large one, that spares a slow diff."""
    if len(paths) > _MOST_SEARCHED:
        return True
    search = ("grep", "--cached", "--no-recurse-submodules", "-qF", "-e", "<" * 7, "-e", ">" * 7)
    return git.attempt("--literal-pathspecs", *search, "--", *paths).returncode != 1


def _with_other_size(git: Git, tree: Oid | None, paths: Iterable[str]) -> set[str]:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:  # git 2.39 has no --source
        if tree:
            git = git.using({"GIT_INDEX_FILE": f"{folder}/index"}, ["core.splitIndex=false"])
            git.raw("read-tree", tree)
        query = ("check-attr", "--cached", "-z", "--stdin", "conflict-marker-size")
        fields = git.fields(*query, stdin=nul_joined(paths))
    sizes = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, size in sizes if size.isdigit() and size != "7"}


def search_command(paths: Iterable[str]) -> str:
    named = [f":(top,literal){path}" for path in list(paths)[:10]]
    return text.command("git", "grep", "-nE", "^(<{7}|>{7})", "--", *named)
