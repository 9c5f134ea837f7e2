"""git land --publish: a person gives the upstream what has landed, and each change arrives once."""

import pytest
from colleagues import Colleagues, first_parents, landed, subjects
from host import Host
from killing import at_each_step
from pausing import Pause
from team import finish, numbered, thorough

from gitsem.git.run import Git
from gitsem.history import arrival

LOG = "# Changes\n\n- Begin.\n"


@pytest.fixture
def others(team):
    return Colleagues(team)


@pytest.fixture
def person(team):
    return team.main.as_person()


def test_it_syncs_shows_and_pushes_with_the_upstreams_tip_on_the_first_parent_line(
    team, others, person
):
    landed(team, "ann", {"api.py": numbered(l3="ann")})
    bo = team.agent("bo")
    bo.commit({"bo": ""})
    theirs = others.push({"db.py": "hers"})
    team.mark()
    assert team.main.try_land("--publish").reason == "not-a-person" and team.target_unmoved()

    published = person.land("--publish")
    assert "ann's change" in published.err and published.published["agents"] == ["ann"]
    assert others.tip() == team.tip() and theirs in first_parents(others.bare)
    assert person.land("--publish").published is None
    assert team.main.verb("sem", "status").upstream["next"] == []

    bo.land()
    stale = team.agent("stale")
    stale.commit({"api.py": numbered(l9="from a stale copy")})
    assert "work that ann landed" in stale.try_land().message
    assert [row["agent"] for row in team.main.verb("sem", "report").landed] == ["ann", "bo"]
    tip = team.tip()
    assert person.land("--publish").published["commit"] == tip == others.tip()


def test_only_a_tree_that_passed_the_whole_gate_goes_out(team, person):
    team.configure(gate={"run": 'test -n "$GITSEM_CHANGED" || test ! -e bad'})
    others = Colleagues(team)
    before = others.tip()
    landed(team, "ann", {"bad": ""})
    for options in ([], ["--pr"]):
        assert person.try_land("--publish", *options).reason == "gate"
    assert others.bare.git("for-each-ref", "--format=%(objectname)") == before


def test_an_override_is_decided_first(team, others, person):
    landed(team, "ann", {"api.py": numbered(l3="ann")})
    bo = team.agent("bo")
    bo.commit({"api.py": numbered()})
    bo.plan("--override", "ann", "-m", "it was wrong")
    bo.land()
    before = others.tip()
    refused = person.try_land("--publish")
    assert (refused.code, refused.reason, others.tip()) == (3, "undecided", before)
    person.sh(next(command for command in refused.next if "--accept" in command))
    person.land("--publish")
    assert others.tip() == team.tip()


def test_a_protected_branch_a_lost_race_and_a_hook_each_get_their_own_words(team, others, person):
    landed(team, "ann", {"ann": ""})
    others.push({"first": ""})
    others.hook("update", "echo main is protected; exit 1")
    refused = person.try_land("--publish")
    assert (refused.reason, refused.next) == ("protected", ["git land --publish --pr"])
    others.hook("update", "exit 0")

    hook = team.git_dir / "hooks" / "pre-push"
    hook.write_text("#!/bin/sh\necho found a secret; exit 1\n")
    hook.chmod(0o755)
    assert "found a secret" in person.try_land("--publish").message
    hook.unlink()

    team.mark()
    pause = Pause(person, " push ")
    publishing = pause.reached_by("land", "--publish")
    quicker = others.push({"second": ""})
    pause.go()
    assert finish(publishing).reason == "overtaken"
    assert others.tip() == quicker and team.target_unmoved()
    person.land("--publish")
    assert [others.file(name) for name in ("ann", "first", "second")] == ["", "", ""]


@pytest.mark.thorough
def test_what_lands_during_the_push_stays_and_goes_out_next_time(team, others, person):
    landed(team, "ann", {"ann": ""})
    others.push({"first": ""})
    pause = Pause(person, " push ")
    publishing = pause.reached_by("land", "--publish")
    landed(team, "bo", {"bo": ""})
    pause.go()
    assert finish(publishing).ok and others.file("bo") is None
    assert person.land("--publish").published["agents"] == ["bo"]
    assert sorted(subjects(others.bare)) == sorted(set(subjects(team.main)))


@pytest.mark.thorough
def test_a_target_that_was_reset_to_the_hosts_copy_is_pushed_again(team, person):
    host = Host(team, land={"via": "ref"})
    landed(team, "ann", {"ann": ""})
    host.merge(person.land("--publish", "--pr").published["branch"])
    team.main.git("--git-dir", host.bare, "config", "--unset", "receive.procReceiveRefs")
    team.main.land("--sync")
    team.main.git("reset", "--hard", "origin/main")
    landed(team, "bo", {"bo": ""})
    assert team.main.verb("sem", "status").upstream["next"] == ["git land --publish"]
    assert person.land("--publish").published["agents"] == ["bo"]


