"""A hooks folder of ours that stands in front of one we must not write to."""

import os
import re

from gitsem import text
from gitsem.git.repo import Repo
from gitsem.install.file_changes import Changes, names_in, read
from gitsem.install.git_hooks import git_config, shim
from gitsem.install.git_hooks.shim import HOOKS

_FOLDER = "gitsem-dispatch"  # the shim knows this name too
_ADOPTED = ".lefthook"  # and this one
_SAVED = "hooks.saved"  # beside it, for what others have written into it
_ONLY_FORWARDED = (
    "applypatch-msg",
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-applypatch",
    "post-checkout",
    "post-index-change",
    "post-receive",
    "post-update",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-merge-commit",
    "pre-rebase",
    "pre-receive",
    "prepare-commit-msg",
    "reference-transaction",
    "sendemail-validate",
    "update",
)
# Git leaves its own work to these if they exist, so one that does nothing is not harmless.
_TAKE_OVER = ("proc-receive", "push-to-checkout")


def needed(repo: Repo) -> bool:
    linked = os.path.islink(os.path.join(repo.common_dir, "hooks"))
    return linked or any(map(_theirs, git_config.hooks_paths(repo).values()))


def places(repo: Repo) -> list[str]:
    return [os.path.join(_folder(repo), hook) for hook in HOOKS]


def put_in(repo: Repo, changes: Changes) -> str:
    folder = _folder(repo)
    changes.make_folder(folder)
    reseat(repo, changes)
    hooks = _hook_names(repo, git_config.hooks_paths(repo))
    _save_others_files(repo, changes, [*hooks, *_TAKE_OVER])
    for hook in hooks:
        shim.write(changes, os.path.join(folder, hook), hook, "forward")
    for name in set(names_in(folder)) & set(_TAKE_OVER) - set(hooks):
        changes.remove(os.path.join(folder, name))
    included = os.path.join(folder, "config")
    setting = f"[core]\n\thooksPath = {git_config.quoted(folder)}\n"
    changes.write(included, os.fsencode(setting), 0o644)

    # Conditional, so that a moved or copied repository falls back on the user's own setting.
    pattern = "gitdir:" + re.sub(r"[][*?\\]", r"\\\g<0>", repo.common_dir)
    sections = [f"includeIf {git_config.quoted(pattern + end)}" for end in ("", "/worktrees/")]
    shared, *own = _config_files(repo)
    for config in (shared, *(path for path in own if b"hookspath" in read(path).lower())):
        git_config.include(changes, config, included, sections)
    return "in front of your hooks folder, whose hooks still run"


def take_out(repo: Repo, changes: Changes) -> None:
    for config in _config_files(repo):
        git_config.include(changes, config, f"{_FOLDER}/config", [])
    if any(name.endswith((_ADOPTED, ".old")) for name in names_in(_folder(repo))):
        changes.notes.append("run `lefthook install` to bring your own hooks folder up to date")
    _save_others_files(repo, changes, names_in(_folder(repo)))
    changes.remove_folder(_folder(repo))


def _save_others_files(repo: Repo, changes: Changes, names: list[str]) -> None:
    """Git names our folder as the place for hooks, so people and their tools write there."""
    for name in names:
        path = os.path.join(_folder(repo), name)
        if not os.path.lexists(path) or _can_be_made_again(path):
            continue
        saved = os.path.join(repo.common_dir, _SAVED, name)
        changes.make_folder(os.path.dirname(saved))
        while os.path.lexists(saved):
            saved += ".saved"
        changes.move(path, saved)
        changes.notes.append(
            f"{text.shown(name)}, which somebody wrote into {_FOLDER}/, does not run, "
            f"and is now {text.shown(saved)}"
        )


def _can_be_made_again(path: str) -> bool:
    if shim.is_ours(path):
        return not shim.was_added_to(path)
    return path.endswith(("/config", _ADOPTED)) or shim.is_lefthooks(path)


def faults(repo: Repo) -> list[str]:
    folder, settings = _folder(repo), git_config.hooks_paths(repo)
    paths = (os.path.join(folder, hook) for hook in _hook_names(repo, settings))
    found = [fault for path in paths for fault in shim.faults(path)]
    if missed := [worktree for worktree, values in settings.items() if values[-1:] != [folder]]:
        found.append(f"core.hooksPath does not lead to gitsem's hooks in {text.listed(missed)}")
    return found


def displaced(repo: Repo) -> list[str]:
    """The shims that lefthook has renamed: it writes to whichever folder git takes hooks from."""
    return [name.removesuffix(".old") for name in names_in(_folder(repo)) if name.endswith(".old")]


def reseat(repo: Repo, changes: Changes) -> None:
    for hook in displaced(repo):
        path = os.path.join(_folder(repo), hook)
        changes.write(path + _ADOPTED, read(path), 0o755)
        changes.write(path, read(f"{path}.old"), 0o755)
        changes.remove(f"{path}.old")


def _folder(repo: Repo) -> str:
    return os.path.join(repo.common_dir, _FOLDER)


def _theirs(values: list[str]) -> list[str]:
    return [value for value in values if not value.endswith(f"/{_FOLDER}")]


def _their_folder(values: list[str], default: str) -> str:
    """The folder that git would take hooks from without gitsem. The last value counts."""
    theirs = _theirs(values)
    return theirs[-1] if theirs else default


def _hook_names(repo: Repo, settings: dict[str, list[str]]) -> list[str]:
    default = os.path.join(repo.common_dir, "hooks")
    folders = [
        # A hook that receives a push runs in the git directory.
        os.path.join(base, _their_folder(values, default))
        for worktree, values in settings.items()
        for base in (worktree, repo.common_dir)
    ]
    existing = (h for h in _TAKE_OVER if any(os.access(f"{f}/{h}", os.X_OK) for f in folders))
    return [*HOOKS, *_ONLY_FORWARDED, *existing]


def _config_files(repo: Repo) -> list[str]:
    """The shared one, then each worktree's own, which overrules it."""
    own = (os.path.join(worktree.git_dir, "config.worktree") for worktree in repo.worktrees)
    return [os.path.join(repo.common_dir, "config"), *own]
