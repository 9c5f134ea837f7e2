"""The worktree in which candidates are built and gated. It is kept, so that builds stay warm."""

import contextlib
import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence

from gitsem import text
from gitsem.config import Config
from gitsem.errors import RepositoryError
from gitsem.git import diff
from gitsem.git.repo import Repo
from gitsem.git.run import Git, GitError, Oid
from gitsem.git.worktrees import SCRATCH_PREFIX, Worktree

_PLAIN = (
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


def home(repo: Repo) -> str:
    """A folder outside every worktree.

    Node, Cargo and pytest search parent folders. From within the git directory they would find
    the main checkout's dependencies, and through those its code.
    """
    key = hashlib.sha256(os.fsencode(repo.common_dir)).hexdigest()[:16]
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    in_sandbox = os.path.join(tempfile.gettempdir(), f"gitsem-{os.getuid()}")
    for parent in map(os.path.realpath, (os.path.join(cache, "gitsem"), in_sandbox)):
        if any(f"{parent}/".startswith(f"{w.path}/") for w in repo.worktrees):
            continue
        with contextlib.suppress(OSError):
            os.makedirs(parent, mode=0o700, exist_ok=True)
            if os.stat(parent).st_uid == os.getuid() and os.access(parent, os.W_OK):
                return os.path.join(parent, key)
    raise RepositoryError(
        "there is no writable folder outside the repository for the scratch worktree; "
        "point XDG_CACHE_HOME at one"
    )


class Scratch:
    """Only the holder of the lane's lock may use it."""

    def __init__(self, repo: Repo, lane: str) -> None:
        self._repo = repo
        self.path = os.path.join(home(repo), f"{SCRATCH_PREFIX}-{lane}")
        self._git_dir = ""
        self._prepared: Oid | None = None
        self._overlaid: Oid | None = None

    @property
    def worktree(self) -> Worktree:
        return Worktree(self.path, self._git_dir, None, None, detached=True)

    @property
    def git(self) -> Git:
        return self.worktree.git.using(config=_PLAIN)

    def check_out(self, commit: Oid) -> None:
        """Exactly the commit's files, and whatever is ignored."""
        listed = (w for w in self._repo.worktrees if w.path == self.path and w.present())
        self._git_dir = self._git_dir or next((w.git_dir for w in listed), "")
        self._prepared = self._overlaid = None
        if self._git_dir:
            with contextlib.suppress(GitError):
                self._reset(commit)
                return
        self._create(commit)
        self._reset(commit)

    def _reset(self, commit: Oid) -> None:
        self.git.raw("checkout", "-q", "-f", "--detach", commit)
        self.git.raw("clean", "-ffdq")

    def _create(self, commit: Oid) -> None:
        for folder in filter(None, (self.path, self._git_dir)):
            _remove(folder)
        _remove_orphans(os.path.dirname(os.path.dirname(self.path)))
        add = ("worktree", "add", "-q", "-f", "-f", "--detach", "--no-checkout", self.path, commit)
        self._repo.git.using(config=_PLAIN).raw(*add)
        self._git_dir = Git(self.path).text("rev-parse", "--absolute-git-dir")
        with open(os.path.join(os.path.dirname(self.path), "repository"), "wb") as file:
            file.write(os.fsencode(self._repo.common_dir))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self._git_dir, "config.worktree"))  # the main checkout's own
        if self._repo.git.text("config", "--local", "--bool", "core.bare", ok=(0, 1)) == "true":
            self.git.attempt(
                "config", "--file", f"{self._git_dir}/config.worktree", "core.bare", "0"
            )

    def prepare(self, commit: Oid, settings: Config, config_path: str) -> list[str]:
        """Make the tree ready for the gate. Returns the files to copy in that were not found."""
        self.check_out(commit)
        if settings.gate_clean:
            self.git.raw("clean", "-ffdqx")
        self._drop_stale_bytecode(commit)
        if os.path.exists(os.path.join(self.path, ".gitmodules")):
            # The gate is about to run this tree's code, so a submodule on disk is no new risk.
            git = self.git.using(config=["protocol.file.allow=always"])
            git.raw("submodule", "update", "-q", "--init", "--recursive", "--force", "--checkout")
            git.raw("submodule", "foreach", "-q", "--recursive", "git clean -ffdq")
        self._prepared = commit
        source = os.path.dirname(config_path)
        return [path for path in settings.gate_copy if not self._copy_in(path, source)]

    def shows(self, commit: Oid) -> bool:
        return self._prepared == commit

    def overlay(self, commit: Oid | None) -> None:
        """Swap the tracked files for those of `commit`, or back, and keep what setup made."""
        if commit != self._overlaid and (shown := commit or self._prepared):
            self.git.raw("checkout", "-q", "-f", "--detach", shown)
            self._drop_stale_bytecode(shown)
            self._overlaid = commit

    def modified(self) -> list[str]:
        """The tracked files that a command has changed."""
        status = ("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
        return [entry[3:] for entry in self.git.fields(*status, ok=(0, 128))]

    def mark_unread(self, paths: Sequence[str]) -> None:
        for path in paths:
            full = os.path.join(self.path, path)
            self._drop_bytecode(path)
            with contextlib.suppress(OSError):
                os.utime(full, ns=(0, os.stat(full).st_mtime_ns))

    def were_read(self, paths: Sequence[str]) -> list[str]:
        """By their access times. Where the file system keeps none, nothing was."""
        full = {path: os.path.join(self.path, path) for path in paths}
        return [p for p in paths if os.path.exists(full[p]) and os.stat(full[p]).st_atime_ns]

    def _drop_stale_bytecode(self, commit: Oid) -> None:
        """Python trusts a .pyc whose source has the same size and was saved in the same second."""
        memo = os.path.join(self._git_dir, "gitsem-gated")
        with contextlib.suppress(FileNotFoundError, GitError), open(memo) as file:
            for path in diff.changed_paths(self.git, Oid(file.read()), commit):
                self._drop_bytecode(path)
        with open(memo, "w") as file:
            file.write(commit)

    def _drop_bytecode(self, path: str) -> None:
        folder, name = os.path.split(os.path.join(self.path, path))
        if name.endswith(".py"):
            stem = glob.escape(os.path.join(folder, "__pycache__", name[:-3]))
            for cached in glob.glob(f"{stem}.*.pyc"):
                os.unlink(cached)

    def _copy_in(self, path: str, copy_from: str) -> bool:
        source, destination = os.path.join(copy_from, path), os.path.join(self.path, path)
        if self.git.raw("--literal-pathspecs", "ls-files", "--", path):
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


def _remove(folder: str) -> None:
    for parent, folders, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders):
            if not os.path.islink(path):
                os.chmod(path, 0o700)  # Go makes its module cache read-only
    shutil.rmtree(folder, ignore_errors=True)


def _remove_orphans(parent: str) -> None:
    """Scratch trees of repositories that no longer exist."""
    for memo in glob.glob(os.path.join(glob.escape(parent), "*", "repository")):
        with contextlib.suppress(OSError), open(memo, "rb") as file:
            if (repository := file.read()) and not os.path.exists(repository):
                _remove(os.path.dirname(memo))
