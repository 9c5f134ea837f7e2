"""Bad input gets exit 2 and a message that names the cause, and changes nothing."""

import os
import shutil
import sqlite3

import needs
import pytest
from team import Agent


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["claim", "../x", "-m", "x"], "outside the repository"),
        (["claim", "/etc/passwd", "-m", "x"], "outside the repository"),
        (["claim", ".git/config", "-m", "x"], "git directory"),
        (["claim", "", "-m", "x"], "empty"),
        (["claim", "api.py"], "needs an intent"),
        (["claim", "api.py", "-m", " \x07"], "intent is empty"),
        (["claim", "api.py", "-m", "x" * 5000], "limit"),
        (["claim", "*a" * 40, "-m", "x"], "wildcards"),
        (["claim", "-m", "x"], "name what to claim"),
        (["claim", "api.py", "-m", "x", "--ttl", "soon"], "not a duration"),
        (["claim", "api.py", "-m", "x", "--ttl", "0"], "above zero"),
        (["claim", "api.py", "-m", "x", "--ttl", "nan"], "not a duration"),
        (["claim", "api.py", "-m", "x", "--mode", "mine"], "mine"),
        (["claim", "--release", "--wait"], "does not go with"),
        (["land", "nope"], "no branch"),
        (["land"], "target itself"),
        (["land", "--check", "--base", "nope"], "no commit"),
        (["land", "--timeout", "-1"], "not a duration"),
        (["sem", "init", "--target", "nope"], "no branch"),
        (["sem", "nope"], "nope"),
        (["radar", "--nope"], "--nope"),
    ],
)
def test_arguments(team, argv, cause):
    before = everything(team.main.path)
    result = team.main.try_verb(*argv)
    assert (result.code, result.ok) == (2, False)
    assert cause in result.message
    assert everything(team.main.path) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[gate\n", "line 1"),
        (b"[gate]\nrnu = 'x'\n", "did you mean gate.run"),
        (b"[gates]\n", "did you mean gate"),
        (b"ttl = '1m'\n", "did you mean claims.ttl"),
        (b"[claims]\nttl = 'long'\n", "claims.ttl"),
        (b"[claims]\nenforce = 3\n", "claims.enforce"),
        (b"[gate]\ncopy = ['../secret']\n", "not a path inside"),
        ("[gate]\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_configuration(team, content, cause):
    team.main.commit({".gitsem.toml": content})
    result = team.main.try_claim("api.py")
    assert (result.code, result.reason) == (2, "config")
    assert cause in result.message
    assert not (team.git_dir / "gitsem").exists()


def test_a_configuration_saved_on_windows_reads_the_same(team):
    team.main.commit({".gitsem.toml": b"\xef\xbb\xbf[claims]\r\n\r\nttl = '3H'\r\n"})
    assert "3h left" in team.main.git("claim", "api.py", "-m", "x")


@pytest.mark.parametrize("verb", ["claim", "radar", "plan", "land", "sem"])
def test_outside_a_repository_only_help_works(team, verb):
    nowhere = Agent(team, team.folder / "home")
    assert "not a git repository" in nowhere.try_verb(verb).message
    assert nowhere.try_verb(verb).code == 2
    assert nowhere.git(verb, "-h").startswith(f"usage: git {verb}")


@pytest.mark.installed
def test_an_old_git(team):
    old = team.folder / "old" / "git"
    old.parent.mkdir()
    old.write_text("#!/bin/sh\necho git version 2.34.1\n")
    old.chmod(0o755)
    result = team.main.with_env(PATH=f"{old.parent}:{team.env['PATH']}").run("git-claim")
    assert result.code == 2
    assert "2.39" in result.err and "2.34.1" in result.err


@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.installed
def test_a_read_only_git_directory(team, used_before):
    # Root passes every permission check unless it gives up the capability.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if plain and (not shutil.which("setpriv") or team.main.run(*plain, "true").code):
        needs.missing("root cannot give up its capabilities here")
    if used_before:
        team.main.claim("db.py")
    team.main.succeed("chmod", "-R", "a-w", team.git_dir)
    result = team.main.run(*plain, "git", "claim", "api.py", "-m", "x")
    team.main.succeed("chmod", "-R", "u+w", team.git_dir)
    assert result.code == 2
    assert "read-only" in result.err


@pytest.mark.installed
def test_a_sidecar_from_a_newer_release_is_refused(team):
    team.main.claim("api.py")
    db = sqlite3.connect(team.git_dir / "gitsem" / "state.db")
    db.execute("PRAGMA user_version = 99")
    db.close()
    assert "newer gitsem" in team.main.try_verb("claim").message


def test_a_damaged_sidecar_comes_with_its_repair(team):
    team.main.claim("api.py")
    (team.git_dir / "gitsem" / "state.db").write_bytes(b"rubbish" * 1000)
    result = team.main.try_verb("claim")
    assert (result.code, "damaged" in result.message) == (2, True)
    assert "has been rebuilt" in team.main.try_sh(result.next[0]).out
    assert team.main.claim("api.py").ok
