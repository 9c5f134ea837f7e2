"""The hook before a write."""

import contextlib
import shutil
import sqlite3
import sys

import pytest
from agent_hooks import after, before, hook, naming, stop
from team import SCRIPTS, Agent


def test_warn_denies_a_held_scope_once_and_a_hot_class_always(team):
    team.configure(hot={"migrations": ["db/migrations/"]})
    ann, bo = team.agents("ann", "bo")
    bo.claim("src/", intent='split "the" parser')
    bo.claim("api.py", "--mode", "intent", intent="tidy up")
    database = (team.git_dir / "gitsem/state.db").read_bytes()

    denial = before(ann.within("src"), "app.py")
    for words in ("DENY", "held by bo", r'"split \"the\" parser"', "branch agent/bo"):
        assert words in denial
    assert "git claim app.py -m 'work on agent/ann' --wait" in denial
    assert before(ann, "src/other.py") == before(bo, "src/app.py") == before(ann, "src2/a") == ""
    assert before(ann, "api.py").startswith("gitsem: api.py is being worked on by bo")
    assert before(ann, "api.py") == ""
    assert before(ann, "db/migrations/1.sql").startswith("DENY")
    denial = before(ann, "db/migrations/1.sql")
    assert (team.git_dir / "gitsem/state.db").read_bytes() == database

    assert ann.sh(denial.rpartition("hint:")[2]).code == 0
    assert before(ann, "db/migrations/2.sql") == ""
    assert "held by ann, as a hot class" in before(bo, "db/migrations/3.sql")


def test_strict_denies_every_time_until_the_holder_is_gone(team):
    ann, bo = team.agents("ann", "bo")
    bo.claim("**/*.py")
    assert before(ann, "api.py").startswith("DENY")
    team.configure(claims={"enforce": "strict"})
    (ann.path / "link").symlink_to("api.py")

    assert before(ann, "link").startswith("DENY")
    patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: \x1b\u202e.py\n*** End Patch\n"
    answer = hook(ann, "before", "codex", tool_name="apply_patch", tool_input={"command": patch})
    assert r"\x1b\u202e.py" in answer["hookSpecificOutput"]["permissionDecisionReason"]
    assert "lets it through" in before(ann.with_env(GITSEM_OVERRIDE="1"), "api.py")
    assert before(ann.with_env(GITSEM_HOOK_OFF="1"), "api.py") == ""
    bo.claim("notes/", "--mode", "shared")
    assert "share it with them" in before(ann, "notes/a")
    ann.claim("notes/a", "--mode", "shared")
    assert before(ann, "notes/a") == ""
    assert before(ann, "notes/b").startswith("DENY")
    shutil.rmtree(bo.path)
    assert before(ann, "api.py") == ""
    trail = ann.git("sem", "log")
    assert "GITSEM_OVERRIDE" in trail and "GITSEM_HOOK_OFF" in trail


@pytest.mark.parametrize(
    "opening",
    [
        "#!{plain}",
        "#!{plain} -E",
        "#!/bin/sh\n'''exec' '{spaced}' \"$0\" \"$@\"",
        '#!/bin/sh\n\'\'\'exec\' "{spaced}" "$0" "$@"',
    ],
    ids=["pip", "pipx", "uv", "distlib"],
)
@pytest.mark.installed
def test_the_guard_finds_its_python_however_it_was_installed(team, opening):
    team.agent("bo").claim("api.py")
    (team.folder / "an env").symlink_to(sys.prefix)
    (folder := team.folder / "on path").mkdir()
    (folder / "gitsem-hook").symlink_to(SCRIPTS / "gitsem-hook")
    pythons = {"plain": sys.executable, "spaced": team.folder / "an env/bin/python"}
    (folder / "git-sem").write_text(f"{opening.format(**pythons)}\n\n")  # so no slow way round

    assert "held by bo" in before(team.main, "api.py", executable=folder / "gitsem-hook")


@pytest.mark.thorough
def test_nothing_that_goes_wrong_blocks_the_agent(team):
    team.configure(claims={"enforce": "strict"})
    ann, bo = team.agents("ann", "bo")
    bo.claim("api.py")
    state, big = team.git_dir / "gitsem", "x" * 10_000_000

    for raw in (b"", b"{", b"[]", b"\xff\0", b'{"cwd": 1}', b'{"tool_input": 1}', b"[" * 10**7):
        assert hook(ann, "before", raw=raw) == {}
    for event in ("after", "stop", "start"):
        assert hook(ann, event, raw=big.encode()) == {}
    assert hook(ann, "before", **naming(ann, "db.py", content=big)) == {}
    assert "held by bo" in str(hook(ann, "before", **naming(ann, "api.py", content=big)))
    outside = Agent(team, team.folder / "home")
    assert before(outside, "a") == after(outside, {"a": ""}) == stop(outside) == ""
    outside.git("init", "-q")
    assert after(outside) == ""
    assert not (outside.path / ".git/gitsem").exists()

    with contextlib.closing(sqlite3.connect(state / "state.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert before(ann, "api.py") == after(ann) == ""
    [check] = [c for c in ann.try_verb("sem", "doctor").checks if c["name"] == "guard"]
    assert "failed open 12 times" in check["message"] and "locked" in check["message"]
    (state / "state.db").write_text("not a database" * 100)
    assert before(ann, "api.py") == stop(ann) == ""
    shutil.rmtree(state)
    assert before(ann, "api.py") == ""
    assert not state.exists()
