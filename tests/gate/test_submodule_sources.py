"""Where the gate's submodules come from, and who is blamed when they cannot be had."""

import shutil

import pytest
from team import Agent


def repository(team, name, files):
    made = Agent(team, team.folder / name)
    made.path.mkdir()
    made.git("init", "-qb", "main")
    made.commit(files)
    return made


@pytest.fixture
def library(team):
    team.main.git("config", "--global", "protocol.file.allow", "always")
    return repository(team, "library", {"version": "1\n"})


def add_library(team, library, gate="test -e lib/version"):
    team.main.git("submodule", "-q", "add", library.path, "lib")
    team.configure(gate={"run": gate})


def forget_library(team):
    """As in a clone that never ran `git submodule init`."""
    team.main.git("submodule", "-q", "deinit", "lib")
    shutil.rmtree(team.git_dir / "modules")


def test_a_branch_may_not_break_a_submodule_that_this_clone_never_initialised(team, library):
    add_library(team, library, gate="true")
    forget_library(team)
    ann = team.agent("ann")
    ann.git("config", "-f", ".gitmodules", "submodule.lib.url", team.folder / "typo")
    ann.commit({})
    assert ann.try_land().landings[0]["cause"] == "branch"

    ann.git("reset", "-q", "--hard", "main")
    ann.git("clone", "-q", library.path, "lib")
    ann.within("lib").commit({"version": "unpublished\n"})
    ann.commit({})
    assert ann.try_land().landings[0]["cause"] == "branch"
    assert team.target_unmoved()


def test_deinit_in_another_worktree_leaves_the_gate_its_submodule(team, library):
    add_library(team, library)
    ann, bo = team.agents("ann", "bo")
    bo.git("submodule", "-q", "update", "--init")
    bo.git("submodule", "-q", "deinit", "--all")
    ann.commit({"new": ""})
    assert ann.try_land().ok


def test_a_nested_submodule_that_is_out_of_reach_stops_nothing(team, library):
    nested = repository(team, "nested", {"file": ""})
    library.git("submodule", "-q", "add", nested.path, "nested")
    library.commit({})
    add_library(team, library)
    shutil.rmtree(nested.path)
    ann = team.agent("ann")
    ann.commit({"new": ""})
    assert ann.try_land().ok


def test_offline_the_copy_in_a_linked_worktree_serves(team, library):
    add_library(team, library)
    forget_library(team)
    ann = team.agent("ann")
    ann.git("submodule", "-q", "update", "--init")
    shutil.rmtree(library.path)
    ann.commit({"new": ""})
    assert ann.try_land().ok


def test_a_relative_address_starts_from_the_remote_that_git_would_use(team, library):
    host = team.folder / "host"
    library.git("clone", "-q", ".", host / "library")
    team.main.git("clone", "-q", "--bare", ".", host / "app")
    shutil.rmtree(library.path)
    team.configure(gate={"run": "test -e lib/version"})
    team.main.git("remote", "add", "-f", "upstream", host / "app")
    ann = team.agent("ann")
    for checkout in (team.main, ann):
        checkout.git("branch", "-q", "--set-upstream-to", "upstream/main")
    ann.git("submodule", "-q", "add", "../library", "lib")
    ann.commit({})
    assert ann.try_land().ok


def test_a_submodule_that_became_a_folder_leaves_no_repository_in_the_gates_tree(team, library):
    add_library(team, library, gate="test -s .gitmodules || test ! -e lib/.git")
    ann = team.agent("ann")
    ann.commit({"new": ""})
    ann.land()
    team.main.git("switch", "-q", "--detach")
    ann.git("rm", "-q", "lib")
    ann.commit({"lib/version": "1\n"})
    assert ann.try_land().ok
