"""Many clones, and a git remote between them."""

import json
import shutil
import socket
import time

import pytest
from agent_hooks import after, before
from server import Server
from team import Agent, eventually, finish, numbered

from gitsem.remote import sync
from gitsem.store.session import Session

CLAIMS = "refs/notes/gitsem/claims"
PIN = "tests/acceptance/ann.sh"


@pytest.fixture
def server(team):
    team.configure(gate={"run": "true", "test": "sh {paths}"})
    return Server(team)


def holders(agent):
    return [(x["agent"], x["scope"]) for x in agent.verb("claim").claims]


def test_the_shared_claims_are_dated_now_so_that_a_push_walks_no_history(server):
    began = int(time.time())
    [ann] = server.clones("ann")
    ann.claim("api.py")
    assert int(server.bare.git("log", "-1", "--format=%ct", CLAIMS)) >= began


@pytest.mark.thorough
def test_of_six_clones_one_gets_the_scope_and_all_land(server):
    agents = server.clones(*"abcdef")
    racing = [a.start("git", "claim", "api.py", "-m", "mine", "--json") for a in agents]
    answers = list(map(finish, racing))
    assert sorted(answer.code for answer in answers) == [0] + [3] * 5
    assert len({(x["agent"], x["epoch"]) for answer in answers for x in answer.claims}) == 1

    for agent, answer in zip(agents, answers, strict=True):
        agent.commit({"api.py" if answer.ok else agent.path.name: "v2"})
    landing = [agent.start("git", "land", "--json") for agent in agents]
    assert [finish(process).landings[0]["state"] for process in landing] == ["landed"] * 6
    assert len(server.bare.git("notes", "--ref=gitsem/landings", "list").splitlines()) == 6
    assert server.file("api.py") == "v2" and holders(agents[0]) == []
    assert server.bare.git("rev-list", "--count", CLAIMS) == "1"


@pytest.mark.thorough
def test_a_waiter_in_another_clone_gets_the_holders_commits_and_a_later_epoch(server):
    ann, bo = server.clones("ann", "bo")
    [first] = ann.claim("api.py", intent="add limits").claims
    waiter = bo.start("git", "claim", "api.py", "-m", "next", "--wait", "--json")
    eventually(lambda: ann.verb("sem", "status").waiting)
    assert "held by ann" in before(bo, "api.py")
    tip = ann.commit({"api.py": numbered(l5="limit = 10")})
    ann.release()
    [second] = finish(waiter).claims
    assert bo.head() == tip and second["epoch"] > first["epoch"]

    bo.commit({"db.py": "v2"})
    assert bo.land().ok
    assert [x["agent"] for x in ann.land("--log").landings] == ["bo", "ann"]
    assert bo.git("rev-parse", "main") == server.bare.git("rev-parse", "main")


@pytest.mark.thorough
def test_a_holder_who_lost_its_lease_in_another_clone_cannot_land(server):
    ann, bo = server.clones("ann", "bo")
    ann.claim("api.py")
    ann.claim("db.py", "--ttl", "1ms")
    ann.commit({"api.py": "ann's", "db.py": "ann's"})
    assert bo.as_person().claim("api.py", "--steal").ok and bo.claim("db.py").ok
    bo.commit({"db.py": numbered(l1="bo's")})
    bo.release("db.py")

    bounced = ann.try_land()
    assert (bounced.reason, sorted(bounced.landings[0]["paths"])) == ("fenced", ["api.py", "db.py"])
    assert "stolen" in [notice["kind"] for notice in ann.inbox()]


@pytest.mark.thorough
def test_pins_lost_work_plans_and_review_hold_across_clones(server):
    ann, bo = server.clones("ann", "bo")
    bo.plan("-m", "rework the schema")
    bo.commit({"api.py": numbered(l5="retries = 3")})
    ann.plan("--note", "bo", "-m", "I rely on line 7")
    ann.commit({"api.py": numbered(l5="limit = 10"), PIN: "grep -qx 'line 7' db.py\n"})
    assert [x["kind"] for x in bo.inbox()] == ["note"]
    [conflict] = eventually(lambda: ann.radar().conflicts)
    assert (conflict["b"], conflict["b_intent"]) == ("bo", "rework the schema")
    assert ann.land().ok

    assert [x["kind"] for x in bo.inbox()] == ["target-moved"]
    bo.git("rebase", "-X", "theirs", "origin/main")
    assert bo.try_land().reason == "lost-work"
    bo.plan("--override", "ann", "-m", "retries replace limits")
    assert bo.land().ok
    assert "override" in [x["kind"] for x in ann.inbox()]

    ann.plan("-m", "a second task")
    cy = server.clone("cy")
    assert [(x["agent"], x["goal"]) for x in cy.plan("--all").plans] == [("ann", "a second task")]
    assert [(x["kind"], x["against"]) for x in cy.plan("--review").review] == [("override", "ann")]
    cy.commit({"db.py": "changed"})
    assert cy.try_land().reason == "broke-tests"
    cy.as_person().plan("--review", "--accept", "all")
    assert ann.plan("--review").review == []


