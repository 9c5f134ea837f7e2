"""gitsem's hooks beside the real pre-commit, husky and lefthook, installed in either order."""

import shutil

import needs
import pytest
from git_hook_setup import (
    CONFIG_HOOKS,
    RECORD,
    call,
    empty_commit,
    hold_api,
    is_guarded,
    ran,
    script,
    setup_of,
    use_folder,
)

PRE_COMMIT = """
repos:
- repo: local
  hooks:
  - {id: check, name: check, entry: ./check, language: system, always_run: true}
"""
LEFTHOOK = "pre-commit:\n  commands:\n    check:\n      run: ./check\n"
MANAGERS = {
    "pre-commit": ({".pre-commit-config.yaml": PRE_COMMIT}, "pre-commit install"),
    "husky": ({".husky/pre-commit": "./check\n"}, "husky"),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install"),
}


def adopt(team, manager):
    """Commit the manager's configuration, and return a function that installs it."""
    needs.program(manager)
    files, command = MANAGERS[manager]
    script(team.main.path / "check", 'echo manager >>"$HOME/ran"; [ -z "$FAIL" ]\n')
    team.main.write(files)
    hold_api(team)
    return lambda: team.main.sh(command)


def both_run(team):
    ran(team)
    return is_guarded(team.main) and ran(team).count("manager") == 1


@pytest.mark.parametrize("manager", MANAGERS)
def test_gitsem_joins_a_manager_survives_its_reinstall_and_leaves_no_trace(team, manager):
    install_manager = adopt(team, manager)
    script(team.git_dir / "hooks/pre-commit", RECORD)
    install_manager()
    before = setup_of(team)

    call(team.main, "install")
    assert both_run(team)
    assert is_guarded(team.agent("ann"))
    assert team.main.with_env(FAIL="1").try_commit({"db.py": "new\n"}).code != 0

    install_manager()
    call(team.main, "repair")
    assert call(team.main, "faults") == []
    assert both_run(team)

    call(team.main, "uninstall")
    call(team.main, "repair")
    assert setup_of(team) == before


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_manager_installed_later_ends_up_as_if_gitsem_had_never_been_there(team, manager):
    install_manager = adopt(team, manager)
    script(team.git_dir / "hooks/pre-commit", RECORD)
    shutil.copytree(team.git_dir, team.folder / "untouched")

    call(team.main, "install")
    install_manager()
    call(team.main, "repair")
    if manager == "husky" and not CONFIG_HOOKS:
        assert "core.hooksPath" in call(team.main, "faults")[0]
        call(team.main, "install")
    assert call(team.main, "faults") == []
    assert both_run(team)
    call(team.main, "uninstall")
    after = setup_of(team)

    shutil.rmtree(team.git_dir)
    (team.folder / "untouched").rename(team.git_dir)
    install_manager()
    assert setup_of(team) == after


@pytest.mark.parametrize("manager", ["pre-commit", "lefthook"])
def test_gitsem_and_the_users_own_hook_stay_when_the_manager_leaves(team, manager):
    install_manager = adopt(team, manager)
    script(team.git_dir / "hooks/pre-commit", RECORD)
    before = setup_of(team)
    install_manager()
    call(team.main, "install")

    team.main.sh(f"{manager} uninstall")
    call(team.main, "repair")

    assert is_guarded(team.main)
    assert ran(team) == [".git/hooks/pre-commit "]
    call(team.main, "uninstall")
    assert setup_of(team) == before


@pytest.mark.parametrize("layout", ["plain", "linked"])
def test_gitsem_stays_when_lefthook_syncs_itself_during_a_commit(team, layout):
    use_folder(team, layout)
    adopt(team, "lefthook")()
    call(team.main, "install")
    team.main.write({"lefthook.yml": LEFTHOOK + LEFTHOOK.replace("pre-commit", "pre-push")})
    # lefthook goes by the file's time, in whole seconds.
    team.main.sh("touch -t 203701010000 lefthook.yml")

    assert empty_commit(team.main).code == 0

    assert call(team.main, "faults") == []
    assert both_run(team)
    team.main.git("push", "-qn", ".", "HEAD:refs/heads/topic")
    assert ran(team) == ["manager"]
