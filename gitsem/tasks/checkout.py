"""Making a task's worktree, so that a kill at any point leaves what the next call can finish.

The worktree is locked, with a reason of gitsem's own, until all its files are there.
"""

import glob
import os
import shutil
from pathlib import Path

from gitsem import text
from gitsem.errors import Hint, UsageError
from gitsem.git.repo import Repo
from gitsem.git.run import GitError, Oid
from gitsem.git.working_tree import own
from gitsem.git.worktrees import Worktree, git_dir_of
from gitsem.store.locks import locked
from gitsem.tasks import progress

_UNFINISHED = "git sem start has not finished: "


def require_room(repo: Repo, name: str, path: str, branch: str) -> None:
    """Refuse if a folder or a branch is in the way."""
    is_free = not os.path.lexists(path) or (os.path.isdir(path) and not os.listdir(path))
    if not is_free and not _unfinished_git_dir(repo, name):
        hint = Hint("choose another name, or look at it:", text.command("ls", "-la", path))
        raise UsageError(f"{text.shown(path)} is in the way, and is not the task {name}", [hint])
    nearest = next(folder for folder in Path(path).parents if os.path.lexists(folder))
    if not nearest.is_dir():
        raise UsageError(f"the file {text.shown(str(nearest))} is in the way of worktree.dir")
    above = [str(folder) for folder in Path(branch).parents][:-1]
    if prefix := next(filter(repo.tip, above), None):
        hint = Hint("rename it:", text.command("git", "branch", "-m", prefix, f"{prefix}-old"))
        raise UsageError(f"git cannot have a branch {branch} beside the branch {prefix}", [hint])


def hints_for_a_gone_folder(worktree: Worktree) -> list[Hint]:
    """Not `git worktree prune`, which also forgets every other worktree that has been moved."""
    forget = text.command("git", "worktree", "remove", worktree.path)
    return [
        Hint("if it was moved, run `git worktree repair` inside it"),
        Hint("if it was deleted, forget it; its branch stays:", forget),
    ]


def is_unfinished(worktree: Worktree) -> bool:
    return worktree.locked and _lock_reason(worktree.git_dir).startswith(_UNFINISHED)


def is_ready(worktree: Worktree) -> bool:
    """Whether its files are there, and its set-up has passed. Another program's always is."""
    done = progress.read(worktree.git_dir)
    return not is_unfinished(worktree) and (done is None or done.is_set_up)


def make(repo: Repo, name: str, path: str, branch: str, base: Oid) -> list[str]:
    """Make the worktree, and the branch at `base` unless it exists. Returns warnings."""
    with locked(repo.state_dir, "worktrees"):  # git trips over a worktree that it is still adding
        _discard_if_empty(repo, name, path)
        if not _unfinished_git_dir(repo, name):
            _register(repo, name, path, branch, base)
    worktree = Worktree(path, git_dir_of(path) or "", None, branch, detached=False)
    own.write_files(worktree)
    progress.write(worktree.git_dir, progress.Progress())
    warnings = own.finish_as_git_would(worktree)
    os.unlink(os.path.join(worktree.git_dir, "locked"))
    return warnings


def _lock_reason(git_dir: str) -> str:
    lock = Path(git_dir, "locked")
    return os.fsdecode(lock.read_bytes()).strip() if lock.exists() else ""


def _unfinished_git_dir(repo: Repo, name: str) -> str | None:
    git_dirs = glob.glob(os.path.join(glob.escape(repo.common_dir), "worktrees", "*"))
    return next((x for x in git_dirs if _lock_reason(x) == _UNFINISHED + name), None)


def _discard_if_empty(repo: Repo, name: str, path: str) -> None:
    """Git may have been killed before it had written all that a worktree needs."""
    git_dir = _unfinished_git_dir(repo, name)
    if git_dir and (not os.path.isdir(path) or os.listdir(path) in ([], [".git"])):
        Path(path, ".git").unlink(missing_ok=True)
        shutil.rmtree(git_dir)


def _register(repo: Repo, name: str, path: str, branch: str, base: Oid) -> None:
    home = os.path.dirname(path)
    is_nested = any(f"{home}/".startswith(f"{w.path}/") for w in repo.worktrees if not w.bare)
    if is_nested and not os.path.exists(home):  # or that checkout would show it as untracked
        os.makedirs(home)
        Path(home, ".gitignore").write_text("*\n")
    try:
        new_at = None if repo.tip(branch) else base
        own.add_locked(repo.git, path, branch, new_at=new_at, reason=_UNFINISHED + name)
    except GitError as error:
        raise UsageError(f"git cannot make the worktree: {error.said}") from None
