"""Platforms that lack something, imitated by a sitecustomize module."""

import sys

import pytest

from gitsem.cli import VERBS

pytestmark = pytest.mark.installed

# The standard library is loaded first, as it would look for the rest of Windows.
WINDOWS = """
import shutil, subprocess, sys
sys.platform = "win32"
sys.modules["fcntl"] = None
"""
SANDBOX = """
import os
def nice(steps):
    raise PermissionError(1, "Operation not permitted")
os.nice = nice
"""


def on_platform(agent, source):
    folder = agent.team.folder / "platform"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(source)
    return agent.with_env(PYTHONPATH=str(folder))


def test_native_windows_is_pointed_to_wsl(team):
    user = on_platform(team.main, WINDOWS)
    for verb in VERBS:
        refused = user.run("git", verb)
        assert refused.code == 2 and "WSL" in refused.err and refused.err.count("\n") == 1
    assert "WSL" in user.try_verb("claim").message


@pytest.mark.parametrize("module", ["background_sync", "background_radar"])
def test_background_work_runs_where_it_may_not_lower_its_priority(team, module):
    ann = on_platform(team.agent("ann"), SANDBOX)
    done = ann.run(sys.executable, "-m", f"gitsem.app.{module}", ann.path)
    assert (done.code, done.err) == (0, "")
