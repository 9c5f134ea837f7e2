import pytest
from team import eventually, finish, numbered


def state(agent):
    return agent.head(), agent.git("diff"), agent.git("diff", "--cached"), agent.git("status", "-s")


def line_up(agent, *argv):
    before = len(agent.verb("sem", "status").waiting)
    process = agent.start(*(argv or ("git", "claim", "api.py", "-m", "next", "--wait", "--json")))
    eventually(lambda: len(agent.verb("sem", "status").waiting) > before)
    return process


@pytest.mark.thorough
@pytest.mark.parametrize("handing", [["claim", "--release"], ["land"]])
def test_a_waiter_ends_up_on_the_holders_result_and_may_rewrite_it(team, handing):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    bo.commit({"own": ""})
    waiter = line_up(bo)
    ann.commit({"api.py": numbered(l5="limit = 10")}, "Add limits")
    ann.git(*handing)
    assert finish(waiter).caught_up[0]["agent"] == "ann"
    assert (bo.read("api.py"), bo.git("status", "-s")) == (numbered(l5="limit = 10"), "")

    assert ann.land().ok
    bo.commit({"api.py": numbered()})
    assert bo.try_land().reason == "lost-work"  # putting back is still seen
    bo.commit({"api.py": numbered(l5="quota = per_user()")})
    assert bo.land().ok


def test_uncommitted_work_is_kept_as_it_was_and_the_stash_is_not_used(team):
    ann = team.agent("ann")
    ann.commit({"own": "1"})
    team.main.commit({"api.py": numbered(l1="main"), "new": "x", "src/app.py": None})
    ann.write({"api.py": numbered(l10="staged"), "added": "a"})
    ann.git("add", "-A")
    ann.write({"api.py": numbered(l10="staged", l20="unstaged"), "db.py": None, "loose": "u"})
    before = ann.git("status", "-s")

    assert ann.verb("claim", "--catch-up").ok
    assert ann.git("rev-parse", "HEAD~") == team.tip()
    assert ann.git("status", "-s") == before
    assert ann.read("api.py") == numbered(l1="main", l10="staged", l20="unstaged")
    assert ann.git("show", ":api.py") + "\n" == numbered(l1="main", l10="staged")
    assert ann.git("stash", "list") == ""


@pytest.mark.parametrize("mine", ["committed", "uncommitted", "ignored", "untracked"])
def test_a_catch_up_that_would_conflict_changes_nothing(team, mine):
    ann = team.agent("ann")
    path = "api.py" if "committed" in mine else "new"
    team.main.commit({path: "theirs\n"})
    team.main.write({".git/info/exclude": "new\n" * (mine == "ignored")})
    (ann.commit if mine == "committed" else ann.write)({path: "mine\n"})
    before = state(ann)
    refused = ann.try_verb("claim", "--catch-up")
    way = "git claim --catch-up" if mine == "ignored" else "git rebase main"  # that overwrites it
    assert (refused.code, refused.reason, refused.next[-1]) == (3, "conflict", way)
    assert (state(ann), ann.read(path)) == (before, "mine\n")


@pytest.mark.parametrize(
    "attributes", ["api.py merge=mine", "api.py filter=stripping", "db.py filter=failing"]
)
def test_no_filter_or_merge_driver_costs_uncommitted_work(team, attributes):
    ann = team.agent("ann")
    team.main.commit(
        {"api.py": numbered(l1="main"), "db.py": "v2", "added": "", "src/app.py": None}
    )
    ann.write({"api.py": numbered(l30="unsaved")})
    settings = {"merge.mine.driver": "true", "filter.stripping.clean": "sed s/unsaved/x/"}
    settings |= {"filter.failing.smudge": "false", "filter.failing.clean": "cat"}
    for key, value in (settings | {"filter.failing.required": "true"}).items():
        ann.git("config", key, value)
    team.main.write({".git/info/attributes": attributes})
    before = state(ann)
    assert ann.try_verb("claim", "--catch-up").reason == "conflict"
    assert (state(ann), ann.read("api.py")) == (before, numbered(l30="unsaved"))


def test_a_sparse_checkout_gets_no_phantom_deletions(team):
    ann = team.agent("ann")
    ann.git("sparse-checkout", "set", "src")
    team.main.commit({"docs/new.md": ""})
    assert ann.verb("claim", "--catch-up").ok
    assert ann.git("status", "-s") == ""


def test_a_hand_over_brings_the_work_on_that_scope_wherever_its_holder_is_now(team):
    ann, bo, cy = team.agents("ann", "bo", "cy")
    ann.claim("api.py")
    ann.commit({"api.py": "v2"})
    ann.land()
    ann.commit({"half-done": ""})
    assert bo.claim("api.py", "--wait").caught_up[0]["branch"] == "main"
    tip = bo.commit({"api.py": "v3"})
    bo.release()
    bo.git("switch", "-qc", "agent/bo-later", "main")
    [lacked] = cy.claim("api.py").lacks
    cy.git("claim", "--catch-up", lacked["agent"])
    assert cy.head() == tip


def test_a_release_ends_a_running_wait(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    waiter = line_up(bo)
    bo.release()
    assert "left the line" in finish(waiter).message


def test_a_branch_that_landed_rebased_does_not_get_its_old_commits_back(team):
    ann = team.agent("ann")
    ann.commit({"api.py": numbered(l30="line 30\nDEBUG")})
    team.main.commit({"db.py": "v2"})
    team.main.land("agent/ann")
    ann.commit({"api.py": numbered()})
    assert ann.verb("claim", "--catch-up").ok
    assert ann.land().ok
    assert team.on_target("api.py") == numbered()


def test_a_grant_says_when_the_last_holders_work_is_missing(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    tip = ann.commit({"api.py": "v2"})
    ann.release()
    granted = bo.run("git", "claim", "api.py", "-m", "next")
    assert "git claim --catch-up ann" in granted.err and bo.head() != tip
    bo.git("claim", "--catch-up", "ann")
    assert bo.head() == tip
    assert bo.claim("api.py").lacks == []


def test_the_target_itself_does_not_catch_up_onto_unlanded_work(team):
    team.agent("ann").commit({"api.py": "v2"})
    assert team.main.try_verb("claim", "--catch-up", "ann").code == 3
    team.main.sh("git branch stage && git config gitsem.staging stage && git land agent/ann")
    assert team.main.try_verb("claim", "--catch-up").next == ["git land --promote"]
    assert team.target_unmoved()


@pytest.mark.thorough
def test_sixteen_waiters_are_served_in_order_each_on_the_last_ones_work(team):
    names = [f"w{n}" for n in range(16)]
    first, *agents = team.agents("first", *names)
    first.claim("turns")
    first.commit({"turns": ""})
    for agent in agents:  # a place outlives the call that took it
        assert agent.try_claim("turns", "--wait", "--timeout", "1ms").reason == "timeout"
    turn = "git claim turns -m x --wait && echo {0} >> turns && git commit -am {0}"
    turn += " && git claim --release"
    waiting = [agent.start("sh", "-c", turn.format(agent.path.name)) for agent in reversed(agents)]
    first.release()
    assert [finish(process).code for process in waiting] == [0] * 16
    assert agents[-1].read("turns").split() == names
