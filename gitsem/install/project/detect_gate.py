"""A gate and a setup command, proposed from the project's files."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

# The first whose file exists wins. Each installs into the scratch tree and nowhere else.
_PYTHON_MANAGERS = {
    "uv.lock": ("uv sync", "uv run"),
    "poetry.lock": ("env -u VIRTUAL_ENV poetry install", "env -u VIRTUAL_ENV poetry run"),
}
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "pnpm-workspace.yaml": "pnpm install",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}
_OTHERS = {
    "Cargo.toml": {"run": "cargo test"},
    "go.mod": {"run": "go test ./..."},
    "gradlew": {"run": "./gradlew test"},
    "pom.xml": {"run": "mvn -q test"},
    "mix.exs": {"setup": "mix deps.get", "run": "mix test"},
    ".rspec": {"setup": "bundle install", "run": "bundle exec rspec"},
}
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")


def propose(root: Path) -> dict[str, str]:
    """Keys of [gate]. Empty if the files say nothing."""
    known = next((gate for file, gate in _OTHERS.items() if (root / file).exists()), None)
    return known or _python(root) or _node(root) or _make(root)


def package_json(root: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(found := json.loads((root / "package.json").read_bytes()), dict):
            return found
    return {}


def node_setup(root: Path) -> str:
    return next((command for file, command in _NODE_MANAGERS.items() if (root / file).exists()), "")


def _python(root: Path) -> dict[str, str]:
    has_tests = any(next(root.glob(p), None) for p in ("test*/**/test_*.py", "test_*.py"))
    if not has_tests and not any((root / file).exists() for file in _PYTHON_FILES):
        return {}
    for file, (setup, runner) in _PYTHON_MANAGERS.items():
        if (root / file).exists():
            run = f"{runner} pytest -q"
            return {"setup": setup, "run": run, "test": f"{run} {{paths}}"}
    return {"run": "python3 -m pytest -q", "test": "python3 -m pytest -q {paths}"}


def _node(root: Path) -> dict[str, str]:
    scripts, setup = package_json(root).get("scripts"), node_setup(root)
    script = str(scripts.get("test", "")) if isinstance(scripts, dict) else ""
    if script and "no test specified" not in script:
        return {"setup": setup, "run": f"{setup.split()[0]} run test"}
    if (root / "pnpm-workspace.yaml").exists():
        return {"setup": setup, "run": "pnpm -r test"}
    return {}


def _make(root: Path) -> dict[str, str]:
    with contextlib.suppress(OSError):
        if goal := re.search(rb"^(test|check):", (root / "Makefile").read_bytes(), re.MULTILINE):
            return {"run": f"make {goal[1].decode()}"}
    return {}
