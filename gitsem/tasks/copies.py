"""The ignored files that a new worktree is given, such as .env, and whether they were edited."""

import filecmp
import os
import shutil
from collections.abc import Collection, Mapping

from gitsem.git.run import nul_joined
from gitsem.git.worktrees import Worktree
from gitsem.store.session import Session

INCLUDE_FILE = ".worktreeinclude"  # patterns as in .gitignore; other launchers read it too


def source_of(session: Session) -> Worktree | None:
    """The checkout that files are copied from."""
    folder = os.path.dirname(session.config_path)
    return next((w for w in session.repo.worktrees if w.path == folder and not w.bare), None)


def configured(session: Session) -> tuple[str, ...]:
    settings = session.config
    return settings.gate_copy if settings.worktree_copy is None else settings.worktree_copy


def listed(session: Session, worktree: Worktree) -> list[str]:
    """The untracked files of that worktree which the configuration or .worktreeinclude names."""
    git, found = worktree.git, []
    if named := configured(session):
        found += git.using({"GIT_LITERAL_PATHSPECS": "1"}).fields("ls-files", "-zo", "--", *named)
    patterns = os.path.join(os.path.dirname(session.config_path), INCLUDE_FILE)
    if os.path.isfile(patterns):
        matching = git.fields("ls-files", "-zoi", f"--exclude-from={patterns}")
        asked = nul_joined(f"./{path}" for path in matching)  # "./" keeps a ":" from being magic
        ignored = git.fields("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1))
        found += [path.removeprefix("./") for path in ignored]
    return [path for path in dict.fromkeys(found) if not path.endswith("/")]  # no repositories


def copy_in(session: Session, folder: str) -> list[str]:
    """Give a worktree those that it lacks, and return their paths. Nothing is overwritten."""
    if (source := source_of(session)) is None:
        return []
    copied = []
    for path in listed(session, source):
        destination = os.path.join(folder, path)
        parent, name = os.path.split(destination)
        leads_elsewhere = os.path.realpath(parent) != parent
        if os.path.lexists(destination) or leads_elsewhere:
            continue
        os.makedirs(parent, exist_ok=True)
        draft = os.path.join(parent, f".{name}.gitsem")  # the same after a kill, so none is left
        if os.path.lexists(draft):
            os.unlink(draft)
        shutil.copy2(os.path.join(source.path, path), draft, follow_symlinks=False)
        os.replace(draft, destination)
        copied.append(path)
    return copied


def stamps(folder: str, paths: Collection[str]) -> dict[str, str]:
    """What tells whether each of these files is written to later."""
    found = {}
    for path in paths:
        if os.path.lexists(file := os.path.join(folder, path)):
            status = os.lstat(file)
            found[path] = f"{status.st_size} {status.st_mtime_ns}"
    return found


def edited(
    session: Session, folder: str, paths: Collection[str], stamped: Mapping[str, str]
) -> list[str]:
    """Those of the paths that are neither as they were stamped nor the same as their originals."""
    originals = os.path.dirname(session.config_path)
    return [
        path
        for path, stamp in stamps(folder, paths).items()
        if stamp != stamped.get(path)
        and not _are_equal(os.path.join(folder, path), os.path.join(originals, path))
    ]


def _are_equal(one: str, other: str) -> bool:
    if os.path.islink(one):
        return True  # its content lies elsewhere
    return os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)
