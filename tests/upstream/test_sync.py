"""git land --sync: colleagues' commits come in through the queue, and are then protected."""

import time

import pytest
from colleagues import Colleagues, first_parents, landed, subjects
from host import Host
from killing import at_each_step
from team import finish, numbered, thorough

LOG = "# Changes\n\n- Begin.\n"
SETTLING = {"settle": True}
NO_BAD = {"run": "test ! -e bad && ! { test -e left && test -e right; }"}


@pytest.fixture
def others(team):
    team.main.write({"CHANGELOG.md": LOG})
    team.configure(gate=NO_BAD, land=SETTLING)
    return Colleagues(team)


def sync_task(team):
    waiting = team.main.verb("plan", "--backlog").tasks
    return next((task for task in waiting if task["name"] == "sync"), None)


def test_it_settles_says_what_came_and_tells_those_who_work_there(team, others):
    landed(team, "ann", {"CHANGELOG.md": LOG + "- Ann.\n"})
    bo, before = team.agent("bo"), team.tip()
    bo.claim("db.py")
    theirs = others.push({"CHANGELOG.md": LOG + "- Alice.\n", "db.py": "hers"}, "Speed up")

    said = team.main.succeed("git", "land", "--sync").out
    assert "Alice Smith" in said and "Speed up" in said and "settled by rules" in said
    assert team.main.git("rev-parse", "main^1", "main^2").split() == [before, theirs]
    assert team.main.read("CHANGELOG.md") == LOG + "- Ann.\n- Alice.\n"
    assert "Alice Smith landed" in str(bo.inbox())
    assert others.tip() == theirs
    team.mark()
    assert team.main.land("--sync").came_in == [] and team.target_unmoved()
    upstream = team.main.verb("sem", "status").upstream
    assert upstream["next"] == ["git land --publish"] and upstream["fetched"]


@pytest.mark.parametrize("has_own_work", [False, True])
def test_a_colleagues_lines_are_protected_like_any(team, others, has_own_work):
    bo = team.agent("bo")
    bo.commit({"api.py": numbered(l3="bo")})
    if has_own_work:
        landed(team, "ann", {"ann": ""})
    theirs = others.push({"api.py": numbered(l3="alice")})
    team.main.land("--sync")
    assert (team.tip() == theirs) != has_own_work
    bo.git("merge", "-q", "--no-edit", "-Xours", "main")
    refused = bo.try_land()
    assert [x["reason"] for x in refused.landings[0]["problems"]] == ["lost-work"]
    assert "Alice Smith" in refused.message
    bo.sh(next(x for x in refused.next if "--override" in x))
    bo.land()


@pytest.mark.thorough
def test_colleagues_may_revert_what_was_published(team, others):
    ann = landed(team, "ann", {"api.py": numbered(l3="ann")})
    team.main.as_person().land("--publish")
    others.push({"api.py": numbered()})
    ann.commit({"more": ""})
    ann.land()
    team.main.land("--sync")
    assert team.on_target("api.py") == numbered() and team.review() == []


@pytest.mark.parametrize("strategy", ["squash", *thorough("rebase", "merge")])
def test_a_conflict_becomes_one_task_that_lands_as_a_merge_and_loses_neither_side(team, strategy):
    team.configure(land={"strategy": strategy})
    others = Colleagues(team)
    landed(team, "ann", {"api.py": numbered(l3="limit = ann")})
    theirs = others.push({"api.py": numbered(l3="burst = alice"), "db.py": "hers"})
    team.main.plan("--add", "other", "-m", "other work", "--priority", "100")
    team.agent("holder").claim("db.py")
    team.mark()
    for _ in range(2):
        refused = team.main.try_land("--sync")
        assert (refused.code, refused.reason) == (3, "conflict") and team.target_unmoved()
    assert "Alice Smith pushed api.py" in refused.message and "ann landed" in refused.message
    landed(team, "bo", {"bo": ""})

    task = team.main.within(team.main.verb("sem", "start", "--next").path)
    assert task.path.name == "sync"
    start = task.head()
    task.commit({"unrelated": ""})
    assert "merge of origin/main" in task.try_land().message
    for side, loser in (("ours", "Alice Smith"), ("theirs", "ann")):
        task.sh(f"git reset -q --hard {start} && git merge -q --no-edit -X{side} origin/main")
        refused = task.try_land()
        assert refused.reason == "lost-work" and f"work that {loser} landed" in refused.message
    task.commit({"api.py": numbered(l3="limit = ann\nburst = alice")})
    landed(team, "cy", {"cy": ""})
    before = team.tip()
    task.land()
    assert before in first_parents(team.main)
    assert theirs in team.main.git("rev-list", "main")
    assert team.main.land("--sync").landings == []