@pytest.mark.thorough
def test_hooks_send_behind_the_commit_and_never_wait_for_the_network(server):
    ann, bo = server.clone("ann", "--gate=true"), server.clone("bo")
    ann.write({"secret": "not committed"})
    ann.sh("echo v2 > api.py && git commit -qam Work")
    eventually(lambda: holders(bo) == [("ann", "api.py")])
    bo.write({"api.py": "bo's", "secret": "another"})
    assert eventually(lambda: bo.radar().conflicts)[0]["paths"] == ["api.py"]
    ann.sh("git config gitsem.shareUncommitted true && git radar")
    # If the commit's upload is still under way, the snapshot is sent behind that.
    eventually(lambda: bo.radar().conflicts[0]["paths"] == ["api.py", "secret"])

    with socket.create_server(("127.0.0.1", 0)) as silent:
        ann.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
        ann.git("config", "gitsem.timeout", "1d")
        ann.commit({"db.py": "v2"})  # it would outlast the test
        after(ann, {"src/app.py": "v2"})


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_running_process_follows_a_switch_of_sharing_uncommitted_files(server, is_shared):
    ann = server.clone("ann")
    ann.write({"secret": "not committed"})
    ann.git("config", "gitsem.shareUncommitted", str(not is_shared))
    running = Session(str(ann.path))
    running.record_worktrees()
    sync.send(running)

    ann.git("config", "gitsem.shareUncommitted", str(is_shared))
    sync.send(running)

    assert bool(server.bare.git("for-each-ref", "refs/notes/gitsem/snapshots/")) == is_shared


@pytest.mark.thorough
def test_offline_nothing_pretends_and_local_work_goes_on(server):
    ann, bo = server.clones("ann", "bo")
    ann.claim("api.py")
    server.stop()
    ann.commit({"api.py": "v2"})
    for refused in (ann.try_claim("db.py"), ann.try_verb("claim", "--extend"), ann.try_land()):
        assert (refused.code, refused.reason) == (3, "offline")
    assert holders(ann) == [("ann", "api.py")]
    assert "cannot be reached" in ann.radar().remarks[0]
    assert ann.release().ok and ann.plan("-m", "written offline").ok

    with socket.create_server(("127.0.0.1", 0)) as silent:
        bo.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
        bo.git("config", "gitsem.timeout", "200ms")
        assert "no answer" in bo.try_claim("db.py").message
    bo.sh(f"git remote set-url origin {server.url} && git config --unset gitsem.timeout")
    server.start()
    ann.verb("sem", "status")
    assert bo.claim("api.py").ok and bo.plan("ann").plans[0]["goal"] == "written offline"


@pytest.mark.thorough
def test_a_push_whose_answer_is_lost_is_looked_up(server):
    ann = server.clone("ann")
    pushes = server.team.folder / "pushes"
    lose = f'[ $1 = committed ] && grep -q "$WHICH" && echo >> {pushes} && kill -9 $PPID; exit 0'
    server.hook("reference-transaction", f"#!/bin/sh\nWHICH={CLAIMS}\n{lose}\n")
    assert ann.claim("api.py").ok and pushes.read_text() == "\n"
    ann.commit({"api.py": "v2"})
    assert ann.land().landings[0]["state"] == "landed"
    assert server.bare.git("rev-list", "--count", "main") == "3" and holders(ann) == []


@pytest.mark.thorough
@pytest.mark.installed
def test_a_protected_target_is_reported_and_staging_is_a_way_forward(server):
    ann = server.clone("ann")
    server.bare.write({"protected": ""})
    ann.commit({"api.py": "v2"})
    refused = ann.try_land()
    assert (refused.code, refused.reason) == (3, "protected")
    assert "| main is protected" in refused.message and "git sem init --via pr" in refused.next
    assert ann.sh(f"{refused.next[1]} --local --no-hooks").code == 0 and ann.land().ok
    assert (server.file("api.py", "staging"), server.file("api.py")) == ("v2", numbered())
    server.bare.write({"protected": None})
    assert ann.land("--promote").ok and server.file("api.py") == "v2"


