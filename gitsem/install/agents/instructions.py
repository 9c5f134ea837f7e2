"""Importing AGENTS.md, which holds the protocol, into the file that a program reads instead."""

import os
import re
from collections.abc import Sequence

from gitsem.install import file_changes
from gitsem.install.project import agents_md

_COMMENT = "<!-- gitsem: how to work beside other agents -->"
_OURS = re.compile(rf"(\r?\n)?{_COMMENT}\r?\n@\S+(\r?\n)?")
_ANY_IMPORT = re.compile(r"(^|\s)@(\.\.?/)*AGENTS\.md\b")
_PROTOCOL = "<!-- gitsem:begin -->"


def with_import(root: str, names: Sequence[str]) -> dict[str, str]:
    """The new content of the first of these files, unless one shows the protocol already."""
    contents = _contents(root, names)
    is_shown = any(_PROTOCOL in x or _ANY_IMPORT.search(x) for x in contents.values())
    if is_shown or not contents or _PROTOCOL not in _read(root, agents_md.FILE):
        return {}
    name, before = next(iter(contents.items()))
    newline = "\r\n" if "\r\n" in before else "\n"
    folder = os.path.dirname(os.path.realpath(os.path.join(root, name)))
    protocol = os.path.relpath(os.path.join(os.path.realpath(root), agents_md.FILE), folder)
    gap = newline if before else ""
    ending = newline if before.endswith("\n") or not before else ""
    return {name: f"{before}{gap}{_COMMENT}{newline}@{protocol}{ending}"}


def without_import(root: str, names: Sequence[str]) -> dict[str, str]:
    """The new content of each file that has our import."""
    edited = {}
    for name, before in _contents(root, names).items():
        if ours := _OURS.search(before):
            above, below = before[: ours.start()], before[ours.end() :]
            would_join_lines = above and below and not above.endswith("\n")
            edited[name] = above + (ours[1] if would_join_lines else "") + below
    return edited


def _contents(root: str, names: Sequence[str]) -> dict[str, str]:
    """Of those that can be appended to: not one that other projects share, nor one in UTF-16."""
    contents = {}
    for name in names:
        path = os.path.realpath(os.path.join(root, name))
        is_inside = path.startswith(f"{os.path.realpath(root)}/")
        if is_inside and not os.path.isdir(path) and "\0" not in (content := _read(root, name)):
            contents[name] = content
    return contents


def _read(root: str, name: str) -> str:
    return file_changes.read(os.path.join(root, name)).decode(errors="surrogateescape")
