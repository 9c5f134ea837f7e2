"""The guard's fast path only ever agrees with the write policy, and a real install takes it."""

import json
import random
from collections import Counter

import pytest
from agent_hooks import before
from releases import Installation
from team import ROOT

from gitsem.claims import grant, holding, write_policy
from gitsem.claims.leases import Mode
from gitsem.claims.scopes import Scope
from gitsem.guard import fast_path, payloads, slow_path
from gitsem.guard.dialects import PROGRAMS
from gitsem.guard.paths import WorktreePaths
from gitsem.guard.payloads import Call
from gitsem.install.agents import programs
from gitsem.store.session import Session

CLAIMED = ["src/", "src/a.py", "src/a.py::f", "src/a.py::C", "**/*.md", "SRC/b.py", "db/1.sql"]
WRITTEN = ["src/a.py", "src/a.py::f", "src/a.py::C.m", "src/b.py", "doc/a.md", "db/2.sql", "c.txt"]


@pytest.mark.thorough
@pytest.mark.parametrize("enforce", ["warn", "strict"])
@pytest.mark.parametrize("ignore_case", ["false", "true"])
def test_the_fast_path_allows_nothing_that_the_policy_refuses(team, enforce, ignore_case):
    team.configure(claims={"enforce": enforce}, hot={"migrations": ["db/"]})
    team.main.git("config", "core.ignorecase", ignore_case)
    folders = [str(agent.path) for agent in team.agents("ann", "bo", "cy")]
    sessions = [Session(folder) for folder in folders]
    for session in sessions:
        session.record_worktrees()
    chance, seen = random.Random(f"{enforce} {ignore_case}"), Counter()

    for _ in range(40):
        claimant = chance.choice(sessions)
        if chance.random() < 0.25:
            holding.release(claimant, [])
        else:
            scope, mode = Scope.of_pattern(chance.choice(CLAIMED)), chance.choice(list(Mode))
            grant.claim(claimant, grant.Request([scope], "work", mode))

        folder, writer = chance.choice(list(zip(folders, sessions, strict=True)))
        worktree = WorktreePaths(folder)
        for text in WRITTEN:
            is_quiet = fast_path.is_quiet(worktree, [Scope(text)])
            found = write_policy.obstacles(writer, [Scope(text)])
            is_refused = write_policy.decide(found, writer.config, was_warned=True).is_refused
            assert not (is_quiet and is_refused), text
            seen[is_quiet, is_refused] += 1

        # Nor does it swallow a first warning. This also leaves warnings for later rounds.
        scopes = [Scope(chance.choice(WRITTEN))]
        is_quiet = fast_path.is_quiet(worktree, scopes)
        ruling = slow_path.rule(worktree, scopes, Call("claude", {"cwd": folder}))
        assert not is_quiet or ruling == (False, []), scopes

    assert seen[True, False] > 10 and seen[False, True] > 10


@pytest.mark.installed
def test_a_copy_in_site_packages_answers_a_free_write_without_git(team):
    installation = Installation(team.folder / "env")
    installation.install(ROOT)
    ann, bo = team.agents("ann", "bo")
    bo.claim("api.py")
    hook = installation.bin / "gitsem-hook"
    assert "held by bo" in before(ann, "api.py", executable=hook)

    # Every slower way either starts git-sem or imports the slow path.
    script = installation.bin / "git-sem"
    script.write_text(script.read_text().splitlines()[0] + "\nraise SystemExit(9)\n")
    (installation.package / "guard/slow_path.py").write_text("raise SystemExit(9)\n")

    assert before(ann, "db.py", executable=hook) == ""


def test_every_program_that_can_be_installed_has_a_dialect():
    assert programs.PROGRAMS.keys() == PROGRAMS.keys()


def test_payloads_are_read_as_this_pythons_json_module_reads_them():
    """The guard uses json's private scanner, whose needs change between versions of Python."""
    raw = rb'{"a": [1, -2.5, true, null, {"b": "\u00e9\n"}], "c": []}'
    assert payloads.loads(raw) == json.loads(raw)
