"""Whatever the input, a parser gives a sound value or a clear refusal. The seed is fixed.

A parser that refused everything would satisfy that, so each also gets input that it must accept.
"""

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
from gitsem.guard import dialects, payloads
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
NAMES = st.text("abcxyz", min_size=1, max_size=6)
REPO = SimpleNamespace(here=SimpleNamespace(path="/nowhere/repo"), prefix="src/")
# It is sound as a landing, as an override and as a review item.
RECORD = {
    "v": 1,
    "kind": "override",
    "id": "1",
    "at": 1,
    "to": "bo",
    "text": "x",
    "upto": [OID],
    "agent": "ann",
    "against": "bo",
    "paths": ["a"],
    "commit": OID,
    "base": OID,
    "source": OID,
    "branch": "b",
    "intent": "i",
    "goal": "g",
    "plan": None,
    "pins": [],
}
PAYLOAD = {
    "cwd": "/nowhere",
    "tool_name": "apply_patch",
    "hook_event_name": "PreToolUse",
    "tool_input": {"command": "*** Add File: a", "file_path": "a"},
}


def damaged(sound):
    """The record, with up to two of its fields replaced by anything."""
    return st.dictionaries(st.sampled_from(list(sound)), VALUES, max_size=2).map(
        lambda x: sound | x
    )


@given(spliced("/", "..", ".", "*", "**", "?", "[", "::", ":/", ".git", "a", "\0", " ", "\n", "-"))
def test_scopes(typed):
    with contextlib.suppress(UsageError):
        [scope] = arguments.read_scopes(REPO, [typed])
        names = scope.text.partition("::")[0].rstrip("/").split("/")
        assert not {"", ".", "..", ".git"} & set(names) and scope.text == text.shown(scope.text)
        assert scope.meets(scope) and scope.contains(scope)


@given(st.lists(NAMES, min_size=1, max_size=3), st.sampled_from(["", "/", "/*.py", ".py::Api.get"]))
def test_sound_scopes_are_accepted(names, ending):
    path = "/".join(names) + ending
    assert [x.text for x in arguments.read_scopes(REPO, [path])] == [f"src/{path}"]
    assert [x.text for x in arguments.read_scopes(REPO, [f":/{path}"])] == [path]


@given(spliced("1", "0", "9" * 30, ".", "s", "ms", "m", "H", "d", " ", "-", "e", "٣", "²", "inf"))
def test_durations(typed):
    with contextlib.suppress(UsageError):
        assert 0 < text.parse_duration(typed) <= text.MAX_DURATION


@given(st.integers(0, 999), st.integers(0, 999), st.integers(1, 999))
def test_sound_durations_are_accepted(hours, minutes, seconds):
    total = 3600 * hours + 60 * minutes + seconds
    assert text.parse_duration(f"{hours}h{minutes}m{seconds}s") == total
    assert text.parse_duration(str(total)) == total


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


@given(NAMES, st.text("ab_", min_size=1, max_size=6))
def test_sound_plan_files_are_accepted(goal, agent):
    plan = planfile.parse(f"## Goal\nadd {goal}\n## Agreements\n- Override: a-{agent} -- it goes\n")
    assert (plan.goal, list(plan.overrides)) == (f"add {goal}", [(f"a-{agent}", "it goes")])


def read_back(record):
    """The landings, the messages and the review items that a note of this record holds."""
    note = json.dumps(record | {"v": 1})
    stored = ledger.parse(note, "a note")
    messages = records._decode(records._open(stored)).messages
    items = [review.ReviewItem.from_json(x) for x in stored if review._is_well_formed(x)]
    return landings.parse(note, "a note"), messages, items


@given(damaged(RECORD))
def test_note_records(record):
    landed, messages, items = read_back(record)
    for landing in landed:
        assert "\n" not in landing.agent and landing.commit == landing.base == OID
        assert text.quoted(landing.goal) and landing.at >= 0
        assert all(test.path for test in landing.tests)
    for message in messages:
        assert text.quoted(message.text) and set(message.upto) <= {OID}
    for item in items:
        assert not any("\n" in line for line in review_door.describe(item))


@given(NAMES, NAMES)
def test_sound_note_records_are_accepted(agent, words):
    [landing], [message], [item] = read_back(RECORD | {"agent": agent, "text": words})
    assert (landing.agent, landing.commit, landing.goal) == (agent, OID, "i")
    assert (message.to, message.text, message.upto) == ("bo", words, [OID])
    assert (item.agent, item.against, item.text) == (agent, "bo", words)


@given(
    st.sampled_from(list(dialects.PROGRAMS)),
    damaged(PAYLOAD).map(lambda x: json.dumps(x).encode()) | st.binary(max_size=20),
)
def test_hook_payloads(program, raw):
    with contextlib.suppress(ValueError):  # the hook then leaves its trace, and fails open
        call = payloads.Call(program, payloads.loads(raw))
        assert all(path.startswith("/") for path in call.paths()) and isinstance(call.tool, str)
        assert json.loads(payloads.dumps(said := call.context("Any", ['"é\n']))) == said


@given(st.sampled_from(list(dialects.PROGRAMS)), st.sampled_from(["apply_patch", "Write"]), NAMES)
def test_sound_hook_payloads_are_accepted(program, tool, name):
    naming = {"command": f"*** Add File: {name}", "file_path": name}
    raw = json.dumps(PAYLOAD | {"tool_name": tool, "tool_input": naming}).encode()
    call = payloads.Call(program, payloads.loads(raw))
    assert (call.tool, call.paths()) == (tool, [f"/nowhere/{name}"])
