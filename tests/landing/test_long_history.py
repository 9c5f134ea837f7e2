"""No command reads history that it does not need. Here, reading the oldest commit fails."""

import pytest
from team import Agent, numbered

from gitsem.git.merge import commit_tree
from gitsem.git.repo import Repo
from gitsem.store import landings


def give_history(team, commits):
    """Put that many commits of 2020 under main, on a root commit that is then deleted."""
    main = team.main
    tree = main.git("rev-parse", "HEAD^{tree}")
    root = main.with_env(GIT_COMMITTER_DATE="@1500000000 +0000").git("commit-tree", tree, "-m", "0")
    stream = [f"reset refs/heads/aged\nfrom {root}\n"] + [
        f"commit refs/heads/aged\ncommitter T <t@example.invalid> {1600000000 + n} +0000\ndata 0\n"
        for n in range(commits)
    ]
    (team.folder / "stream").write_text("".join(stream))
    assert main.sh("git fast-import --quiet < ../stream").code == 0
    main.git("reset", "-q", "--hard", "aged")
    main.git("reflog", "expire", "--expire=all", "--all")
    (team.git_dir / "objects" / root[:2] / root[2:]).unlink()
    assert main.run("git", "rev-list", "--count", "main").code != 0


@pytest.mark.thorough
def test_the_everyday_commands_stop_short_of_the_oldest_commit(team):
    give_history(team, 2100)
    ann, bo = team.agents("ann", "bo")
    assert ann.claim("api.py").ok
    ann.commit({"api.py": numbered(l1="ann")})
    bo.commit({"own": ""})
    bo.write({"api.py": numbered(l1="bo")})
    team.main.commit({"db.py": "v2"})
    assert [c["status"] for c in ann.radar().conflicts] == ["TEXTUAL"]
    bo.write({"api.py": numbered(l20="bo")})
    assert ann.land().ok
    assert bo.verb("claim", "--catch-up").ok
    assert bo.verb("sem", "status").ok and bo.land("--log").ok


def test_a_helper_commit_is_newer_than_its_parents_and_keeps_its_id(team):
    git, old = Repo(str(team.main.path)).git, team.tip()
    new = team.main.with_env(GIT_COMMITTER_DATE="@4000000000 +0000").commit({"db.py": "v2"})
    made = commit_tree(git, git.tree(old), [old, new])
    assert team.main.git("log", "-1", "--format=%ct", made) == "4000000001"
    assert commit_tree(git, git.tree(old), [old, new]) == made


def test_landings_are_listed_before_their_parents_whatever_the_dates(team):
    def commit(at, *parents):
        dated = Agent(team, team.main.path, {"GIT_COMMITTER_DATE": f"@{at} +0000"})
        options = [word for parent in parents for word in ("-p", parent)]
        return dated.git("commit-tree", "HEAD^{tree}", "-m", "Change", *options)

    root = commit(200)
    backdated, other = commit(100, root), commit(300, root)
    tip = commit(400, other, backdated)
    assert list(landings.log(Repo(str(team.main.path)).git, tip)) == [tip, other, backdated, root]
