"""A person's say: rejecting, and undoing."""

import itertools
import json

import killing
import pytest
from agent_hooks import stop
from team import eventually, numbered

TEST = "tests/acceptance/ann.sh"
GATE = {"run": "true", "test": "sh {paths}"}
WORDS = "keep ann's `default`"


def dispute(team, **accord):
    """ann has landed a change with its test. bo has replaced both, and declared it."""
    team.configure(gate=GATE, accord={"require": [], **accord})
    ann, bo = team.agents("ann", "bo")
    ann.plan("-m", "ascending")
    ann.commit({"api.py": numbered(l3="ascending order"), TEST: "grep -q ascending api.py"})
    bo.plan("-m", "descending")
    ann.land()
    bo.git("merge", "-q", "main")
    bo.commit({"api.py": numbered(l3="descending", l20="harmless"), TEST: None, "new": "mine"})
    bo.plan("--override", "ann", "-m", "newest first")
    return ann, bo


def reject(team, item):
    return team.main.as_person().try_plan("--review", "--reject", item["id"], "-m", WORDS)


def was_told(agent):
    return [WORDS in notice["text"] for notice in agent.inbox() if notice["kind"] == "rejected"]


@pytest.mark.thorough
@pytest.mark.parametrize("overrides", ["flag", "hold"])
def test_one_dispute_is_one_item_and_accepting_it_makes_no_other(team, overrides):
    _, bo = dispute(team, overrides=overrides)
    assert bo.try_land().landings[0]["state"] in ("landed", "held")

    [item] = team.review()
    assert (item["kind"], item["goal"], item["their_goal"]) == (
        "override",
        "descending",
        "ascending",
    )
    shown = team.main.git("plan", "--review")
    assert "| ascending order" in shown
    assert f"--accept {item['id']}" in shown and f"--reject {item['id']} -m" in shown

    team.main.as_person().plan("--review", "--accept", item["id"])
    assert team.review() == []
    assert "descending" in team.on_target("api.py")


@pytest.mark.thorough
def test_a_rejected_override_is_undone_and_the_work_is_protected_again(team):
    ann, bo = dispute(team)
    bo.land()
    [item] = team.review()
    assert bo.try_plan("--review", "--reject", item["id"], "-m", "x").reason == "not-a-person"

    assert reject(team, item).code == 0

    assert "ascending" in team.on_target("api.py") and team.on_target(TEST)
    assert team.review() == []
    assert (was_told(ann), was_told(bo)) == ([True], [True])
    cy = team.agent("cy")
    cy.commit({"api.py": numbered(l3="random")})
    assert cy.try_land().reason == "broke-tests"
    cy.plan("--override", "ann", "-m", "my turn")
    assert cy.try_land().reason == "held"


@pytest.mark.thorough
def test_the_rest_of_a_rejected_landing_may_land_again(team):
    _, bo = dispute(team)
    bo.land()
    assert reject(team, team.review()[0]).code == 0
    bo.verb("claim", "--catch-up")
    bo.commit({"api.py": numbered(l3="ascending order", l20="harmless"), "new": "mine"})

    bo.land()
    assert team.review() == []


@pytest.mark.thorough
@pytest.mark.parametrize("way", ["trailer", "HEAD", "HEAD~2"])
def test_after_a_rejection_every_kind_of_override_of_that_work_is_held(team, way):
    _, bo = dispute(team)
    bo.land()
    assert reject(team, team.review()[0]).code == 0
    team.mark()
    again = team.agent("again")
    if way != "trailer":  # a revert of the undo, or of ann's own commit
        again.git("revert", "--no-edit", way)
    else:
        again.commit({"api.py": numbered(l3="descending")}, "Again\n\nOverride: ann -- I insist")

    assert again.try_land().reason == "held"
    assert team.target_unmoved()


@pytest.mark.thorough
def test_a_held_branch_bounces_with_the_persons_words_until_it_needs_no_override(team):
    ann, bo = dispute(team, overrides="hold")
    assert bo.try_land().reason == "held"

    assert reject(team, team.review()[0]).code == 0

    assert (was_told(ann), was_told(bo)) == ([True], [True])
    bo.commit({"other": "x"})
    bounced = bo.try_land()
    assert bounced.reason == "rejected" and WORDS in bounced.message
    assert team.review() == []
    bo.sh("git checkout -q main -- api.py tests && git commit -qm Restore")
    bo.land()
    assert team.review() == []


