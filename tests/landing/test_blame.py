"""A failed gate is charged to the branch only if the branch is at fault."""

import pytest


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        ({"run": "test ! -e new"}, "branch"),
        ({"run": "true", "setup": "test ! -e new"}, "branch"),
        ({"run": "test ! -e new || sleep 60", "timeout": "2s"}, "branch"),
        ({"run": "false"}, "target"),
        ({"run": "no-such-program"}, "environment"),
        ({"run": "true", "setup": "false"}, "environment"),
    ],
)
def test_only_the_cause_branch_asks_for_a_fix(team, gate, cause):
    team.configure(gate=gate)
    ann = team.agent("ann")
    ann.commit({"new": ""})
    bounced = ann.run("git", "land")
    assert ("fix what fails" in bounced.err) == (cause == "branch")
    [landing] = ann.land("--log").landings
    assert (landing["reason"], landing["cause"]) == ("gate", cause)


def test_an_old_pass_of_the_target_does_not_put_the_blame_on_the_branch(team):
    team.configure(gate={"run": f"test ! -e {team.folder}/outage"})
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    assert ann.land().landings[0]["cause"] is None
    (team.folder / "outage").touch()
    ann.commit({"api.py": "v3"})
    assert ann.try_land().landings[0]["cause"] == "target"


def test_a_flake_is_recorded_and_blamed_on_no_pair(team):
    team.configure(gate={"run": f"! mkdir {team.folder}/once"})
    ann, bo = team.agents("ann", "bo")
    ann.commit({"ann": ""})
    bo.commit({"bo": ""})
    assert [x["state"] for x in team.land_together(ann, bo)] == ["landed", "landed"]
    assert "flake" in team.main.git("sem", "log")
    assert '"attempts": 2' in team.main.git("notes", "--ref=gitsem/landings", "show", "main")


def test_a_shallow_clone_is_named_and_the_hint_repairs_it(team):
    ann = team.agent("ann")
    ann.commit({"ann": ""})
    team.main.commit({"db.py": "v2"})
    source = f"file://{team.main.path}"
    team.main.git("clone", "-q", "--depth=1", "--no-single-branch", source, "../shallow")
    clone = team.main.within("../shallow")
    clone.git("switch", "-q", "agent/ann")
    assert "shallow clone" in clone.try_verb("claim", "--catch-up").message
    assert "shallow clone" in clone.radar().skipped[0]["reason"]
    bounced = clone.try_land()
    assert "shallow clone" in bounced.message
    assert clone.sh(" && ".join(bounced.next)).code == 0


def test_the_partner_is_named_when_the_two_share_a_changelog(team):
    team.main.write({"CHANGELOG.md": "# Changes\n\n- Open\n"})
    team.configure(gate={"run": "! ls x y"}, land={"settle": True})
    ann, bo = team.agents("ann", "bo")
    ann.commit({"x": "", "CHANGELOG.md": "# Changes\n\n- Add tax\n- Open\n"})
    bo.commit({"y": "", "CHANGELOG.md": "# Changes\n\n- Fix a crash\n- Open\n"})
    landed, bounced = team.land_together(ann, bo)
    assert landed["state"] == "landed"
    assert "fails together with ann's" in bounced["problems"][0]["message"]


def test_the_hint_runs_a_gate_of_several_lines(team):
    team.configure(gate={"run": "if test -e bad\nthen printf '%s\\n' \"it's bad\"; exit 7\nfi"})
    ann = team.agent("ann")
    ann.commit({"bad": ""})
    hints = ann.run("git", "land").err.splitlines()
    [command] = [line.removeprefix("hint:   ") for line in hints if "hint:   sh -c" in line]
    ran = ann.try_sh(command)
    assert (ran.code, ran.out) == (7, "it's bad\n")
