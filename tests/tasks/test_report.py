"""git sem report, and what git sem status says of tasks and of the target."""

import time
from pathlib import Path

import pytest
from colleagues import Colleagues, landed
from team import Agent, numbered

LISTS = ("landed", "decide", "stuck", "working")


def status_of(team, name):
    return next(x for x in team.main.verb("sem", "status").worktrees if x["agent"] == name)


@pytest.mark.thorough
def test_each_task_stands_in_one_list_with_the_command_that_goes_with_it(team):
    team.main.write({"CHANGES.md": "# Changes\n\n- first\n"})
    team.configure(land={"settle": True})
    names = ("ann", "bo", "cy", "di", "ed")
    ann, bo, cy, di, ed = (team.start(name, "-m", f"{name}'s goal") for name in names)
    ann.commit({"CHANGES.md": "# Changes\n\n- first\n- ann\n", "api.py": numbered(l3="ann")})
    bo.commit({"CHANGES.md": "# Changes\n\n- first\n- bo\n"}, "Add\n\nWhy: users asked")
    cy.commit({"api.py": numbered(l3="cy")})
    team.main.land("work/ann", "work/bo")
    assert cy.try_land().reason == "conflict"
    di.git("merge", "-q", "main")
    di.commit({"CHANGES.md": "# Changes\n\n- first\n- ann\n"})
    di.plan("--override", "bo", "-m", "it is not ready")
    di.land()
    ed.write({"db.py": "typing"})
    assert (
        team.main.run("git", "sem", "start", "flo", "--", "sh", "-c", "echo > x; exit 1").code == 1
    )

    report = team.main.verb("sem", "report").json

    assert {name: [entry["agent"] for entry in report[name]] for name in LISTS} == {
        "landed": ["ann", "bo"],
        "decide": ["di"],
        "stuck": ["cy", "flo"],
        "working": ["ed"],
    }
    assert 'why: "users asked"; settled by rules: CHANGES.md' in report["landed"][1]["text"]
    assert [entry["next"] for entry in report["stuck"]] == [
        ["git sem start cy"],
        ["git sem start flo"],
    ]
    assert "its agent has exited; uncommitted work in x" in report["stuck"][1]["text"]
    team.main.as_person().sh(report["decide"][0]["next"][0])
    assert [x["agent"] for x in team.main.verb("sem", "report").landed] == ["ann", "bo", "di"]


def test_idle_work_is_stuck_and_old_landings_are_left_out(team):
    team.configure(claims={"ttl": "0.2s"})
    ann, bo = team.start("ann"), team.start("bo")
    ann.commit({"a": "a"})
    ann.land()
    bo.commit({"b": "b"})
    time.sleep(0.3)

    report = team.main.verb("sem", "report", "--since", "0.2s")

    assert report.landed == []
    assert [entry["next"] for entry in report.stuck] == [["git sem start bo", "git land work/bo"]]


def test_in_a_pipe_it_is_markdown_in_which_agents_words_stay_text(team):
    team.start("ann", "-m", "![x](http://e) <b>@all</b> keep snake_case")
    page = team.main.git("sem", "report")
    assert "\n## Working (1)\n" in page
    assert r'- **ann**: "!\[x\](http\://e) \<b\>\@all\</b\> keep snake_case"' in page


def test_a_command_in_the_markdown_can_be_pasted(team):
    team.main.git("init", "-q", "--bare", team.folder / "remote")
    team.main.git("remote", "add", "_far_", team.folder / "remote")
    team.main.commit({"a": "theirs"})
    team.main.git("push", "-qu", "_far_", "main")
    team.main.git("reset", "-q", "--hard", "HEAD~")
    team.main.commit({"b": "ours"})

    command = team.main.git("sem", "report").split("`")[1]

    assert " && " in command and team.main.as_person().sh(command).code == 0
    assert team.main.git("rev-parse", "_far_/main") == team.tip()


def test_status_shows_uncommitted_work_and_when_it_was_touched(team):
    ann = team.start("ann")
    before = status_of(team, "ann")
    ann.write({"new.txt": "x"})
    after = status_of(team, "ann")

    assert (before["dirty"], after["dirty"]) == (False, True)
    assert before["last_active"] < after["last_active"] == status_of(team, "ann")["last_active"]


def test_an_undone_branch_does_not_read_landed(team):
    ann = team.start("ann")
    ann.commit({"a": "a"})
    ann.land()
    assert status_of(team, "ann")["landing"]["state"] == "landed"
    team.main.as_person().land("--undo", "work/ann")
    assert status_of(team, "ann")["landing"]["state"] == "undone"