@pytest.mark.thorough
def test_the_next_dispute_gets_a_new_task_and_one_that_is_needless_goes(team, others):
    landed(team, "ann", {"left": ""})
    others.push({"right": ""})
    assert team.main.try_land("--sync").reason == "gate"
    task = team.start("sync")
    task.git("merge", "-q", "--no-edit", "origin/main")
    task.commit({"right": None, "right.renamed": ""})
    task.land()

    others.push({"right": "again"})
    assert team.main.try_land("--sync").code == 3
    assert sync_task(team) and not task.path.exists()
    others.push({"right": None})
    team.main.land("--sync")
    assert not sync_task(team)


def test_two_migrations_of_one_number_clash_and_ours_is_to_be_renumbered(team, others):
    others.push({"db/V1__begin.sql": "create table a;"})
    team.main.land("--sync")
    landed(team, "ann", {"db/V2__ann.sql": "create table ann;"})
    others.push({"db/V2__alice.sql": "create table alice;"})
    refused = team.main.try_land("--sync")
    assert refused.reason == "clash" and "yours, db/V2__ann.sql" in refused.message
    task = team.start("sync")
    task.sh("git merge -q --no-edit origin/main && git mv db/V2__ann.sql db/V3__ann.sql")
    task.commit({})
    task.land()


def test_an_upstream_that_is_red_by_itself_changes_nothing_and_nobody_catches_up_to_it(
    team, others
):
    bo = team.agent("bo")
    others.push({"bad": ""})
    refused = team.main.try_land("--sync")
    assert (refused.code, refused.landings[0]["cause"]) == (3, "upstream")
    assert "origin/main is red by itself" in refused.message and "Alice Smith" in refused.message
    assert team.target_unmoved() and not sync_task(team)
    bo.commit({"bo": ""})
    bo.verb("claim", "--catch-up")
    bo.land()
    others.push({"bad": None})
    team.main.land("--sync")


@pytest.mark.parametrize("replaced", [False, *thorough(True)])
def test_a_forced_push_is_named_and_what_it_took_away_is_not_published_again(
    team, others, replaced
):
    landed(team, "ann", {"ann": ""})
    others.push({"secret": "key"}, "Leak")
    team.main.land("--sync")
    others.alice.git("reset", "-q", "--hard", "HEAD^")
    if replaced:
        others.alice.commit({"harmless": ""})
    others.alice.git("push", "-qf")
    team.mark()
    for command in ("--sync", "--publish"):
        refused = team.main.as_person().try_land(command)
        assert (refused.code, refused.reason) == (3, "force-pushed") and "Leak" in refused.message
    assert team.target_unmoved() and not sync_task(team)
    team.main.sh(refused.next[0])
    team.main.as_person().land("--publish")
    assert (others.file("secret"), others.file("ann")) == (None, "")


def test_no_remote_and_a_silent_one_are_refused(team):
    assert team.main.try_land("--sync").code == 2
    team.main.git("remote", "add", "origin", team.folder / "nowhere")
    assert team.main.try_land("--sync").reason == "offline"


