"""What `git radar` says about worktrees, and how it says it."""

import os
import shutil

import pytest
from team import Agent, Team, eventually, finish, numbered


def verdicts(result):
    """{"ann bo": (status, paths)}, with "main" for the target."""
    assert result.code == (3 if result.conflicts else 0), result
    return {
        " ".join(sorted([c["a"], c["b"] or "main"])): (c["status"], c["paths"])
        for c in result.conflicts
    }


def overlaps(result):
    return {" ".join(sorted([o["a"], o["b"]])): o["paths"] for o in result.overlaps}


def skipped(result):
    return {entry["agent"]: entry["reason"] for entry in result.skipped}


def at_odds(team, path="api.py"):
    ann, bo = team.agents("ann", "bo")
    ann.write({path: numbered(l3="by ann")})
    bo.write({path: numbered(l3="by bo")})
    return ann, bo


CLASH = {"ann bo": ("TEXTUAL", ["api.py"])}


def test_uncommitted_edits_to_one_line_conflict_until_one_is_withdrawn(team):
    ann, bo = at_odds(team)
    result = ann.within("src").radar()
    assert verdicts(result) == CLASH
    assert (result.ok, result.reason, result.next) == (False, "conflict", ["git radar --diff"])
    listed = {w["agent"]: (w["path"], w["branch"], w["stable"]) for w in result.worktrees}
    assert listed["bo"] == (str(bo.path), "agent/bo", True)

    bo.write({"api.py": numbered(l20="by bo")})
    result = ann.radar()
    assert (result.ok, verdicts(result), overlaps(result)) == (True, {}, {"ann bo": ["api.py"]})


@pytest.mark.parametrize(
    ("anns", "bos", "status", "paths"),
    [
        ("echo a >new", "echo b >new", "TEXTUAL", ["new"]),
        ("rm api.py", "echo b >>api.py", "STRUCTURAL", ["api.py"]),
        ("mv src/app.py a", "mv src/app.py b", "STRUCTURAL", ["a", "b", "src/app.py"]),
        ("echo a >x", "mkdir x; echo b >x/y", "STRUCTURAL", ["x"]),
        ("mv src lib", "echo b >src/new", "STRUCTURAL", ["lib/new"]),
        (r"printf 'a\0' >api.py", r"printf 'b\0' >api.py", "STRUCTURAL", ["api.py"]),
        ("echo a >x; chmod +x x", "echo a >x", "STRUCTURAL", ["x"]),
        ("ln -s a x", "ln -s b x", "STRUCTURAL", ["x"]),
        ("echo a | tee a b c d e f g h i j", "echo b | tee a b c d e f g h i j", "TEXTUAL", 10),
        ("echo a | tee a b c d e f g h i j k", "echo b | tee a b c d e f g h i j k", "HEAVY", 11),
    ],
)
def test_each_kind_of_conflict_gets_its_status(team, anns, bos, status, paths):
    ann, bo = team.agents("ann", "bo")
    ann.sh(anns)
    bo.sh(bos)
    expected = paths if isinstance(paths, list) else list("abcdefghijk"[:paths])
    assert verdicts(ann.radar()) == {"ann bo": (status, expected)}


def test_a_submodule_conflict_does_not_garble_the_pairs_after_it(team):
    def point(agent, digit):
        agent.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},sub")

    (team.main.path / "sub").mkdir()
    point(team.main, "1")
    team.main.git("commit", "-qm", "Add a submodule")
    ann, bo, cy = team.agents("ann", "bo", "cy")
    point(ann, "2")
    point(bo, "3")
    bo.write({"api.py": numbered(l3="bo")})
    cy.write({"api.py": numbered(l3="cy")})
    assert verdicts(ann.radar()) == {
        "ann bo": ("STRUCTURAL", ["sub"]),
        "bo cy": ("TEXTUAL", ["api.py"]),
    }


def test_a_clean_pair_does_not_hide_the_kind_of_the_next_conflict(team):
    ann, bo, cy = team.agents("ann", "bo", "cy")
    ann.write({"api.py": numbered(l3="ann"), "db.py": None})
    bo.write({"api.py": numbered(l20="bo")})
    cy.write({"db.py": numbered(l3="cy")})
    assert verdicts(ann.radar()) == {"ann cy": ("STRUCTURAL", ["db.py"])}