def test_a_rejected_approval_stands_until_the_branch_changes(team):
    team.configure(land={"approve": True})
    ann = team.agent("ann")
    ann.commit({"a": "1"})
    assert ann.try_land().reason == "held"
    assert reject(team, team.review()[0]).code == 0

    assert ann.try_land().reason == "rejected"
    ann.commit({"a": "2"})
    assert ann.try_land().reason == "held"


def test_the_item_stays_open_if_the_undo_cannot_land(team):
    _, bo = dispute(team)
    bo.land()
    team.main.commit({"api.py": numbered(l3="descending, stable", l20="harmless")})
    team.mark()
    [item] = team.review()

    refused = reject(team, item)

    assert (refused.code, refused.reason) == (3, "conflict")
    assert team.review() == [item] and team.target_unmoved()


@pytest.mark.thorough
def test_after_a_kill_at_any_step_rejecting_again_finishes(team):
    ann, bo = dispute(team, overrides="hold")
    assert bo.try_land().reason == "held"
    [item] = team.review()
    command = ("plan", "--review", "--reject", item["id"], "-m", WORDS)

    for step in killing.at_each_step(team.main.as_person(), *command):
        assert reject(team, item).code == 0, step
        assert (team.review(), was_told(ann), was_told(bo)) == ([], [True], [True]), step
        assert team.main.land("--queue").landings == [], step


@pytest.mark.thorough
def test_a_rejection_whose_caller_left_while_the_undo_was_tested_is_finished_by_the_next(team):
    ann, bo = dispute(team)
    bo.land()
    [item] = team.review()
    with team.queue_paused():
        words = ("--review", "--reject", item["id"], "-m", WORDS, "--timeout", "0.1s")
        assert team.main.as_person().try_plan(*words).reason == "timeout"
    team.main.land(team.agent("cy").commit({"c": "c"}))
    assert "ascending" in team.on_target("api.py")
    team.mark()

    assert reject(team, item).code == 0
    assert team.target_unmoved() and team.review() == [] and was_told(ann) == [True]


@pytest.mark.parametrize("words", ["--reject nothing -m why", "--reject all -m why", "--reject x"])
def test_an_unknown_id_is_an_error(team, words):
    assert team.main.as_person().try_plan("--review", *words.split()).code == 2


def test_a_persons_undo_takes_a_commit_and_makes_no_item(team):
    ann = team.agent("ann")
    first = ann.commit({"a": "1"})
    ann.commit({"b": "2"})
    ann.land()
    ann.commit({"c": "3"})
    ann.land()

    team.main.as_person().land("--undo", first[:10])

    assert [team.on_target(path) for path in "abc"] == [None, None, "3"]
    assert team.review() == []
    assert "undone" in [notice["kind"] for notice in ann.inbox()]


def undone_work(team, **tables):
    """bo has undone ann's landing of the file `a`."""
    ann, bo, cy = team.agents("ann", "bo", "cy")
    ann.commit({"a": "1"})
    ann.land()
    bo.land("--undo", "agent/ann")
    if tables:
        team.configure(**tables)
    return ann, bo, cy


@pytest.mark.thorough
def test_undoing_an_undo_is_charged_to_whoever_asked_for_it(team):
    ann, bo, cy = undone_work(team)
    cy.claim("a")  # the asker's own claim is no obstacle

    cy.land("--undo", "undo/agent/ann")

    assert team.on_target("a") == "1"
    assert [(x["agent"], x["against"], x["goal"]) for x in team.review()] == [
        ("bo", "ann", "undo agent/ann"),
        ("cy", "bo", "undo undo/agent/ann"),
    ]
    assert any("cy overrode" in notice["text"] for notice in bo.inbox())
    assert any("cy brought your undone work back" in notice["text"] for notice in ann.inbox())
    note = team.main.git("notes", "--ref=gitsem/landings", "show", "main")
    assert json.loads(note)["agent"] == "ann"


