"""Landing and catching up in checkouts that are moved, copied, or hold more than plain files."""

import shlex
import shutil

import pytest
from team import Agent, Team, numbered

from gitsem.git.repo import Repo
from gitsem.git.working_tree.obstacles import in_the_way


@pytest.fixture
def reftable(team):
    if team.main.run("git", "init", "--ref-format=reftable", team.folder / "probe").code:
        pytest.skip("this git has no reftable")
    (team.folder / "reftable").mkdir()
    made = Team(team.folder / "reftable", "--ref-format=reftable")
    yield made
    made.stop_processes()


def hinted(result, word):
    """The hinted command that has this word in it."""
    lines = (line.removeprefix("hint:").strip() for line in (result.out + result.err).splitlines())
    return shlex.split(next(line for line in lines if line.startswith("git ") and word in line))


def add_submodule(team):
    """`lib`, which ignores *.log and has a submodule `deep` of its own."""
    team.main.git("config", "--global", "protocol.file.allow", "always")
    deep, lib = Agent(team, team.folder / "deep"), Agent(team, team.folder / "lib")
    for source in (deep, lib):
        team.main.git("init", "-q", source.path)
        source.commit({"file": "1\n", ".gitignore": "*.log\n"})
    for outer, inner in ((lib, deep), (team.main, lib)):
        outer.git("submodule", "add", "-q", inner.path, inner.path.name)
        outer.commit({})
    team.main.git("submodule", "update", "-q", "--init", "--recursive")
    team.mark()


def replace_submodule(agent):
    agent.git("rm", "-q", "lib")
    return agent.commit({"lib": "now a file"})


def test_every_kind_of_work_in_a_submodule_is_in_the_way(team):
    add_submodule(team)
    old, new = team.tip(), replace_submodule(team.agent("ann"))
    main, lib, saved = Repo(str(team.main.path)).here, team.main.path / "lib", team.folder / "saved"
    shutil.copytree(lib, saved)
    for script, expected in [
        ("true", []),
        ("echo x >> lib/file", ["lib/file"]),
        ("echo x > lib/new", ["lib/new"]),
        ("echo x > lib/a.log", ["lib/a.log"]),
        ("echo x > lib/deep/a.log", ["lib/deep/a.log"]),
        ("rm lib/.git && git init -q lib", ["lib/.git"]),
        ("rm -r lib && mkdir lib && echo x > lib/notes", ["lib/notes"]),
        ("rm -r lib && echo x > lib", ["lib"]),
        ("cd lib && git update-index --assume-unchanged file && echo x > file", ["lib/file"]),
    ]:
        assert team.main.sh(script).code == 0
        assert in_the_way(main, old, new) == expected, script
        team.main.succeed("rm", "-rf", lib)
        shutil.copytree(saved, lib)


def test_a_submodule_is_replaced_only_once_it_holds_no_work(team):
    add_submodule(team)
    ann = team.agent("ann")
    replace_submodule(ann)
    team.main.write({"lib/new": "precious"})
    assert ann.try_land().reason == "checkout"
    assert team.target_unmoved() and team.main.read("lib/new") == "precious"
    team.main.write({"lib/new": None})
    assert ann.land().ok and team.main.read("lib") == "now a file"


def test_catching_up_keeps_work_in_a_submodule(team):
    add_submodule(team)
    ann = team.agent("ann")
    ann.git("submodule", "update", "-q", "--init")
    ann.write({"lib/file": "precious"})
    replace_submodule(team.main)
    assert "lib/file" in ann.run("git", "claim", "--catch-up").err
    assert (ann.head(), ann.read("lib/file")) == (team.marked, "precious")


@pytest.mark.parametrize("store", ["store.git", "store/.git"])
def test_a_checkout_with_a_separate_git_dir_follows_once_it_is_known(team, store):
    (team.folder / "store").mkdir()
    team.main.git("init", "-q", "--separate-git-dir", team.folder / store)
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    team.main.git("sem", "status")
    team.main = Agent(team, team.main.path.rename(team.folder / "moved"))
    bounced = ann.run("git", "land")
    assert bounced.code == 3 and team.target_unmoved()
    team.main.succeed(*hinted(bounced, "sem"))
    assert ann.land().ok
    assert (team.main.read("api.py"), team.main.git("status", "-s")) == ("v2", "")


def test_a_checkout_that_only_core_worktree_names_follows(team):
    store = team.git_dir.rename(team.folder / "store.git")
    team.main = team.main.with_env(GIT_DIR=str(store))
    team.main.git("config", "core.worktree", team.main.path)
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    team.main.git("sem", "status")
    assert ann.land().ok
    assert (team.main.read("api.py"), team.main.git("status", "-s")) == ("v2", "")


def target_in_a_linked_worktree(team):
    team.main.git("switch", "-qc", "other")
    team.main.git("worktree", "add", "-q", team.folder / "trunk", "main")
    return Agent(team, team.folder / "trunk")


def test_a_moved_checkout_bounces_until_it_is_repaired(team):
    trunk, ann = target_in_a_linked_worktree(team), team.agent("ann")
    ann.commit({"api.py": "v2"})
    moved = Agent(team, trunk.path.rename(team.folder / "moved"))
    bounced = ann.run("git", "land")
    assert bounced.code == 3 and team.target_unmoved()
    moved.succeed(*hinted(bounced, "repair"))
    assert ann.land().ok and moved.read("api.py") == "v2"


