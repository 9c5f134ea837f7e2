from team import Agent, numbered


def name(agent):
    return agent.verb("sem", "status").agent


def test_the_name_is_the_variable_else_the_branch_else_the_folder(team):
    ann = team.agent("ann")
    assert [name(ann.with_env(GITSEM_AGENT="x")), name(ann), name(team.main)] == [
        "x",
        "ann",
        "project",
    ]


def test_equal_folder_names_get_a_suffix_and_keep_it(team):
    agents = []
    for parent in ("one", "two"):
        team.main.git("worktree", "add", "-qb", parent, team.folder / parent / "work")
        agents.append(Agent(team, team.folder / parent / "work"))
    assert agents[0].claim("api.py").ok
    assert not agents[1].try_claim("api.py").ok
    names = [name(agent) for agent in agents]
    assert names[0] == "work" and names[1].startswith("work-")
    assert [name(agent) for agent in agents] == names


def test_worktrees_named_after_the_checkout_go_by_the_folder_above(team):
    agents = [Agent(team, team.folder / "codex" / key / "project") for key in ("a1b2", "c3d4")]
    for agent in agents:
        team.main.git("worktree", "add", "-q", "--detach", agent.path)
    assert [name(agent) for agent in (*agents, team.main)] == ["a1b2", "c3d4", "project"]
    agents[0].git("switch", "-c", "codex/limits")
    assert name(agents[0]) == "a1b2"


def test_the_name_holds_through_a_rebase_and_a_detached_head(team):
    team.main.git("worktree", "add", "-qb", "agent/ann", team.folder / "elsewhere")
    ann = Agent(team, team.folder / "elsewhere")
    ann.commit({"api.py": numbered(l1="ann")})
    team.main.commit({"api.py": numbered(l1="main")})
    assert ann.run("git", "rebase", "main").code == 1
    assert name(ann) == "ann"
    ann.git("rebase", "--abort")
    ann.git("switch", "--detach")
    assert name(ann) == "ann"


def test_claims_follow_a_change_of_name(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    ann.git("switch", "-c", "agent/anna")
    [claim] = bo.try_claim("api.py").claims
    assert (claim["agent"], claim["branch"]) == ("anna", "agent/anna")


def test_a_branch_left_behind_is_not_fenced_by_its_own_claims(team):
    ann = team.agent("ann")
    ann.claim("api.py")
    ann.commit({"api.py": "v2"})
    ann.git("switch", "-c", "agent/next", "main")
    assert ann.land("agent/ann").ok


def test_others_know_a_worktree_by_the_name_it_acts_under(team):
    ann, bo = team.agents("ann", "bo")
    ann.with_env(GITSEM_AGENT="claude-1").claim("api.py")
    assert "claude-1" in [w["agent"] for w in bo.radar().worktrees]


def test_worktrees_of_a_bare_repository_claim_and_land(team):
    bare = team.folder / "bare.git"
    team.main.git("clone", "-q", "--bare", ".", bare)
    team.main.git("-C", bare, "worktree", "add", "-qb", "agent/ann", team.folder / "ann")
    ann = Agent(team, team.folder / "ann")
    assert ann.claim("api.py").ok
    tip = ann.commit({"api.py": "v2"})
    assert ann.land().ok
    assert ann.git("rev-parse", "main") == tip
