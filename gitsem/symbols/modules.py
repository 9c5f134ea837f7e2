"""Where an import leads. Each language names one of these schemes."""

import os
from collections.abc import Callable, Iterable, Iterator
from os.path import dirname, join

from gitsem.symbols.tree import Tree

_INIT = "__init__.py"
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_CRATE_ROOTS = ("lib.rs", "main.rs")


def locate(scheme: str, tree: Tree, importer: str, module: str) -> str | None:
    """The file, or in the scheme `folder` the folder, that an import names in the tree."""
    return _SCHEMES[scheme](tree, importer, module) if scheme in _SCHEMES else None


def beneath(scheme: str, tree: Tree, path: str, name: str) -> str | None:
    """The submodule that a module has without defining or importing it."""
    if scheme == "dotted" and os.path.basename(path) == _INIT:
        return _python_module(tree, join(dirname(path), name))
    return None


def implied(scheme: str, tree: Tree, path: str, name: str) -> str | None:
    """The module that a name stands for everywhere."""
    if scheme != "crate":
        return None
    if name == "crate":
        if os.path.basename(dirname(path)) in ("tests", "examples", "benches", "bin"):
            return path
        return _first(tree, (join(f, root) for f in _above(path) for root in _CRATE_ROOTS))
    if name == "super":
        folder = dirname(dirname(path) if path.endswith("/mod.rs") else path)
        return _first(tree, [f"{folder}.rs", *(join(folder, x) for x in ("mod.rs", *_CRATE_ROOTS))])
    crates = tree.projects("Cargo.toml", rb'(?m)^name\s*=\s*"([^"]+)"')
    folders = (folder for crate, folder in crates.items() if crate.replace("-", "_") == name)
    return _first(tree, (join(folder, "src/lib.rs") for folder in folders))


def _first(tree: Tree, paths: Iterable[str]) -> str | None:
    return next((path for path in map(os.path.normpath, paths) if path in tree.files), None)


def _if_unambiguous(paths: list[str]) -> list[str]:
    return paths if len(paths) == 1 else []


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := dirname(path))


def _python_module(tree: Tree, stem: str) -> str | None:
    found = _first(tree, [join(stem, _INIT), f"{stem}.py", f"{stem}.pyi"])
    return found or (join(stem, _INIT) if stem in tree.folders else None)


def _dotted(tree: Tree, importer: str, module: str) -> str | None:
    """As in Python: `a.b` or `..a`."""
    names = module.lstrip(".").split(".")
    if dots := len(module) - len(module.lstrip(".")):
        folders = list(_above(importer))[dots - 1 : dots]
        return _python_module(tree, join(*folders, *names).rstrip("/")) if folders else None
    top = names[0]
    near = [join(folder, inner) for folder in _above(importer) for inner in ("", "src", "lib")]
    packages = [dirname(path) for path in tree.by_name.get(_INIT, ())]
    far = [dirname(package) for package in packages if os.path.basename(package) == top]
    for root in (*near, *_if_unambiguous(far)):
        if join(root, _INIT) in tree.files:  # a package is no root for absolute imports
            continue
        found = _python_module(tree, join(root, *names))
        # A folder that merely bears the name of a library is not that library.
        if found and (found in tree.files or _has_python(tree, dirname(found))):
            return found
    return None


def _has_python(tree: Tree, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") and path.endswith(".py") for path in tree.files)


def _path(tree: Tree, importer: str, module: str) -> str | None:
    """As in JavaScript: a relative path, an alias of the root, or a package of the workspace."""
    if module.startswith("."):
        stems = [join(dirname(importer), module)]
    elif module.startswith(("@/", "~/")):
        stems = [join(f, inner, module[2:]) for f in _above(importer) for inner in ("src", "")]
    else:
        stems = [
            join(folder, inner, module[len(name) + 1 :])
            for name, folder in tree.projects("package.json", rb'"name"\s*:\s*"([^"]+)"').items()
            if f"{module}/".startswith(f"{name}/")
            for inner in ("src", "")
        ]
    for stem in map(os.path.normpath, stems):
        bare, end = os.path.splitext(stem)
        if end in _SCRIPTS:  # TypeScript is imported by the name of what it compiles to
            choices = [stem, *(bare + other for other in _SCRIPTS)]
        else:
            choices = [x + end for x in (stem, join(stem, "index")) for end in _SCRIPTS]
        if found := _first(tree, choices):
            return found
    return None


def _folder(tree: Tree, _importer: str, module: str) -> str | None:
    """As in Go: a module's name, then a folder in it."""
    projects = tree.projects("go.mod", rb"(?m)^(?:\xef\xbb\xbf)?module\s+(\S+)")
    for name in sorted(projects, key=len, reverse=True):
        if f"{module}/".startswith(f"{name}/"):
            folder = join(projects[name], module[len(name) + 1 :]).rstrip("/")
            return folder if folder in tree.folders else None
    if projects:
        return None
    names = module.split("/")
    tails = ("/".join(names[at:]) for at in range(1, len(names)))
    return next((tail for tail in tails if tail in tree.folders), None)


def _crate(tree: Tree, importer: str, module: str) -> str | None:
    """As in Rust: `mod a;`."""
    folders = (importer.removesuffix(".rs"), dirname(importer))
    return _first(tree, (join(f, x) for f in folders for x in (f"{module}.rs", f"{module}/mod.rs")))


def _include(tree: Tree, importer: str, module: str) -> str | None:
    """As in C: `#include "a/b.h"`."""
    alike = [p for p in tree.by_name.get(os.path.basename(module), ()) if p.endswith(f"/{module}")]
    return _first(tree, [*(join(f, module) for f in _above(importer)), *_if_unambiguous(alike)])


_SCHEMES: dict[str, Callable[[Tree, str, str], str | None]] = {
    "dotted": _dotted,
    "path": _path,
    "folder": _folder,
    "crate": _crate,
    "include": _include,
}
