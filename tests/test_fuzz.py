"""Whatever the input, a parser gives a sound value or a clear refusal. The seed is fixed."""

import contextlib
import json
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from gitsem import text
from gitsem.accord import planfile, records, review
from gitsem.claims import arguments
from gitsem.cli import review as review_door
from gitsem.errors import UsageError
from gitsem.guard import payloads
from gitsem.store import landings, ledger, shapes


def spliced(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=12).map("".join)


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | spliced("\n", "\x1b[2J", "-")
VALUES = st.recursive(
    LEAVES,
    lambda x: st.lists(x, max_size=2) | st.dictionaries(st.text(max_size=3), x, max_size=2),
    max_leaves=4,
)
OID = "a" * 40


def damaged(sound):
    """The record, with up to two of its fields replaced by anything."""
    return st.dictionaries(st.sampled_from(list(sound)), VALUES, max_size=2).map(
        lambda x: sound | x
    )


@given(spliced("/", "..", ".", "*", "**", "?", "[", "::", ":/", ".git", "a", "\0", " ", "\n", "-"))
def test_scopes(typed):
    repo = SimpleNamespace(here=SimpleNamespace(path="/nowhere/repo"), prefix="src/")
    with contextlib.suppress(UsageError):
        [scope] = arguments.read_scopes(repo, [typed])
        names = scope.text.partition("::")[0].rstrip("/").split("/")
        assert not {"", ".", "..", ".git"} & set(names) and scope.text == text.shown(scope.text)
        assert scope.meets(scope) and scope.contains(scope)


@given(spliced("1", "0", "9" * 30, ".", "s", "ms", "m", "H", "d", " ", "-", "e", "٣", "²", "inf"))
def test_durations(typed):
    with contextlib.suppress(UsageError):
        assert 0 < text.parse_duration(typed) <= text.MAX_DURATION


@given(
    spliced("## Goal\n", "Touches:", "\n- ", "Agreements\n", "Override: ", "`", "*" * 40, "\r", "—")
)
def test_plan_files(written):
    plan = planfile.parse(written)
    said = [
        plan.goal,
        plan.next,
        *(x for pair in [*plan.agreements, *plan.overrides] for x in pair),
    ]
    assert all(words == text.clean(words) for words in said)
    assert shapes.fits(json.loads(json.dumps(plan._asdict())), shapes.PLAN)  # it can be landed


@given(
    damaged(
        {"v": 1, "kind": "override", "id": "1", "at": 1, "to": "bo", "text": "x", "upto": [OID]}
        | {"agent": "ann", "against": "bo", "paths": ["a"], "commit": OID, "base": OID}
        | {"source": OID, "branch": "b", "intent": "i", "goal": "g", "plan": None, "pins": []}
    )
)
def test_note_records(record):
    note = json.dumps(record | {"v": 1})
    for landing in landings.parse(note, "a note"):
        assert "\n" not in landing.agent and landing.commit == landing.base == OID
        assert text.quoted(landing.goal) and landing.at >= 0
        assert all(pin["path"] for pin in landing.pins)
    for message in records._bounded(ledger.parse(note, "a note")):
        assert text.quoted(message["text"]) and set(message["upto"] or ()) <= {OID}
    for item in review._well_formed(ledger.parse(note, "a note")):
        assert not any("\n" in line for line in review_door._describe(item))


@given(
    st.sampled_from(payloads.PROGRAMS),
    damaged(
        {"cwd": "/nowhere", "tool_name": "apply_patch", "hook_event_name": "PreToolUse"}
        | {"tool_input": {"command": "*** Add File: a", "file_path": "a"}}
    ).map(lambda x: json.dumps(x).encode())
    | st.binary(max_size=20),
)
def test_hook_payloads(program, raw):
    with contextlib.suppress(ValueError):  # the hook then leaves its trace, and fails open
        call = payloads.Call(program, payloads.loads(raw))
        assert all(path.startswith("/") for path in call.paths()) and isinstance(call.tool, str)
        assert isinstance(call.context("Any", ["x"])["hookSpecificOutput"]["hookEventName"], str)
