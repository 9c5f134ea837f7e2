"""Loaded by every Python that the gate starts, so that it imports the candidate's code.

An editable install points at the checkout it was made in. Left alone, it would have the gate
test that checkout and pass the candidate. This runs under the project's Python, 3.7 or newer.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CANDIDATE, *_WORKTREES = os.environ.get("GITSEM_TREES", "").split("\n")


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _in_candidate(path: str) -> str:
    """A worktree's file or folder, at its place in the candidate. Anything else as it is."""
    real = os.path.realpath(path)
    root = max((w for w in _WORKTREES if _within(real, w)), key=len, default=None)
    if root is None or _within(real, _CANDIDATE) or "site-packages" in real.split(os.sep):
        return path
    for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix)):
        if _within(real, prefix) and not _within(root, prefix):
            return path  # the environment itself lives in the worktree
    return _CANDIDATE + real[len(root) :]


class _Redirected:
    """An import hook that a .pth file installed, with its answers moved to the candidate."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self._finder.find_spec(name, path, target)
        if not (spec and spec.has_location) or _in_candidate(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        origin = _in_candidate(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _is_installed_hook(finder: Any) -> bool:
    return hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen_importlib")


sys.path[:] = [_in_candidate(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
sys.meta_path[:] = [_Redirected(f) if _is_installed_hook(f) else f for f in sys.meta_path]

# Hand on to the sitecustomize that this one hides, if there is one.
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
