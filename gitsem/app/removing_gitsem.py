"""git sem uninstall all: take gitsem out of a clone. Tasks' worktrees and remotes stay."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from gitsem import text
from gitsem.accord import signing
from gitsem.errors import Hint, Refusal
from gitsem.files import remove_folder
from gitsem.gate import location
from gitsem.git import refs
from gitsem.git import settings as git_settings
from gitsem.git.repo import Repo
from gitsem.git.worktrees import Worktree
from gitsem.install import git_hooks, server
from gitsem.install.agents import settings
from gitsem.install.agents.programs import PROGRAMS
from gitsem.install.project import agents_md
from gitsem.landing import worker_control
from gitsem.landing.model import Lane
from gitsem.store import ledger
from gitsem.store.locks import locked
from gitsem.tasks import removal, trash, unsaved

_OUR_SETTINGS = r"^gitsem\.|^includeif\..*\.path$"
_SCRATCH_HOME = re.compile("[0-9a-f]{16}")  # as `location.home` names it


class Belongings(NamedTuple):
    """What `--purge` deletes."""

    paths: list[str]
    refs: list[str]
    settings: list[str]  # keys of git's configuration

    def in_words(self) -> list[str]:
        lines = [text.shown(path) for path in self.paths]
        if self.refs:
            lines.append(f"{text.counted(len(self.refs), 'ref')}: {text.listed(self.refs, 8)}")
        return lines + [f"the git setting {text.shown(key)}" for key in self.settings]


def hold_the_queue(repo: Repo, held: ExitStack) -> None:
    """Keep workers away from the scratch worktrees, or refuse if one is at work."""
    if not os.path.isdir(repo.state_dir):
        return
    for lane in Lane:
        # An idle worker takes a moment to exit.
        if not held.enter_context(locked(repo.state_dir, worker_control.lock_name(lane), wait=2)):
            hint = Hint("wait for it, or cancel what it has:", "git land --queue")
            raise Refusal(
                "the queue's worker is running; nothing was removed", [hint], reason="busy"
            )


def take_out(repo: Repo, checkout: Worktree | None) -> tuple[list[str], list[str]]:
    """Returns what was done, and the files of `checkout` that have changed."""
    files = []
    if checkout:
        wired = [x for x in PROGRAMS.values() if settings.is_installed(checkout.path, x)]
        for program in wired:
            settings.require_removable(checkout.path, program)
        files = [file for program in wired for file in settings.uninstall(checkout.path, program)]
        if agents_md.remove(Path(checkout.path)):
            files.append(agents_md.FILE)
    done = [f"took gitsem out of {file}" for file in files] + git_hooks.uninstall(repo)
    if repo.here.bare and server.is_installed(repo):
        done += server.uninstall(repo)
    for scratch in filter(_is_the_gates, repo.worktrees):
        _remove_scratch(scratch)
        done.append(f"removed {text.shown(scratch.path)}")
    return done, files


def _is_the_gates(worktree: Worktree) -> bool:
    """Its name is not enough: a user may well call a worktree of their own gitsem-scratch."""
    home = os.path.basename(os.path.dirname(worktree.path))
    return worktree.is_scratch and bool(_SCRATCH_HOME.fullmatch(home))


def _remove_scratch(scratch: Worktree) -> None:
    if scratch.present():  # in a copied repository, that folder is the original's
        remove_folder(scratch.path)
        home = os.path.dirname(scratch.path)
        if os.listdir(home) == [location.OWNER_FILE]:
            remove_folder(home)
    remove_folder(scratch.git_dir)


def belongings(repo: Repo) -> Belongings:
    git_dirs = [worktree.git_dir for worktree in repo.worktrees if not worktree.is_scratch]
    paths = [repo.state_dir]
    paths += [os.path.join(repo.common_dir, name) for name in ("gitsem-clone", signing.KEYS)]
    paths += [os.path.join(git_dir, "gitsem-signing") for git_dir in git_dirs]
    own_refs = refs.listed(repo.git, ledger.PREFIX, "refs/gitsem/")
    entries = git_settings.matching(repo.git, _OUR_SETTINGS, "--local")
    ours = [k for k, v in entries if k.startswith("gitsem.") or v.endswith("/gitsem-signing")]
    return Belongings(
        paths=list(filter(os.path.exists, paths)),
        refs=[ref for ref in own_refs if not ref.startswith((unsaved.SAVED, removal.CLEANED))],
        settings=list(dict.fromkeys(ours)),
    )


def saved_work(repo: Repo) -> list[str]:
    """Refs, and folders in the trash."""
    return [*refs.listed(repo.git, unsaved.SAVED), *trash.folders(repo)]


def purge(repo: Repo) -> None:
    removal.finish_interrupted(repo)
    found = belongings(repo)
    for key in found.settings:
        git_settings.unset(repo.git, key, "" if key.startswith("gitsem.") else "/gitsem-signing$")
    refs.overwrite(repo.git, dict.fromkeys(found.refs))
    for path in found.paths:
        if os.path.isdir(path):
            remove_folder(path)
        else:
            os.unlink(path)
