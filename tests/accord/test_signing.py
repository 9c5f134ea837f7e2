import json

import pytest

pytestmark = pytest.mark.needs("ssh-keygen")


@pytest.fixture
def signed(team):
    team.configure(accord={"signed": True, "require": ["plan"]})
    return team


def goals(agent):
    return [plan["goal"] for plan in agent.plan("--all").plans]


def test_a_key_that_a_person_enrolled_lands_at_once_and_signs_in_that_worktree_alone(signed):
    ann, bo = signed.agents("ann", "bo")
    for agent in (ann, bo):
        assert agent.as_person().verb("sem", "enroll").trusted
        agent.plan("-m", "enrol")
        agent.commit({})
    assert signed.main.run("git", "config", "user.signingKey").code == 1
    assert goals(bo) == ["enrol", "enrol"]
    assert ann.land().ok and bo.land().ok
    assert len(signed.on_target(".agents/allowed_signers").splitlines()) == 2
    assert json.loads(bo.git("notes", "--ref=gitsem/landings", "show", "main"))["signed"] is True
    assert {item["kind"] for item in signed.review()} == {"config"}


@pytest.mark.thorough
@pytest.mark.installed
def test_an_agent_cannot_register_itself_and_its_words_are_never_shown(signed):
    ann, bo = signed.agents("ann", "bo")
    assert not ann.verb("sem", "enroll").trusted
    ann.plan("-m", "secret goal", "--touches", "api.py")
    ann.plan("--note", "bo", "-m", "secret note")
    ann.commit({"api.py": "v2", ".agents/notes/ann-to-bo.md": "secret file"})
    assert ann.try_land().reason == "unsigned"
    seen = [bo.run("git", *verb) for verb in (["plan", "--all"], ["claim"], ["sem", "inbox"])]
    assert not any("secret" in result.out + result.err for result in seen)

    signed.main.commit({".agents/allowed_signers": ann.read(".agents/allowed_signers")})
    assert goals(bo) == ["secret goal"]


def test_another_agents_key_does_not_count(signed):
    ann, bo = signed.agents("ann", "bo")
    ann.as_person().verb("sem", "enroll")
    env = bo.as_person().verb("sem", "enroll", "--env").env
    forger = ann.with_env(**env)
    forger.plan("-m", "forged")
    assert goals(bo) == []
    ann.plan("-m", "real")
    forger.commit({"api.py": "v2"})
    bounced = ann.try_land()
    assert bounced.reason == "unsigned"
    assert ann.sh(" && ".join(bounced.next)).code == 0

    bo = bo.with_env(**env)
    bo.plan("-m", "own")
    bo.commit({".agents/plans/ann.md": "# Goal\nforged\n"})
    assert bo.try_land().reason == "unsigned"