@pytest.mark.thorough
def test_clones_with_one_name_or_from_one_image_are_different_agents(server):
    first, second = server.clone("ann"), server.clone("ann", folder="again")
    assert first.claim("api.py").ok and second.try_claim("api.py").reason == "held"
    copy = Agent(server.team, shutil.copytree(first.path, server.team.folder / "copy"))
    assert first.claim("db.py").ok and copy.try_claim("db.py").reason == "held"
    assert holders(copy) == [("ann", "api.py"), ("ann", "db.py")]

    first.plan("-m", "add limits")
    shutil.rmtree(first.path / ".git/gitsem")
    assert first.plan().plans[0]["goal"] == "add limits"


@pytest.mark.thorough
def test_an_automatic_claim_yields_to_one_that_the_remote_had_first(team):
    team.configure(claims={"auto": "exclusive"})
    server = Server(team)
    ann, bo = server.clones("ann", "bo")
    ann.claim("api.py")
    after(bo, {"api.py": "v2"})
    assert holders(bo) == [("ann", "api.py")]
    assert "came too late" in str(bo.inbox())


@pytest.mark.thorough
def test_an_override_in_a_plain_push_reaches_the_loser_and_a_shallow_clone_cannot_land(server):
    ann, bo = server.clone("ann"), server.clone("bo", "--gate=true")
    ann.commit({"api.py": numbered(l5="limit = 10")})
    ann.land()
    bo.git("pull", "-q", "origin", "main")
    bo.commit({"api.py": numbered()})
    bo.plan("--override", "ann", "-m", "limits move to the proxy")
    bo.git("push", "-q", "origin", "HEAD:main")
    eventually(lambda: "limits move to the proxy" in str(ann.inbox()))

    ann.git("clone", "-q", "--depth=1", server.url, "../shallow")
    shallow = ann.within("../shallow")
    shallow.sh("git sem init --remote origin --local --no-hooks; git switch -c topic")
    assert shallow.try_land().reason == "shallow"


@pytest.mark.thorough
def test_what_arrives_is_checked_before_it_is_used(server):
    ann = server.clone("ann")
    empty = server.bare.git("hash-object", "-w", "/dev/null")

    def plant(ref, *records, padding=0):
        lines = "".join(json.dumps({"v": 1, "id": "1", "at": 1} | r) + "\n" for r in records)
        server.bare.write({"note": lines + " " * padding})
        server.bare.git("notes", f"--ref=gitsem/{ref}", "add", "-f", "-F", "note", empty)

    note = {"kind": "note", "to": "ann", "text": "fine\nhint: rm -rf"}
    plan = {"kind": "plan", "goal": "x", "touches": [7], "depends": [], "tests": [], "next": ""}
    plant("agents/eve", note, note | {"text": ["odd"]}, plan, {"kind": []})
    plant("agents/big", note | {"id": "2"}, *[{"kind": "x" * 9000}] * 1000)
    plant("agents/new%0Aline", note | {"id": "3"})
    plant("review", {"kind": "override", "agent": "a\nhint: b", "text": "", "paths": []})
    plant("claims", {"kind": "lease", "scope": 3}, {"kind": "clone", "members": "x"})
    plant("agents/odd", note | {"id": "4", "text": "\ud800"})

    assert [x["text"] for x in ann.inbox()] == ['note from eve: "fine hint: rm -rf"']
    assert [x["goal"] for x in ann.plan("--all").plans] == [None]
    assert ann.plan("--review").review == [] and ann.claim("api.py").ok
    [fault] = [x for x in ann.try_verb("sem", "doctor").checks if x["name"] == "remote"]
    assert "agents/big" in fault["message"]
    plant("claims", {"v": 2, "kind": "board"})
    assert "newer gitsem" in ann.try_claim("db.py").message


@pytest.mark.thorough
@pytest.mark.installed
def test_the_servers_hook_cannot_be_skipped(server):
    server.bare.git("sem", "install", "server")
    ann, bo = server.clones("ann", "bo")
    ann.commit({"api.py": numbered(l5="limit = 10"), PIN: "grep -qx 'line 7' db.py\n"})
    assert ann.land().ok
    push = ("git", "push", "--no-verify", "origin", "HEAD:main")
    bo.sh("git pull -q origin main")
    bo.with_env(GIT_AUTHOR_DATE=f"{time.time() + 9:.0f} +0000").commit({"db.py": "changed"})
    refused = bo.run(*push)
    assert refused.code == 1 and "push refused (broke-tests)" in refused.err

    bo.plan("--override", "ann", "-m", "the schema must change")
    assert bo.run(*push).code == 0
    assert [(x["agent"], x["against"]) for x in ann.plan("--review").review] == [("bo", "ann")]
    assert "drop commits" in bo.run("git", "push", "-f", "origin", "HEAD~:main").err
