import pytest
from team import eventually, numbered


@pytest.fixture
def hooked(team):
    team.main.git("sem", "install", "git")
    return team


@pytest.fixture
def remote(hooked):
    hooked.configure(gate={"run": f"echo >> {hooked.folder}/runs; test ! -e bad"})
    hooked.main.git("clone", "-q", "--bare", ".", hooked.folder / "origin.git")
    hooked.main.git("remote", "add", "origin", hooked.folder / "origin.git")
    hooked.main.git("fetch", "-q")
    return lambda: hooked.main.git("ls-remote", "origin", "refs/heads/main").split()[0]


def events(agent):
    return [event["event"] for event in agent.verb("sem", "log").events]


@pytest.mark.parametrize(("enforce", "codes"), [("warn", [1, 0]), ("strict", [1, 1])])
def test_a_commit_into_a_held_scope(hooked, enforce, codes):
    hooked.configure(claims={"enforce": enforce})
    ann, bo = hooked.agents("ann", "bo")
    bo.claim("api.py", intent="split it")
    tries = [ann.try_commit({"api.py": "v2"}) for _ in codes]
    assert [attempt.code for attempt in tries] == codes
    assert all(word in tries[0].err for word in ("bo", "split it", "git claim api.py"))


@pytest.mark.parametrize("how", [["-a"], ["api.py"]])
def test_the_index_of_this_very_commit_is_judged(hooked, how):
    ann, bo = hooked.agents("ann", "bo")
    bo.claim("api.py")
    ann.write({"api.py": "v2"})
    assert ann.run("git", "commit", "-m", "x", *how).code == 1


def test_a_hot_class_needs_its_claim_every_time(hooked):
    hooked.configure(hot={"migrations": ["migrations/"]})
    ann = hooked.agent("ann")
    tries = [ann.try_commit({"migrations/1.sql": "x"}) for _ in range(2)]
    assert [attempt.code for attempt in tries] == [1, 1]
    [command] = [x[8:] for x in tries[0].err.splitlines() if x.startswith("hint:   ")]
    assert ann.sh(command).code == 0
    ann.commit({})


def test_what_is_committed_is_claimed_and_a_neighbour_is_informed_once(hooked):
    ann, bo = hooked.agents("ann", "bo")
    ann.commit({"api.py": numbered(l1="ann")})
    [claim] = bo.verb("claim").claims
    assert (claim["scope"], claim["agent"], claim["mode"]) == ("api.py", "ann", "intent")
    first, second = (bo.try_commit({"api.py": numbered(l20=word)}) for word in "ab")
    assert (first.code, "ann" in first.err, second.err) == (0, True, "")


def test_a_sweeping_commit_is_claimed_by_directory(hooked):
    ann = hooked.agent("ann")
    ann.commit({f"gen/{n % 2}/{n}": "" for n in range(300)})
    assert {claim["scope"] for claim in ann.verb("claim").claims} == {"gen/0/", "gen/1/"}


def test_a_merge_is_not_blamed_for_what_it_takes_in(hooked):
    ann, bo = hooked.agents("ann", "bo")
    ann.commit({"api.py": "ann"})
    hooked.main.commit({"api.py": "main", "db.py": "main"})
    bo.claim("db.py")
    assert ann.run("git", "merge", "main").code == 1
    ann.commit({"api.py": "ann main"})


@pytest.mark.parametrize(
    ("variable", "event"), [("GITSEM_HOOK_OFF", "hook-off"), ("GITSEM_OVERRIDE", "override")]
)
def test_the_escape_hatches_are_audited_and_do_not_reach_landing(hooked, variable, event):
    ann, bo = hooked.agents("ann", "bo")
    bo.claim("api.py")
    ann = ann.with_env(**{variable: "1"})
    result = ann.try_commit({"api.py": "v2"})
    assert (result.code, "held by bo" in result.err) == (0, event == "override")
    assert event in events(ann)
    assert ann.try_land().reason == "fenced"


def test_a_broken_configuration_can_be_repaired_by_a_commit(hooked):
    hooked.main.commit({".gitsem.toml": "[gate"})
    result = hooked.main.try_commit({".gitsem.toml": "[gate]"})
    assert (result.code, "not valid TOML" in result.err) == (0, True)


