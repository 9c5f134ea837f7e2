"""One thing under two names: a renamed branch, a link, and two spellings of an accent."""

import pytest
from agent_hooks import before, claims
from host import Host
from server import Server
from team import numbered

COMPOSED, DECOMPOSED = "caf\u00e9.py", "cafe\u0301.py"


def plans(agent):
    return {plan["agent"]: plan["goal"] for plan in agent.plan("--all").plans}


def linked(team, **links):
    for name, target in links.items():
        (team.main.path / name).symlink_to(target)
    team.configure(claims={"enforce": "strict"})
    team.main.git("sem", "install", "git")
    return team.agents("ann", "bo")


@pytest.mark.thorough
def test_a_renamed_branch_keeps_its_plan_agreements_and_credit(team):
    team.configure(accord={"require": ["plan", "agreement"]})
    team.main.git("sem", "install", "git")
    ann, bo = team.agents("ann", "bo")
    ann.plan("-m", "add login")
    bo.plan("-m", "add limits")
    ann.commit({"api.py": numbered(l1="ann")})
    bo.commit({"api.py": numbered(l20="bo")})
    ann.plan("--agree", "bo", "-m", "both stay")
    bo.plan("--agree", "ann", "-m", "both stay")

    ann.git("branch", "-m", "agent/halfway")
    ann.git("branch", "-m", "agent/login")
    assert before(ann, "db.py") == ""
    assert plans(bo) == {"login": "add login", "bo": "add limits"}
    ann.commit({"db.py": "v2"})
    assert ann.land().ok and bo.land().ok
    assert sorted(x["agent"] for x in bo.land("--log").landings) == ["bo", "login"]
    assert plans(bo) == {}


def test_a_switch_is_no_rename_even_if_the_old_branch_is_deleted(team):
    ann, bo = team.agents("ann", "bo")
    ann.plan("-m", "one")
    bo.plan("-m", "two")
    ann.git("switch", "-c", "agent/next")
    bo.sh("git switch -c agent/other && git branch -D agent/bo")
    assert plans(ann) == {"ann": "one", "bo": "two"}


def test_a_rename_is_followed_without_reflogs(team):
    team.main.git("config", "core.logAllRefUpdates", "false")
    ann = team.agent("ann")
    ann.plan("-m", "one")
    ann.git("branch", "-m", "topic")
    ann.git("branch", "-m", "agent/login")
    assert plans(ann) == {"login": "one"}


def test_whoever_takes_the_old_name_gets_none_of_its_claims(team):
    ann = team.agent("ann")
    ann.claim("api.py")
    ann.git("branch", "-m", "agent/login")
    assert claims(team) == {("login", "api.py", "exclusive")}
    team.main.git("worktree", "add", "-qb", "agent/ann", team.folder / "second")
    second = team.main.within("../second")
    second.commit({"api.py": "v2"})
    assert second.try_land().reason == "fenced"


def test_a_queued_branch_lands_under_its_new_name(team):
    team.configure(accord={"require": ["plan"]})
    ann = team.agent("ann")
    ann.plan("-m", "add login")
    ann.commit({"api.py": "v2"})
    with team.queue_paused():
        ann.land("--no-wait")
        ann.git("branch", "-m", "agent/login")
        assert [x["branch"] for x in ann.land("--queue").landings] == ["agent/login"]
    assert ann.land().ok and plans(ann) == {}


def test_a_held_override_is_accepted_after_a_rename(team):
    team.configure(accord={"require": [], "overrides": "hold"})
    ann = team.agent("ann")
    ann.commit({"api.py": numbered(l5="limit requests to ten a second")})
    ann.land()
    bo = team.agent("bo")
    bo.commit({"api.py": numbered()})
    bo.plan("--override", "ann", "-m", "limits move to the proxy")
    assert bo.try_land().reason == "held"
    bo.git("branch", "-m", "agent/proxy")
    assert team.main.as_person().plan("--review", "--accept", "all").ok
    assert team.on_target("api.py") == numbered() and team.review() == []


@pytest.mark.parametrize("stated", ["", "claude-1"])
def test_a_proposal_is_recognised_after_a_rename(team, stated):
    host = Host(team)
    ann = team.agent("ann").with_env(GITSEM_AGENT=stated)
    ann.plan("-m", "add login")
    ann.commit({"api.py": "v2"})
    ann.land()
    ann.git("branch", "-m", "agent/login")
    host.merge("agent/ann")
    ann.git("fetch", "-qp")
    assert [(x["agent"], x["branch"]) for x in ann.land("--log").landings] == [
        (stated or "login", "agent/login")
    ]
    assert plans(ann) == {}


