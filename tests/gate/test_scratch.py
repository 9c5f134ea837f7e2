"""The gate's tree is what a fresh clone would hold, wherever and however the clone is set up."""

import os
import shutil
import stat

import needs
import pytest


def land(agent, files):
    agent.commit(files)
    return agent.try_land()


@pytest.mark.parametrize("cache", [None, ".cache", "chosen"])
def test_the_gate_runs_in_a_private_place_with_no_dot_folder(team, cache):
    seen = team.folder / "where"
    team.configure(gate={"run": f"pwd > {seen}"})
    if cache:
        team.env["XDG_CACHE_HOME"] = str(team.folder / cache)
    assert land(team.agent("ann"), {"api.py": "v2"}).ok
    parent = team.folder / ("chosen/gitsem" if cache == "chosen" else "home/gitsem-cache")
    assert seen.read_text().startswith(f"{parent}/")
    assert stat.S_IMODE(parent.stat().st_mode) == 0o700


def test_files_are_written_again_when_attributes_or_settings_change(team):
    seen = team.folder / "seen"
    team.configure(gate={"run": f"cat db.py src/app.py > {seen}"})
    ann = team.agent("ann")
    assert land(ann, {"db.py": "a\n", "src/app.py": "b\n"}).ok
    assert land(ann, {"src/.gitattributes": "app.py text eol=crlf\n"}).ok
    assert seen.read_bytes() == b"a\nb\r\n"
    assert land(ann, {"src/.gitattributes": None}).ok
    ann.git("config", "core.autocrlf", "true")
    assert land(ann, {"new": ""}).ok
    assert seen.read_bytes() == b"a\r\nb\r\n"


@pytest.mark.parametrize("damage", ["rm .git", "echo junk > $(git rev-parse --git-dir)/index"])
def test_a_scratch_tree_that_the_gate_broke_is_made_again(team, damage):
    team.configure(gate={"run": f"git rev-parse HEAD && {damage}"})
    ann = team.agent("ann")
    assert [land(ann, {"api.py": content}).ok for content in ("v2", "v3")] == [True, True]


@pytest.mark.installed
def test_a_read_only_cache_does_not_stop_a_clean_gate(team):
    team.main.write({".gitignore": "cache\n"})
    fill = "test ! -e cache && mkdir -p cache/m && touch cache/m/f && chmod 555 cache/m"
    team.configure(gate={"run": fill, "clean": True})
    unprivileged = []
    if os.getuid() == 0:
        if not shutil.which("setpriv"):
            needs.missing("root ignores file modes, and setpriv is not installed")
        unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    ann = team.agent("ann")
    for content in ("v2", "v3"):
        ann.commit({"api.py": content})
        assert ann.run(*unprivileged, "git", "land").code == 0


def test_a_filter_finds_its_key_in_the_git_directory(team):
    vault = 'test -e "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'
    team.main.write({".git/vault/key": "", ".gitattributes": "secret filter=vault\n"})
    for key, value in (("clean", vault), ("smudge", vault), ("required", "true")):
        team.main.git("config", f"filter.vault.{key}", value)
    team.main.write({"secret": "hello\n"})
    team.configure(gate={"run": "grep hello secret"})
    team.main.git("switch", "-qc", "topic")
    assert land(team.main, {"api.py": "v2"}).ok
    assert team.on_target("secret") == "uryyb\n"


@pytest.fixture
def library(team):
    """main has the submodule lib, by a relative address, and a gate that lists what is in it."""
    team.main.git("config", "--global", "protocol.file.allow", "always")
    team.main.git("clone", "-q", ".", team.folder / "library")
    team.main.git("submodule", "-q", "add", "../library", "lib")
    team.configure(gate={"run": f"ls lib > {team.folder}/seen"})
    return team.folder / "library"


def seen_in_submodule(team):
    return (team.folder / "seen").read_text().split()


def forget_submodule(team):
    """As in a clone that never ran `git submodule init`."""
    team.main.git("submodule", "-q", "deinit", "lib")
    shutil.rmtree(team.git_dir / "modules")


def test_gating_a_submodule_changes_no_configuration(team, library):
    forget_submodule(team)
    ann = team.agent("ann")
    before = (team.git_dir / "config").read_text()
    assert land(ann, {"api.py": "v2"}).ok
    assert "db.py" in seen_in_submodule(team)
    assert (team.git_dir / "config").read_text() == before


@pytest.mark.parametrize(
    "how", ["config submodule.lib.active false", "submodule -q deinit lib"], ids=["off", "deinit"]
)
def test_a_deactivated_submodule_stays_empty(team, library, how):
    ann = team.agent("ann")
    assert land(ann, {"api.py": "v2"}).ok
    team.main.git(*how.split())
    assert land(ann, {"api.py": "v3"}).ok
    assert seen_in_submodule(team) == []


def test_a_submodule_that_was_never_initialised_and_is_out_of_reach_is_a_warning(team, library):
    forget_submodule(team)
    shutil.rmtree(library)
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    landed = ann.run("git", "land")
    assert landed.code == 0 and "warning: the gate ran without the submodule lib" in landed.out


def test_offline_the_users_copy_of_an_unchanged_submodule_serves(team, library):
    shutil.rmtree(library)
    assert land(team.agent("ann"), {"api.py": "v2"}).ok
    assert "db.py" in seen_in_submodule(team)


def test_a_submodules_new_address_and_commit_must_work_for_a_fresh_clone(team, library):
    ann = team.agent("ann")
    assert land(ann, {"api.py": "v2"}).ok
    ann.git("submodule", "-q", "update")
    ann.within("lib").commit({"forked": ""})
    assert land(ann, {}).landings[0]["cause"] == "branch"  # the commit is nowhere else

    ann.git("clone", "-q", "lib", team.folder / "fork")
    ann.git("config", "-f", ".gitmodules", "submodule.lib.url", "../fork")
    assert land(ann, {}).ok
    assert "forked" in seen_in_submodule(team)

    ann.git("config", "-f", ".gitmodules", "submodule.lib.url", "../nowhere")
    assert land(ann, {}).landings[0]["cause"] == "branch"


@pytest.mark.installed
def test_doctor_tries_the_gate_on_the_target_each_time(team):
    team.configure(gate={"run": f"cat {team.folder}/service"})
    (team.folder / "service").touch()
    assert team.main.try_verb("sem", "doctor", "--gate").checks[-1]["ok"]
    (team.folder / "service").unlink()
    failed = team.main.try_verb("sem", "doctor", "--gate")
    assert failed.code == 3 and "No such file" in failed.checks[-1]["message"]
