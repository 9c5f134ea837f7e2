"""A target that fails its own gate, and the ways out."""

import pytest
from team import toml


def red(team):
    return team.main.verb("sem", "status").red


@pytest.mark.thorough
def test_victims_are_told_of_the_repair_and_one_command_queues_them_again(team):
    team.configure(gate={"run": "! test -e broken"})
    ann, bo, cy = team.agents("ann", "bo", "cy")
    broken = team.main.commit({"broken": ""})
    for agent in (ann, bo, cy):
        agent.commit({agent.path.name: "x"})
        assert agent.try_land().landings[0]["cause"] == "target"
    assert red(team)["commit"] == broken
    cy.commit({"cy": "changed since"})

    fix = team.agent("fix")
    fix.commit({"broken": None})
    fix.land()

    assert red(team) is None
    assert [notice["kind"] for notice in ann.inbox()] == ["green"]
    retried = team.main.land("--retry").landings
    assert [(x["agent"], x["state"]) for x in retried] == [("ann", "landed"), ("bo", "landed")]
    assert team.main.land("--retry").landings == []


def test_a_retry_runs_the_gate_again_when_only_the_machine_was_repaired(team):
    team.configure(gate={"run": f"{team.folder}/tool"})
    ann = team.agent("ann")
    ann.commit({"a": "a"})
    assert team.main.try_land("agent/ann").landings[0]["cause"] == "environment"
    team.main.sh("echo true > ../tool && chmod +x ../tool")

    assert team.main.land("--retry").landings[0]["state"] == "landed"


def test_doctor_finds_a_red_target(team):
    team.configure(gate={"run": "false"})
    assert team.main.try_verb("sem", "doctor", "--gate").code == 3
    assert red(team)["commit"] == team.tip()
    assert "main is red" in team.main.git("sem", "status")


def test_a_person_lands_a_repair_of_the_gate_command_while_the_target_is_red(team):
    team.configure(gate={"run": "false"})
    ann = team.agent("ann")
    ann.commit({".gitsem.toml": toml({"gate": {"run": "test -e ok"}, "accord": {"require": []}})})
    assert ann.try_land().reason == "gate"
    assert ann.try_land("--new-gate").reason == "not-a-person"
    assert ann.as_person().try_land("--new-gate").reason == "gate"
    assert team.target_unmoved()

    ann.commit({"ok": ""})
    ann.as_person().land("--new-gate")

    assert '"new_gate": true' in team.main.git("notes", "--ref=gitsem/landings", "show", "main")
    team.mark()
    ann.commit({".gitsem.toml": toml({"gate": {"run": "true"}}), "ok": None})
    assert ann.as_person().try_land("--new-gate").reason == "not-red"
    assert team.target_unmoved()


def test_a_person_sends_a_branch_to_the_front(team):
    ann, fix = team.agents("ann", "fix")
    ann.commit({"a": "a"}, "Waited")
    fix.commit({"b": "b"}, "Urgent")
    with team.queue_paused():
        ann.land("--no-wait")
        assert fix.try_land("--first", "--no-wait").reason == "not-a-person"
        fix.as_person().land("--first", "--no-wait")
    ann.land()

    assert team.main.git("log", "-2", "--format=%s").split() == ["Waited", "Urgent"]