@pytest.mark.thorough
@pytest.mark.installed
def test_a_push_to_the_target_meets_the_gate_and_counts_as_a_landing(hooked, remote):
    ann = hooked.agent("ann")
    ann.claim("api.py")
    ann.commit({"api.py": "v2", "bad": ""})
    assert ann.run("git", "push", "origin", "HEAD:elsewhere").code == 0
    refused = ann.run("git", "push", "origin", "HEAD:main")
    assert (refused.code, "push refused (gate)" in refused.err) == (1, True)
    assert remote() == hooked.marked

    tip = ann.commit({"bad": None})
    ann.git("push", "origin", "HEAD:main")
    assert remote() == tip
    assert ann.verb("claim").claims == []
    assert '"via": "push"' in ann.git("notes", "--ref=gitsem/landings", "show", tip)


def test_a_push_that_did_not_arrive_is_no_landing(hooked, remote):
    ann = hooked.agent("ann")
    ann.commit({"api.py": "v2"})
    ann.git("push", "--dry-run", "origin", "HEAD:main")
    assert ann.verb("claim").claims and ann.land("--log").landings == []


def test_what_has_landed_is_pushed_without_a_second_gate_run(hooked, remote):
    ann = hooked.agent("ann")
    tip = ann.commit({"api.py": "v2"})
    ann.land()
    hooked.main.git("push", "origin", "main")
    assert (remote(), (hooked.folder / "runs").read_text()) == (tip, "\n")


def test_a_push_is_fenced_and_cannot_drop_the_remotes_commits(hooked, remote):
    ann, bo = hooked.agents("ann", "bo")
    ann.commit({"api.py": "v2"})
    bo.claim("api.py")
    assert "push refused (fenced)" in ann.run("git", "push", "origin", "HEAD:main").err
    tip = bo.commit({"api.py": "bo"})
    bo.git("push", "origin", "HEAD:main")
    assert "would drop" in ann.run("git", "push", "-f", "origin", "HEAD:main").err
    assert remote() == tip


def test_a_conflict_in_a_large_file_is_left_to_the_background(hooked):
    padding = "filler\n" * 50_000
    hooked.main.commit({"table.dat": f"base\n{padding}"})
    ann, bo = hooked.agents("ann", "bo")
    bo.commit({"table.dat": f"bo\n{padding}"})
    done = ann.try_commit({"table.dat": f"ann\n{padding}"})
    assert done.code == 0 and "conflict" not in done.err
    assert "conflict with bo's in table.dat" in eventually(ann.inbox)[0]["text"]


def test_a_large_file_does_not_silence_a_conflict_in_a_sweeping_change(hooked):
    padding = "filler\n" * 50_000
    hooked.main.commit({"table.dat": f"base\n{padding}"})
    ann, bo = hooked.agents("ann", "bo")
    sweep = {f"new{n}": "" for n in range(60)}
    bo.commit({"table.dat": f"bo\n{padding}", "api.py": "bo", **sweep})
    ann.commit({"table.dat": f"base\n{padding}ann\n", "api.py": "ann"})
    assert "conflict with bo's in api.py" in eventually(ann.inbox)[0]["text"]


def test_a_why_is_owed_again_after_a_branch_that_owed_none(hooked):
    hooked.configure(accord={"require": ["why"]})
    ann = hooked.agent("ann")
    ann.git("switch", "-qc", "light")
    assert ann.run("git", "commit", "--allow-empty", "-m", "Light").code == 0
    ann.git("switch", "-q", "agent/ann")
    ann.write({"api.py": "v2"})
    assert "Why:" in ann.run("git", "commit", "-am", "No reason").err


def test_a_worktree_that_is_only_named_like_the_gates_takes_part(hooked):
    hooked.agent("bo").claim("api.py")
    hooked.main.git("worktree", "add", "-q", "../gitsem-scratchpad")
    assert hooked.main.within("../gitsem-scratchpad").try_commit({"api.py": "v2"}).code == 1
