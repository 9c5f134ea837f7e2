import shutil
import time

import pytest
from team import eventually, finish


def holders(agent):
    return {(c["scope"], c["agent"]) for c in agent.verb("claim").claims}


def test_a_refusal_names_who_why_and_a_command_that_runs(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("src", intent="move auth parsing")

    refused = bo.within("src").try_claim("app.py", intent="it's $HOME; `x`")
    assert (refused.code, refused.ok, refused.reason) == (3, False, "held")
    [claim] = refused.claims
    assert (claim["scope"], claim["agent"], claim["branch"]) == ("src/", "ann", "agent/ann")
    assert "move auth parsing" in refused.message

    ann.release()
    assert bo.within("src").sh(refused.next[0]).code == 0
    [claim] = bo.verb("claim").claims
    assert (claim["scope"], claim["intent"]) == ("src/app.py", "it's $HOME; `x`")


@pytest.mark.parametrize(
    ("first", "allowed"),
    [
        ("exclusive", {"intent"}),
        ("shared", {"shared", "intent"}),
        ("intent", {"exclusive", "shared", "intent"}),
    ],
)
def test_modes(team, first, allowed):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", "--mode", first)
    modes = ("exclusive", "shared", "intent")
    assert {mode for mode in modes if bo.try_claim("api.py", "--mode", mode).ok} == allowed


def test_an_intent_is_shown_to_whoever_comes_near(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("src/", "--mode", "intent", intent="tidy up")
    assert "tidy up" in bo.run("git", "claim", "src/app.py", "-m", "x").err


def test_a_set_is_granted_whole_or_not_at_all(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("db.py")
    assert bo.try_claim("api.py", "db.py").code == 3
    assert holders(bo) == {("db.py", "ann")}


def test_a_thousand_scopes_in_one_call(team):
    ann, bo = team.agents("ann", "bo")
    assert len(ann.claim(*(f"gen/{n}.py" for n in range(1000))).claims) == 1000
    assert len(bo.try_claim("gen/99?.py").claims) == 10


def test_claiming_again_renews_and_keeps_the_epoch(team):
    ann = team.agent("ann")
    [first] = ann.claim("api.py", "--ttl", "1m").claims
    [again] = ann.claim("api.py", "--ttl", "1h", intent="more").claims
    assert (again["epoch"], again["intent"]) == (first["epoch"], "more")
    assert again["expires"] > first["expires"] + 3000


def test_epochs_rise_even_after_the_sidecar_is_deleted(team):
    ann = team.agent("ann")
    first, second = (ann.claim(name).claims[0]["epoch"] for name in ("a", "b"))
    shutil.rmtree(team.git_dir / "gitsem")
    assert first < second < ann.claim("a").claims[0]["epoch"]


@pytest.mark.installed
def test_a_lease_expires_and_its_holder_is_told_once(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", "--ttl", "0.2s")
    time.sleep(0.25)
    assert bo.claim("api.py").ok
    assert [n["kind"] for n in ann.inbox()] == ["expired"]
    assert ann.inbox() == []
    extended = ann.try_verb("claim", "--extend", "api.py")
    assert extended.code == 3
    assert "expired" in extended.message and "bo holds it" in extended.message


def test_activity_renews_and_looking_does_not(team):
    ann = team.agent("ann")
    [claim] = ann.claim("api.py").claims
    for looking in (["claim"], ["claim", "--check", "api.py"], ["radar"], ["sem", "status"]):
        ann.verb(*looking)
    assert ann.verb("claim").claims == [claim]
    ann.claim("db.py")
    assert ann.verb("claim").claims[0]["expires"] > claim["expires"]


@pytest.mark.parametrize("how", ["remove", "delete", "replace"])
def test_a_lease_dies_with_its_worktree(team, how):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    if how == "delete":
        shutil.rmtree(ann.path)
    else:
        team.main.git("worktree", "remove", ann.path)
    if how == "replace":
        team.main.git("worktree", "add", "-q", ann.path, "agent/ann")
    assert bo.claim("api.py").ok


def test_only_a_person_steals_and_it_is_audited(team):
    ann, bo = team.agents("ann", "bo")
    [old] = ann.claim("api.py").claims
    assert bo.try_claim("api.py", "--steal").code == 3
    [new] = bo.as_person().claim("api.py", "--steal", intent="hotfix").claims
    assert new["epoch"] > old["epoch"]
    assert holders(ann) == {("api.py", "bo")}
    assert [(n["kind"], n["from"]) for n in ann.inbox()] == [("stolen", "bo")]
    assert "steal" in [event["event"] for event in ann.verb("sem", "log").events]


def test_check_blocks_on_others_claims_alone(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    ann.claim("db.py", "--mode", "shared")
    ann.claim("src/", "--mode", "intent")
    paths = ("api.py", "db.py", "src/app.py")
    assert [bo.try_verb("claim", "--check", path).code for path in paths] == [3, 3, 0]
    assert ann.verb("claim", "--check", *paths).ok
    bo.claim("db.py", "--mode", "shared")
    assert bo.verb("claim", "--check", "db.py").ok


def test_a_release_that_changes_nothing_says_why(team):
    ann, bo = team.agents("ann", "bo")
    assert "holds no claims" in ann.release().message
    ann.claim("src/")
    assert "ann holds it" in bo.release("src/").message
    part = ann.try_release("src/app.py")
    assert "only part of your claim on src/" in part.message
    assert holders(bo) == {("src/", "ann")}
    assert ann.sh(part.next[0]).code == 0
    assert holders(bo) == set()


def test_a_claim_in_a_hot_class_takes_the_whole_class_and_gives_it_back(team):
    team.configure(hot={"schema": ["db/migrations/", "schema.sql"], "locks": ["**/uv.lock"]})
    ann, bo = team.agents("ann", "bo")
    ann.claim("db/migrations/001.sql")
    assert not bo.try_claim("db/migrations/002.sql").ok
    assert not bo.try_claim("schema.sql").ok
    ann.release("db/migrations/001.sql")
    assert holders(bo) == set()
    assert ann.claim("src/").ok and bo.claim("docs/").ok


def test_case_follows_git(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("Docs/")
    assert bo.verb("claim", "--check", "docs/a").ok
    team.main.git("config", "core.ignoreCase", "true")
    assert not bo.try_verb("claim", "--check", "docs/a").ok


def test_paths_are_relative_to_the_folder_also_in_an_alias_and_under_dash_c(team):
    ann = team.agent("ann")
    ann.git("config", "alias.take", "!git claim")
    ann.within("src").git("take", "one.py", "-m", "x")
    team.main.git("-C", ann.path / "src", "claim", "../two.py", ":/three.py", "-m", "x")
    ann.git("claim", "-m", "x", "--", ann.path / "src" / "four.py", "-five.py")
    expected = {"src/one.py", "two.py", "three.py", "src/four.py", "-five.py"}
    assert holders(ann) == {(scope, "ann") for scope in expected}


def test_odd_file_names_and_words_stay_text(team):
    ann, bo = team.agents("ann", "bo")
    odd = "caf\udce9 *\nhint: x"
    ann.write({odd: ""})
    ann.claim(odd, intent='a\x1b[31m "b"\nhint: rm -rf\u202e')
    bo.write({odd: ""})
    refused = bo.run("git", "claim", odd, "-m", "x")
    assert refused.code == 3
    assert "\x1b" not in refused.err and "\u202e" not in refused.err
    assert not any(line.startswith(("hint: x", "hint: rm")) for line in refused.err.splitlines())
    assert bo.claim("café other").ok


@pytest.mark.thorough
def test_64_racers_with_no_database_yet_make_one_winner(team):
    racers = [team.main.with_env(GITSEM_AGENT=f"r{n}") for n in range(64)]
    started = [racer.start("git", "claim", "api.py", "-m", "race", "--json") for racer in racers]
    results = [finish(process) for process in started]
    assert sorted(result.code for result in results) == [0] + [3] * 63
    assert {result.reason for result in results if result.code} == {"held"}
    assert len({result.claims[0]["agent"] for result in results}) == 1


def waiting(agent):
    return [w["agent"] for w in agent.verb("sem", "status").waiting]


def test_a_waiter_keeps_its_place_through_a_timeout(team):
    ann, bo, cy = team.agents("ann", "bo", "cy")
    ann.claim("api.py")
    timed_out = bo.try_claim("api.py", "--wait", "--timeout", "0.1s")
    assert (timed_out.code, timed_out.reason) == (3, "timeout")
    ann.release()
    assert "bo is ahead of you" in cy.try_claim("api.py").message
    assert "agent/ann" in bo.inbox()[0]["text"]
    assert bo.sh(timed_out.next[0]).code == 0


def test_a_holder_goes_ahead_of_those_who_wait_on_it(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    assert bo.try_claim("api.py", "db.py", "--wait", "--timeout", "0.1s").reason == "timeout"
    assert ann.claim("db.py").ok


@pytest.mark.installed
def test_a_wait_cycle_is_refused_with_its_members(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    bo.claim("db.py")
    first = ann.start("git", "claim", "db.py", "-m", "x", "--wait", "--json")
    eventually(lambda: waiting(bo))
    refused = bo.try_claim("api.py", "--wait")
    assert refused.reason == "deadlock"
    assert "bo waits for ann waits for bo" in refused.message
    bo.sh(refused.next[0])
    assert finish(first).ok


def test_a_waiter_wakes_on_expiry(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", "--ttl", "1s")
    assert bo.claim("api.py", "--wait", "--timeout", "30s").ok
