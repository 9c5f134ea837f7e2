"""No order of claims, waits, releases, thefts and expiries leaves live claims in conflict."""

import itertools
import os

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gitsem.claims import grant, holding, leases
from gitsem.claims.scopes import Scope
from gitsem.store.session import Session

# What each scope covers, written out so that the check owes nothing to the code it checks.
COVERS = {
    "api.py": {"api.py"},
    "db.py": {"db.py"},
    "*.py": {"api.py", "db.py"},
    "src/": {"src/app.py", "src/x.md"},
    "src/app.py": {"src/app.py"},
    "**/*.md": {"src/x.md"},
}
agents = st.sampled_from(["ann", "bo", "cy"])
scope_sets = st.lists(st.sampled_from(list(COVERS)), min_size=1, max_size=2, unique=True)
modes = st.sampled_from(["exclusive", "shared", "intent"])


def clash(scope, mode, lease):
    both = {mode, lease.mode}
    return bool(COVERS[scope] & COVERS[lease.scope.text]) and both in (
        {"exclusive"},
        {"exclusive", "shared"},
    )


def test_no_two_live_claims_ever_conflict(team, monkeypatch):
    monkeypatch.setattr(os, "environ", team.env)
    sessions = {name: Session(str(team.agent(name).path)) for name in ("ann", "bo", "cy")}
    db = sessions["ann"].db

    class Claims(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            db.run("DELETE FROM leases")
            db.run("DELETE FROM waiters")
            self.epoch = 0

        @rule(agent=agents, texts=scope_sets, mode=modes, how=st.sampled_from("aaaws"))
        def claim(self, agent, texts, mode, how):
            before = leases.live(db)
            blockers = [
                x for x in before if x.agent != agent and any(clash(t, mode, x) for t in texts)
            ]
            how = leases.Mode(mode)
            request = grant.Request([Scope.of_pattern(text) for text in texts], "work", how)
            steal = blockers if how == "s" else None
            answer = grant.claim(sessions[agent], request, steal=steal, queue=how == "w")
            assert {x.id for x in answer.in_the_way} == {x.id for x in blockers}
            if not answer.granted:
                assert blockers or answer.ahead
                assert [x.id for x in leases.live(db)] == [x.id for x in before]
                return
            assert {x.scope.text for x in answer.granted} == set(texts)
            for lease in answer.granted:
                assert lease.id in {x.id for x in before} or lease.epoch > self.epoch
            self.epoch = max(self.epoch, *(x.epoch for x in answer.granted))

        @rule(agent=agents, texts=scope_sets | st.just([]))
        def release(self, agent, texts):
            holding.release(sessions[agent], [Scope.of_pattern(text) for text in texts])
            assert not any(x.scope.text in texts or not texts for x in leases.live(db, agent))

        @rule(agent=agents)
        def extend(self, agent):
            before = {x.id for x in leases.live(db)}
            holding.extend(sessions[agent], [], 3000)
            assert {x.id for x in leases.live(db)} == before

        @rule(seconds=st.sampled_from([1000, 2000]))
        def time_passes(self, seconds):
            db.run("UPDATE leases SET expires = expires - ?", seconds)
            db.run("UPDATE waiters SET seen = seen - ?", seconds)

        @invariant()
        def no_conflict(self):
            for a, b in itertools.combinations(leases.live(db), 2):
                assert a.agent == b.agent or not clash(a.scope.text, a.mode, b)

    run_state_machine_as_test(Claims, settings=settings(max_examples=25, stateful_step_count=25))
