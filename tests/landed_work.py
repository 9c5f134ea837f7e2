"""A feature that ann has landed with its acceptance test, and a change that breaks it."""

from team import numbered

ALL = 'for t in tests/*.sh tests/acceptance/*.sh; do [ ! -e "$t" ] || sh "$t" || exit 1; done'
GATES = {"with test": {"run": ALL, "test": "sh {paths}"}, "run alone": {"run": ALL}}
PIN = "tests/acceptance/ann.sh"
# ann's feature rests on db.py, which she does not change: no line of hers need be lost.
FEATURE = {"api.py": numbered(l5="limit = 10"), PIN: "grep -qx 'line 7' db.py\n"}
BREAKING = {"db.py": numbered(l7="changed")}


def after_ann(team, gate="with test", files=FEATURE, concurrent=True, **accord):
    """ann has landed, and bo is on top of her work, which began before or after hers."""
    team.configure(gate=GATES[gate], accord={"require": []} | accord)
    ann = team.agent("ann")
    if concurrent:
        bo = team.agent("bo")
        bo.commit({"bo": ""})
    ann.plan("-m", "add limits")
    ann.commit(files)
    assert ann.land().ok
    team.mark()
    if concurrent:
        bo.git("rebase", "main")
    return ann, bo if concurrent else team.agent("bo")
