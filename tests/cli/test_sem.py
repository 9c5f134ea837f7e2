import re
import shutil
import tomllib

import pytest
from team import Agent


@pytest.fixture
def fresh(team):
    team.main.commit({".gitsem.toml": None})
    return team.main


def failures(agent):
    return {c["name"]: c for c in agent.try_verb("sem", "doctor").checks if not c["ok"]}


def test_init_proposes_a_gate_from_the_whole_project_wherever_it_is_run(fresh):
    fresh.write({"Makefile": "all:\r\ncheck:\r\n", "package.json": "{broken"})
    assert fresh.within("src").verb("sem", "init", "--no-hooks").ok
    assert tomllib.loads(fresh.read(".gitsem.toml"))["gate"] == {"run": "make check"}


def test_a_new_configuration_settles_and_an_old_one_is_only_advised_to(fresh):
    locks = {"uv.lock": "", "my web/yarn.lock": "#\n__metadata:\n", "tests/fixtures/go.sum": ""}
    fresh.commit(locks)
    fresh.git("sem", "init", "--gate", "true")
    written = tomllib.loads(fresh.read(".gitsem.toml"))
    assert written["land"] == {"settle": True}
    assert written["regenerate"] == {
        "uv.lock": "uv lock",
        "my web/yarn.lock": "cd 'my web' && yarn install --mode update-lockfile",
    }

    old = '[gate]\nrun = "true"\n'
    fresh.commit({".gitsem.toml": old})
    fresh.git("sem", "init")
    assert fresh.read(".gitsem.toml") == old
    advice = fresh.git("sem", "doctor")
    assert "`settle = true`" in advice and '"uv.lock" = "uv lock"' in advice


def test_init_is_all_that_is_needed(team, fresh):
    ann = team.agent("ann")
    ann.git("switch", "-c", "feature")
    assert set(failures(ann)) == {"gate", "hooks"}
    assert ann.verb("sem", "init", "--gate", 'test "$(cat api.py)" = v2', "--local").ok
    assert failures(ann) == {}
    assert fresh.git("status", "--short") == ann.git("status", "--short") == ""
    ann.commit({"api.py": "v2"})
    assert ann.land().ok


def test_init_keeps_the_users_own_file(fresh):
    own = "\ufeff# mine\r\n[gate]\r\nrun = 'old'  # why\r\n\r\n[claims]\r\nttl = '1h'\r\n"
    fresh.write({".gitsem.toml": own, "go.mod": ""})
    fresh.git("sem", "init")
    assert (fresh.path / ".gitsem.toml").read_bytes() == own.encode()
    fresh.git("sem", "init", "--gate", "new")
    assert (fresh.path / ".gitsem.toml").read_bytes() == own.replace("old", "new").encode()


@pytest.mark.installed
def test_init_local_will_not_change_a_tracked_file(team):
    assert team.main.try_verb("sem", "init", "--local", "--gate", "other").code == 2
    assert team.main.git("status", "--short") == ""


def test_init_before_the_first_commit(team):
    new = Agent(team, team.folder / "new")
    team.main.git("init", "-qb", "trunk", new.path)
    assert new.verb("sem", "init", "--gate", "true").target == "trunk"
    new.commit({"a": ""})
    assert failures(new) == {}


def test_doctor_has_a_fix_for_each_failure_and_the_fixes_run(team):
    shutil.rmtree(team.agent("ann").path)
    team.main.write({".gitsem.toml": "[gate]\nrun = 'true '\ntimeout = '1h'\n"})
    result = team.main.try_verb("sem", "doctor")
    assert result.code == 3
    assert set(failures(team.main)) == {"configuration", "hooks", "worktrees"}
    assert team.main.sh(" && ".join(result.next)).code == 0
    assert failures(team.main) == {}


@pytest.mark.parametrize(
    ("gate", "files", "failed"),
    [
        ({"run": "no-such-program -q"}, {}, "gate"),
        ({"run": "true", "copy": [".env"]}, {}, "gate"),
        ({"run": "true && python3 -I -m pytest"}, {}, "isolation"),
        ({"run": "true", "setup": "ln -s ../x/node_modules ."}, {}, "isolation"),
        ({"run": "true"}, {"pnpm-workspace.yaml": ""}, "isolation"),
    ],
)
def test_doctor_finds_a_gate_that_cannot_run_or_could_test_the_wrong_tree(
    team, gate, files, failed
):
    team.main.write(files)
    team.configure(gate=gate)
    assert set(failures(team.main)) == {failed, "hooks"}


def test_a_gate_that_passes_does_not_turn_a_level_staging_branch_red(team):
    team.main.git("sem", "init", "--staging", "staging")
    assert team.main.verb("sem", "doctor", "--gate").ok
    assert team.main.verb("sem", "status").red is None


def test_a_parked_worktree_leaves_the_radar_and_comes_back(team):
    ann, bo = team.agents("ann", "bo")
    ann.write({"api.py": "ann"})
    bo.write({"api.py": "bo"})
    ann.git("sem", "ignore", "bo")
    assert [s["agent"] for s in ann.radar().skipped] == ["bo"]
    bo.git("sem", "ignore", "--undo")
    assert ann.radar().code == 3


def test_notices_wait_through_json_calls_and_come_once_on_stderr(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    bo.as_person().claim("api.py", "--steal")
    assert ann.verb("sem", "status").pending_notices == 1
    assert "was taken" in ann.run("git", "claim").err
    assert ann.inbox() == []


def test_status_shows_who_does_what_and_how_far_behind(team):
    ann = team.agent("ann")
    ann.claim("api.py", intent="add limits")
    team.main.commit({"db.py": "v2"})
    assert re.search(r'1 behind +active \d+s ago +"add limits"', team.main.git("sem", "status"))


@pytest.mark.thorough
def test_the_demo_runs_anywhere_and_leaves_nothing(team):
    scratch = team.folder / "tmp"
    scratch.mkdir()
    steps = Agent(team, scratch, {"TMPDIR": str(scratch)}).verb("sem", "demo").steps
    refused = [step["command"].split()[1] for step in steps if step["exit"] == 3]
    assert refused[:2] == ["claim", "radar"] and "land" in refused
    said = "".join(step["output"] for step in steps)
    assert said.count("landed work/") == 4
    assert "settled by rules: CHANGELOG.md" in said and "a person rejected your override" in said
    assert "removed ann, bo, cy" in said
    assert "tips: attempt 2 started" in said and steps[-1]["output"].endswith("2 landed\n")
    assert list(scratch.iterdir()) == []


def test_a_second_init_shows_every_command_and_still_asks_to_commit_the_protocol(team):
    team.configure(gate={"run": "true", "test": "sh {paths}"})
    team.main.verb("sem", "init", "--no-hooks")

    said = team.main.git("sem", "init", "--no-hooks", "--gate", "make test")

    assert "single tests: sh {paths}" in said
    assert "git add .gitsem.toml AGENTS.md" in said
