import json
import os
import shutil
import signal
import subprocess

import pytest
from team import Team, alive, eventually, finish, numbered


def test_a_branch_that_contains_the_target_lands_as_it_is_with_a_note(team):
    ann = team.agent("ann")
    ann.claim("api.py", intent="add limits")
    tip = ann.commit({"api.py": "v2"})

    [landing] = ann.land().landings
    expected = {"branch": "agent/ann", "agent": "ann", "state": "landed", "commit": tip}
    assert landing | expected | {"reason": None, "paths": []} == landing
    assert team.tip() == tip
    assert (team.main.read("api.py"), team.main.git("status", "--short")) == ("v2", "")
    note = json.loads(ann.git("notes", "--ref=gitsem/landings", "show", tip))
    assert (note["agent"], note["intent"], note["range"]) == (
        "ann",
        "add limits",
        f"{team.marked}..{tip}",
    )
    assert note["gate"]["tree"] == ann.git("rev-parse", "HEAD^{tree}")
    assert ann.verb("claim").claims == []
    assert ann.inbox() == []


def test_a_branch_behind_the_target_is_rebased_and_brought_up_to_date(team):
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    team.main.commit({"db.py": "v2"})
    assert ann.land().ok
    assert ann.head() == team.tip()
    assert (ann.read("db.py"), ann.git("status", "--short")) == ("v2", "")
    assert ann.git("rev-list", "--merges", "main") == ""


def test_a_dirty_worktree_is_left_alone_and_its_next_commit_lands(team):
    ann = team.agent("ann")
    ann.claim("api.py", "db.py", "src/")
    tip = ann.commit({"api.py": numbered(l1="one"), "db.py": "v2"})
    team.main.commit({"other": "x"})
    ann.write({"api.py": numbered(l1="two")})
    assert ann.land().ok
    assert (ann.head(), ann.read("api.py")) == (tip, numbered(l1="two"))
    assert [claim["scope"] for claim in ann.verb("claim").claims] == ["api.py"]

    team.mark()
    shutil.rmtree(team.git_dir / "gitsem")
    assert ann.land().ok and team.target_unmoved()  # landing twice is harmless
    ann.commit({})
    assert ann.land().ok
    assert team.on_target("api.py") == numbered(l1="two")


def test_edits_made_inside_a_merge_commit_survive(team):
    ann = team.agent("ann")
    ann.commit({"api.py": numbered(l1="ann")})
    team.main.commit({"api.py": numbered(l1="main")})
    assert ann.run("git", "merge", "main").code == 1
    ann.commit({"api.py": numbered(l1="ann main"), "extra": "x"})
    team.main.commit({"db.py": "v2"})
    assert ann.land().ok
    assert (team.on_target("api.py"), team.on_target("extra")) == (numbered(l1="ann main"), "x")


def test_a_rebase_that_stops_where_a_merge_would_not_is_merged(team):
    ann = team.agent("ann")
    ann.commit({"api.py": numbered(l1="ann")})
    ann.commit({"api.py": numbered(), "new": "x"})
    team.main.commit({"api.py": numbered(l1="main")})
    assert ann.land().ok
    assert (team.on_target("api.py"), team.on_target("new")) == (numbered(l1="main"), "x")


def test_the_users_settings_and_hooks_do_not_reach_the_scratch_tree(team):
    ann = team.agent("ann")
    first = ann.commit({"one": "1"})
    ann.git("branch", "stacked")
    ann.commit({"two": "2"})
    team.main.commit({"db.py": "v2"})
    team.main.git("config", "rebase.updateRefs", "true")
    team.main.git("sparse-checkout", "set", "nothing")
    team.configure(gate={"run": "test -f src/app.py"})
    for hook in ("post-checkout", "pre-rebase"):
        team.main.write({f".git/hooks/{hook}": "#!/bin/sh\nexit 1\n"})
        (team.git_dir / "hooks" / hook).chmod(0o755)
        team.main.git("config", "--add", "hook.mine.event", hook)
    team.main.git("config", "hook.mine.command", "false")
    assert ann.land().ok
    assert ann.git("rev-parse", "stacked") == first


def test_a_conflict_names_who_landed_what_and_why(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", intent="add limits")
    ann.commit({"api.py": numbered(l1="ann")})
    tip = bo.commit({"api.py": numbered(l1="bo")})
    ann.land()
    team.mark()
    assert [n["kind"] for n in bo.inbox()] == ["target-moved"]

    bounced = bo.try_land()
    assert (bounced.code, bounced.reason, bounced.landings[0]["paths"]) == (
        3,
        "conflict",
        ["api.py"],
    )
    assert "ann landed api.py" in bounced.message and "add limits" in bounced.message
    assert bounced.next == ["git rebase main", "git land"]
    assert team.target_unmoved() and bo.head() == tip


def test_agents_elsewhere_are_not_told_that_the_target_moved(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "v2"})
    bo.write({"db.py": "v2"})
    ann.land()
    assert bo.inbox() == []


def test_conflict_markers_bounce_and_headings_do_not(team):
    ann = team.agent("ann")
    markers = "<" * 7 + " HEAD\r\na\r\n" + "=" * 7 + "\r\nb\r\n" + ">" * 7 + " x\r\n"
    ann.commit({'é "x".py': markers, "doc.rst": "Heading\n=======\n"})
    [landing] = ann.try_land().landings
    assert (landing["reason"], landing["paths"]) == ("markers", ['é "x".py'])
    ann.commit({".gitattributes": "*.py conflict-marker-size=32\n"})
    assert ann.land().ok


