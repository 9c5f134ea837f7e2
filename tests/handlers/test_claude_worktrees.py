"""The installed commands by which Claude Code makes and removes a worktree."""

import json
import os
import shutil
import subprocess

import pytest
from team import SCRIPTS, Agent

SETTINGS = ".claude/settings.json"


@pytest.fixture
def main(team):
    team.configure(worktree={"setup": "echo ready > built.log"})
    team.main.git("sem", "install", "claude")
    team.main.commit({".gitignore": "*.log\n.env\n", ".worktreeinclude": ".env"})
    team.main.write({".env": "KEY=1\n"})
    return team.main


@pytest.fixture(params=["missing", "too old"])
def colleague(request, team, main):
    """Has the settings, but no gitsem that knows these hooks."""
    others = [x for x in team.env["PATH"].split(os.pathsep) if not shutil.which("git-sem", path=x)]
    assert str(SCRIPTS) not in others
    if request.param == "too old":  # it prints its usage, and succeeds
        (old := team.folder / "gitsem-hook").write_text("#!/bin/sh\necho usage >&2\n")
        old.chmod(0o755)
        others.insert(0, str(team.folder))
    return main.with_env(PATH=os.pathsep.join(others))


def fire(agent, event, folder=None, **fields):
    command = json.loads(agent.read(SETTINGS))["hooks"][event][-1]["hooks"][0]["command"]
    folder = folder or agent.path
    return subprocess.run(
        ["sh", "-c", command],
        cwd=folder,
        env=agent.team.env | agent.env,
        input=json.dumps({"cwd": str(folder), **fields}),
        capture_output=True,
        text=True,
    )


def create(agent, name):
    done = fire(agent, "WorktreeCreate", name=name)
    assert done.returncode == 0, done.stderr
    [path] = done.stdout.splitlines()
    return Agent(agent.team, type(agent.path)(path))


def remove(agent, task):
    """Why it was kept, or else nothing."""
    done = fire(agent, "WorktreeRemove", task.path, worktree_path=str(task.path))
    assert bool(done.returncode) == task.path.exists(), done.stderr
    return done.stderr if done.returncode else ""


@pytest.mark.thorough
@pytest.mark.installed  # the hook must be a child of its caller
def test_a_worktree_starts_from_the_target_set_up_and_goes_only_without_work(team, main):
    main.git("update-ref", "refs/remotes/origin/HEAD", "HEAD~")
    main.git("switch", "-qc", "elsewhere")
    main.commit({"other.txt": ""})
    task = create(main, "api/limits")
    assert (task.head(), task.git("branch", "--show-current")) == (team.tip(), "work/api-limits")
    assert (task.read(".env"), task.read("built.log")) == ("KEY=1\n", "ready\n")

    task.write({"new.py": "x\n"})
    assert "untracked files: new.py" in remove(main, task)
    task.commit({})
    assert "1 unlanded commit" in remove(main, task)
    assert create(main, "api/limits").read("new.py") == "x\n"
    task.land()
    assert remove(main, task) == remove(main, create(main, "unused")) == ""
    assert main.git("branch", "--list", "work/*") == ""
    assert "no task's worktree" in remove(main, main)

    main.write({".claude/settings.local.json": '{"worktree": {"baseRef": "head"}}'})
    assert create(main, "stacked").head() == main.head()


def test_trouble_still_gives_a_worktree(team, main):
    team.configure(worktree={"setup": "echo no network; false"})
    [notice] = create(main, "limits").inbox()
    assert "no network" in notice["text"] and "git sem start limits" in notice["text"]

    main.commit({".gitsem.toml": "[broken"})
    assert create(main, "plain").path == main.path / ".claude/worktrees/plain"


def test_subagents_worktrees_without_work_go_when_claude_code_exits(main):
    idle, busy, named = (create(main, x) for x in ("agent-a0123456", "agent-a6543210", "agent-a"))
    busy.write({"new.py": "x\n"})

    assert fire(main, "SessionEnd", reason="clear").returncode == 0
    assert idle.path.exists()
    assert fire(main, "SessionEnd", reason="other").returncode == 0
    assert [task.path.exists() for task in (idle, busy, named)] == [False, True, True]


def test_without_gitsem_git_does_it_and_loses_nothing(main, colleague):
    task = create(colleague, "api/limits")
    assert task.path == main.path / ".claude/worktrees/api-limits"
    assert (task.head(), task.read(".env")) == (main.head(), "KEY=1\n")
    assert create(colleague, "api/limits").path == task.path
    assert main.git("status", "--short") == ""

    task.write({"new.py": "x\n"})
    assert "untracked" in remove(colleague, task)
    task.git("switch", "-q", "--detach")
    tip = task.commit({})
    assert remove(colleague, task)
    task.git("switch", "-qC", "worktree-api-limits")
    assert remove(colleague, task) == ""
    assert create(colleague, "api/limits").head() == tip


def test_a_pull_request_starts_from_its_own_commit(main):
    main.git("remote", "add", "origin", main.path)
    main.git("update-ref", "refs/pull/12/head", "HEAD~")
    assert create(main, "pr-12").head() == main.git("rev-parse", "HEAD~")
    assert fire(main, "WorktreeCreate", name="pr-13").returncode == 1


def test_a_project_that_makes_its_own_worktrees_goes_on_doing_so(team):
    own = {"WorktreeCreate": [{"hooks": [{"type": "command", "command": "./make-worktree"}]}]}
    team.main.write({SETTINGS: json.dumps({"hooks": own})})
    team.main.git("sem", "install", "claude")
    hooks = json.loads(team.main.read(SETTINGS))["hooks"]
    assert hooks["WorktreeCreate"] == own["WorktreeCreate"] and "WorktreeRemove" not in hooks