@pytest.mark.parametrize("mode", ["local", "staging", "shared staging"])
@pytest.mark.thorough
def test_the_upstream_moves_before_during_and_after_the_gate(team, mode):
    team.main.write({"CHANGELOG.md": LOG})
    gate = team.slow_gate(land=SETTLING)
    gate.open()
    others = Colleagues(team)
    options = {"staging": ["--staging", "night"]}.get(mode, [])
    if mode == "shared staging":
        options = ["--remote", "origin", "--staging", "night"]
    if options:
        team.main.verb("sem", "init", "--local", "--no-hooks", *options)
    onto = {"local": "main", "staging": "night", "shared staging": "origin/night"}[mode]
    landed(team, "ann", {"CHANGELOG.md": LOG + "- Ann.\n"}, onto)

    others.push({"CHANGELOG.md": LOG + "- Before.\n"})
    (team.folder / "gate-open").unlink()
    (team.folder / "gate-runs").unlink()
    syncing = team.main.start("git", "land", "--sync", "--json")
    gate.entered()
    others.push({"during": ""})
    gate.open()
    assert finish(syncing).ok
    latest = others.push({"after": ""})
    team.main.land("--sync")
    assert team.main.git("show", f"{onto}:CHANGELOG.md") + "\n" == LOG + "- Ann.\n- Before.\n"
    assert latest in team.main.git("rev-list", onto)
    assert len(subjects(team.main, f"{team.marked}..{onto}")) == 4
    assert others.tip() == latest

    if mode == "staging":
        team.main.land("--promote")
    team.main.as_person().land("--publish")
    assert latest in first_parents(others.bare) and "Ann" in others.file("CHANGELOG.md")


def test_branches_go_on_landing_on_a_staging_branch_that_conflicts_with_its_target(team):
    team.main.verb("sem", "init", "--local", "--no-hooks", "--staging", "night")
    landed(team, "ann", {"api.py": numbered(l3="ann")}, "night")
    team.main.commit({"api.py": numbered(l3="by hand")})
    landed(team, "bo", {"bo": ""}, "night")
    assert team.main.try_land("--sync").reason == "conflict" and sync_task(team)


def test_a_shared_target_is_only_fetched(team, others):
    team.main.verb("sem", "init", "--local", "--no-hooks", "--remote", "origin")
    theirs = others.push({"db.py": "hers"})
    assert [x["commit"] for x in team.main.land("--sync").came_in] == [theirs]
    assert team.main.as_person().land("--publish").published is None


@pytest.mark.thorough
def test_a_pull_request_that_no_longer_merges_is_shown_and_mended_where_settling_can(team):
    team.main.write({"CHANGELOG.md": LOG})
    host = Host(team, land=SETTLING)
    for name, files in (("ann", {"CHANGELOG.md": LOG + "- Ann.\n"}), ("bo", {"db.py": "bo"})):
        task = team.start(name)
        task.commit(files)
        task.land()
    host.commit({"CHANGELOG.md": LOG + "- Alice.\n", "db.py": "hers"})
    team.main.git("fetch", "-q")
    stuck = team.main.verb("sem", "report").stuck
    assert [(x["agent"], x["next"]) for x in stuck] == [
        (name, ["git land --sync"]) for name in ("ann", "bo")
    ]

    synced = team.main.try_land("--sync")
    states = {x["agent"]: x["state"] for x in synced.landings}
    assert (synced.code, states) == (3, {"ann": "proposed", "bo": "bounced"})
    report = team.main.verb("sem", "report")
    assert [(x["agent"], x["next"]) for x in report.stuck] == [("bo", ["git sem start bo"])]
    host.merge("work/ann")
    assert len(host.proposals) == 2


@pytest.mark.thorough
def test_a_pull_request_for_an_undo_stays_one_when_it_is_mended(team):
    host = Host(team)
    landed(team, "ann", {"api.py": numbered(l3="ann")})
    host.merge("agent/ann")
    team.main.land("--undo", "agent/ann")
    host.commit({"api.py": numbered(l3="hers")})
    refused = team.main.try_land("--sync")
    assert refused.reason == "conflict" and refused.next[-1].startswith("git land --undo ")
    assert "undo/agent/ann" not in " ".join(refused.next)  # there is no such branch


AGENT = """
if [ "$GITSEM_AGENT" = sync ]; then
    grep -q 'Alice Smith pushed api.py' "$GITSEM_PROMPT" || exit 1
    git merge origin/main; sed -i.old '/^[<=>]/d' api.py; rm api.py.old
else
    echo "$GITSEM_AGENT" > "$GITSEM_AGENT"
fi
git add -A && git commit -qm "$GITSEM_AGENT" && git land
"""


