"""Which paths belong to a user's checkout, and where they are in the candidate."""

from __future__ import annotations

import os
import sys

CANDIDATE, *CHECKOUTS = os.environ.get("GITSEM_TREES", "").split("\n")

_ENVIRONMENTS = {"site-packages", "dist-packages", "__pypackages__", ".eggs", "node_modules"}
_PREFIXES = {os.path.realpath(prefix) for prefix in {sys.prefix, sys.base_prefix}}
_real_folders: dict[str, str] = {}


def in_candidate(path: str) -> str | None:
    """The candidate's place for a checkout's file or folder. None for any other path."""
    real = _real(path)
    root = max((c for c in CHECKOUTS if _within(real, c)), key=len, default=None)
    if root is None or _within(real, CANDIDATE):
        return None
    inner = real[len(root) :]
    if not _ENVIRONMENTS.isdisjoint(inner.split("/")):
        return None
    if any(_within(real, prefix) and not _within(root, prefix) for prefix in _PREFIXES):
        return None
    return CANDIDATE + inner


def search_folder(entry: str) -> str:
    """What to search in place of an entry of sys.path or of a package's __path__."""
    if not isinstance(entry, str) or not os.path.isabs(entry):
        return entry  # a token for a path hook
    moved = in_candidate(entry)
    if moved and "/__editable__." in moved:
        source = _linked_from(entry)
        return (source and in_candidate(source)) or moved
    return moved or entry


def is_link_tree(entry: str) -> bool:
    """Setuptools' strict editable mode installs a folder of links to the source files."""
    return os.path.basename(entry).startswith("__editable__.") and _linked_from(entry) is not None


def _linked_from(tree: str) -> str | None:
    for folder, _, names in os.walk(tree):
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in names)):
            source = os.path.realpath(link)
            for _ in range(link[len(tree) :].count("/")):
                source = os.path.dirname(source)
            return source
    return None


def _within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _real(path: str) -> str:
    """realpath, at the price of one lstat for each further file of a folder."""
    folder, name = os.path.split(path)
    if name in ("", ".", "..") or not os.path.isabs(path) or os.path.islink(path):
        return os.path.realpath(path)
    if folder not in _real_folders:
        _real_folders[folder] = _real(folder)
    return os.path.join(_real_folders[folder], name)
