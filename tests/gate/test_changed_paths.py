"""GITSEM_CHANGED: the gate may test only what a candidate affects, where that is safe."""

import pytest

from gitsem.gate import passes
from gitsem.store.landing_note import GateRecord
from gitsem.store.sidecar import Sidecar


def recording(team, then="true", **gate):
    """Configure a gate, and return a function that gives each run's list, or "full"."""
    runs = team.folder / "runs"
    listed = 'if [ "${GITSEM_CHANGED+set}" ]; then paste -sd, "$GITSEM_CHANGED"; else echo full; fi'
    team.main.write({"record.sh": f"{listed} >> {runs}\n"})
    team.configure(gate={"run": f"sh record.sh; {then}"} | gate)
    return lambda: runs.read_text().splitlines()


def test_it_lists_what_the_whole_stack_changes(team):
    runs = recording(team)
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": None, "a b/é.py": ann.read("api.py")})
    bo.commit({"db.py": "new"})
    team.land_together(ann, bo)
    assert runs() == ["a b/é.py,api.py,db.py"]


def test_a_name_that_it_cannot_hold_means_a_full_run(team):
    runs = recording(team)
    ann = team.agent("ann").with_env(GITSEM_CHANGED="the caller's own")
    ann.commit({"two\nlines": ""})
    ann.land()
    assert runs() == ["full"]


def test_a_promotion_runs_in_full_whatever_has_passed(team):
    runs = recording(team, then='[ "$GITSEM_CHANGED" ]')
    team.main.git("branch", "staging")
    team.main.git("config", "gitsem.staging", "staging")
    ann = team.agent("ann")
    ann.commit({"db.py": "new"})
    ann.land()
    assert team.main.try_land("--promote").reason == "gate" and team.target_unmoved()
    assert runs()[:2] == ["db.py", "full"]


@pytest.mark.parametrize("is_sound", [True, False])
@pytest.mark.parametrize("hook", ["git", "server"])
@pytest.mark.thorough
@pytest.mark.installed
def test_a_push_of_the_staging_branch_runs_in_full(team, hook, is_sound):
    runs = recording(team, then='[ "$GITSEM_CHANGED" ] || test ! -e bad')
    bare = team.folder / "server.git"
    team.main.git("clone", "-q", "--bare", ".", str(bare))
    team.main.git("branch", "staging")
    team.main.git("config", "gitsem.staging", "staging")
    ann = team.agent("ann")
    ann.commit({"good" if is_sound else "bad": ""})
    ann.land()
    team.main.git("-C", str(bare) if hook == "server" else ".", "sem", "install", hook)
    pushed = team.main.run("git", "push", str(bare), "staging:main", "refs/notes/gitsem/landings")
    assert (pushed.code == 0) == is_sound and runs()[1] == "full"
    assert is_sound or "push refused (gate)" in pushed.err


def test_only_a_full_pass_makes_a_red_target_green(team):
    runs = recording(team, then='[ "$GITSEM_CHANGED" ] || test ! -e bad')
    team.main.commit({"bad": ""})
    assert team.main.run("git", "sem", "doctor", "--gate").code != 0
    ann = team.agent("ann")
    ann.commit({"db.py": "new"})
    assert ann.try_land().landings[0]["cause"] == "target"
    ann.git("rm", "-q", "bad")
    ann.git("commit", "-qm", "Repair")
    ann.land()
    assert set(runs()) == {"full"}
    ann.commit({"api.py": "new"})
    ann.land()
    assert runs()[-1] == "api.py"


@pytest.mark.parametrize(
    ("gate", "expected"), [({}, ["full"]), ({"test": "sh record.sh {paths}"}, ["db.py", "full"])]
)
def test_pinned_tests_run_without_it(team, gate, expected):
    runs = recording(team, **gate)
    ann, bo = team.agents("ann", "bo")
    bo.commit({"db.py": "new"})
    ann.commit({"tests/test_ann.py": ""})
    ann.land()
    before = len(runs())
    bo.land()
    assert runs()[before:] == expected


def test_a_target_that_is_red_where_nobody_looked_is_still_the_cause(team):
    recording(team, then="sh selects.sh")
    selects = '[ "$GITSEM_CHANGED" ] && ! grep -q db.py "$GITSEM_CHANGED"'
    team.main.commit({"selects.sh": selects})
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "new"})
    bo.commit({"db.py": "new"})
    results = [(x["state"], x["cause"]) for x in team.land_together(ann, bo)]
    assert results == [("landed", None), ("bounced", "target")]


def test_a_selective_pass_stands_only_for_paths_that_it_was_told_of(tmp_path):
    db = Sidecar(str(tmp_path))
    passes.remember(db, "key", GateRecord("pass"), ["a", "b"])
    assert passes.recall(db, "key", ["b"])
    assert not passes.recall(db, "key", ["b", "c"])
