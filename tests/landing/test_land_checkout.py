"""A target that is checked out follows, or nothing moves."""

import pytest
from team import numbered


def test_unrelated_local_edits_stay(team):
    ann = team.agent("ann")
    ann.commit({"api.py": "v2", "src/app.py": None})
    team.main.write({"db.py": "staged", "notes": "mine", "api.py": numbered()})
    team.main.git("add", "db.py")
    team.main.write({"db.py": "unstaged"})
    assert ann.land().ok
    assert team.main.git("status", "--short").splitlines() == ["MM db.py", "?? notes"]
    assert (team.main.read("api.py"), team.main.read("db.py")) == ("v2", "unstaged")


@pytest.mark.parametrize(
    ("landed", "local"),
    [
        ("api.py", "api.py"),
        ("new", "new"),
        ("ignored", "ignored"),
        ("ignored/file", "ignored"),
        ("ignored", "ignored/deep/file"),
    ],
)
def test_a_local_file_in_the_way_bounces(team, landed, local):
    ann = team.agent("ann")
    ann.commit({landed: "theirs"})
    team.main.write({".git/info/exclude": "ignored\n", local: "precious"})
    [landing] = ann.try_land().landings
    assert (landing["reason"], landing["paths"]) == ("checkout", [local])
    assert team.target_unmoved() and team.main.read(local) == "precious"
    assert team.main.git("for-each-ref", "refs/notes/gitsem/landings") == ""


def test_a_directory_can_become_a_file(team):
    ann = team.agent("ann")
    ann.git("rm", "-rq", "src", "db.py")
    ann.commit({"src": "a file", "db.py/inner": "a directory"})
    assert ann.land().ok
    assert team.main.git("status", "--short") == ""


def test_a_target_that_is_being_rebased_is_not_moved(team):
    team.main.commit({"db.py": "v2"})
    team.mark()
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    assert team.main.run("git", "rebase", "--exec", "false", "HEAD~").code == 1
    assert ann.try_land().reason == "checkout"
    assert team.target_unmoved()


@pytest.mark.thorough
def test_somebodys_index_lock_is_respected(team):
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    (team.git_dir / "index.lock").touch()
    assert ann.try_land().reason == "checkout"
    assert team.target_unmoved() and (team.git_dir / "index.lock").exists()


def test_a_main_checkout_on_another_branch_is_not_touched(team):
    ann = team.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    team.main.git("switch", "-c", "mine")
    assert ann.land().ok
    assert (team.tip(), team.main.read("api.py")) == (tip, numbered())
