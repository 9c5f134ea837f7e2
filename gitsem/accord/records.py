"""An agent's open plan, notes, agreements and overrides, in refs/notes/gitsem/agents/NAME."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from gitsem.git import refs
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store import ledger, shapes
from gitsem.store.landing_note import EndedPin, Landing, Via
from gitsem.store.ledger import Record
from gitsem.store.plans import Message, MessageKind, Plan

_LANDED = "landed"
_PROPOSED = "proposed"
_MESSAGE_KINDS = {kind.value for kind in MessageKind}
# How many of each kind stay open. A plan has a predecessor while that waits in the queue.
_KEPT = {
    "plan": 3,
    "direction": 1,
    "note": 200,
    "agreement": 200,
    "override": 200,
    _LANDED: 20,
    _PROPOSED: 20,
}
_MESSAGE = {"to": shapes.name, "text": shapes.words}
_SHAPES: dict[str, shapes.Shape] = {
    "plan": shapes.PLAN,
    "direction": {"text": shapes.words},
    "note": _MESSAGE,
    "agreement": _MESSAGE,
    "override": {**_MESSAGE, "upto?": [shapes.oid], "until?": shapes.number},
    _LANDED: {"source": shapes.oid},
    _PROPOSED: {
        "source": shapes.oid,
        "branch": shapes.name,
        "agent": shapes.name,
        "intent": shapes.words,
        "ended_pins?": [{"path": shapes.words, "agent": shapes.name}],
    },
}


class Direction(NamedTuple):
    """Where the whole team is heading, in one agent's words."""

    text: str
    at: float
    stored: Record  # the record as it was written, which a signature covers


class Proposal(NamedTuple):
    """A branch that `git land` has pushed for a pull request."""

    agent: str
    branch: str
    source: Oid
    intent: str
    ended_pins: Sequence[EndedPin]
    at: float


class RecordId(NamedTuple):
    agent: str
    id: str


class AgentRecords(NamedTuple):
    """One agent's open records, each kind oldest first."""

    plans: Sequence[Plan] = ()
    messages: Sequence[Message] = ()
    directions: Sequence[Direction] = ()
    landed_tips: Sequence[Oid] = ()  # of its branches that landed under new commit ids
    proposals: Sequence[Proposal] = ()


def writer_of(ref: str) -> str | None:
    """The agent whose ref it is, or None if it is no agent's."""
    spelled = os.fsencode(ref.removeprefix(ledger.AGENTS))
    agent = os.fsdecode(re.sub(rb"%([0-9A-F]{2})", lambda m: bytes([int(m[1], 16)]), spelled))
    return agent if ledger.agent_ref(agent) == ref and shapes.name(agent) else None


def writers(repo: Repo) -> list[str]:
    """Every agent that has ever written a record."""
    return list(filter(None, map(writer_of, refs.listed(repo.git, ledger.AGENTS))))


def read(repo: Repo, agents: Iterable[str]) -> dict[str, AgentRecords]:
    unique = list(dict.fromkeys(agents))
    stored = ledger.read(repo, [ledger.agent_ref(agent) for agent in unique])
    return {agent: _decode(_open(found)) for agent, found in zip(unique, stored, strict=True)}


def read_one(repo: Repo, agent: str) -> AgentRecords:
    return read(repo, [agent])[agent]


def _decode(records: Sequence[Record]) -> AgentRecords:
    return AgentRecords(
        plans=[Plan.from_json(r) for r in records if r["kind"] == "plan"],
        messages=[Message.from_json(r) for r in records if r["kind"] in _MESSAGE_KINDS],
        directions=[Direction(r["text"], r["at"], r) for r in records if r["kind"] == "direction"],
        landed_tips=[Oid(r["source"]) for r in records if r["kind"] == _LANDED],
        proposals=[_decode_proposal(r) for r in records if r["kind"] == _PROPOSED],
    )


def _decode_proposal(record: Record) -> Proposal:
    return Proposal(
        agent=record["agent"],
        branch=record["branch"],
        source=record["source"],
        intent=record["intent"],
        ended_pins=[EndedPin.from_json(pin) for pin in record.get("ended_pins") or ()],
        at=record["at"],
    )


