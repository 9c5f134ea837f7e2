"""What is read and written in process is what git itself says."""

import os
import random
import signal
import subprocess
import time

import pytest

from gitsem.git import diff, trees
from gitsem.git.repo import Repo
from gitsem.git.run import Git

NAMES = ["a", "a.b", "a-", "b", "caf\udce9", "line\nbreak"]


def repository(folder, *options):
    subprocess.run(["git", "init", "-q", "--bare", *options, folder], check=True)
    who = {f"GIT_{x}_{y}": "T" for x in ("AUTHOR", "COMMITTER") for y in ("NAME", "EMAIL")}
    return Git(str(folder), {"GIT_DIR": str(folder), **who})


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_edited_trees_and_their_differences_are_gits(tmp_path, hashing):
    git, rng = repository(tmp_path, f"--object-format={hashing}"), random.Random(1)
    blobs = trees.write_blobs(git, [b"", b"one", b"two"])
    assert git.text("hash-object", "--stdin", stdin=b"one") == blobs[1]
    old = git.text("write-tree")
    for _ in range(60):
        path = "/".join(rng.choices(NAMES, k=rng.randint(1, 3)))
        mode, blob = rng.choice(["100644", "100755", "120000", "160000"]), rng.choice(blobs)
        if (present := list(trees.files(git, old))) and rng.random() < 0.3:
            path, mode = rng.choice(present), "0"
        git.raw(
            "update-index",
            "--replace",
            "-z",
            "--index-info",
            stdin=os.fsencode(f"{mode} {blob}\t{path}\0"),
        )
        new = trees.edited(git, old, {path: trees.TreeEntry(mode, blob) if mode != "0" else None})

        listing = ("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", old, new)
        assert diff.changed_paths(git, old, new) == git.fields(*listing)
        assert new == git.text("write-tree")
        assert trees.entries(git, new, NAMES) == trees.files(git, new)
        old = new


def test_merge_bases_are_gits_whatever_the_dates(tmp_path):
    git, rng, commits = repository(tmp_path), random.Random(2), []
    tree = git.text("write-tree")
    for number in range(40):
        parents = rng.sample(commits[-6:], min(len(commits), rng.choice([0, 1, 1, 1, 1, 2, 2])))
        dated = git.using(
            {"GIT_COMMITTER_DATE": f"@{10**9 + rng.randint(0, 3) + number // 9} +0000"}
        )
        options = [word for parent in parents for word in ("-p", parent)]
        commits.append(dated.text("commit-tree", tree, *options, "-m", str(number)))
    proved = 0
    for one, other in (rng.sample(commits, 2) for _ in range(80)):
        if base := git.objects.nearby_merge_base(one, other):
            assert [base] == git.merge_bases(one, other)
            proved += 1
        assert git.contains(one, other) == git.succeeds("merge-base", "--is-ancestor", other, one)
    assert proved > 20


def test_the_open_reader_sees_each_move_of_a_ref_and_outlives_its_process(team):
    repo = Repo(str(team.main.path))
    assert repo.git.blobs([f"{team.tip()}:no\nsuch", f"{team.tip()}:src"]) == [None, None]
    for step in ("git pack-refs --all", "git gc -q", "true"):
        tip = team.main.commit({"file": step})
        team.main.sh(step)
        assert (repo.tip("main"), repo.git.blobs([f"{tip}:file"])) == (tip, [step.encode()])
    os.kill(repo.git.objects.reader._process.pid, signal.SIGINT)
    assert (repo.tip("main"), repo.tip("main~1")) == (tip, None)


def processes(agent, *argv):
    trace = agent.team.folder / "trace"
    trace.write_text("")
    agent.with_env(GIT_TRACE=str(trace)).succeed(*argv)
    started = (line for line in trace.read_text().splitlines() if "built-in: git " in line)
    return [line.partition("built-in: git ")[2] for line in started]


def test_a_commit_and_a_landing_with_a_rebase_start_few_git_processes(team):
    team.main.git("sem", "install", "git")
    ann, bo = team.agents("ann", "bo")
    bo.commit({"db.py": "bo"})
    bo.land()
    ann.write({"api.py": "ann"})
    time.sleep(0.3)  # bo's worker is leaving

    for argv, most in ((["commit", "-qam", "Change"], 10), (["land"], 35)):
        started = processes(ann, "git", *argv)
        assert len(started) <= most, "\n".join(line[:100] for line in started)
