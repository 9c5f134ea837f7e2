"""One gate for every language in the project."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from gitsem import text
from gitsem.git.working_tree import untracked
from gitsem.git.worktrees import Worktree
from gitsem.install.project.gates import node, python, stated
from gitsem.install.project.gates.folder import Folder, Suite

_BY_MANIFEST = {
    "Cargo.toml": Suite("cargo test --workspace", needs="cargo"),
    "gradlew": Suite("./gradlew test", needs="java"),
    "pom.xml": Suite("mvn -q test", needs="mvn"),
    "mix.exs": Suite("mix test", "mix deps.get", needs="mix", served=r"\bmix\b"),
    ".rspec": Suite("bundle exec rspec", "bundle install", needs="bundle", served=r"\bbundle\b"),
}
_GO = Suite("go test ./...", needs="go")
_DEEPEST = 2  # a project of its own further down is more likely a sample


class Proposal(NamedTuple):
    keys: dict[str, str]  # of [gate]
    remarks: Sequence[str] = ()  # why there is no gate


def files_of(worktree: Worktree) -> Folder:
    files = [] if worktree.bare else untracked.with_tracked(worktree.git)
    return Folder(Path(worktree.path), files)


def propose(root: Folder, given: str | None = None) -> Proposal:
    """The keys of [gate]. For a command that the user has given, the setup that it needs."""
    suites = _suites(root)
    tested = [suite for suite in suites if suite.run] or _by_task_runner(root)
    keys = _keys(tested)
    if given is not None and given != keys.get("run"):
        called = _with_recipes(root, re.sub(r"(?<!\S)'?/\S+", "", given))  # it has its own place
        needed = [x for x in suites if x.served and re.search(x.served, called)]
        setup = _keys([suite for suite in needed if shutil.which(suite.needs)]).get("setup")
        return Proposal({"run": given, "setup": setup} if setup else {"run": given})
    lacking = [suite for suite in tested if not shutil.which(suite.needs)]
    if given is not None or not lacking:
        return Proposal(keys)
    # A gate without those tests would pass broken code, so that is for the user to choose.
    programs = text.listed(dict.fromkeys(suite.needs for suite in lacking))
    remarks = [f"hint: the tests need {programs}, which is not on PATH. Install it, then:"]
    remarks.append("hint:   git sem init")
    if rest := _keys([suite for suite in tested if suite not in lacking]):
        command = text.command("git", "sem", "init", "--gate", rest["run"])
        remarks += ["hint: or leave those tests out:", f"hint:   {command}"]
    return Proposal({}, remarks)


def _suites(root: Folder) -> list[Suite]:
    found = _outermost(root, python.MANIFESTS, python.suite)
    found += _outermost(root, node.MANIFESTS, node.suite)
    for manifest, suite in _BY_MANIFEST.items():
        found += _outermost(root, [manifest], _if_it_has(manifest, suite))
    # `./...` ends where another module begins, whatever go.work says.
    modules = [x for x in root.folders_with("go.mod") if _has_go_code(root, x)]
    return found + [_run_in(module, _GO) for module in modules]


def _has_go_code(root: Folder, module: str) -> bool:
    """In a module that only pins tools, `go test` fails for want of a package."""
    folder = root.within(module)
    inner = tuple(f"{name}/" for name in folder.folders_with("go.mod") if name)
    code = (x for x in folder.files if x.endswith(".go") and not x.startswith(inner))
    return any("//go:build tools" not in folder.text(file) for file in code)


def _if_it_has(manifest: str, suite: Suite) -> Callable[[Folder], Suite | None]:
    return lambda folder: suite if folder.has(manifest) else None


def _outermost(
    root: Folder, manifests: Sequence[str], suite_of: Callable[[Folder], Suite | None]
) -> list[Suite]:
    """One language's suites. One that runs tests stands for the folders beneath it."""
    found, covered = [], list[str]()
    for name in dict.fromkeys(["", *root.folders_with(*manifests)]):
        is_apart = name.count("/") < _DEEPEST and not re.search(r"(^|/)(\.|tests?(/|$))", name)
        if is_apart and not name.startswith(tuple(covered)):
            suite = suite_of(root.within(name))
            if suite and (suite.run or not name):
                found.append(_run_in(name, suite))
                covered += [f"{name}/" if name else ""] if suite.run else []
    return found


def _run_in(name: str, suite: Suite) -> Suite:
    if not name:
        return suite
    enter = f"cd {text.path_arguments([name])}"
    setup = suite.setup and f"({enter} && {suite.setup})"
    return suite._replace(run=f"({enter} && {suite.run})", setup=setup, test="")


def _by_task_runner(root: Folder) -> list[Suite]:
    for program, name in (("make", "Makefile"), *(("just", x) for x in stated.JUSTFILES)):
        source = root.text(name)
        goals = [goal for goal in ("test", "check") if stated.recipe(source, goal) is not None]
        if goals and not re.search(r"\bpip[\d.]* install\b", source):  # into whose environment?
            return [Suite(f"{program} {goals[0]}", needs=program)]
    return []


def _with_recipes(root: Folder, command: str) -> str:
    """The command, and the files in which its goals are defined."""
    names = ["Makefile"] if re.search(r"\bmake\b", command) else []
    names += stated.JUSTFILES if re.search(r"\bjust\b", command) else []
    return "\n".join([command, *map(root.text, names)])


def _keys(suites: Sequence[Suite]) -> dict[str, str]:
    keys = {
        "run": " && ".join(suite.run for suite in suites if suite.run),
        "setup": " && ".join(suite.setup for suite in suites if suite.setup),
        "test": suites[0].test if len(suites) == 1 else "",  # it would be handed any test file
    }
    return {key: command for key, command in keys.items() if command}
