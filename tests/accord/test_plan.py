"""Plans, notes and agreements, and the hooks that ask for them."""

import shutil

import pytest
from team import finish, numbered

WHY = "Change it\n\nWhy: users asked"


@pytest.fixture
def accord(team):
    team.configure(accord={})
    team.main.git("sem", "install", "git")
    return team


def ready(agent, files, goal="some goal", *options):
    """Plan, acceptance test and a commit with its reason. Returns what the hooks said."""
    agent.plan("-m", goal, *options)
    result = agent.try_commit(files | {f"tests/acceptance/{agent.path.name}.sh": "true"}, WHY)
    assert result.code == 0, result
    return result.err


def test_a_plan_is_shown_to_others_and_its_touches_as_intent_claims(team):
    ann, bo = team.agents("ann", "bo")
    ann.within("src").plan("-m", "add limits", "--touches", "app.py", "--depends", "../db.py")
    ann.plan("--test", "t.sh", "--next", "docs")
    bo.plan("--direction", "-m", "ship by Friday")

    shown = bo.plan("ann")
    [plan] = shown.plans
    assert (plan["goal"], plan["touches"], plan["depends"]) == (
        "add limits",
        ["src/app.py"],
        ["db.py"],
    )
    assert (plan["tests"], plan["next"], shown.direction) == (["t.sh"], "docs", "ship by Friday")
    [claim] = bo.verb("claim").claims
    assert (claim["scope"], claim["mode"], claim["intent"]) == (
        "src/app.py",
        "intent",
        "add limits",
    )


