import time

import pytest
from team import eventually, finish, numbered


def test_a_holder_whose_lease_was_taken_cannot_land(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    ann.commit({"api.py": "v2"})
    bo.as_person().claim("api.py", "--steal", intent="hotfix")

    bounced = ann.try_land()
    assert (bounced.reason, bounced.landings[0]["paths"]) == ("fenced", ["api.py"])
    assert "hotfix" in bounced.message
    assert team.target_unmoved()


def test_a_claim_made_during_the_gate_fences(team):
    gate = team.slow_gate()
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "v2"})
    caller = ann.start("git", "land", "--json")
    gate.entered()
    bo.claim("api.py")
    gate.open()
    assert finish(caller).reason == "fenced"


@pytest.mark.parametrize("committed", [True, False])
def test_a_holder_who_handed_over_can_land_also_after_a_rebase(team, committed):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", "new.py")
    (ann.commit if committed else ann.write)({"api.py": numbered(l1="ann"), "new.py": "x"})
    ann.release()
    bo.claim("api.py", "new.py")
    if not committed:
        ann.commit({})
    team.main.commit({"api.py": numbered(l20="main")})
    ann.git("rebase", "main")
    assert ann.land().ok


def test_changes_made_after_the_hand_over_are_fenced(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    ann.commit({"api.py": numbered(l1="ann")})
    ann.release()
    bo.claim("api.py")
    ann.commit({"api.py": numbered(l1="ann", l9="more")})
    ann.claim("api.py", "--mode", "intent")
    ann.release()
    assert ann.try_land().reason == "fenced"


def test_who_lost_a_lease_cannot_land_until_it_has_the_successors_work(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": numbered(l1="ann")})
    ann.claim("api.py", "--ttl", "0.1s")
    time.sleep(0.15)
    bo.claim("api.py")
    bo.commit({"api.py": numbered(l20="bo")})
    bo.release()

    bounced = ann.try_land()
    assert bounced.reason == "fenced"
    assert ann.sh(" && ".join(bounced.next)).code == 0
    assert team.on_target("api.py") == numbered(l1="ann", l20="bo")


def test_a_lease_that_merely_expired_does_not_fence(team):
    ann = team.agent("ann")
    ann.commit({"api.py": "v2"})
    ann.claim("api.py", "--ttl", "0.1s")
    time.sleep(0.15)
    assert ann.land().ok


def test_a_fenced_bounce_renews_nothing(team):
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "v2"})
    [own] = ann.claim("db.py").claims
    bo.claim("api.py")
    assert ann.try_land().reason == "fenced"
    assert own in ann.verb("claim").claims


@pytest.mark.thorough
def test_a_place_in_the_queue_keeps_a_lease_alive(team):
    gate = team.slow_gate()
    ann, bo = team.agents("ann", "bo")
    ann.commit({"api.py": "v2"})
    ann.land("--no-wait")
    gate.entered()
    ann.claim("api.py", "--ttl", "2s")
    time.sleep(2.5)
    assert not bo.try_claim("api.py").ok
    gate.open()
    eventually(lambda: not team.target_unmoved())


def test_of_two_who_fence_each_other_the_earlier_lands(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py")
    bo.claim("db.py")
    ann.commit({"db.py": numbered(l1="ann")})
    bo.commit({"api.py": numbered(l1="bo")})
    landed = [agent.try_land().ok for agent in (ann, bo, ann, bo)]
    assert landed == [False, False, True, True]