def test_a_conflict_with_the_target_is_not_charged_to_a_peer_who_is_up_to_date(team):
    ann = team.agent("ann")
    ann.write({"api.py": numbered(l3="ann")})
    team.main.commit({"api.py": numbered(l3="main")}, "Change the third line")
    bo, cy, di = team.agents("bo", "cy", "di")
    bo.write({"db.py": "elsewhere"})
    cy.write({"api.py": numbered(l3="main", l20="cy")})
    di.write({"api.py": numbered(l3="di")})

    result = ann.radar()
    assert verdicts(result) == {
        "ann main": ("TEXTUAL", ["api.py"]),
        "ann di": ("TEXTUAL", ["api.py"]),
    }
    assert result.conflicts[0]["b_intent"] == "Change the third line"
    assert "git rebase --autostash main" in result.next


def test_deleting_what_a_newer_peer_edits_is_charged_to_both(team):
    ann = team.agent("ann")
    ann.write({"api.py": None})
    team.main.commit({"api.py": numbered(l3="main")})
    team.agent("bo").write({"api.py": numbered(l3="main", l20="bo")})
    deleted = ("STRUCTURAL", ["api.py"])
    assert verdicts(ann.radar()) == {"ann main": deleted, "ann bo": deleted}


def test_work_that_landed_as_a_copy_does_not_conflict_with_what_builds_on_it(team):
    team.agent("ann").commit({"api.py": numbered(l3="ann")}, "The original")
    team.main.commit({"api.py": numbered(l3="ann")}, "The copy")
    team.agent("bo").write({"api.py": numbered(l3="improved")})
    assert verdicts(team.main.radar()) == {}


def test_edits_meet_across_a_rename_on_the_target(team):
    ann = team.agent("ann")
    ann.write({"api.py": numbered(l3="ann")})
    team.main.commit({"api.py": None, "web.py": numbered()})
    team.agent("bo").write({"web.py": numbered(l3="bo")})
    assert verdicts(ann.radar("--mine")) == {"ann bo": ("TEXTUAL", ["web.py"])}