@pytest.mark.thorough
def test_undoing_an_undo_respects_the_owners_claim_and_its_bounce_names_a_way_on(team):
    ann, _, cy = undone_work(team)
    ann.verb("claim", "--catch-up")
    ann.claim("a")

    refused = cy.run("git", "land", "--undo", "undo/agent/ann")

    assert refused.code == 3 and "held by ann" in refused.err
    for line, following in itertools.pairwise(refused.err.splitlines()):
        assert not line.endswith(":") or following.startswith("hint:   git "), line
    cy.land("--no-wait", "--undo", "undo/agent/ann")
    [bounce] = eventually(lambda: [x for x in cy.inbox() if x["kind"] == "bounced"])
    command = bounce["text"].rpartition("See why: ")[2]
    assert cy.try_sh(f"{command} --json").reason == "fenced"
    assert f"{command} --timeout 90s" in stop(cy)
    [stuck] = [x for x in team.main.verb("sem", "report").stuck if x["agent"] == "cy"]
    assert (stuck["goal"], stuck["next"]) == (
        "undo undo/agent/ann",
        [f"{command} --timeout 90s"],
    )
    ann.release()
    cy.sh(command)
    assert team.on_target("a") == "1"


@pytest.mark.thorough
def test_a_held_undo_that_is_accepted_after_all_lands_by_the_command_shown(team):
    _, _, cy = undone_work(team, land={"approve": True})
    person = team.main.as_person()
    assert cy.try_land("--undo", "undo/agent/ann").reason == "held"
    [item] = [x for x in team.review() if x["agent"] == "cy"]
    person.plan("--review", "--reject", item["id"], "-m", "not yet")
    person.plan("--review", "--accept", item["id"])
    [notice] = [x for x in cy.inbox() if x["kind"] == "accepted"]

    cy.with_env(GIT_COMMITTER_DATE="2031-01-01T00:00:00Z").sh(
        notice["text"].rpartition("to land it: ")[2]  # made later, the revert is another commit
    )

    assert team.on_target("a") == "1"


@pytest.mark.thorough
def test_a_held_undo_is_cancelled_by_the_name_that_the_queue_shows(team):
    _, _, cy = undone_work(team, accord={"require": [], "overrides": "hold"})
    assert cy.try_land("--undo", "undo/agent/ann").reason == "held"
    [held] = cy.land("--queue").landings

    cy.land("--cancel", held["branch"])

    assert cy.land("--queue").landings == []


@pytest.mark.thorough
def test_everybody_whose_work_a_rejected_landing_replaced_is_told(team):
    ann, bo = dispute(team)
    cy = team.agent("cy")
    cy.commit({"db.py": "what cy wrote"})
    cy.land()
    bo.git("merge", "-q", "--no-edit", "main")
    bo.commit({"db.py": "mine"})
    bo.plan("--override", "cy", "-m", "this too")
    bo.land()

    assert reject(team, next(x for x in team.review() if x["against"] == "ann")).code == 0

    assert (was_told(ann), was_told(bo), was_told(cy)) == ([True], [True], [True])
    assert team.review() == []


@pytest.mark.thorough
@pytest.mark.parametrize("overrides", ["flag", "hold"])
def test_accepting_a_rejected_item_names_the_command_that_lands_it(team, overrides):
    _, bo = dispute(team, overrides=overrides)
    assert bo.try_land().landings[0]["state"] in ("landed", "held")
    [item] = team.review()
    assert reject(team, item).code == 0
    lead = team.main.as_person()

    command = lead.git("plan", "--review", "--accept", item["id"]).rpartition(": ")[2]

    assert any(notice["text"].endswith(command) for notice in bo.inbox())
    lead.sh(command)
    assert "descending" in team.on_target("api.py")


def test_the_lead_is_given_words_and_commands_that_hold_where_they_stand(team):
    ann, lead = team.agent("ann"), team.main.as_person()
    ann.commit({"a": "1"})
    team.main.commit({"b": "2"})

    lead.sh(lead.git("land", "agent/ann").rpartition("to move it: ")[2])
    assert ann.head() == team.tip()
    lead.land("--undo", "agent/ann")
    assert "nothing of that landing is left" in lead.git("land", "--undo", "agent/ann")
