"""A JavaScript project's suite."""

import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence

from gitsem import text
from gitsem.install.project.gates import stated
from gitsem.install.project.gates.folder import Folder, Suite, table

MANIFESTS = ("package.json", "pnpm-workspace.yaml")

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_PNPM_BY_LOCK_FORMAT = {"5": "7", "6": "8"}
_TEST_FILE = (
    r"((^|/)(tests?|__tests__|specs?)/.*|(^|[/._-])(tests?|spec)([._-][^/]*)?)"
    r"\.([cm]?[jt]sx?|coffee)$"
)
_USUAL_SCRIPTS = ("test", "test:unit", "test:ci", "test-ci", "test:run", "tests", "unit")
_NEVER_ENDS = r"--watch(All)?(?![\w=-])|\bvitest (watch|dev)\b"
_RUNS_NO_TEST = r"(echo|exit|true|eslint|xo|standard|prettier|biome|tsc|oxlint)\b.*"
_SERVED = r"\b(npm|npx|pnpm|yarn|bunx?|corepack|node_modules|vitest|jest|mocha)\b"


def suite(folder: Folder) -> Suite | None:
    if not folder.has(*MANIFESTS):
        return None
    package = folder.json("package.json")
    name, manager = _manager(folder)
    has_dependencies = package.get("dependencies") or package.get("devDependencies")
    without_tests = Suite(
        run="",
        setup=setup(folder),
        needs=manager.split()[0],
        served=rf"{_SERVED}|\bnode\b" if has_dependencies else _SERVED,
    )
    if not any(re.search(_TEST_FILE, file) for file in folder.own_files()):
        return without_tests
    scripts = {key: str(value) for key, value in table(package, "scripts").items()}
    in_ci = _scripts_in(stated.commands(folder), scripts)
    candidates = [*_USUAL_SCRIPTS, *(key for key in [*in_ci, *scripts] if key.startswith("test"))]
    if script := next((key for key in candidates if _runs_tests(key, scripts)), None):
        run = f"{manager} run {text.command(script)}"
        if "react-scripts" in scripts[script]:  # it would wait for changes
            run = f"CI=true {run}"
    elif is_workspace(folder) and _has_member_with_tests(folder):
        run = f"{manager} {_in_every_member(folder, name)}"
    else:
        return without_tests
    if "build" in scripts and _is_built_first(folder, in_ci):
        run = f"{manager} run build && {run}"
    return without_tests._replace(run=run)


def is_workspace(folder: Folder) -> bool:
    return folder.has("pnpm-workspace.yaml") or "workspaces" in folder.json("package.json")


def setup(folder: Folder) -> str:
    """The command that installs the dependencies."""
    name, manager = _manager(folder)
    is_locked = folder.has(*(file for file, owner in _LOCK_FILES.items() if owner == name))
    if name == "npm":
        return "npm ci" if is_locked else "npm install --no-package-lock"
    if not is_locked:
        return f"{manager} install"
    return f"{manager} install {'--immutable' if _is_newer_yarn(folder) else '--frozen-lockfile'}"


def _manager(folder: Folder) -> tuple[str, str]:
    """The package manager's name, and its command. Node's own tools fetch one that is missing."""
    stated_one = str(folder.json("package.json").get("packageManager"))
    named = re.match(rf"({'|'.join(_MANAGERS)})@(\d[\w.-]*)", stated_one)
    by_files = (owner for file, owner in _LOCK_FILES.items() if folder.has(file))
    default = "pnpm" if folder.has("pnpm-workspace.yaml") else "npm"
    name = named[1] if named else next(by_files, default)
    if shutil.which(name) or name in ("npm", "bun"):
        return name, name
    if name == "yarn":
        return name, "corepack yarn" if _is_newer_yarn(folder) else "npx --yes yarn@1"
    lock_format = re.match(r"lockfileVersion: '?(\d+)", folder.text("pnpm-lock.yaml"))
    by_lock = _PNPM_BY_LOCK_FORMAT.get(lock_format[1] if lock_format else "", "10")
    return name, f"npx --yes pnpm@{named[2] if named else by_lock}"


def _is_newer_yarn(folder: Folder) -> bool:
    return "\n__metadata:" in folder.text("yarn.lock")[:1000]


def _scripts_in(commands: Sequence[Sequence[str]], scripts: Mapping[str, str]) -> list[str]:
    calls = [[x for x in words[1:] if x != "run"] for words in commands if words[0] in _MANAGERS]
    return [call[0] for call in calls if call and call[0] in scripts]


def _runs_tests(key: str, scripts: Mapping[str, str]) -> bool:
    """Whether the script ends by itself, and some step of it is more than a linter or a stub."""
    if key not in scripts or re.search(_NEVER_ENDS, scripts[key]):
        return False
    others = {other: script for other, script in scripts.items() if other != key}
    for step in map(str.strip, re.split(r"&&|\|\||;", scripts[key])):
        called = re.fullmatch(rf"(?:{'|'.join(_MANAGERS)})(?: run)? (\S+)", step)
        if called and called[1] in others:
            if _runs_tests(called[1], others):
                return True
        elif step and not re.fullmatch(_RUNS_NO_TEST, step):
            return True
    return False


def _has_member_with_tests(folder: Folder) -> bool:
    members = filter(None, folder.folders_with("package.json"))
    return any("test" in table(folder.json(f"{x}/package.json"), "scripts") for x in members)


def _in_every_member(folder: Folder, name: str) -> str:
    if name == "yarn":
        return "workspaces foreach -A run test" if _is_newer_yarn(folder) else "workspaces run test"
    others = {"pnpm": "-r test", "bun": "run --filter '*' test"}
    return others.get(name, "run test --workspaces --if-present")


def _is_built_first(folder: Folder, in_ci: Sequence[str]) -> bool:
    """As in CI. If that does not say: whether the package's entry is no file of the project."""
    if steps := [key for key in in_ci if key == "build" or key.startswith("test")]:
        return steps[0] == "build"
    entry = posixpath.normpath(str(folder.json("package.json").get("main", ".")))
    return entry != "." and not folder.has(entry, f"{entry}.js", f"{entry}/index.js")
