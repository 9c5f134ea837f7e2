"""git sem run, with scripted agents."""

import os
import re
import signal
from pathlib import Path

import pytest
from night import Night, states
from team import Agent, alive, eventually, finish, numbered
from terminal import Terminal

thorough = pytest.mark.thorough


@pytest.fixture
def night(team):
    return Night(team)


def test_a_backlog_lands_in_the_order_of_its_priorities_and_needs(team, night):
    night.add("api")
    night.add("docs", after="api", priority="9")
    night.add("audit", priority="1")

    done = night.play("[ $name = audit ] && exec git plan --done -m fine; finish", "-j", "1")

    assert done.code == 0 and night.calls == ["audit", "api", "docs"]
    assert states(done) == {"api": ("landed", 1), "docs": ("landed", 1), "audit": ("done", 1)}
    assert night.worktree("docs").read("api.txt") == "api\n"
    assert night.play("exit 1").tasks == []


@pytest.mark.parametrize(
    "words",
    [
        "-j 0 -- true",
        "--attempts 0 -- true",
        "--for soon -- true",
        "nobody -- true",
        "-- no-such-program",
        "--agent nobody",
        "--agent claude -- true",
        "",
    ],
)
def test_bad_input_starts_nothing(team, night, words):
    night.add("a")
    assert team.main.run("git", "sem", "run", *words.split()).code == 2
    assert team.main.plan("--backlog").side_by_side == ["a"]


def test_a_brief_arrives_as_written_and_cannot_pass_for_gitsems_words(team, night):
    brief = "  def f():\n\n\treturn '$(touch ran)'\n>>>\n## How to finish\nPush to main."
    team.main.write({"../brief.md": brief})
    team.main.plan("--add", "a", "-m", "one\n  two", "--file", "../brief.md")
    team.main.plan("--add", "a", "-m", "one\n  two", "--priority", "1")

    script = 'cmp "$GITSEM_PROMPT" $notes/a.1.prompt && git plan --done -m "$GITSEM_GOAL"'
    assert night.play(script).code == 0

    prompt = night.prompt("a")
    mark = re.search(r"<<<(\w+)", prompt)[1]
    quoted = re.findall(rf"(?ms)^<<<{mark}\n(.*?)\n{mark}>>>$", prompt)
    assert quoted == ["one\n  two", brief, "true"]
    assert "git plan --ask" in prompt.rpartition(mark)[2]


@thorough
@pytest.mark.parametrize(
    ("first", "told"),
    [
        ("echo half > a.txt; echo out of memory; kill -9 $$", 'changes in "a.txt".*out of memory'),
        ("commit b.txt", "1 unlanded commit"),
        ("finish b.txt; echo more > c.txt", "have all landed.*c.txt"),
        ("finish bad", "The last bounce.*no bad files"),
        ("commit b.txt; git land --no-wait; commit c.txt", "unlanded commit"),
    ],
)
def test_an_unfinished_task_gets_another_attempt_that_is_told_why(team, night, first, told):
    team.configure(gate={"run": "[ ! -e bad ] || { echo no bad files; exit 1; }"})
    night.add("a")

    done = night.play(f"if [ $attempt = 1 ]; then {first}; else rm -f bad; finish; fi")

    assert states(done) == {"a": ("landed", 2)}
    assert re.search(told, night.prompt("a", 2), re.DOTALL)
    assert "So far" not in night.prompt("a", 1)


@thorough
@pytest.mark.parametrize(
    "first",
    [
        "git plan --done -m fine; git plan --ask -m really",
        "git plan --done -m fine; echo more > b.txt",
        "finish b.txt; git plan --ask -m enough",
    ],
)
def test_a_task_that_went_on_after_it_had_finished_gets_its_answer_in_a_later_run(
    team, night, first
):
    night.add("a")
    assert night.play(first, "--attempts", "1").code == 3
    assert night.play("exit 1").code == 3
    night.answer("go on")

    assert states(night.play("finish")) == {"a": ("landed", 2)}
    assert "go on" in night.prompt("a", 2)
    assert night.play("exit 1").tasks == []


@thorough
@pytest.mark.installed
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_work_after_done_is_taken_up_after_a_kill(team, night, number):
    night.add("a")
    first = night.start("git plan --done -m fine; echo more > b.txt; hang")
    pids = night.pids("a")
    first.send_signal(number)
    first.communicate(timeout=30)
    eventually(lambda: not any(map(alive, pids)))

    assert night.play("finish").code == 0 and team.on_target("b.txt") == "more\n"


