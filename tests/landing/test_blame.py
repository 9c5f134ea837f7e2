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