@pytest.mark.thorough
def test_other_clones_see_the_plan_under_the_new_name_only(team):
    ann, bo = Server(team).clones("ann", "bo")
    ann.plan("-m", "add login")
    ann.claim("api.py")
    assert plans(bo) == {"ann": "add login"}
    ann.git("branch", "-m", "agent/login")
    ann.claim("db.py")
    assert plans(bo) == {"login": "add login"}
    assert {x["agent"] for x in bo.verb("claim").claims} == {"login"}


@pytest.mark.parametrize(
    ("claimed", "name", "file"),
    [
        ("alias", "api.py", "api.py"),
        ("api.py", "alias", "api.py"),
        ("lib", "src/app.py", "src/app.py"),
        ("src/", "lib/app.py", "src/app.py"),
    ],
)
def test_a_claim_holds_under_either_name_of_a_linked_file(team, claimed, name, file):
    ann, bo = linked(team, alias="api.py", lib="src")
    assert ann.claim(claimed).ok
    assert bo.try_claim(name).reason == "held"
    assert bo.try_verb("claim", "--check", name).code == 3
    assert before(bo, name).startswith("DENY")
    assert bo.try_commit({name: "mine"}).code != 0
    bo.git("commit", "-qm", "Mine", "--no-verify")
    [bounced] = bo.try_land().landings
    assert (bounced["reason"], bounced["paths"]) == ("fenced", [file])
    assert ann.release(claimed).ok and claims(team) == set()


def test_a_link_to_a_claimed_file_cannot_be_replaced_by_a_copy(team):
    ann, bo = linked(team, alias="api.py", second="alias")
    ann.claim("alias")
    bo.write({"second": None})
    assert "held by ann" in bo.try_commit({"second": "as sed -i leaves it"}).err


def test_links_inside_a_directory_or_leading_nowhere_claim_nothing_more(team):
    links = {"src/shared": "../db.py", "out": "..", "root": ".", "loop": "loop"}
    ann, _ = linked(team, **links)
    granted = ann.claim("src/", "out", "root", "loop").claims
    assert [x["scope"] for x in granted] == ["src/", "out", "root", "loop"]


def test_symbols_and_plans_go_by_the_file_behind_a_link(team):
    team.main.write({"api.py": "def get():\n    pass\n"})
    ann, bo = linked(team, **{"alias.py": "api.py"})
    assert [x["scope"] for x in ann.claim("alias.py::get").claims] == ["api.py::get"]
    assert bo.plan("-m", "x", "--touches", "alias.py").plans[0]["touches"] == ["alias.py", "api.py"]


def test_inits_command_commits_the_file_behind_a_link(team):
    team.main.write({"our rules.md": "rules\n"})
    linked(team, **{"AGENTS.md": "our rules.md"})
    said = team.main.git("sem", "init")
    assert team.main.sh(said.partition("commit this on main: ")[2].splitlines()[0]).code == 0
    assert "git land" in team.on_target("our rules.md")
    assert team.main.git("status", "--short") == ""
    assert said.endswith("git sem doctor --gate")


@pytest.mark.parametrize(("claimed", "other"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_both_spellings_of_an_accent_are_one_file_where_git_precomposes(team, claimed, other):
    team.main.git("config", "core.precomposeunicode", "true")
    ann, bo = linked(team)
    ann.claim(claimed)
    assert before(bo, "db.py") == ""  # from here on, the guard takes its fast path
    assert bo.try_claim(other).reason == "held"
    assert before(bo, other).startswith("DENY")
    assert bo.try_commit({other: "mine"}).code != 0
    assert ann.release(other).ok and claims(team) == set()


@pytest.mark.parametrize("tracked", [DECOMPOSED, "another file"])
def test_a_decomposed_name_is_fenced_where_git_precomposes(team, tracked):
    team.main.commit({tracked: "v1"})
    team.main.git("config", "core.precomposeunicode", "true")
    ann, bo = team.agents("ann", "bo")
    ann.claim(DECOMPOSED)
    bo.commit({DECOMPOSED: "v2"})
    assert bo.try_land().reason == "fenced"


def test_the_spellings_are_two_files_elsewhere(team):
    team.main.git("config", "core.precomposeunicode", "false")
    ann, bo = team.agents("ann", "bo")
    assert ann.claim(COMPOSED).ok and bo.claim(DECOMPOSED).ok
