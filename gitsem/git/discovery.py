"""Finding the repository that a folder is in, and checking that git is new enough."""

import functools
import os
import re
from typing import NamedTuple

from gitsem import text
from gitsem.errors import RepositoryError
from gitsem.git.run import Git

OLDEST_GIT = (2, 39)


class Location(NamedTuple):
    """Where a folder lies in its repository."""

    common_dir: str
    git_dir: str
    object_format: str
    root: str | None = None  # of the worktree, if the folder is in one
    prefix: str = ""  # the folder within the worktree


@functools.cache  # the MCP server opens a repository for each call
def checked_git_version() -> tuple[int, int]:
    """Git's major and minor version. Raises if it is too old."""
    said = Git("/").text("version")
    numbers = re.search(r"(\d+)\.(\d+)", said)
    version = (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)
    if version < OLDEST_GIT:
        needed = ".".join(map(str, OLDEST_GIT))
        raise RepositoryError(f"gitsem needs git {needed} or newer, and this is {text.clean(said)}")
    return version


def at_common_dir(folder: str) -> Location:
    """The repository whose git directory is `folder`, found without a search.

    safe.bareRepository and safe.directory stop only a search, not GIT_DIR.
    """
    object_format = Git(folder, {"GIT_DIR": folder}).text("rev-parse", "--show-object-format")
    return Location(common_dir=folder, git_dir=folder, object_format=object_format)


def locate(folder: str) -> Location:
    """Search for the repository from `folder`, as git does."""
    # A hook or an alias leaves GIT_DIR behind, so it counts only beside GIT_WORK_TREE or when
    # the folder itself is in no repository.
    stated = {k: os.environ[k] for k in ("GIT_DIR", "GIT_WORK_TREE") if k in os.environ}
    query = [
        "rev-parse",
        "--path-format=absolute",
        "--git-common-dir",
        "--git-dir",
        "--show-object-format",
        "--is-inside-work-tree",
        "--show-prefix",
    ]
    found = Git(folder, stated if "GIT_WORK_TREE" in stated else {}).attempt(*query)
    if found.returncode and stated:
        found = Git(folder, stated).attempt(*query)
    if found.returncode:
        said = text.clean(os.fsdecode(found.stderr)).removeprefix("fatal: ")
        raise RepositoryError(said)
    answer = os.fsdecode(found.stdout).removesuffix("\n").split("\n", 4)
    common_dir, git_dir, object_format, inside, prefix = answer
    root = None
    if inside == "true":
        root = os.path.normpath(os.path.join(os.path.realpath(folder), "../" * prefix.count("/")))
    elif "GIT_WORK_TREE" in stated:
        root = os.path.realpath(stated["GIT_WORK_TREE"])
    if not prefix and folder == "." and "GIT_INDEX_FILE" not in os.environ:
        prefix = os.environ.get("GIT_PREFIX", "")  # a shell alias runs at the root
    return Location(
        common_dir=os.path.realpath(common_dir),
        git_dir=os.path.realpath(git_dir),
        object_format=object_format,
        root=root,
        prefix=prefix,
    )
