"""Filling a scratch worktree's submodules as a fresh clone would, and configuring nothing."""

import os
import re
from typing import NamedTuple

from gitsem import text
from gitsem.gate import location
from gitsem.git import trees
from gitsem.git.repo import Repo
from gitsem.git.run import Git, GitError, Oid

_UPDATE = ("submodule", "update", "-q", "--force", "--checkout")


class Submodule(NamedTuple):
    name: str
    path: str
    url: str
    commit: Oid
    only_on_request: bool  # `update = none` in .gitmodules


class Submodules:
    """Those of one scratch worktree."""

    def __init__(self, repo: Repo, git: Git, git_dir: str) -> None:
        # The gate is about to run this tree's code, so a submodule on disk is no new risk.
        self._git = git.using(config=["protocol.file.allow=always"])
        self._repo, self._git_dir = repo, git_dir
        self._settings = _settings(repo.git)

    def fill(self, commit: Oid, target: Oid, *, keep_ignored: bool) -> list[str]:
        """Check out the submodules of `commit`, which the worktree shows. Returns warnings."""
        on_target = {module.name: module for module in _declared(self._repo.git, target)}
        warnings = []
        for module in _declared(self._repo.git, commit):
            if self._is_deactivated(module):
                self._empty(module)
                continue
            try:
                self._fill_one(module, on_target.get(module.name))
                self._clean(module, "-ffdq" if keep_ignored else "-ffdqx")
            except GitError as error:
                self._empty(module)
                if self._is_initialised(module):
                    raise
                warnings.append(
                    f"the gate ran without the submodule {text.shown(module.path)}, which was "
                    f"never initialised here and cannot be fetched: {error.said}"
                )
        return warnings

    def _setting(self, module: Submodule, key: str) -> str:
        return self._settings.get(f"submodule.{module.name}.{key}", "")

    def _is_initialised(self, module: Submodule) -> bool:
        return bool(self._setting(module, "url"))

    def _users_copy(self, module: Submodule) -> str | None:
        folder = os.path.join(self._repo.common_dir, "modules", module.name)
        return folder if os.path.isdir(folder) else None

    def _is_deactivated(self, module: Submodule) -> bool:
        if self._users_copy(module) is None:
            if module.only_on_request or self._setting(module, "update") == "none":
                return True
        elif not self._is_initialised(module):
            return True  # this is what `git submodule deinit` leaves
        if self._setting(module, "active"):
            key = f"submodule.{module.name}.active"
            return self._repo.git.text("config", "--type=bool", key) == "false"
        if "submodule.active" in self._settings:
            patterns = self._repo.git.fields("config", "-z", "--get-all", "submodule.active")
            return module.path not in self._git.fields("ls-files", "-z", "--", *patterns)
        return False

    def _fill_one(self, module: Submodule, on_target: Submodule | None) -> None:
        """Try each source in turn. If none has the commit, the first one's error is raised."""
        sources = [self._absolute(module.url)]
        if on_target is None or on_target.url != module.url:
            self._empty(module)  # the new address has to work by itself
        else:
            sources.insert(0, self._setting(module, "url"))  # the user's mirror
            if on_target.commit == module.commit:  # a new commit must have been pushed
                sources.append(self._users_copy(module) or "")
        errors = []
        for url in dict.fromkeys(filter(None, sources)):
            was_filled = os.path.exists(self._module_dir(module))
            try:
                return self._check_out(module, url)
            except GitError as error:
                errors.append(error)
                self._empty(module)
            if was_filled:  # the copy that was kept may have been at fault
                return self._fill_one(module, on_target)
        raise errors[0]

    def _check_out(self, module: Submodule, url: str) -> None:
        # `--init` would write these two settings into the configuration that the user shares.
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        as_if_initialised = {
            "GIT_CONFIG_COUNT": str(number + 2),
            f"GIT_CONFIG_KEY_{number}": f"submodule.{module.name}.url",
            f"GIT_CONFIG_VALUE_{number}": url,
            f"GIT_CONFIG_KEY_{number + 1}": f"submodule.{module.name}.active",
            f"GIT_CONFIG_VALUE_{number + 1}": "true",
        }
        self._git.using(as_if_initialised).raw(*_UPDATE, "--", f":(literal){module.path}")
        if self._has_submodules(module):  # their configuration is the scratch worktree's own
            self._inside(module).raw("submodule", "sync", "-q", "--recursive")
            self._inside(module).raw(*_UPDATE, "--init", "--recursive")

    def _clean(self, module: Submodule, flags: str) -> None:
        self._inside(module).raw("clean", flags)
        if self._has_submodules(module):
            self._inside(module).raw("submodule", "foreach", "--recursive", f"git clean {flags}")

    def _inside(self, module: Submodule) -> Git:
        folder = os.path.join(self._git.cwd, module.path)
        return Git(folder, config=["protocol.file.allow=always"])

    def _has_submodules(self, module: Submodule) -> bool:
        return os.path.exists(os.path.join(self._git.cwd, module.path, ".gitmodules"))

    def _module_dir(self, module: Submodule) -> str:
        return os.path.join(self._git_dir, "modules", module.name)

    def _empty(self, module: Submodule) -> None:
        folder = os.path.join(self._git.cwd, module.path)
        location.remove(self._module_dir(module))
        location.remove(folder)
        os.makedirs(folder)

    def _absolute(self, url: str) -> str:
        """A relative address counts from origin's, or else from the main worktree."""
        if not url.startswith(("./", "../")):
            return url
        base = self._repo.settings.get("remote.origin.url", self._repo.worktrees[0].path)
        base = base.rstrip("/") + "/"
        while url.startswith(("./", "../")):
            step, _, url = url.partition("/")
            if step == "..":
                base = re.sub(r"[^/:]*/$", "", base)
        return base + url


def _settings(git: Git, *source: str) -> dict[str, str]:
    listing = git.fields("config", "-z", *source, "--get-regexp", r"^submodule\.", ok=(0, 1))
    entries = (entry.partition("\n") for entry in listing)
    return {key: value for key, _, value in entries}


def _declared(git: Git, commit: Oid) -> list[Submodule]:
    """The submodules that the commit both names in .gitmodules and holds."""
    if ".gitmodules" not in trees.entries(git, commit, [".gitmodules"]):
        return []
    settings = _settings(git, f"--blob={commit}:.gitmodules")
    named = {
        key.removeprefix("submodule.").removesuffix(".path"): path
        for key, path in settings.items()
        if key.endswith(".path")
    }
    paths = {name: path for name, path in named.items() if _stays_inside(f"{name}/{path}")}
    held = trees.entries(git, commit, list(paths.values()))
    return [
        Submodule(
            name=name,
            path=path,
            url=settings[f"submodule.{name}.url"],
            commit=held[path].blob,
            only_on_request=settings.get(f"submodule.{name}.update") == "none",
        )
        for name, path in paths.items()
        if path in held and held[path].mode == "160000" and settings.get(f"submodule.{name}.url")
    ]


def _stays_inside(path: str) -> bool:
    """Names and paths come from the branch, and their folders get deleted."""
    return not {"", ".", ".."} & set(path.split("/"))
