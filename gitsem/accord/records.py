"""refs/notes/gitsem/agents/NAME: an agent's open plan, notes, agreements and overrides."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from gitsem.git.repo import Repo
from gitsem.store import ledger, shapes
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record
from gitsem.store.shapes import name, oid, words

PREFIX = ledger.AGENTS
# How many of each kind stay open. A plan has a predecessor while that waits in the queue.
KEPT = {"plan": 3, "direction": 1, "note": 200, "agreement": 200, "override": 200}
KEPT |= {"landed": 20, "proposed": 20}  # branches' tips, which gitsem notes by itself
_MESSAGE = {"to": name, "text": words}
_SHAPES: dict[str, shapes.Shape] = {
    "plan": shapes.PLAN,
    "direction": {"text": words},
    "note": _MESSAGE,
    "agreement": _MESSAGE,
    "override": _MESSAGE | {"upto?": [oid], "until?": shapes.number},
    "landed": {"source": oid},
    "proposed": {"source": oid, "branch": name, "agent": name, "intent": words}
    | {"ended_pins?": [{"path": words, "agent": name}]},
}


def ref_of(agent: str) -> str:
    return ledger.agent_ref(agent)


def writer_of(ref: str) -> str | None:
    """None if it is no agent's ref."""
    spelled = os.fsencode(ref.removeprefix(PREFIX))
    agent = os.fsdecode(re.sub(rb"%([0-9A-F]{2})", lambda m: bytes([int(m[1], 16)]), spelled))
    return agent if ref_of(agent) == ref and shapes.name(agent) else None


def writers(repo: Repo) -> list[str]:
    """Every agent that has ever written a record."""
    refs = repo.git.text("for-each-ref", "--format=%(refname)", PREFIX).split()
    return list(filter(None, map(writer_of, refs)))


def read(repo: Repo, agents: Iterable[str]) -> dict[str, list[Record]]:
    unique = list(dict.fromkeys(agents))
    found = ledger.read(repo, [ref_of(agent) for agent in unique])
    return dict(zip(unique, map(_bounded, found), strict=True))


def _well_formed(record: Record) -> bool:
    known = shapes.fits(record, {"id": name, "at": shapes.number, "kind": shapes.among(*_SHAPES)})
    return known and shapes.fits(record, _SHAPES[record["kind"]])


def add(
    repo: Repo, agent: str, record: Record, drop: Callable[[Record], bool] | None = None
) -> None:
    def change(records: list[Record]) -> list[Record]:
        return _bounded([*(r for r in _bounded(records) if not (drop and drop(r))), record])

    ledger.update(repo, {ref_of(agent): change}, f"Record {record['kind']}")


def close(repo: Repo, landed: Sequence[Landing], used: Collection[tuple[str, ...]]) -> None:
    """These have landed, and the records `used` (agent, id) now live in their notes."""

    def change_for(agent: str) -> ledger.Change:
        # A tip that landed under a new id is noted, so that its branch is not taken for unlanded.
        tips = {x.branch: x.source for x in landed if x.agent == agent and x.source != x.commit}
        merged = {x.branch for x in landed if x.agent == agent}

        def change(stored: list[Record]) -> list[Record]:
            records = _bounded(stored)
            plans = [r for r in records if r.get("kind") == "plan" and (agent, r.get("id")) in used]
            closed = max((plan["at"] for plan in plans), default=0)
            kept = [
                r
                for r in records
                if (agent, r.get("id")) not in used
                and not (r.get("kind") == "plan" and r.get("at", 0) < closed)
                and not (r.get("kind") == "proposed" and r.get("branch") in merged)
                and not (r.get("kind") == "landed" and r.get("branch") in tips)
            ]
            return _bounded(
                [*kept, *(ledger.new_record("landed", branch=b, source=s) for b, s in tips.items())]
            )

        return change

    agents = {x.agent for x in landed if x.source != x.commit or x.via == "pr"}
    agents |= {agent for agent, _ in used}
    ledger.update(repo, {ref_of(agent): change_for(agent) for agent in agents}, "Close what landed")


def _bounded(records: list[Record]) -> list[Record]:
    good = [record for record in records if _well_formed(record)]
    kept = {id(r) for kind, n in KEPT.items() for r in [x for x in good if x["kind"] == kind][-n:]}
    return [record for record in good if id(record) in kept]