def add_written(repo: Repo, agent: str, record: Record, is_void: Callable[[Record], bool]) -> None:
    """Store something that the agent wrote, and drop those of its writings that are void."""

    def is_replaced(old: Record) -> bool:
        return old["kind"] not in (_LANDED, _PROPOSED) and is_void(old)

    _add(repo, agent, record, is_replaced)


def add_proposal(repo: Repo, proposal: Proposal) -> None:
    """It takes the place of an earlier one for the same branch."""
    record = ledger.new_record(
        _PROPOSED,
        agent=proposal.agent,
        branch=proposal.branch,
        source=proposal.source,
        intent=proposal.intent,
        ended_pins=[pin.to_json() for pin in proposal.ended_pins],
        at=proposal.at,
    )

    def is_replaced(old: Record) -> bool:
        return bool(old["kind"] == _PROPOSED and old["branch"] == proposal.branch)

    _add(repo, proposal.agent, record, is_replaced)


def _add(repo: Repo, agent: str, record: Record, is_replaced: Callable[[Record], bool]) -> None:
    def with_record(stored: list[Record]) -> list[Record]:
        kept = [old for old in _open(stored) if not is_replaced(old)]
        return _open([*kept, record])

    ledger.update(repo, {ledger.agent_ref(agent): with_record}, f"Record {record['kind']}")


def close(repo: Repo, landed: Sequence[Landing], used: Collection[RecordId]) -> None:
    """Take out the records that these landings have used up, which now live in their notes."""
    agents = {x.agent for x in landed if x.source != x.commit or x.via is Via.PULL_REQUEST}
    agents |= {record.agent for record in used}
    changes: dict[str, ledger.RecordsEdit] = {}
    for agent in agents:
        own_landings = [x for x in landed if x.agent == agent]
        used_ids = {record.id for record in used if record.agent == agent}
        changes[ledger.agent_ref(agent)] = partial(_after_landing, own_landings, used_ids)
    ledger.update(repo, changes, "Close what landed")


def close_all(repo: Repo, agent: str) -> None:
    """Take out the agent's plans and messages, since its task is over."""

    def without_them(stored: list[Record]) -> list[Record]:
        return [x for x in stored if x.get("kind") not in ("plan", *_MESSAGE_KINDS)]

    ledger.update(repo, {ledger.agent_ref(agent): without_them}, "Close a task")


def _after_landing(
    landed: Sequence[Landing], used_ids: Collection[str], stored: list[Record]
) -> list[Record]:
    records = _open(stored)
    # A tip that landed under a new id is noted, so that its branch is not taken for unlanded.
    rebased_tips = {x.branch: x.source for x in landed if x.source != x.commit}
    landed_branches = {x.branch for x in landed}
    used_plans = (r for r in records if r["kind"] == "plan" and r["id"] in used_ids)
    newest_used_plan = max((plan["at"] for plan in used_plans), default=0)

    def is_closed(record: Record) -> bool:
        if record["id"] in used_ids:
            return True
        if record["kind"] == "plan":
            return bool(record["at"] < newest_used_plan)
        if record["kind"] == _PROPOSED:
            return record["branch"] in landed_branches
        return record["kind"] == _LANDED and record.get("branch") in rebased_tips

    kept = [record for record in records if not is_closed(record)]
    for branch, source in rebased_tips.items():
        kept.append(ledger.new_record(_LANDED, branch=branch, source=source))
    return _open(kept)


def _open(records: Sequence[Record]) -> list[Record]:
    """The well-formed records, without the oldest of a kind that has too many."""
    room = dict(_KEPT)
    kept = []
    for record in reversed(records):
        if _is_well_formed(record) and room[record["kind"]] > 0:
            room[record["kind"]] -= 1
            kept.append(record)
    return kept[::-1]


def _is_well_formed(record: Record) -> bool:
    common = {"id": shapes.name, "at": shapes.number, "kind": shapes.among(*_SHAPES)}
    return shapes.fits(record, common) and shapes.fits(record, _SHAPES[record["kind"]])