def test_stacked_branches_are_measured_from_where_they_part(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": numbered(l3="shared")})
    bo.git("merge", "agent/ann")
    ann.write({"a": "a"})
    bo.write({"b": "b"})
    result = ann.radar()
    assert (verdicts(result), overlaps(result)) == ({}, {})

    ann.write({"api.py": numbered(l3="further")})
    bo.write({"api.py": numbered()})  # the same as on the target
    assert verdicts(ann.radar()) == CLASH


def landed_but_left_behind(team):
    """ann has changed line 5 and landed it; that took a rebase, and her branch is as it was."""
    ann = team.agent("ann")
    source = ann.commit({"api.py": numbered(l5="first")})
    team.main.commit({"db.py": numbered(l3="main")})
    ann.write({"draft": "keeps the branch from being moved"})
    assert ann.land().ok
    ann.write({"draft": None})
    assert ann.head() == source != team.tip()
    return ann, source


def test_nobody_conflicts_with_their_own_landed_work(team):
    ann, _ = landed_but_left_behind(team)
    for content in ("second", "third"):
        ann.write({"api.py": numbered(l5=content)})
        assert verdicts(ann.radar("--mine")) == {}
        ann.commit({})
        assert verdicts(ann.radar()) == {}
        assert ann.land("--no-wait").ok
        eventually(lambda: team.on_target("api.py") == ann.read("api.py"))


def test_what_has_landed_is_not_held_against_a_peer(team):
    old = team.agent("old")
    old.write({"api.py": numbered(l5="old")})
    ann, _ = landed_but_left_behind(team)
    team.agent("new").write({"api.py": numbered(l5="first", l20="new")})
    ann.write({"other": "work"})
    result = ann.radar("--mine")
    assert (verdicts(result), overlaps(result)) == ({}, {})

    ann.write({"api.py": numbered(l5="second")})
    result = ann.radar("--mine")
    assert verdicts(result) == {"ann old": ("TEXTUAL", ["api.py"])}
    assert overlaps(result) == {"ann new": ["api.py"]}


def test_taking_back_landed_work_meets_a_peer_who_builds_on_it(team):
    ann, _ = landed_but_left_behind(team)
    ann.write({"api.py": numbered()})
    team.agent("bo").write({"api.py": numbered(l5="bo")})
    assert verdicts(ann.radar()) == CLASH


def test_a_deletion_after_a_landing_meets_a_peer_who_edits_the_file(team):
    ann, _ = landed_but_left_behind(team)
    ann.write({"db.py": None})
    team.agent("bo").write({"db.py": numbered(l3="main", l20="bo")})
    deleted = ("STRUCTURAL", ["db.py"])
    assert verdicts(ann.radar()) == {"ann main": deleted, "ann bo": deleted}


def test_branches_stacked_on_landed_work_are_measured_from_where_they_part(team):
    ann, _ = landed_but_left_behind(team)
    bo = team.agent("bo")
    bo.git("reset", "--hard", ann.commit({"api.py": numbered(l5="shared")}))
    bo.write({"api.py": numbered(l5="further")})
    result = ann.radar()
    assert (verdicts(result), overlaps(result)) == ({}, {})


@pytest.mark.parametrize("committed", [True, False])
def test_the_way_to_catch_up_leaves_landed_commits_behind(team, committed):
    ann, source = landed_but_left_behind(team)
    (ann.commit if committed else ann.write)({"api.py": numbered(l5="2"), "db.py": "ann"})
    result = ann.radar("--mine", "--diff")
    assert verdicts(result) == {"ann main": ("TEXTUAL", ["db.py"])}
    assert "+main" in result.conflicts[0]["diff"][0]["b"]
    assert result.next == [f"git rebase --onto main {source}" + " --autostash" * (not committed)]
    assert ann.try_sh(result.next[0]).code == (1 if committed else 0)
    assert ann.git("diff", "--name-only", "--diff-filter=U") == "db.py"


def test_landed_work_costs_a_repeated_scan_no_git_process(team):
    def processes():
        trace = team.folder / "trace"
        trace.write_text("")
        ann.radar()
        assert ann.with_env(GIT_TRACE=str(trace)).radar().ok
        return trace.read_text().count("built-in: git")

    ann, source = landed_but_left_behind(team)
    ann.commit({"api.py": numbered(l5="second")})
    team.agent("bo").commit({"api.py": numbered(l5="first", l20="bo")})
    left_behind = processes()
    ann.git("rebase", "--onto", "main", source)
    assert left_behind == processes() > 0


def test_a_pair_that_git_cannot_merge_does_not_cost_the_cache(team):
    team.main.commit({".gitattributes": "api.py merge=undefined\n"})
    team.main.git("config", "merge.undefined.name", "a driver without a command")
    ann, _ = at_odds(team)
    ann.radar()
    (witness := team.git_dir / "gitsem/radar/witness").touch()
    for content in ("by ann", "again"):
        ann.write({"api.py": numbered(l3=content)})
        assert skipped(ann.radar())["ann"].startswith("not compared with bo")
        assert witness.exists()


def test_a_worktree_is_unstable_for_as_long_as_it_is_being_written_to(team):
    ann, bo = team.agents("ann", "bo")
    asked, done = team.folder / "asked", team.folder / "done"
    for pipe in (asked, done):
        os.mkfifo(pipe)
    # The filter changes nothing. It holds each build until the writer has written once more.
    team.main.git("config", "filter.pace.clean", f"cat; echo >{asked}; read _ <{done}")
    ann.write({".gitattributes": "paced filter=pace\n", "paced": "x", "log": ""})
    writer = ann.start("sh", "-c", f"while read _ <{asked}; do echo x >>log; echo >{done}; done")
    assert verdicts(bo.radar("--mine")) == {"ann bo": ("UNSTABLE", [])}

    writer.kill()
    team.main.git("config", "--unset", "filter.pace.clean")
    assert verdicts(bo.radar("--mine")) == {}


def test_mine_leaves_out_other_peoples_conflicts(team):
    _, bo = at_odds(team)
    assert verdicts(team.agent("cy").radar("--mine")) == {}
    assert [(c["a"], c["b"]) for c in bo.radar("--mine").conflicts] == [("bo", "ann")]


def test_a_reader_sees_who_why_and_both_sides_hunks(team):
    ann, bo = team.agents("ann", "bo")
    ann.write({"api.py": numbered(l3="by ann", l25="far away")})
    bo.commit({"api.py": None, "web.py": numbered(l3="by \x1b[2Jbo")}, 'Rename the "api"')
    team.main.git("config", "diff.external", "false")

    result = ann.run("git", "radar", "--diff")
    assert result.code == 3
    assert "TEXTUAL ann (agent/ann) and bo (agent/bo): web.py" in result.out
    assert 'bo\'s intent: "Rename the \\"api\\""' in result.out
    assert "+by ann" in result.out and "+by \\x1b[2Jbo" in result.out
    assert "far away" not in result.out
    assert "radar: 1 conflict" in result.err


def test_a_long_diff_is_cut_short(team):
    ann, bo = team.agents("ann", "bo")
    ann.write({"new": numbered(5000)})
    bo.write({"new": "x" * 100_000})
    assert len(ann.run("git", "radar", "--diff").out) < 3000


def test_every_pair_with_a_worktree_in_mid_rebase_is_unstable(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": numbered(l3="ann")})
    team.main.commit({"api.py": numbered(l3="main")})
    assert ann.run("git", "rebase", "main").code == 1

    result = bo.radar()
    assert verdicts(result) == {f"ann {b}": ("UNSTABLE", []) for b in ("bo", "main", "project")}
    assert [w["agent"] for w in result.worktrees if not w["stable"]] == ["ann"]
    assert bo.run("git", "radar").out == "UNSTABLE ann (agent/ann): a rebase is in progress\n"


def test_builds_that_differ_are_unstable_every_time(team):
    ann = team.agent("ann")
    team.main.git("config", "filter.fickle.clean", "cat; echo $$")
    ann.write({".gitattributes": "new filter=fickle\n", "new": "x"})
    for _ in range(2):
        assert verdicts(ann.radar())["ann main"] == ("UNSTABLE", [])


def test_what_cannot_be_compared_is_named_and_the_rest_is_still_compared(team):
    ann, _ = at_odds(team)
    gone, unborn, alien, broken = team.agents("gone", "unborn", "alien", "broken")
    shutil.rmtree(gone.path)
    unborn.git("checkout", "-q", "--orphan", "fresh")
    alien.git("checkout", "-q", "--orphan", "pages")
    alien.commit({"index.html": "hello"})
    (team.git_dir / "worktrees/broken/index").write_bytes(b"not an index" * 9)

    result = ann.radar()
    assert verdicts(result) == CLASH
    reasons = skipped(result)
    assert reasons.pop("broken").startswith("it cannot be read")
    assert reasons == {
        "gone": "its folder is gone",
        "unborn": "it has no commit yet",
        "alien": "its history is unrelated to main",
    }
    assert "nothing to compare" in broken.run("git", "radar", "--mine").out


def test_a_repository_without_commits_has_nothing_to_compare(team):
    team.main.git("init", "-q", team.folder / "empty")
    result = Agent(team, team.folder / "empty").radar()
    assert (result.code, skipped(result)) == (0, {"empty": "it has no commit yet"})


def test_the_targets_merge_attributes_decide_from_every_worktree(team):
    ann, bo = at_odds(team, "src/CHANGES")
    ann.write({".gitattributes": "CHANGES merge=union\n"})
    assert verdicts(ann.radar()) == {"ann bo": ("TEXTUAL", ["src/CHANGES"])}
    team.main.commit({"src/.gitattributes": "CHANGES merge=union\n"})
    assert verdicts(bo.radar()) == {}


def test_a_merge_driver_runs_outside_everybodys_worktree(team):
    driver = f'echo chatter; pwd >{team.folder}/ran; cp "$2" "$1"'
    team.main.commit({".gitattributes": "api.py merge=theirs\n", "driver.sh": driver})
    ann, _ = at_odds(team)
    assert verdicts(ann.radar()) == CLASH
    team.main.git("config", "merge.theirs.driver", "sh driver.sh %A %B")
    result = ann.radar()
    assert (verdicts(result), overlaps(result)) == ({}, {"ann bo": ["api.py"]})
    assert (team.folder / "ran").read_text().startswith(str(team.git_dir / "gitsem"))


def test_odd_file_names_come_through_as_they_are(team):
    names = ["with space", "new\nline", "-dash", "*", ":(top)x", '"quoted"', "tab\there", "é"]
    if os.uname().sysname != "Darwin":  # its file system takes only UTF-8
        names.append(os.fsdecode(b"latin\xe9"))
    ann, bo = team.agents("ann", "bo")
    ann.write(dict.fromkeys(names, "ann\n"))
    bo.write(dict.fromkeys(names, "bo\n"))
    result = ann.radar("--diff")
    assert verdicts(result) == {"ann bo": ("TEXTUAL", sorted(names))}
    assert [d["b"].count("+bo") for d in result.conflicts[0]["diff"]] == [1] * len(names)
    assert "new\\nline" in ann.run("git", "radar", "--diff").out


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_repository_formats_work(team, option):
    if team.main.run("git", "init", option, team.folder / "probe").code:
        pytest.skip(f"this git has no {option}")
    (folder := team.folder / "odd: folder").mkdir()
    other = Team(folder, option)
    ann, _ = at_odds(other)
    ann.write({"db.py": None})
    other.main.commit({"new": "the target moves"})
    assert verdicts(ann.radar()) == CLASH


def test_worktrees_of_a_bare_repository_work(team):
    team.main.git("clone", "-q", "--bare", ".", team.folder / "bare.git")
    team.main = Agent(team, team.folder / "bare.git")
    at_odds(team)
    assert verdicts(team.main.radar()) == CLASH
    assert team.main.try_radar("--mine").code == 2


def test_a_broken_configuration_does_not_stop_the_radar(team):
    team.main.commit({".gitsem.toml": "[broken"})
    ann, _ = at_odds(team)
    assert verdicts(ann.radar()) == CLASH


def test_radars_can_run_at_once(team):
    team.main.commit({".gitattributes": "*.md merge=union\n"})
    agents = at_odds(team)
    running = [agent.start("git", "radar", "--json") for agent in agents * 3]
    assert [verdicts(finish(process)) for process in running] == [CLASH] * 6


def test_a_cached_snapshot_that_gc_has_broken_is_built_again(team):
    ann, bo = at_odds(team)
    ann.git("hash-object", "-w", "api.py")  # now the radar's store need not hold it
    assert verdicts(ann.radar()) == CLASH
    ann.git("gc", "-q", "--prune=now")
    bo.write({"api.py": numbered(l3="by bo, again")})
    result = ann.radar()
    assert (verdicts(result), result.skipped) == (CLASH, [])


def test_a_damaged_cache_is_ignored(team):
    ann, _ = at_odds(team)
    ann.radar()
    (team.git_dir / "gitsem/radar/cache.json").write_text('["cut sho')
    assert verdicts(ann.radar()) == CLASH


@pytest.mark.installed
def test_an_overgrown_store_is_emptied(team):
    ann, _ = at_odds(team)
    ballast = team.git_dir / "gitsem/radar/objects/ballast"
    ballast.parent.mkdir(parents=True)
    with ballast.open("wb") as file:
        file.truncate(300 << 20)
    assert verdicts(ann.radar()) == CLASH
    assert not ballast.exists()


def test_large_files_are_compared_without_being_stored(team):
    ann, bo, cy = team.agents("ann", "bo", "cy")
    for agent, start in ((ann, b"same"), (bo, b"same"), (cy, b"other")):
        agent.write({"data": start + bytes(17 << 20)})
    different = dict.fromkeys(["ann cy", "bo cy"], ("STRUCTURAL", ["data"]))

    result = ann.radar()
    assert verdicts(result) == different
    assert [w["large"] for w in result.worktrees] == [[], ["data"], ["data"], ["data"]]
    store = ann.with_env(GIT_OBJECT_DIRECTORY=str(team.git_dir / "gitsem/radar/objects"))
    sizes = store.git("cat-file", "--batch-all-objects", "--batch-check=%(objectsize)")
    assert max(map(int, sizes.split())) < 1000

    bo.commit({})
    assert verdicts(ann.radar()) == different


def test_a_worktree_with_an_absurd_volume_of_changes_is_skipped_by_name(team):
    ann = team.agent("ann")
    for number in range(17):
        with (ann.path / f"part{number}").open("wb") as file:
            file.truncate(16 << 20)
    assert skipped(ann.radar()) == {"ann": "it has 272 MiB of unstaged files; the limit is 256 MiB"}


@pytest.mark.parametrize("index_locked", [False, True])
def test_nothing_of_the_users_is_touched(team, index_locked):
    team.main.git("config", "core.splitIndex", "true")
    team.main.git("config", "splitIndex.sharedIndexExpire", "now")
    ann, bo = at_odds(team)
    ann.git("add", "api.py")
    bo.write({"new": "untracked", "db.py": None})
    os.utime(ann.path / "db.py", (1, 1))  # plain `git status` would now refresh the index
    hook = team.git_dir / "hooks/post-index-change"
    hook.write_text(f"#!/bin/sh\ntouch {team.folder}/hook-ran\n")
    hook.chmod(0o755)
    if index_locked:
        (team.git_dir / "worktrees/bo/index.lock").write_text("held")

    def everything():
        return {
            # Git renews the time of an object or a shared index that it reuses.
            path: (path.read_bytes(), path.name.isalpha() and path.stat().st_mtime_ns)
            for path in team.folder.rglob("*")
            if path.is_file() and not path.is_relative_to(team.git_dir / "gitsem")
        }

    before = everything()
    assert verdicts(ann.radar("--diff")) == CLASH
    assert everything() == before


@pytest.mark.needs("git-lfs")
def test_lfs_keeps_no_copy_of_what_the_radar_saw(team):
    team.main.git("lfs", "install", "--local")
    team.main.commit({".gitattributes": "api.py filter=lfs -text\n", "api.py": "first"})
    ann, _ = at_odds(team)
    before = sorted((team.git_dir / "lfs/objects").rglob("*"))
    assert list(verdicts(ann.radar())) == ["ann bo"]
    assert sorted((team.git_dir / "lfs/objects").rglob("*")) == before
    assert not list((team.git_dir / "gitsem").rglob("lfs"))