@pytest.mark.installed
def test_a_bounce_gives_every_problem(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "<" * 7 + " HEAD\n", "db.py": "v2"})
    bo.claim("db.py")
    team.main.write({"api.py": "mine"})
    [landing] = ann.try_land().landings
    assert [p["reason"] for p in landing["problems"]] == ["markers", "fenced", "checkout"]


@pytest.mark.installed
def test_no_gate_no_landing(team):
    team.configure(gate={})
    ann = team.agent("ann")
    ann.commit({".gitsem.toml": "[gate]\nrun = 'true'\n"})
    assert ann.try_land().code == 2
    assert team.target_unmoved()


def test_a_branch_is_judged_by_the_targets_configuration(team):
    team.configure(gate={"run": "false"})
    ann = team.agent("ann")
    ann.commit({".gitsem.toml": "[gate]\nrun = 'true'\n"})
    assert ann.try_land().reason == "gate"


def test_a_branch_cannot_land_a_configuration_that_stops_the_queue(team):
    ann = team.agent("ann")
    ann.commit({".gitsem.toml": "[gate"})
    assert "not valid TOML" in ann.try_land().message
    assert team.target_unmoved()


def test_check_runs_everything_and_moves_nothing(team):
    team.configure(gate={"run": "test ! -e bad"})
    ann = team.agent("ann")
    ann.claim("api.py")
    ann.commit({"api.py": "v2"})
    assert ann.land("--check").landings[0]["state"] == "passed"
    ann.commit({"bad": ""})
    assert ann.try_land("--check", "--base", "HEAD~2").reason == "gate"
    assert team.target_unmoved() and ann.verb("claim").claims


def test_the_queue_is_first_in_first_out(team):
    gate = team.slow_gate()
    names = ["cy", "ann", "bo"]
    for name, agent in zip(names, team.agents(*names), strict=True):
        agent.commit({name: name}, name)
        assert agent.land("--no-wait").landings[0]["state"] == "queued"
    assert [entry["agent"] for entry in team.main.land("--queue").landings] == names
    gate.open()
    eventually(lambda: not team.main.land("--queue").landings)
    assert team.main.git("log", "--reverse", "-3", "--format=%s").split() == names
    assert [n["kind"] for n in agent.inbox()] == ["landed"]
    assert agent.head() != team.tip()  # its owner was not waiting

    shutil.rmtree(team.git_dir / "gitsem")
    assert [entry["agent"] for entry in team.main.land("--log").landings] == names[::-1]


@pytest.mark.installed
def test_a_caller_killed_in_mid_gate_still_lands_and_costs_no_gate_run(team):
    gate = team.slow_gate()
    ann = team.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    caller = ann.start("git", "land")
    gate.entered()
    os.killpg(caller.pid, signal.SIGKILL)
    assert finish(caller).code == -signal.SIGKILL
    timed_out = ann.try_land("--timeout", "0.1s")
    assert (timed_out.code, timed_out.landings[0]["state"]) == (3, "queued")
    gate.open()
    eventually(lambda: team.tip() == tip)
    assert ann.sh(timed_out.next[0]).code == 0
    assert len(gate.pids) == 1


@pytest.mark.installed
def test_a_killed_worker_takes_its_gate_along_and_is_replaced(team):
    gate = team.slow_gate()
    ann = team.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    ann.land("--no-wait")
    first = gate.entered()
    worker = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(first)]))
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: not alive(first))
    gate.open()
    ann.verb("claim")
    eventually(lambda: team.tip() == tip)


def test_a_target_that_moved_during_the_gate_is_built_on_again(team):
    gate = team.slow_gate("test ! -e person -o ! -e agent")
    ann = team.agent("ann")
    ann.commit({"agent": ""})
    caller = ann.start("git", "land", "--json")
    gate.entered()
    team.main.commit({"person": ""})
    team.mark()
    gate.open()
    assert finish(caller).reason == "gate"
    assert team.target_unmoved()


def test_an_entry_made_in_a_sandbox_is_gated_there(team):
    gate = team.slow_gate('test ! -e boxed || test "$SANDBOX_RUNTIME"')
    ann, bo = team.agents("ann", "bo")
    ann.commit({"free": ""})
    tip = bo.commit({"boxed": ""})
    ann.land("--no-wait")
    gate.entered()
    bo.with_env(SANDBOX_RUNTIME="1").land("--no-wait")
    gate.open()
    eventually(lambda: team.on_target("boxed") == "")
    assert bo.head() == tip


def test_landing_for_another_branch_acts_for_its_agent(team):
    ann = team.agent("ann")
    ann.claim("api.py")
    ann.commit({"api.py": "v2"})
    assert team.main.land("agent/ann").landings[0]["agent"] == "ann"
    assert [n["kind"] for n in ann.inbox()] == ["landed"]


def test_a_detached_head_lands(team):
    ann = team.agent("ann")
    ann.git("switch", "--detach")
    tip = ann.commit({"api.py": "v2"})
    assert ann.land().landings[0]["agent"] == "ann"
    assert team.tip() == tip


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_repository_formats(tmp_path, forks, option):
    if subprocess.run(
        ["git", "init", "-q", option, tmp_path / "probe"], capture_output=True
    ).returncode:
        pytest.skip(f"this git has no {option}")
    team = Team(tmp_path, option)
    for name, agent in zip("ab", team.agents("a", "b"), strict=True):
        agent.commit({name: name})
        assert agent.land().ok
    assert team.main.git("log", "--notes=gitsem/landings", "--format=%N").count('"v": 1') == 2
    team.main.git("fsck", "--strict")
