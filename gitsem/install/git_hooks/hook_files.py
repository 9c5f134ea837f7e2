"""Shims in the git directory's own hooks folder, each wrapping the hook whose place it took."""

import os

from gitsem import text
from gitsem.git.repo import Repo
from gitsem.install.file_changes import Changes, names_in, read
from gitsem.install.git_hooks import git_config, shim
from gitsem.install.git_hooks.shim import HOOKS

# Beside hooks/, so that a moved relative link leads where it did. The shim knows this name too.
_KEPT = "hooks.before-gitsem"
_MADE_HOOKS_FOLDER = ".made-hooks-folder"
# Our own place, then where pre-commit and lefthook move a hook that is in their way.
_SUFFIXES = ("", ".legacy", ".old")
# lefthook replaces or removes a file with this word in it. Any other it renames to .old, and it
# fails if there is one already.
_FOR_LEFTHOOK = "# Runs LEFTHOOK's script first.\n"


def places(repo: Repo) -> list[str]:
    return [_hooks(repo, hook + suffix) for hook in HOOKS for suffix in _SUFFIXES]


def put_in(repo: Repo, changes: Changes) -> str:
    changes.make_folder(_kept(repo))
    if not os.path.isdir(_hooks(repo)):
        changes.make_folder(_hooks(repo))
        changes.write(_kept(repo, _MADE_HOOKS_FOLDER), b"", 0o644)
    for hook in HOOKS:
        _wrap(repo, changes, hook)
    if any(os.path.lexists(_kept(repo, hook)) for hook in HOOKS):
        for name in names_in(_hooks(repo)):
            is_neighbour = name not in HOOKS and not name.endswith(".sample")
            if is_neighbour and not os.path.lexists(_kept(repo, name)):
                changes.link(_kept(repo, name), f"../hooks/{name}")
    return f"in {text.shown(_hooks(repo))}"


def take_out(repo: Repo, changes: Changes) -> None:
    if os.path.islink(_hooks(repo)):  # it may lead to tracked files, or out of the repository
        if any(os.path.lexists(_kept(repo, hook)) for hook in HOOKS):
            changes.notes.append(f"your earlier hooks are still in {text.shown(_kept(repo))}")
        else:
            changes.remove_folder(_kept(repo))
        return
    for hook in HOOKS:
        _unwrap(repo, changes, hook)
    made_folder = os.path.exists(_kept(repo, _MADE_HOOKS_FOLDER))
    for name in names_in(_kept(repo)):
        if name != _MADE_HOOKS_FOLDER and not os.path.islink(_kept(repo, name)):
            _give_back(repo, changes, _kept(repo, name), name)  # a hook wrote it beside itself
    changes.remove_folder(_kept(repo))
    if made_folder and not names_in(_hooks(repo)):
        changes.remove_folder(_hooks(repo))


def faults(repo: Repo) -> list[str]:
    found = [fault for hook in HOOKS for fault in shim.faults(_seat(repo, hook))]
    missed = [
        worktree
        for worktree, values in git_config.hooks_paths(repo).items()
        if values and os.path.realpath(os.path.join(worktree, values[-1])) != _hooks(repo)
    ]
    if missed:
        found.append(f"core.hooksPath leads away from gitsem's hooks in {text.listed(missed)}")
    return found


def displaced(repo: Repo) -> list[str]:
    """The hooks whose shim lefthook has replaced or removed."""
    if not os.path.isdir(_kept(repo)) or os.path.islink(_hooks(repo)):
        return []
    return [
        hook
        for hook in HOOKS
        if not shim.is_ours(seat := _seat(repo, hook))
        and (shim.is_lefthooks(seat) or shim.is_lefthooks(_kept(repo, hook)))
    ]


def reseat(repo: Repo, changes: Changes) -> None:
    for hook in displaced(repo):
        _wrap(repo, changes, hook)


def _wrap(repo: Repo, changes: Changes, hook: str) -> None:
    seat, kept = _seat(repo, hook), _kept(repo, hook)
    if not shim.is_ours(seat) or shim.was_added_to(seat):
        _unwrap(repo, changes, hook)
        seat = _seat(repo, hook)
        if os.path.lexists(seat):
            if os.access(seat, os.X_OK):
                changes.notes.append(f"the existing {hook} hook runs first, from {_KEPT}/")
            changes.move(seat, kept)
    shim.write(changes, seat, hook, "kept", _FOR_LEFTHOOK if shim.is_lefthooks(kept) else "")


def _unwrap(repo: Repo, changes: Changes, hook: str) -> None:
    """Put the kept hook where the shim is now: a manager would have moved it there as well."""
    held = [hook + suffix for suffix in _SUFFIXES if shim.is_ours(_hooks(repo, hook + suffix))]
    for name in held:
        if shim.was_added_to(_hooks(repo, name)):
            _give_back(repo, changes, _hooks(repo, name), name)
        else:
            changes.remove(_hooks(repo, name))
    kept = _kept(repo, hook)
    if not held and shim.is_lefthooks(kept):
        changes.remove(kept)  # lefthook took the shim for this, and replaced or removed it
    elif os.path.lexists(kept):
        _give_back(repo, changes, kept, held[0] if held else hook)


def _give_back(repo: Repo, changes: Changes, source: str, name: str) -> None:
    """Move a file into the hooks folder, under a name that git ignores if its own is taken."""
    changes.make_folder(_hooks(repo))
    path = _hooks(repo, name)
    while os.path.lexists(path):
        path += ".saved"
    changes.move(source, path)
    if path != _hooks(repo, name):
        changes.notes.append(f"an earlier {name} does not run, and is now {text.shown(path)}")


def _seat(repo: Repo, hook: str) -> str:
    """The path where the shim belongs. pre-commit runs HOOK.legacy, and must not be wrapped."""
    path = _hooks(repo, hook)
    is_pre_commits = b"# File generated by pre-commit" in read(path) and os.access(path, os.X_OK)
    return f"{path}.legacy" if is_pre_commits else path


def _hooks(repo: Repo, *name: str) -> str:
    return os.path.join(repo.common_dir, "hooks", *name)


def _kept(repo: Repo, *name: str) -> str:
    return os.path.join(repo.common_dir, _KEPT, *name)