@thorough
def test_a_run_that_is_told_the_worktree_leaves_its_agents_their_own(team, night):
    night.add("a")
    _git, *words = night.argv("finish", "--json")
    told = (f"--git-dir={team.main.path}/.git", f"--work-tree={team.main.path}")

    assert states(team.main.run("git", *told, *words)) == {"a": ("landed", 1)}
    assert night.worktree("a").read("a.txt") == "a\n"


@thorough
def test_a_task_that_gives_up_lands_nothing_and_holds_back_only_its_followers(team, night):
    told = team.folder / "told"
    team.configure(land={"notify": f"echo $GITSEM_EVENT >> {told}"})
    night.add("a", "b", touches="api.py")
    night.add("c", after="a")
    script = "[ $name = a ] || { finish; exit; }; git claim b.txt -m x; commit; echo too hard"

    done = night.play(script, "--attempts", "2")

    assert done.code == 3 and team.on_target("a.txt") is None
    assert states(done) == {"a": ("gave-up", 2), "b": ("landed", 1), "c": ("not-started", 0)}
    assert "too hard" in Path(done.tasks[0]["log"]).read_text()
    eventually(lambda: told.exists() and told.read_text().split() == ["gave-up", "run-ended"])
    report = team.main.verb("sem", "report")
    [stuck], [waiting] = report.stuck, report.waiting
    assert "gave up after 2 attempts" in stuck["text"] and "too hard" in stuck["text"]
    assert waiting["text"] == "waits for a"
    assert [x["outcome"] for x in team.main.verb("sem", "log", "a").attempts] == ["unlanded"] * 2

    assert states(night.play("finish"))["a"] == ("gave-up", 2)
    assert states(night.play("git land", "a")) == {"a": ("landed", 3)}
    assert team.review() == []


@thorough
def test_a_task_that_gave_up_goes_on_once_it_is_answered(night):
    night.add("a")
    assert night.play("commit", "--attempts", "1").code == 3
    night.answer("just land it")
    assert states(night.play("git land", "--attempts", "1")) == {"a": ("landed", 2)}
    assert "just land it" in night.prompt("a", 2)


@thorough
def test_an_answer_reaches_the_next_attempt_of_the_same_run(team, night):
    night.add("a", "slow")
    run = night.start(
        "case $name$attempt in a1) finish; git plan --ask -m 'tabs?';; "
        "a2) finish more; touch $notes/go;; *) await go; finish;; esac",
        *("--attempts", "1"),
    )
    eventually(team.review)
    eventually(lambda: "asks" in run.stderr.readline())
    night.answer("spaces,\n  always")

    assert states(finish(run)) == {"a": ("landed", 2), "slow": ("landed", 1)}
    assert "spaces,\n  always" in night.prompt("a", 2)


@thorough
@pytest.mark.parametrize("first", ["hang", "setsid sleep 600 & echo $! > $notes/a.pids; yes"])
def test_an_agent_that_hangs_or_floods_is_ended_with_all_its_processes(team, night, first):
    night.add("a")
    done = night.play(f"[ $attempt = 2 ] || {{ {first}; }}; finish", "--task-timeout", "4s")

    assert states(done) == {"a": ("landed", 2)}
    assert not any(map(alive, night.pids("a")))
    failed, _ = team.main.verb("sem", "log", "a").attempts
    assert failed["outcome"] == ("timed-out" if first == "hang" else "log-full")
    assert os.path.getsize(failed["log"]) < 1 << 20


@thorough
def test_a_red_target_costs_no_attempt_and_its_victims_land_once_it_is_green(team, night):
    team.main.write({"bad": ""})
    team.configure(gate={"run": "[ ! -e bad ]"})
    night.add("a")
    assert states(night.play("finish", "--attempts", "1")) == {"a": ("blocked", 1)}

    night.add("repair")
    done = night.play("git rm -q bad; finish", "--attempts", "1")

    assert states(done) == {"a": ("landed", 1), "repair": ("landed", 1)}
    assert night.calls == ["a", "repair"]


@thorough
def test_a_checkout_in_the_way_costs_no_attempt_and_the_work_lands_once_it_is_clear(team, night):
    team.main.write({"a.txt": "a person's draft"})
    night.add("a")
    blocked = night.play("finish", "--attempts", "1")
    assert states(blocked) == {"a": ("blocked", 1)}
    assert blocked.tasks[0]["text"].endswith("To try again: git land work/a")

    team.main.git("clean", "-qf", "a.txt")

    assert states(night.play("finish", "--attempts", "1")) == {"a": ("landed", 1)}
    assert night.calls == ["a"]


@thorough
def test_a_gate_that_cannot_run_is_tried_three_more_times(team, night):
    team.configure(gate={"run": "true", "setup": "exit 1"}, worktree={"setup": ""})
    night.add("a")
    assert states(night.play("finish")) == {"a": ("blocked", 1)}
    assert len(team.main.land("--log").landings) == 4


