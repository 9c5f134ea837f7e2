"""Hooks named in git's configuration, which git runs in addition to any hook file."""

import os

from gitsem import text
from gitsem.git.repo import Repo
from gitsem.install.file_changes import Changes
from gitsem.install.git_hooks import git_config, shim
from gitsem.install.git_hooks.shim import HOOKS

FIRST_GIT = (2, 54)

_FOLDER = "gitsem-hooks"
_INCLUDED = f"{_FOLDER}/config"  # relative, so the repository can move


def places(repo: Repo) -> list[str]:
    return [os.path.join(repo.common_dir, _FOLDER, hook) for hook in HOOKS]


def put_in(repo: Repo, changes: Changes) -> str:
    changes.make_folder(os.path.join(repo.common_dir, _FOLDER))
    for hook, path in zip(HOOKS, places(repo), strict=True):
        shim.write(changes, path, hook, "none")
    entries = "".join(map(_entry, HOOKS))
    changes.write(os.path.join(repo.common_dir, _INCLUDED), entries.encode(), 0o644)
    git_config.include(changes, os.path.join(repo.common_dir, "config"), _INCLUDED, ["include"])
    return "in git's configuration"


def take_out(repo: Repo, changes: Changes) -> None:
    git_config.include(changes, os.path.join(repo.common_dir, "config"), _INCLUDED, [])
    changes.remove_folder(os.path.join(repo.common_dir, _FOLDER))


def faults(repo: Repo) -> list[str]:
    if repo.version < FIRST_GIT:
        return ["the hooks were installed with a newer git, in a way that this git ignores"]
    found = [fault for path in places(repo) for fault in shim.faults(path)]
    answers = git_config.ask_each_worktree(repo, "--type=bool-or-str", "--get-regexp", r"^hook\.")
    where: dict[str, list[str]] = {}
    for worktree, entries in answers.items():
        settings = dict(entry.partition("\n")[::2] for entry in entries)
        if any(settings.get(f"hook.gitsem-{hook}.event") != hook for hook in HOOKS):
            where.setdefault("git's configuration lacks gitsem's hooks", []).append(worktree)
        for key in (f"hook.{prefix}{hook}.enabled" for hook in HOOKS for prefix in ("gitsem-", "")):
            if settings.get(key) == "false":
                where.setdefault(
                    f"{key} is false (`git config --unset {key}` lifts that)", []
                ).append(worktree)
    return found + [f"{problem} in {text.listed(paths)}" for problem, paths in where.items()]


def _entry(hook: str) -> str:
    # Git appends the hook's arguments, and fails the commit if the command is missing.
    command = (
        '[ -z "$GITSEM_INTERNAL" ] || exit 0; '
        # The usual places spare a git process.
        'dir=${GIT_DIR:-.git}; [ ! -f "$dir/commondir" ] || dir=$dir/../..; '
        f'[ -d "$dir/{_FOLDER}" ] || dir=$(git rev-parse --git-common-dir); '
        f'shim="$dir/{_FOLDER}/{hook}"; '
        '[ -x "$shim" ] || exit 0; exec "$shim"'
    )
    return f'[hook "gitsem-{hook}"]\n\tevent = {hook}\n\tcommand = {git_config.quoted(command)}\n'