@pytest.mark.thorough
def test_a_run_syncs_first_gives_the_dispute_to_an_agent_and_outlasts_a_silent_remote(team, others):
    landed(team, "ann", {"api.py": numbered(l3="limit = ann")})
    theirs = others.push({"api.py": numbered(l3="burst = alice")})
    team.main.plan("--add", "one", "-m", "the first task")
    ran = team.main.succeed("git", "sem", "run", "-j1", "--json", "--", "sh", "-c", AGENT)
    assert {x["name"]: x["state"] for x in ran.tasks} == {"sync": "landed", "one": "landed"}
    assert ran.err.index("sync: attempt 1") < ran.err.index("one: attempt 1")
    assert theirs in team.main.git("rev-list", "main")

    others.bare.path.rename(team.folder / "away")
    team.main.plan("--add", "two", "-m", "the second task")
    ran = team.main.succeed("git", "sem", "run", "--", "sh", "-c", AGENT)
    assert "origin cannot be reached" in ran.out and team.on_target("two")


@pytest.mark.thorough
def test_a_run_syncs_again_while_its_agents_work(team, others):
    team.main.plan("--add", "one", "-m", "the first task")
    push = (
        f"cd {others.alice.path} && touch new && git add new && git commit -qm new && git push -q"
    )
    wait = "until git cat-file -e main:new; do sleep 0.1; done; git plan --done -m seen"
    options = ("--sync-every", "1s", "--task-timeout", "30s", "--attempts", "1")
    ran = team.main.succeed("git", "sem", "run", *options, "--", "sh", "-c", f"({push}); {wait}")
    assert "main took in origin/main" in ran.out


@pytest.mark.thorough
def test_a_kill_at_any_step_is_made_good_by_the_same_command(team, others):
    landed(team, "ann", {"CHANGELOG.md": LOG + "- Ann.\n"})
    before, theirs = team.tip(), others.push({"CHANGELOG.md": LOG + "- Alice.\n"})
    for _ in at_each_step(team.main, "land", "--sync"):
        team.main.land("--sync")
        assert team.main.git("rev-parse", "main^1", "main^2").split() == [before, theirs]
        assert team.main.git("status", "--short") == ""
        team.wait_for_workers()


@pytest.mark.parametrize("how", ["merge --no-edit", *thorough("rebase")])
def test_a_task_that_takes_the_upstream_in_lands_and_is_undone_apart_from_it(team, others, how):
    landed(team, "ann", {"CHANGELOG.md": LOG + "- Ann.\n"})
    others.push({"db.py": "hers"})
    bo = team.agent("bo")
    bo.commit({"bo": "his\n"}, "bo's change")
    bo.sh(f"git fetch -q && git {how} origin/main")
    before = team.tip()
    bo.land()
    assert before in first_parents(team.main)
    assert subjects(team.main).count("ann's change") == 1
    rows = team.main.verb("sem", "report").landed
    assert team.review() == []
    assert [(x["agent"], x["files"]) for x in rows] == [("ann", 1), ("bo", 1)]

    team.main.as_person().land("--undo", "agent/bo")
    team.main.as_person().land("--publish")
    assert (others.file("db.py"), others.file("bo")) == ("hers", None)
    assert "Ann" in others.file("CHANGELOG.md")


def test_a_sync_is_not_undone(team, others):
    landed(team, "ann", {"ann": ""})
    others.push({"db.py": "hers"})
    team.main.land("--sync")
    team.mark()
    refused = team.main.as_person().try_land("--undo", team.tip())
    assert refused.code == 3 and team.target_unmoved()
    assert "db.py" in team.main.sh(refused.next[0]).out