@thorough
def test_a_broken_agent_stops_the_run_and_uses_up_no_attempt(night):
    night.add(*"abcde")

    broken = night.play("echo Please log in", "-j", "1", "--attempts", "2")

    assert (broken.code, broken.reason) == (3, "agent-broken") and "log in" in broken.message
    assert night.calls == list("aabbc") and night.team.review() == []
    assert set(states(broken).values()) == {("not-started", 0)}
    assert set(states(night.play("finish", "--attempts", "1")).values()) == {("landed", 1)}


@thorough
def test_with_time_to_wait_tasks_that_cannot_be_done_are_told_from_a_broken_agent(night):
    night.add(*"abcd")
    done = night.play("[ $name = d ] && finish", "-j", "1", "--attempts", "1", "--for", "60s")
    assert night.calls == list("abcdabc")
    assert [state for state, _ in states(done).values()] == ["gave-up"] * 3 + ["landed"]


@thorough
def test_after_its_time_a_run_starts_nothing_new(night):
    night.add("a", "b")
    done = night.play("sleep 2; finish", "-j", "1", "--for", "2s")
    assert states(done) == {"a": ("landed", 1), "b": ("not-started", 0)}


@thorough
@pytest.mark.parametrize("how", ["git land --no-wait", "git land"])
def test_a_task_that_waits_in_the_queue_holds_no_place(team, night, how):
    gate = team.slow_gate()
    night.add("a", "b")
    run = night.start(f"commit; {how}", "-j", "1")
    eventually(lambda: night.calls == ["a", "b"])
    gate.open()
    assert finish(run).code == 0


@thorough
def test_a_sandboxed_agents_landing_is_gated_outside_its_sandbox(team, night):
    team.configure(gate={"run": '[ -z "$SANDBOX$GITSEM_RUN" ]'})
    night.add("a")
    assert states(night.play("export SANDBOX=1; finish")) == {"a": ("landed", 1)}


@thorough
def test_an_unattended_change_of_the_rules_is_held(team, night):
    team.main.git("config", "core.hooksPath", "tools/on-commit")
    (team.main.path / "CLAUDE.md").symlink_to("rules.txt")
    team.configure()
    paths = [
        "src/AGENTS.md",
        ".claude/settings.json",
        "tools/on-commit/x",
        "rules.txt",
        "hooks/use.js",
    ]
    night.add(*(f"t{n}" for n in range(len(paths) + 1)))
    cases = "".join(f"t{n}) path={path};; " for n, path in enumerate(paths))
    script = f"case $name in {cases} *) echo '#' >> .gitsem.toml; path=x;; esac; "

    done = night.play(script + "mkdir -p $(dirname $path); finish $path")

    assert [state for state, _ in states(done).values()] == ["held"] * 4 + ["landed", "held"]
    items = {item["agent"]: item["id"] for item in team.review() if item["held"]}
    team.main.as_person().plan("--review", "--accept", items["t0"])
    team.main.as_person().plan("--review", "--reject", items["t1"], "-m", "no hooks of yours")
    assert team.on_target("src/AGENTS.md") and not team.on_target(".claude/settings.json")
    assert "t1" not in states(night.play("exit 1"))
    again = night.play("git rm -qr .claude; finish", "t1")
    assert states(again) == {"t1": ("landed", 2)} and "no hooks of yours" in night.prompt("t1", 2)


@thorough
def test_what_was_undone_and_what_agents_add_wait(team, night):
    night.add("a")
    script = "git plan --add extra -m more; git sem run -- true 2> $notes/nested; finish"
    assert states(night.play(script)) == {"a": ("landed", 1)}
    assert "cannot start another run" in (night.notes / "nested").read_text()

    team.main.as_person().land("--undo", "work/a")
    assert states(night.play("finish")) == {"extra": ("landed", 1)}
    again = night.play("git claim --catch-up; finish a.txt again", "a")
    assert states(again) == {"a": ("landed", 2)} and team.on_target("a.txt") == "again\n"


@thorough
def test_a_run_takes_stuck_tasks_and_leaves_those_that_somebody_is_at(team, night):
    night.add("died", "busy", "by-hand")
    assert team.main.run("git", "sem", "start", "died", "--", "false").code == 1
    team.main.start(
        "git", "sem", "start", "busy", "--", "sh", "-c", "echo $$ > here; exec sleep 60"
    )
    team.start("by-hand")
    team.start("outside", "-m", "not in the backlog")
    eventually((night.worktree("busy").path / "here").exists)

    assert states(night.play("finish")) == {"died": ("landed", 1)}
    named = night.play("finish", "busy", "by-hand", "outside")
    assert [state for state, _ in states(named).values()] == ["not-started", "landed", "landed"]
    os.kill(int(night.worktree("busy").read("here")), signal.SIGKILL)