@pytest.mark.thorough
def test_the_target_is_brought_level_with_its_upstream_and_landed_work_stays_landed(team):
    team.main.sh("git clone -q --bare . ../hub.git && git remote add origin ../hub.git")
    team.main.sh("git fetch -q && git branch -u origin/main && git clone -q ../hub.git ../other")
    other = Agent(team, team.folder / "other")
    other.commit({"theirs": "x"})
    other.git("push", "-q")
    ann, bo = team.start("ann"), team.start("bo")
    for task in (ann, bo):
        task.commit({task.path.name: "1"})
        task.commit({task.path.name: "2"})
        task.land()
    bo.commit({"bo": "3"})
    team.main.git("fetch", "-q")

    upstream = team.main.verb("sem", "status").upstream
    assert (upstream["name"], upstream["ahead"], upstream["behind"]) == ("origin/main", 4, 1)
    team.main.as_person().sh(" && ".join(upstream["next"]))

    assert team.main.verb("sem", "status").upstream["next"] == []
    assert [status_of(team, name)["ahead"] for name in ("ann", "bo")] == [0, 1]
    assert status_of(team, "ann")["landing"]["state"] == "landed"


def test_a_landing_has_its_size_and_commands_and_a_bounce_its_test_and_log(team):
    team.configure(gate={"run": "echo collected 9; ! cat fails 2>/dev/null || ! echo 1 failed"})
    ann, bo = team.start("ann"), team.start("bo")
    ann.commit({"api.py": numbered(l3="ann"), "new.py": "a\nb\n", "logo": b"\0"})
    ann.land()
    bo.commit({"fails": "FAILED tests/test_shop.py::test_total\n"})
    assert bo.try_land().reason == "gate"
    report = team.main.verb("sem", "report")
    [row], [stuck] = report.landed, report.stuck
    assert (row["files"], row["added"], row["removed"], row["adapted"]) == (3, 3, 1, [])
    assert row["range"] == f"{team.marked}..{team.tip()}" and "3 files, +3 -1" in row["text"]
    assert "test_total" in stuck["text"] and "collected" not in stuck["text"]
    assert "test_total" in Path(stuck["text"].partition("full log: ")[2]).read_text()
    show, undo = row["next"]
    assert "+ann" in team.main.sh(show).out
    team.main.sh(undo)
    assert team.on_target("new.py") is None


def test_by_default_it_goes_back_to_the_oldest_landing_that_is_not_published(team):
    Colleagues(team)
    landed(team, "ann", {"ann": ""})
    three_days_on = "import time; now = time.time; time.time = lambda: now() + 3 * 86400"
    report = f"{three_days_on}; from gitsem.main import main; main('sem', ['report', '--json'])"
    assert [row["agent"] for row in team.main.python(report).landed] == ["ann"]
    team.main.as_person().land("--publish")
    assert team.main.python(report).landed == []


def test_what_is_read_for_all_worktrees_together_holds_for_each(team):
    names = ("idle", "busy", "by-hand", "copied", "merging")
    _, busy, by_hand, copied, merging = team.agents(*names)
    busy.commit({"busy": "1"})
    by_hand.commit({"by-hand": "1"})
    team.main.git("merge", "-q", "agent/by-hand")
    copied.commit({"copied": "1"})
    landed(team, "ann", {"copied": "1"})
    team.main.git("rm", "-q", "copied")
    team.main.git("commit", "-qm", "Remove it again")
    merging.commit({"merging": "1"})
    merging.git("merge", "-q", "--no-edit", "main~1")

    found = {x["agent"]: x for x in team.main.verb("sem", "status").worktrees}

    for name in names:
        lacked = team.main.git("rev-list", "--count", f"agent/{name}..main")
        assert found[name]["behind"] == int(lacked)
    assert [found[name]["ahead"] for name in names] == [0, 1, 0, 0, 2]
    assert [name for name in names if found[name]["landing"]] == ["by-hand", "copied"]


def test_a_worktree_whose_commit_is_missing_is_not_called_up_to_date(team):
    ann, _ = team.agents("ann", "bo")
    head = Path(ann.git("rev-parse", "--absolute-git-dir"), "HEAD")
    head.write_text("1" * 40 + "\n")

    assert status_of(team, "ann")["behind"] == int(team.main.git("rev-list", "--count", "main"))
    assert status_of(team, "bo")["behind"] == 0
