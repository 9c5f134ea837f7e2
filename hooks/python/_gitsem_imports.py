"""Turning imports to the candidate, and refusing those that still lead to a checkout.

This wraps the two private functions of importlib that all finders and loaders go through. A finder
in sys.meta_path would not do: any that is put before it later, such as pytest's, would pass it by,
and it would never see a module that is loaded by its path.
"""

from __future__ import annotations

import os
import sys

import _gitsem_copies as copies
import _gitsem_trees as trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_core: Any = sys.modules["_frozen_importlib"]
_files: Any = sys.modules["_frozen_importlib_external"]
_plain_find_spec = _core._find_spec
_plain_init_module_attrs = _core._init_module_attrs
_SUFFIXES = (*_files.EXTENSION_SUFFIXES, ".py", ".pyc")


def turn_to_candidate() -> None:
    """From now on, import from the candidate whatever would come from a checkout."""
    if not trees.CHECKOUTS:
        return
    sys.path[:] = [e if trees.is_link_tree(e) else trees.search_folder(e) for e in sys.path]
    for name, module in list(sys.modules.items()):
        _correct_early_import(name, module)
    _core._find_spec = _find_spec
    _core._init_module_attrs = _init_module_attrs
    if "importlib.util" in sys.modules:  # it has its own name for the function; -m goes through it
        vars(sys.modules["importlib.util"])["_find_spec"] = _find_spec


def _correct_early_import(name: str, module: Any) -> None:
    """Forget or redirect a module that a .pth file has already imported from a checkout."""
    if type(module) is not type(sys) or name.startswith(("_gitsem_", "sitecustomize")):
        return
    spec = vars(module).get("__spec__")
    if spec and spec.has_location:
        if trees.in_candidate(spec.origin) or _copy_of(name, spec.origin):
            del sys.modules[name]
    elif "__path__" in vars(module) and _leads_astray(name, module.__path__):
        vars(module)["__path__"] = _NamespacePath(name, module.__path__)


def _find_spec(name: str, path: Any, target: Any = None) -> Any:
    spec = _plain_find_spec(name, path, target)
    spec = spec and _turned(name, spec)
    # importlib.util.find_spec only asks, and expects None for what the candidate lacks.
    if spec is None and sys._getframe(1).f_code.co_name == "_find_and_load_unlocked":
        for copy in copies.met(name.partition(".")[0]):
            if copy.has(name.replace(".", "/")):
                raise ModuleNotFoundError(copy.complaint(name), name=name)
    return spec


def _turned(name: str, spec: Any) -> Any:
    """The spec of the same module in the candidate. None if the candidate lacks it."""
    if _is_file(spec):
        moved = trees.in_candidate(spec.origin)
        if moved:
            return _spec_at(name, _stem(moved))
        copy = _copy_of(name, spec.origin)
        if copy and not copy.root:
            raise ImportError(copy.complaint(name), name=name)
        return _spec_at(name, f"{copy.root}/{name.replace('.', '/')}") if copy else spec
    if spec.submodule_search_locations and _leads_astray(name, spec.submodule_search_locations):
        spec.submodule_search_locations = _NamespacePath(name, spec.submodule_search_locations)
        for folder in spec.submodule_search_locations:
            package = folder.startswith(trees.CANDIDATE + "/") and _spec_at(name, folder)
            if package and package.has_location:  # in the candidate it is no namespace any more
                return package
    return spec


def _init_module_attrs(spec: Any, module: Any, **options: Any) -> Any:
    """Refuse a checkout's module that is loaded by its path, and so never searched for."""
    if _is_file(spec) and trees.in_candidate(spec.origin):
        raise ImportError(
            f"gitsem: {spec.origin} is in a checkout, and the gate must test the candidate.\n"
            "Load it by a relative path, or have gate.setup install the candidate.",
            name=spec.name,
        )
    return _plain_init_module_attrs(spec, module, **options)


def _is_file(spec: Any) -> bool:
    origin = getattr(spec, "origin", None)
    return isinstance(origin, str) and "/" in origin and "\0" not in origin


def _stem(file: str) -> str:
    """The module's path without its suffix. For a package, its folder."""
    folder, name = os.path.split(file)
    name = name.partition(".")[0]
    return folder if name == "__init__" else os.path.join(folder, name)


def _spec_at(name: str, stem: str) -> Any:
    for file in (base + suffix for base in (f"{stem}/__init__", stem) for suffix in _SUFFIXES):
        if os.path.isfile(file) and not trees.in_candidate(file):
            return _files.spec_from_file_location(name, file)
    if not os.path.isdir(stem):
        return None
    spec = _core.ModuleSpec(name, None)
    spec.submodule_search_locations = _NamespacePath(name, [stem])
    return spec


def _copies_at(name: str, stem: str) -> list[copies.Copy]:
    inner = "/" + name.replace(".", "/")
    if not stem.endswith(inner):
        return []
    return copies.in_site(stem[: -len(inner)], name.partition(".")[0])


def _copy_of(name: str, file: str) -> copies.Copy | None:
    near = _copies_at(name, _stem(file))
    return next((copy for copy in near if file[len(copy.site) + 1 :] in copy.files), None)


def _folders(name: str, entries: Any) -> Iterator[str]:
    """A package's search folders, each turned to the candidate."""
    inner = name.replace(".", "/")
    for entry in entries:
        if isinstance(entry, str):
            for copy in _copies_at(name, entry):
                if copy.root and copy.has(inner) and os.path.isdir(f"{copy.root}/{inner}"):
                    yield f"{copy.root}/{inner}"
            yield trees.search_folder(entry)


def _leads_astray(name: str, entries: Any) -> bool:
    return list(_folders(name, entries)) != [e for e in entries if isinstance(e, str)]


class _NamespacePath:
    """A namespace package's folders, in the candidate. They go on following sys.path.

    importlib.resources looks for this class's name.
    """

    def __init__(self, name: str, entries: Any) -> None:
        self._name, self._entries = name, entries

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(_folders(self._name, self._entries)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __repr__(self) -> str:
        return f"_NamespacePath({list(self)!r})"

    def append(self, entry: str) -> None:
        self._entries.append(entry)
