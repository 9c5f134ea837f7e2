"""Snapshots and scans as other code calls them, checked against plain git."""

import os
import random
import shutil
import time
from itertools import combinations

import pytest
from team import numbered

from gitsem.git.repo import Repo
from gitsem.git.snapshot.capture import take
from gitsem.git.snapshot.object_store import ObjectStore
from gitsem.radar.scan import scan
from gitsem.store.session import Session

NAMES = ["api.py", "db.py", "src", "src/app.py", "src/new", "lib", "lib/a b", "x.log", "lib/crlf"]


@pytest.fixture(autouse=True)
def _the_teams_environment(team, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT", "XDG"))]:
        monkeypatch.delenv(name)
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)


def worktree_and_store(agent):
    repo = Repo(str(agent.path))
    return repo.here, ObjectStore(str(agent.team.folder / "objects"), repo.common_dir)


def snapshot_tree(agent):
    worktree, store = worktree_and_store(agent)
    snapshot = take(worktree, store)
    assert not snapshot.unstable
    return store.git.tree(snapshot.commit)


def added(agent, *options):
    """The tree of `git add -A`, by way of a copy of the index."""
    copy = agent.team.folder / "index"
    shutil.copy2(agent.git("rev-parse", "--path-format=absolute", "--git-path", "index"), copy)
    aside = agent.with_env(GIT_INDEX_FILE=str(copy))
    aside.git("add", "-A", *options)
    return aside.git("write-tree")


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def make_room(agent, name):
    path = agent.path / name
    if path.parent.is_symlink() or not path.parent.is_dir():
        remove(path.parent)
        path.parent.mkdir()
    remove(path)
    return path


def meddle(agent, chance):
    """One random thing that a person does to a worktree."""
    name = chance.choice(NAMES)
    path = agent.path / name
    match chance.choice(["write", "write", "delete", "link", "chmod", "move", "git", "git"]):
        case "write":
            content = numbered(**{f"l{chance.choice([3, 20])}": f"{chance.random()}\r"})
            make_room(agent, name).write_bytes(content.encode())
        case "delete":
            remove(path)
        case "link":
            make_room(agent, name).symlink_to(chance.choice(["nowhere", "src"]))
        case "chmod" if path.is_file():
            path.chmod(0o755)
        case "move" if path.exists():
            new = chance.choice(["moved", "other"])
            path.rename(make_room(agent, new))
        case "git":
            how = chance.choice([["add", "-f"], ["add", "-fN"], ["rm", "-rf", "--cached"]])
            agent.git_if_it_can(*how, "--", name)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.thorough_after(1)
def test_a_snapshot_is_what_add_all_would_commit(team, seed):
    team.main.commit({".gitignore": "*.log\n", ".gitattributes": "crlf text\n"})
    ann, chance = team.agent("ann"), random.Random(seed)
    worktree, store = worktree_and_store(ann)
    snapshot = None
    for _ in range(20):
        meddle(ann, chance)
        meddle(ann, chance)
        snapshot = take(worktree, store, snapshot)
        assert store.git.tree(snapshot.commit) == added(ann), ann.git("status", "--porcelain=v2")


def test_a_sparse_checkout_is_not_taken_for_deletions(team):
    team.main.commit({"docs/page": "outside the cone"})
    ann = team.agent("ann")
    ann.git("sparse-checkout", "set", "--sparse-index", "src")
    ann.write({"src/app.py": "edited", "docs/new": "added outside the cone"})
    assert snapshot_tree(ann) == added(ann, "--sparse")


def test_nested_repositories_are_left_out(team):
    team.main.write({"new": "kept"})
    expected = added(team.main)
    team.main.git("init", "-q", "nested")
    team.main.git("worktree", "add", "-q", "inner")
    assert snapshot_tree(team.main) == expected


def test_a_snapshot_is_reused_only_until_an_edit_however_well_hidden(team):
    ann = team.agent("ann")
    worktree, store = worktree_and_store(ann)
    ann.write({"api.py": "one"})
    while not (first := take(worktree, store)).signature:
        time.sleep(0.02)
    assert take(worktree, store, first) is first

    was = (ann.path / "api.py").stat()
    ann.write({"api.py": "two"})
    os.utime(ann.path / "api.py", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert store.git.tree(take(worktree, store, first).commit) == added(ann)


def test_an_ignored_worktree_is_skipped(team):
    ann, bo = team.agents("ann", "bo")
    ann.write({"api.py": "ann"})
    bo.write({"api.py": "bo"})
    session = Session(str(bo.path))
    session.members = [m._replace(ignored=m.agent == "ann") for m in session.members]
    report = scan(session)
    assert (report.conflicts, [s.member.agent for s in report.skipped]) == ([], ["ann"])


@pytest.mark.parametrize("seed", range(3))
def test_leaving_pairs_out_never_hides_a_conflict(team, seed):
    chance, agents = random.Random(seed), {}
    for name in "abcdefgh":
        agent = team.agent(name)
        if agents and chance.random() < 0.4:
            agent.git("reset", "-q", "--hard", f"agent/{chance.choice(list(agents))}")
        for _ in range(2):
            meddle(agent, chance)
            made = agent.try_commit({})
            assert made.code == 0 or "nothing to commit" in made.out, made
        agents[name] = agent

    def conflicts(a, b):
        return team.main.run("git", "merge-tree", "--write-tree", f"agent/{a}", f"agent/{b}").code

    found = scan(Session(str(team.main.path))).conflicts
    expected = {pair for pair in combinations(agents, 2) if conflicts(*pair)}
    assert expected
    assert {(c.a.agent, c.b.agent) for c in found} == expected
