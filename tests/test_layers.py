"""Imports point downward only."""

import ast
from pathlib import Path

import gitsem

LAYERS = [
    {"cli", "adapters"},
    {"landing"},
    {"remote"},
    {"radar"},
    {"accord"},
    {"claims"},
    {"store"},
    {"symbols"},
    {"git"},
    {"config", "identity", "resources"},
    {"text"},
    {"errors"},
    {"__init__", "__version__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
HOMES = {"dulwich": "git", "tree_sitter": "symbols", "rich": "cli", "mcp": "adapters"}


def imports():
    root = Path(gitsem.__file__).parent
    for path in root.rglob("*.py"):
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = [node.module] if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    yield path.name, layer, ".".join([*module, alias.name]).split(".")


def test_no_layer_imports_one_above_it_or_anothers_library():
    found = list(imports())
    assert len(found) > 1000
    upward = [x for x in found if x[2][0] == "gitsem" and DEPTH[x[2][1]] < DEPTH[x[1]]]
    strays = [x for x in found if HOMES.get(x[2][0], x[1]) != x[1]]
    assert upward == strays == []
