"""The worker runs wherever git does, and a caller never waits for one that cannot."""

import pytest
from team import eventually, finish

pytestmark = pytest.mark.installed


def test_it_lands_where_git_may_not_search_for_a_bare_repository(team):
    ann = team.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    ann.git("config", "--global", "safe.bareRepository", "explicit")
    assert ann.land().ok and team.tip() == tip


def test_a_worker_that_cannot_start_is_reported_and_the_place_is_kept(team):
    ann = team.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    only_in_the_worker = "import sys\nif 'gitsem.landing.worker' in sys.orig_argv: "
    ann.write({"../broken/sitecustomize.py": only_in_the_worker + "sys.exit('it is broken')"})
    refused = ann.with_env(PYTHONPATH=str(team.folder / "broken"), GITSEM_DEBUG="").try_land()
    assert (refused.code, refused.reason) == (1, "worker")
    assert "it is broken" in refused.message
    assert ann.land().ok and team.tip() == tip


def test_a_worker_that_is_killed_as_it_starts_is_started_again(team):
    ann, mark = team.agent("ann"), team.folder / "killed"
    tip = ann.commit({"api.py": "v2"})
    once = (
        "import os, sys\n"
        f"if 'gitsem.landing.worker' in sys.orig_argv and not os.path.exists({str(mark)!r}):\n"
        f"    os.mkdir({str(mark)!r})\n"
        "    os.kill(os.getpid(), 9)\n"
    )
    ann.write({"../killer/sitecustomize.py": once})
    assert ann.with_env(PYTHONPATH=str(team.folder / "killer")).land().ok
    assert mark.exists() and team.tip() == tip


@pytest.mark.thorough
def test_landings_that_arrive_while_a_worker_loads_start_no_other(team):
    starts, go = team.folder / "starts", team.folder / "go"
    slow_to_load = (
        "import os, sys, time\n"
        "if 'gitsem.landing.worker' in sys.orig_argv:\n"
        f"    print('started', file=open({str(starts)!r}, 'a'), flush=True)\n"
        f"    while not os.path.exists({str(go)!r}):\n"
        "        time.sleep(0.02)\n"
    )
    team.main.write({"../slow/sitecustomize.py": slow_to_load})
    agents = [x.with_env(PYTHONPATH=str(team.folder / "slow")) for x in team.agents("ann", "bo")]
    for agent in agents:
        agent.commit({agent.path.name: "new"})
        agent.land("--no-wait")
    assert starts.read_text() == "started\n"
    go.touch()
    eventually(lambda: all(team.on_target(agent.path.name) for agent in agents))


def test_a_gate_that_a_push_started_shows_in_the_queue(team):
    gate = team.slow_gate()
    team.main.git("clone", "-q", "--bare", ".", "../origin.git")
    team.main.git("sem", "install", "git")
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    push = ann.start("git", "push", team.folder / "origin.git", "HEAD:main")
    gate.entered()
    assert [x["kind"] for x in ann.land("--queue").landings] == ["push"]
    assert "testing for a push" in ann.git("sem", "status")
    gate.open()
    assert finish(push).code == 0
