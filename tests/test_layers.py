"""Each large library is used by one package. `lint-imports` checks the layers themselves."""

import ast
from pathlib import Path

import gitsem

HOMES = {"dulwich": "git", "tree_sitter": "symbols", "rich": "cli", "mcp": "mcp"}


def imported_by(path):
    """The top-level names of what the file imports, also inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)


def test_each_library_is_imported_by_its_own_package_alone():
    root = Path(gitsem.__file__).parent
    uses = {
        (library, path.relative_to(root).parts[0])
        for path in root.rglob("*.py")
        for library in imported_by(path)
        if library in HOMES
    }
    assert uses == set(HOMES.items())
