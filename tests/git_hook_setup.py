"""Installing gitsem's git hooks beside the user's own, and seeing which of them run."""

import os
import shutil
import subprocess

GIT = subprocess.check_output(["git", "version"], text=True).split()[2]
CONFIG_HOOKS = tuple(map(int, GIT.split(".")[:2])) >= (2, 54)

CALL = """
import json, sys
from gitsem.install import git_hooks
from gitsem.git.repo import Repo
sys.argv[0] = sys.argv[2]
print(json.dumps(getattr(git_hooks, sys.argv[1])(Repo())))
"""
RECORD = 'echo "$0 $*" >>"$HOME/ran"\n'


def call(agent, function, script=None):
    """One of the installer's functions, as called from `script`, or else from git-sem."""
    script = script or agent.team.scripts / "git-sem"
    result = agent.python(CALL, function, script)
    assert result.code == 0, result
    return result.json


def script(path, body, shebang="#!/bin/sh\n", mode=0o755):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(shebang + body)
    path.chmod(mode)
    return path


def ran(team):
    """The lines that hooks have recorded since the last look."""
    record = team.folder / "home/ran"
    lines = record.read_text().splitlines() if record.exists() else []
    record.unlink(missing_ok=True)
    return lines


def setup_of(team):
    """All that an installer could touch: content or link target, and mode, by path."""
    changing = {"objects", "refs", "logs", "worktrees", "gitsem", "index", "info", "COMMIT_EDITMSG"}
    tops = [path for path in team.git_dir.iterdir() if path.name not in changing]
    paths = [*tops, *(path for top in tops if not top.is_symlink() for path in top.rglob("*"))]
    paths += [*team.git_dir.glob("worktrees/*/config*"), team.folder / "home/.gitconfig"]
    return {
        path: (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for path in paths
    }


def hold_api(team):
    team.configure(claims={"enforce": "strict"})
    assert team.agent("bo").claim("api.py").ok


def is_guarded(agent):
    """Whether gitsem refuses this agent a commit of the file that bo holds."""
    result = agent.try_commit({"api.py": agent.read("api.py") + "more\n"})
    if result.code:
        assert "api.py" in result.err and "bo" in result.err, result
        agent.git("checkout", "HEAD", "api.py")
    return result.code != 0


def empty_commit(agent):
    return agent.run("git", "commit", "--allow-empty", "-qm", "Nothing")


def use_folder(team, layout):
    """Arrange where git looks for hooks, and return that folder."""
    folder = team.git_dir / "hooks"
    if layout == "missing":
        shutil.rmtree(folder)
    elif layout == "tracked":
        team.main.git("config", "core.hooksPath", ".githooks")
        folder = team.main.path / ".githooks"
    elif layout == "global":
        team.main.git("config", "--global", "core.hooksPath", "~/my hooks")
        folder = team.folder / "home/my hooks"
    elif layout == "linked":
        shutil.rmtree(folder)
        folder.symlink_to("../scripts")
        folder = team.main.path / "scripts"
        folder.mkdir()
    return folder
