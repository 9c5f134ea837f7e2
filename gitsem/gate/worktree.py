"""The worktree in which candidates are built and gated. It is kept, with its dependencies."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from gitsem import text
from gitsem.config import Config
from gitsem.errors import RepositoryError
from gitsem.files import remove_folder
from gitsem.gate import kept, location
from gitsem.git import diff
from gitsem.git import settings as git_settings
from gitsem.git.repo import Repo
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.submodules import Lacking, Submodules
from gitsem.git.working_tree import index, own, untracked
from gitsem.git.worktrees import SCRATCH_PREFIX, Worktree, git_dir_of

_CONVERSION_SETTINGS = r"^(core\.(autocrlf|eol|symlinks|attributesfile)$|filter\.)"
_PLAIN = (
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


class Scratch:
    """Only the holder of the lane's lock may use it."""

    def __init__(self, repo: Repo, lane: str) -> None:
        self._repo, self._lane = repo, lane
        self.path = os.path.join(location.home(repo), f"{SCRATCH_PREFIX}-{lane}")
        self._git_dir = ""
        self._prepared: Oid | None = None
        self._overlaid: Oid | None = None
        self._left_by_set_up: set[str] = set()
        self.is_warm = False  # whether `prepare` has kept anything of an earlier run

    def for_job(self, number: int) -> "Scratch":
        """The worktree for one of the lane's gates that run side by side. The first is this one."""
        return self if number == 1 else Scratch(self._repo, f"{self._lane}-{number}")

    @property
    def worktree(self) -> Worktree:
        return Worktree(self.path, self._git_dir, None, None, detached=True)

    @property
    def git(self) -> Git:
        return self.worktree.git.using(config=_PLAIN)

    def check_out(self, commit: Oid) -> None:
        """Put the commit's files in place. A tree that cannot be brought there is made anew."""
        self._prepared = self._overlaid = None
        if self._exists():
            with contextlib.suppress(GitError, OSError):
                self.show(commit)
                return
        self._create(commit)
        self.show(commit)

    def register(self, commit: Oid) -> None:
        """Make the worktree, with no files yet, unless it exists. Git cannot add two at once."""
        if not self._exists():
            self._create(commit)

    def _exists(self) -> bool:
        """Read from disk, since another process may have made the worktree a moment ago."""
        if not self._git_dir and (found := git_dir_of(self.path)):
            ours = os.path.join(self._repo.common_dir, "worktrees", SCRATCH_PREFIX)
            self._git_dir = found if found.startswith(ours) and os.path.isdir(found) else ""
        return bool(self._git_dir)

    def show(self, commit: Oid) -> None:
        """Put the commit's tracked files on disk, with the bytes that a clone would write."""
        memo = Path(self._git_dir, "gitsem-shown")  # missing while the files are changing
        changed = self._changed_since_shown(memo, commit)
        memo.unlink(missing_ok=True)
        has_new_attributes = any(os.path.basename(x) == ".gitattributes" for x in changed or ())
        if changed is None or has_new_attributes:
            # Git writes a file again only if its blob has changed.
            tracked = index.tracked(self.git)
            for file in self._really_inside(tracked):
                if file.is_symlink() or not file.is_dir():
                    file.unlink(missing_ok=True)
            changed = tracked if changed is None else changed
        for folder in self._really_inside(changed):  # git leaves a submodule's folder as it is
            if not folder.is_symlink() and os.path.lexists(folder / ".git"):
                remove_folder(str(folder))
        self._link_filter_folders()
        own.force_to(self.git, commit)
        memo.write_text(json.dumps([commit, self._conversions]))

    def _changed_since_shown(self, memo: Path, commit: Oid) -> list[str] | None:
        """The paths that differ from what is on disk; None if any file's bytes may."""
        if not memo.exists():
            return None
        shown, conversions = json.loads(memo.read_text() or "[null, null]")
        if conversions != self._conversions:
            return None
        return diff.changed_paths(self.git, shown, commit) if shown != commit else []

    def _really_inside(self, paths: Sequence[str]) -> list[Path]:
        """Without those that a link, left by the gate, would lead somewhere else."""
        files = (Path(self.path, path) for path in paths)
        return [file for file in files if file.parent.resolve() == file.parent]

    @cached_property
    def _conversions(self) -> list[str]:
        """What decides a file's bytes on disk, apart from the commit."""
        found = git_settings.query(self._repo.git, "--get-regexp", _CONVERSION_SETTINGS)
        attributes = Path(self._repo.common_dir, "info", "attributes")
        if attributes.exists():
            found.append(attributes.read_bytes().hex())
        return found

    def _link_filter_folders(self) -> None:
        """git-crypt and its like keep their keys in the git directory, under the filter's name."""
        keys = (setting.partition("\n")[0] for setting in self._conversions)
        for name in {key.split(".")[1] for key in keys if key.startswith("filter.")} - {"", "lfs"}:
            link = os.path.join(self._git_dir, name)
            kept = (os.path.join(w.git_dir, name) for w in self._repo.worktrees if not w.is_scratch)
            folder = next(filter(os.path.isdir, kept), None)
            if folder and "/" not in name and not os.path.lexists(link):
                os.symlink(folder, link)

    def _create(self, commit: Oid) -> None:
        home = os.path.dirname(self.path)
        for worktree in self._repo.worktrees:
            if worktree.path == self.path:
                remove_folder(worktree.path)
                remove_folder(worktree.git_dir)
        for folder in filter(None, (self.path, self._git_dir)):
            remove_folder(folder)
        location.remove_orphans(os.path.dirname(home))
        own.add_detached(self._repo.git.using(config=_PLAIN), self.path, commit)
        self._git_dir = git_dir_of(self.path) or ""
        Path(home, location.OWNER_FILE).write_bytes(os.fsencode(self._repo.common_dir))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self._git_dir, "config.worktree"))  # the main checkout's own
        if self._repo.worktrees[0].bare:
            git_settings.put(self.git, "core.bare", "0", file=f"{self._git_dir}/config.worktree")

    def prepare(self, commit: Oid, target: Oid, settings: Config, config_path: str) -> Lacking:
        """Make the tree ready for the gate, and say what it lacks."""
        self.register(commit)
        self.check_out(commit)
        may_keep = not settings.gate_clean and not self._keep_nothing.exists()
        self._remove_leftovers(commit, settings, may_keep=may_keep)
        lacking = Lacking()
        if os.path.exists(os.path.join(self.path, ".gitmodules")):
            submodules = Submodules(self._repo, self.git, self._git_dir)
            in_submodules = kept.patterns(self.git, settings) if may_keep else []
            lacking = submodules.fill(commit, target, keep=in_submodules)
        self._keep_nothing.unlink(missing_ok=True)
        self._prepared = commit
        warnings = list(lacking.warnings)
        for path in settings.gate_copy:
            if not self._copy_in(path, os.path.dirname(config_path)):
                warnings.append(f"gate.copy found no {text.shown(path)} to copy in")
        return lacking._replace(warnings=warnings)

    def _remove_leftovers(self, commit: Oid, settings: Config, *, may_keep: bool) -> None:
        """Remove all that a fresh clone would not have, apart from what gate.keep lists."""
        memo = Path(self._git_dir, "gitsem-prepared")
        self.is_warm = False
        if untracked.top_level(self.git):
            last = Oid(memo.read_text()) if memo.exists() else None
            keep = kept.between(self.git, settings, last, commit) if may_keep else []
            try:
                untracked.remove_apart_from(self.git, keep)
            except GitError:  # as on a read-only folder
                self._create(commit)
                self.show(commit)
            self.is_warm = bool(keep and untracked.top_level(self.git))
        memo.write_text(commit)

    @property
    def _keep_nothing(self) -> Path:
        return Path(self._git_dir, "gitsem-setting-up")

    def go_cold(self) -> None:
        """Have the next `prepare` keep nothing."""
        if self._exists():
            self._keep_nothing.touch()
        self._prepared = None

    @contextlib.contextmanager
    def being_set_up(self) -> Iterator[None]:
        """If the set-up is stopped or killed, the next starts without what it has left."""
        self._keep_nothing.touch()
        yield
        self._keep_nothing.unlink(missing_ok=True)
        self._left_by_set_up = set(untracked.top_level(self.git))

    def return_to_set_up(self) -> None:
        """Remove what a run has made since the set-up, for another run on the same commit."""
        for path in set(untracked.top_level(self.git)) - self._left_by_set_up:
            made = Path(self.path, path)
            if path.endswith("/"):
                remove_folder(str(made))
            else:
                made.unlink()

    def list_paths(self, paths: Sequence[str]) -> str:
        """Write them, one a line, to a file outside the tree, and return where that is."""
        file = Path(self._git_dir, "gitsem-changed")
        file.write_bytes(b"".join(os.fsencode(path) + b"\n" for path in paths))
        return str(file)

    def shows(self, commit: Oid) -> bool:
        return self._prepared == commit

    def overlay(self, commit: Oid | None) -> None:
        """Swap the tracked files for those of `commit`, or back, and keep what setup made."""
        if commit != self._overlaid and (shown := commit or self._prepared):
            self.show(shown)
            self._overlaid = commit
            # Python trusts its bytecode for a file of the same size from the same second.
            for path in untracked.top_level(self.git):
                if path.endswith("__pycache__/"):
                    remove_folder(os.path.join(self.path, path))

    def tree_with(self, paths: Sequence[str]) -> Oid:
        """The tree that is shown, with these files as they are on disk."""
        return index.tree_with(self.git, paths)

    def snapshot(self, tracked: Oid) -> Oid:
        """All that is on disk and not ignored, whatever the index says. `tracked` is a tree."""
        with index.temporary(self.git, tree=tracked) as git:
            return index.tree_with_everything(git)

    def _copy_in(self, path: str, copy_from: str) -> bool:
        source, destination = os.path.join(copy_from, path), os.path.join(self.path, path)
        if index.has(self.git, path):
            return True  # the candidate's own version is the one to test
        if os.path.isdir(source):
            raise RepositoryError(
                f"gate.copy names the folder {text.shown(path)}; it takes files only. "
                "Have gate.setup install dependencies",
                reason="config",
            )
        folder = os.path.dirname(destination)
        if os.path.realpath(folder) != folder:
            return False  # the candidate made it a link to somewhere else
        with contextlib.suppress(FileNotFoundError):
            os.unlink(destination)
        if not os.path.isfile(source):
            return False
        os.makedirs(folder, exist_ok=True)
        shutil.copy2(source, destination)
        return True