def test_a_copy_of_the_repository_leaves_the_originals_checkouts_alone(team):
    trunk = target_in_a_linked_worktree(team)
    copy = Agent(team, shutil.copytree(team.main.path, team.folder / "copy"))
    tip = copy.commit({"api.py": "v2"})
    bounced = copy.run("git", "land")
    assert bounced.code == 3 and "worktree repair" not in bounced.err
    copy.succeed(*hinted(bounced, "update-ref"))
    assert copy.land().ok and copy.git("rev-parse", "main") == tip
    assert (trunk.read("api.py"), trunk.git("branch", "--show-current")) == (numbered(), "main")


def test_claims_outlive_a_move_of_the_repository(team):
    team.agent("ann").claim("api.py")
    moved = Agent(team, team.main.path.rename(team.folder / "moved"))
    assert moved.try_claim("api.py").code == 3


def with_line_ending_noise(*agents):
    """`git status` lists dos.txt, committed with CRLF, and api.py, which an editor gave CRLF."""
    for agent in agents:
        agent.write({"dos.txt": agent.read("dos.txt").replace("\n", "\r\n")})
        agent.write({"api.py": numbered().replace("\n", "\r\n")})
        assert agent.git("status", "-s").split() == ["M", "api.py", "M", "dos.txt"]


def test_line_endings_that_git_would_undo_are_no_edit(team):
    team.main.commit({"dos.txt": "one\r\ntwo\r\n"})
    team.main.write({".gitattributes": "* text\n"})
    team.main.git("update-index", "--add", ".gitattributes")
    team.main.git("commit", "-qm", "Normalise line endings")
    ann, bo = team.agents("ann", "bo")
    ann.commit({"dos.txt": "1\r\n2\r\n", "api.py": "v2\n"})
    with_line_ending_noise(team.main, bo)
    assert ann.radar().conflicts == []
    assert ann.land().ok and bo.verb("claim", "--catch-up").ok
    for agent in (team.main, bo):
        assert (agent.read("dos.txt"), agent.git("status", "-s")) == ("1\n2\n", "")


@pytest.mark.parametrize(
    ("attributes", "script"),
    [
        ("", r"printf 'one\r\n' > file"),
        ("file text", r"printf 'one\r\n' > file && chmod +x file"),
        ("file text filter=first", r"printf 'one\r\nresults\r\n' > file"),
    ],
)
def test_other_differences_are_edits(team, attributes, script):
    team.main.git("config", "filter.first.clean", "head -n 1")
    team.main.commit({"file": "one\n", ".gitattributes": attributes})
    team.main.sh(script)
    assert Repo(str(team.main.path)).here.dirty_paths() == ["file"]


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_reftable_does_not_hide_an_unfinished_operation(reftable, operation):
    main = reftable.main
    first, _ = main.commit({"db.py": "1"}), main.commit({"db.py": "2"})
    assert Repo(str(main.path)).here.operation() is None
    assert main.run("git", operation, first).code == 1
    assert Repo(str(main.path)).here.operation() == operation


def during_checkout(team, worktree, command):
    """Have `command` run once, while git writes the file `slow` in that worktree."""
    once = team.folder / "once"
    smudge = (
        f'if [ "$(pwd -P)" = {worktree.path} ] && mkdir {once}; then '
        f"(unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; {command}) >&2; fi; cat"
    )
    team.main.git("config", "filter.slow.smudge", smudge)
    team.main.write({".git/info/attributes": "slow filter=slow\n"})


@pytest.mark.parametrize("verb", ["land", "catch-up"])
def test_under_reftable_others_can_commit_during_a_checkout(reftable, verb):
    ann, bo = reftable.agents("ann", "bo")
    commit = f"git -C {bo.path} commit --allow-empty -m Meanwhile"
    if verb == "land":
        ann.commit({"slow": "x"})
        during_checkout(reftable, reftable.main, commit)
        assert ann.land().ok
    else:
        reftable.main.commit({"slow": "x"})
        during_checkout(reftable, ann, commit)
        assert ann.verb("claim", "--catch-up").ok
    assert bo.git("log", "-1", "--format=%s") == "Meanwhile"


def move_ref(branch):
    return f"git update-ref {branch} $(git commit-tree -p {branch} -m Rival '{branch}^{{tree}}')"


def test_under_reftable_a_landing_that_is_overtaken_takes_its_files_back(reftable):
    ann = reftable.agent("ann")
    ann.commit({"slow": "x", "api.py": "v2"}, "Work")
    during_checkout(reftable, reftable.main, move_ref("refs/heads/main"))
    assert ann.land().ok
    assert reftable.main.git("log", "-2", "--format=%s").split() == ["Work", "Rival"]
    assert reftable.main.git("status", "-s") == ""


def test_under_reftable_a_catch_up_that_is_overtaken_takes_its_files_back(reftable):
    ann = reftable.agent("ann")
    reftable.main.commit({"slow": "x", "api.py": numbered(l1="main")})
    ann.write({"api.py": numbered(l20="mine")})
    during_checkout(reftable, ann, move_ref("refs/heads/agent/ann"))
    assert ann.try_verb("claim", "--catch-up").code == 3
    assert (ann.git("status", "-s"), ann.read("api.py")) == ("M api.py", numbered(l20="mine"))