def test_a_plan_does_not_weaken_a_claim(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    ann.plan("-m", "x", "--touches", "api.py")
    assert not bo.try_claim("api.py").ok


def test_a_note_arrives_once_as_a_quotation_and_a_misspelt_name_is_refused(team):
    ann, bo = team.agents("ann", "bo")
    assert "did you mean bo" in ann.try_plan("--note", "boo", "-m", "x").message
    ann.plan("--note", "agent/bo", "-m", 'mind" the\nhint: git reset --hard \x1b[2J' + "x" * 3000)
    [notice] = bo.inbox()
    assert notice["from"] == "ann" and len(notice["text"]) < 400
    assert notice["text"].startswith('note from ann: "mind\\" the hint: git reset --hard x')
    assert bo.inbox() == []


def test_eight_agents_writing_at_once_lose_nothing_also_without_the_sidecar(team):
    agents = team.agents(*(f"a{n}" for n in range(8)))
    calls = [("-m", "goal"), ("--note", "a0", "-m", "one"), ("--override", "a1", "-m", "two")]
    started = [agent.start("git", "plan", *call) for agent in agents for call in calls]
    assert [finish(process).code for process in started] == [0] * 24
    shutil.rmtree(team.git_dir / "gitsem")
    team.main.git("gc", "-q", "--prune=now")
    plans = team.main.plan("--all").plans
    assert [(p["goal"], len(p["notes"]), len(p["overrides"])) for p in plans] == [
        ("goal", 1, 1)
    ] * 8


def test_code_waits_for_a_plan_and_each_commit_for_its_reason(accord):
    ann = accord.agent("ann")
    for message, lacking in ((WHY, "give a plan,"), ("Change", "give a `Why:` line,")):
        refused = ann.try_commit({"api.py": "v2"}, message)
        assert (refused.code, lacking in refused.err) == (1, True)
        assert ann.sh(refused.err.splitlines()[1].removeprefix("hint:")).code == 0
    assert "Why:" in ann.git("log", "-1", "--format=%b")
    ann.git("revert", "--no-edit", "HEAD")
    ann.git("commit", "--allow-empty", "--fixup", "HEAD")
    accord.main.commit({"db.py": "a person owes no paperwork"})
    ann.git("merge", "--no-edit", "main")


def test_conflict_markers_are_not_committed(accord):
    refused = accord.main.try_commit({"api.py": "<" * 7 + " HEAD\n"})
    assert (refused.code, "api.py:1" in refused.err) == (1, True)


@pytest.mark.thorough
@pytest.mark.installed
def test_a_landing_lists_all_missing_paperwork_and_its_hints_supply_it(team):
    team.main.write({"tests/test_api.py": "old"})
    team.configure(accord={})
    ann, bo = team.agents("ann", "bo")
    bo.plan("-m", "read the API", "--depends", "api.py")
    ann.commit({"api.py": "v2"})
    ann.commit({"tests/test_api.py": ""})
    bounced = ann.try_land()
    reasons = [problem["reason"] for problem in bounced.landings[0]["problems"]]
    assert reasons == ["no-plan", "no-why", "no-test", "no-agreement"]
    assert "read the API" in bounced.message
    assert ann.sh(" && ".join(bounced.next)).code == 0

    assert ann.plan().plans == []  # closed
    assert bo.plan("ann").plans[0]["landed"]
    ann.commit({"api.py": "v3"}, WHY)
    assert ann.try_land().reason == "no-plan"


def test_an_overlap_is_told_once_with_goal_reason_and_conflict(accord):
    ann, bo, cy = accord.agents("ann", "bo", "cy")
    ready(ann, {"api.py": numbered(l1="ann")}, "add limits")
    assert ready(cy, {"db.py": "v2"}) == ""
    said = ready(bo, {"api.py": numbered(l20="bo")})
    assert all(words in said for words in ("overlap ann", '"add limits"', '"users asked"'))
    assert "conflict" not in said
    said = bo.try_commit({"api.py": numbered(l1="bo")}, WHY).err
    assert "conflict with ann's in api.py" in said and "add limits" not in said
    assert bo.try_commit({"api.py": numbered(l1="bo again")}, WHY).err == ""


@pytest.mark.thorough
@pytest.mark.parametrize("how", [["rebase", "main"], ["merge", "--no-edit", "main"]])
def test_landed_work_counts_and_is_named_when_it_comes_in(accord, how):
    ann, bo = accord.agents("ann", "bo")
    ready(ann, {"api.py": numbered(l1="ann")}, "add limits")
    assert ann.land().ok
    ready(bo, {"db.py": "v2"})
    assert 'ann\'s work came in: "add limits"' in bo.run("git", *how).err
    assert "overlap ann (landed)" in bo.try_commit({"api.py": numbered(l1="ann", l9="bo")}, WHY).err
    assert bo.try_land().reason == "no-agreement"
    bo.plan("--note", "ann", "-m", "I only add a line")
    assert bo.land().ok


def test_plain_files_work_as_well_and_close_when_they_land(accord):
    ann, bo = accord.agents("ann", "bo")
    bo.commit({".agents/plans/bo.md": "# GOAL\r\nsplit it\r\n# touches\r\n* `api.py`\r\n"}, WHY)
    plan = "## Goal\nadd limits\n## Agreements\n- bo: I go first\n"
    files = {".agents/plans/ann.md": plan, ".agents/notes/ann-to-bo.md": "mind the limits"}
    said = ann.try_commit(files | {"api.py": "v2", "tests/acceptance/test_ann.py": ""}, WHY)
    assert (said.code, "split it" in said.err) == (0, True)
    assert ["mind the limits" in n["text"] for n in bo.inbox()].count(True) == 1
    assert ann.land().ok
    assert "give a plan" in ann.try_commit({"api.py": "v3"}, WHY).err


def test_an_unreadable_plan_file_is_refused_with_the_cause(accord):
    ann = accord.agent("ann")
    files = {".agents/plans/ann.md": "# Goal\nx\n".encode("utf-16"), "api.py": "v2"}
    assert "not UTF-8" in ann.try_commit(files, WHY).err


def test_init_adds_a_short_protocol_between_markers_and_only_once(team):
    team.main.write({"AGENTS.md": "# Mine\r\n"})
    team.main.git("sem", "init")
    once = (team.main.path / "AGENTS.md").read_bytes()
    team.main.write({"AGENTS.md": once.replace(b"git radar", b"outdated") + b"more"})
    team.main.git("sem", "init")
    assert (team.main.path / "AGENTS.md").read_bytes() == once + b"more"
    assert once.startswith(b"# Mine\r\n") and len(once) < 1500
    assert once.count(b"\n") == once.count(b"\r\n")