@pytest.mark.parametrize("how", ["squash", *thorough("rebase", "merge")])
def test_one_pull_request_is_revised_and_once_merged_is_not_repeated(team, person, how):
    team.main.write({"CHANGELOG.md": LOG})
    revisions = team.folder / "revised"
    host = Host(team, land={"via": "ref", "settle": True, "revise": f"cat > {revisions}"})
    bo = team.agent("bo")
    bo.commit({"CHANGELOG.md": LOG + "- Bo.\n"}, "bo's change")
    landed(team, "ann", {"CHANGELOG.md": LOG + "- Ann.\n", "api.py": numbered(l3="ann")})
    first = person.land("--publish", "--pr").published
    bo.land()
    host.commit({"db.py": "hers"})
    assert person.land("--publish", "--pr").published["branch"] == first["branch"]
    assert len(host.proposals) == 1 and "bo's change" not in host.proposals[0]
    assert "bo's change" in revisions.read_text() and "## Settled" in revisions.read_text()

    # Work that changes the published lines, so that merging them again would conflict.
    landed(team, "cy", {"api.py": numbered(l3="ann and cy")})
    host.merge(first["branch"], how)
    host.commit({"later": ""}, message="Later")
    assert [x["subject"] for x in team.main.land("--sync").came_in] == ["Later"]
    assert team.on_target("api.py") == numbered(l3="ann and cy")
    assert team.on_target("CHANGELOG.md") == LOG + "- Ann.\n- Bo.\n"

    advised = "git land --publish" + ("" if how == "merge" else " --pr")
    assert team.main.verb("sem", "status").upstream["next"] == [advised]
    if how != "merge":
        team.main.git("--git-dir", host.bare, "config", "--unset", "receive.procReceiveRefs")
        before = team.main.git("ls-remote", "origin", "main")
        refused = person.try_land("--publish")
        assert (refused.code, refused.reason, refused.next) == (3, "copied", [advised])
        assert team.main.git("ls-remote", "origin", "main") == before
    second = person.land("--publish", "--pr").published
    assert second["agents"] == ["cy"] and second["branch"] != first["branch"]
    landed(team, "di", {"di": ""})
    person.land("--publish", "--pr")
    team.main.git("fetch", "-q")
    new = subjects(team.main, f"origin/main..origin/{second['branch']}")
    assert (new, len(host.proposals)) == (["di's change", "cy's change"], 2)
    host.merge(second["branch"], how)
    assert team.main.land("--sync").came_in == []
    assert person.land("--publish", "--pr").published is None
    assert team.main.git("diff", "main", "origin/main") == ""


@pytest.mark.thorough
@pytest.mark.parametrize("options", [[], ["--pr"]])
def test_a_kill_at_any_step_is_made_good_by_the_same_command(team, person, options):
    team.configure(land={"propose": "true"})
    others = Colleagues(team)
    landed(team, "ann", {"ann": ""})
    theirs = others.push({"db.py": "hers"})
    for _ in at_each_step(person, "land", "--publish", *options):
        person.land("--publish", *options)
        tips = others.bare.git("for-each-ref", "--format=%(objectname)").split()
        assert tips == ([team.tip(), theirs] if options else [team.tip()])
        assert len(others.bare.git("rev-list", "--merges", tips[0]).split()) == 2 - len(options)
        assert team.main.git("status", "--short") == ""
        team.wait_for_workers()


@pytest.mark.thorough
def test_an_override_still_waits_after_a_pull_that_rebases(team, others, person):
    landed(team, "ann", {"api.py": numbered(l3="ann")})
    bo = team.agent("bo")
    bo.commit({"api.py": numbered()})
    bo.plan("--override", "ann", "-m", "it was wrong")
    bo.land()
    others.push({"db.py": "hers"})
    team.main.git("pull", "-q", "--rebase", "origin", "main")
    assert person.try_land("--publish").reason == "undecided"


@pytest.mark.thorough
def test_the_pull_request_goes_on_from_what_reviewers_have_added(team, others, person):
    landed(team, "ann", {"ann": ""})
    branch, alice = person.land("--publish", "--pr").published["branch"], others.alice
    others.push({"db.py": "hers"}, "Hers")
    alice.sh(f"git switch -q {branch} && git merge -q --no-edit main && git push -q")
    landed(team, "bo", {"bo": ""})
    person.land("--publish", "--pr")

    alice.git("pull", "-q")
    alice.commit({"fix": ""}, "Fix")
    alice.git("push", "-q")
    landed(team, "cy", {"cy": ""})
    person.sh(person.try_land("--publish", "--pr").next[0])
    for _ in range(2):
        person.land("--publish", "--pr")
    new = sorted(subjects(others.bare, f"main..{branch}"))
    assert new == ["Fix", "ann's change", "bo's change", "cy's change"]
    assert team.main.git("diff", "main", f"origin/{branch}") == ""


def test_work_that_staging_keeps_back_is_named(team, others, person):
    team.main.verb("sem", "init", "--local", "--no-hooks", "--staging", "night")
    landed(team, "ann", {"ann": ""}, "night")
    assert "git land --promote" in person.succeed("git", "land", "--publish").out


def test_a_merge_driver_that_drops_a_branchs_changes_does_not_make_it_merged(team):
    team.main.git("config", "merge.keep.driver", "true")
    team.main.commit({".gitattributes": "api.py merge=keep\n"})
    ann = team.agent("ann")
    ann.commit({"api.py": numbered(l3="ann")})
    team.main.commit({"api.py": numbered(l15="somebody else")})
    git = Git(str(team.main.path))
    tip, fork, target = team.main.git("rev-parse", "agent/ann", "main^", "main").split()
    moves = arrival.moves_of(git, [(fork, target)])

    assert arrival.by_content(git, moves, tip, fork, was_sent=True) is None

    team.main.commit({"api.py": numbered(l3="ann", l15="somebody else")})
    copy = team.main.git("rev-parse", "main")
    assert arrival.of_whole(git, tip, copy) == (tip, target, copy)