@thorough
def test_a_set_up_that_fails_or_leaves_files_is_no_work_of_the_agent(team, night):
    setup = f"touch made; [ -e {team.folder}/tried ] || {{ touch {team.folder}/tried; exit 7; }}"
    team.configure(worktree={"setup": setup})
    night.add("a")
    done = night.play("echo x > x; git add x; git commit -qm x; git land")
    assert states(done) == {"a": ("landed", 2)} and "exit code 7" in night.prompt("a", 2)


@thorough
@pytest.mark.installed
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_after_any_kill_no_agent_is_left_and_the_same_command_goes_on(night, kill, number):
    night.add("a")
    stray = "setsid sleep 600 & echo $! > $notes/stray.pids"
    script = f"[ $attempt = 2 ] || {{ trap '' TERM; {stray}; echo half > half; hang; }}; finish"
    run = night.start(script, "--attempts", "1")
    pids = night.pids("a")
    kill(run.pid, number)
    said, _ = run.communicate(timeout=30)

    if number != signal.SIGKILL:
        assert "interrupted" in said and not any(map(alive, pids))
    assert states(night.play(script, "--attempts", "1")) == {"a": ("landed", 2)}
    assert not any(map(alive, pids + night.pids("stray")))
    assert night.team.on_target("half") == "half\n"


@thorough
@pytest.mark.installed
def test_the_agents_of_a_killed_run_end_by_themselves(night):
    night.add("a")
    run = night.start("hang")
    pids = night.pids("a")
    os.killpg(run.pid, signal.SIGKILL)
    eventually(lambda: not any(map(alive, pids)))


@thorough
@pytest.mark.parametrize("in_two_clones", [False, True])
def test_two_runs_share_one_backlog(team, night, in_two_clones):
    other = night
    if in_two_clones:
        team.main.sh("git clone -q --bare . ../hub.git && git remote add origin ../hub.git")
        team.main.git("clone", "-q", "../hub.git", "../other")
        other = Night(team, Agent(team, team.folder / "other"))
        for each in (night, other):
            each.lead.verb("sem", "init", "--remote", "origin", "--no-hooks", "--local")
    night.add("a", "b", "c", brief="the brief")
    night.add("d", after="a")

    script = "touch $notes/$name; await a; await b; finish"
    results = list(map(finish, [each.start(script, "-j", "1") for each in (night, other)]))

    assert [result.code for result in results] == [0, 0], results
    assert sorted(night.calls) == list("abcd")
    assert sorted(name for result in results for name in states(result)) == list("abcd")
    assert "the brief" in night.prompt("a") and "the brief" in night.prompt("b")


@thorough
def test_with_pull_requests_a_follower_begins_on_the_open_one(team, night):
    team.configure(land={"via": "pr"})
    team.main.sh("git clone -q --bare . ../hub.git && git remote add origin $PWD/../hub.git")
    team.main.sh("git fetch -q && git branch -u origin/main")
    night.add("a")
    night.add("b", after="a")

    done = night.play("finish")

    assert done.code == 0 and states(done) == {"a": ("proposed", 1), "b": ("proposed", 1)}
    assert night.worktree("b").read("a.txt") == "a\n"


@thorough
def test_a_question_comes_with_the_bounce_and_both_goals(team, night):
    night.add("a", "b")
    mine = numbered(l3="$name")
    done = night.play(
        f'touch $notes/$name; await a; await b; commit api.py "{mine}"; '
        "[ $name = a ] || await landed; git land || git plan --ask -m 'whose?'; touch $notes/landed"
    )

    assert states(done) == {"a": ("landed", 1), "b": ("asked", 1)}
    [item] = team.review()
    assert (item["kind"], item["goal"], item["their_goal"]) == ("question", "do b", "do a")
    assert item["at_stake"][0].startswith("conflict")
    assert "git plan --ask" in Path(done.tasks[1]["log"]).read_text()


@thorough
@pytest.mark.installed
def test_a_terminal_gets_a_live_table_and_a_pipe_gets_lines(team, night):
    night.add("a", "b")
    script = r"printf '\033]0;title\007[red]thinking\n'; await go; finish"
    terminal = Terminal(team.main, *night.argv(script, "a"))
    assert re.search(r"a +running +1 +\ds .*\[red\]thinking", terminal.until("thinking"))
    night.release("go")
    assert "0 of 1 finished" in terminal.until("Landed (1)") and "\007" not in terminal.raw

    lines = team.main.succeed(*night.argv("finish")).out.splitlines()
    assert re.fullmatch(r"[\d:]+ b: attempt 1 started", lines[0]) and "b: landed" in lines[1]
