"""The hook after a write: claims, renewals and news."""

import os
import sys
import time

from agent_hooks import after, claims, hook, naming
from team import eventually, numbered


def test_what_was_written_is_claimed_and_news_comes_once(team):
    ann, bo = team.agents("ann", "bo")
    [lease] = ann.claim("src/").claims
    bo.claim("held/", intent="move the parser")
    ann.write({"there-before.txt": "", ".gitignore": "*.log\n"})
    assert "you are ann" in str(hook(ann, "start"))
    bo.plan("--note", "ann", "-m", "mind the cache")

    assert after(ann) == 'gitsem notice: note from bo: "mind the cache"'
    assert lease in ann.verb("claim").claims  # looking renews nothing
    heard = after(ann, {"db.py": None, "a b.txt": "", "x.log": "", "src/a": "", "held/a": ""})
    assert "held/ is held by bo" in heard and "git claim held/a -m" in heard
    assert after(ann, {"api.py": "new"}, shell=False) == ""

    mine = {c["scope"]: c for c in ann.verb("claim").claims if c["agent"] == "ann"}
    assert mine.pop("src/")["expires"] > lease["expires"]
    assert mine.keys() == {"db.py", "a b.txt", "held/a", "api.py"}
    assert {c["mode"] for c in mine.values()} == {"intent"}


def test_a_write_into_anothers_worktree_does_not_take_their_notices(team):
    ann, bo = team.agents("ann", "bo")
    bo.plan("--note", "ann", "-m", "mind the cache")
    assert hook(bo, "after", **naming(ann, "api.py")) == {}
    assert "mind the cache" in str(hook(team.main, "after", **naming(ann, "api.py")))


def test_a_new_conflict_reaches_both_sides_unasked(team):
    team.configure(claims={"auto": "shared"})
    ann, bo = team.agents("ann", "bo")
    bo.commit({"api.py": numbered(l3="bo")}, "Rename the third")

    heard = after(ann, {"api.py": numbered(l3="ann")}, shell=False)
    [notice] = eventually(lambda: time.sleep(0.5) or bo.inbox())
    heard += after(ann)

    assert "conflict with ann's in api.py" in notice["text"]
    assert "conflict with bo's in api.py. bo's intent: \"Rename the third\"" in heard
    assert claims(team) == {("ann", "api.py", "shared")}


def test_stale_sweeping_and_everyday_conflicts_are_no_interruption(team):
    team.main.sh("for n in $(seq 20); do echo $n > NEWS; git add NEWS; git commit -qm $n; done")
    long_ago = time.time() - 40 * 86400
    ann, stale, sweeping, news, bo = team.agents("ann", "stale", "sweeping", "news", "bo")
    stale.with_env(GIT_COMMITTER_DATE=f"{long_ago:.0f} +0000").commit({"db.py": "stale"})
    stale.write({"old": ""})
    os.utime(stale.path / "old", (long_ago, long_ago))
    sweeping.write({"db.py": "sweeping"} | {f"many/{n}": "" for n in range(50)})
    news.write({"NEWS": "theirs"})
    bo.write({"api.py": "bo"})
    ann.write({"db.py": "ann", "NEWS": "ann", "api.py": "ann"})
    # The scan that the hook leaves running in the background, here waited for.
    look = "from gitsem.app import background_radar as r; r.tell_of_conflicts(r.Session())"

    assert ann.run(sys.executable, "-c", look).code == 0
    assert [(n["kind"], n["from"]) for n in ann.inbox()] == [("conflict", "bo")]
    assert ann.run(sys.executable, "-c", look).code == 0
    assert ann.inbox() == []
    assert len(ann.radar("--mine").conflicts) == 4