@pytest.mark.thorough
@pytest.mark.parametrize(("side", "loser"), [("ours", "Alice Smith"), ("theirs", "ann")])
def test_rejecting_the_sync_tasks_override_changes_only_the_dispute(team, others, side, loser):
    landed(team, "ann", {"api.py": numbered(l3="ann", l9="nine"), "ann": ""})
    others.push({"api.py": numbered(l3="Alice Smith", l6="six"), "db.py": "hers"})
    assert team.main.try_land("--sync").code == 3
    task = team.start("sync")
    assert task.run("git", "plan", "--done", "-m", "nothing to do").code == 3
    task.git("rebase", "-q", "-Xtheirs", "origin/main")
    refused = task.try_land()
    assert "was rebased" in refused.message
    task.sh(f"{refused.next[0]} -X{side}")
    task.sh(next(x for x in task.try_land().next if "--override" in x))
    task.land()

    # With an undo that is no younger than the sync, colleagues' commits count as concurrent.
    person = team.main.as_person().with_env(GIT_AUTHOR_DATE=f"{int(time.time()) - 60} +0000")
    assert person.try_land("--undo", "work/sync").code == 3
    person.plan("--review", "--reject", team.review()[0]["id"], "-m", "no")
    person.land("--publish")
    assert others.file("api.py") == numbered(l3=loser, l6="six", l9="nine")
    assert (others.file("ann"), others.file("db.py")) == ("", "hers")


def test_markers_that_colleagues_have_pushed_are_their_own_affair(team, others):
    landed(team, "ann", {"ann": ""})
    others.push({"how-to-merge.txt": f"{'<' * 7} HEAD\n"})
    team.main.land("--sync")


def test_a_remote_that_lacks_the_branch_is_not_called_silent(team):
    team.main.git("init", "-q", "--bare", team.folder / "empty.git")
    team.main.git("remote", "add", "origin", team.folder / "empty.git")
    refused = team.main.try_land("--sync")
    assert "origin has no branch main" in refused.message
    team.main.sh(refused.next[0])
    team.main.land("--sync")


@pytest.mark.thorough
@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_stacked_pull_requests_follow_those_beneath_them(team, how):
    team.main.write({"CHANGELOG.md": LOG})
    host, log, on = Host(team, land=SETTLING), LOG, []
    for name in ("ann", "bo", "cy"):
        log += f"- {name}.\n"
        task = team.start(name, *on)
        task.commit({"CHANGELOG.md": log}, name)
        task.land()
        on = ["--on", name]
    for merged, left in (("ann", ["cy", "bo"]), ("bo", ["cy"])):
        host.merge(f"work/{merged}", how)
        if merged == "ann":
            host.commit({"CHANGELOG.md": LOG + "- ann.\n- Alice.\n"})
        team.main.land("--sync")
        assert subjects(team.main, "origin/main..origin/work/cy") == left
        assert team.main.land("--sync").landings == []
    host.merge("work/cy", how)
    team.main.land("--sync")
    assert team.main.git("show", "origin/main:CHANGELOG.md") + "\n" == log.replace(
        "- bo", "- Alice.\n- bo"
    )
    report = team.main.verb("sem", "report")
    assert [x["agent"] for x in report.landed] == ["ann", "bo", "cy"]
    assert report.stuck == report.working == []


@pytest.mark.thorough
def test_the_target_takes_in_what_reached_staging_first(team, others):
    team.main.verb("sem", "init", "--local", "--no-hooks", "--staging", "night")
    ann = landed(team, "ann", {"ann": ""}, "night")
    theirs = others.push({"db.py": "hers"})
    ann.sh("git fetch -q && git merge -q --no-edit origin/main")
    ann.commit({"more": ""})
    ann.land()
    assert [x["commit"] for x in team.main.land("--sync").came_in] == [theirs]
    assert team.tip() == theirs


@pytest.mark.thorough
@pytest.mark.parametrize("catches_up", [False, True])
def test_a_task_that_was_rebased_on_the_upstream_brings_nothing_back(team, others, catches_up):
    person = team.main.as_person()
    for name in ("ann", "bo"):
        landed(team, name, {name: name})
    person.land("--undo", "agent/ann")
    cy = team.agent("cy")
    cy.commit({"cy": "his"}, "cy's change")
    others.push({"hers": "hers"})
    cy.git("pull", "-q", "--rebase", "origin", "main")
    team.main.commit({"bo": None})
    if catches_up:
        cy.verb("claim", "--catch-up")
    cy.land()
    assert {"ann", "bo", "cy", "hers"} & set(team.main.git("ls-files").split()) == {"cy", "hers"}
    assert subjects(team.main).count("bo's change") == 1
