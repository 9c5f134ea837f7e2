"""refs/notes/gitsem/agents/NAME: an agent's open plan, notes, agreements and overrides."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from gitsem.git.repo import Repo
from gitsem.store import ledger
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record

PREFIX = f"{ledger.PREFIX}agents/"
# How many of each kind stay open. A plan has a predecessor while that waits in the queue.
KEPT = {"plan": 3, "direction": 1, "note": 200, "agreement": 200, "override": 200}
KEPT |= {"landed": 20, "proposed": 20}  # branches' tips, which gitsem notes by itself


def ref_of(agent: str) -> str:
    name = os.fsencode(agent)
    return PREFIX + re.sub(rb"[^\w-]", lambda m: b"%%%02X" % m[0][0], name).decode()


def writers(repo: Repo) -> list[str]:
    """Every agent that has ever written a record."""
    refs = repo.git.text("for-each-ref", "--format=%(refname)", PREFIX).split()
    names = (os.fsencode(ref.removeprefix(PREFIX)) for ref in refs)
    unescape = re.compile(rb"%([0-9A-F]{2})")
    return [os.fsdecode(unescape.sub(lambda m: bytes([int(m[1], 16)]), name)) for name in names]


def read(repo: Repo, agents: Iterable[str]) -> dict[str, list[Record]]:
    names = list(dict.fromkeys(agents))
    found = ledger.read(repo, [ref_of(name) for name in names])
    return {
        name: [record for record in records if _well_formed(record)]
        for name, records in zip(names, found, strict=True)
    }


def _well_formed(record: Record) -> bool:
    shape: dict[str, type | tuple[type, ...]] = {"id": str, "at": (int, float)}
    match record.get("kind"):
        case "plan":
            shape |= {"goal": str, "touches": list, "depends": list, "tests": list, "next": str}
        case "note" | "agreement" | "override":
            shape |= {"to": str, "text": str}
        case "direction":
            shape |= {"text": str}
        case "landed":
            shape |= {"source": str}
        case "proposed":
            shape |= {"source": str, "branch": str}
        case _:
            return False
    return all(isinstance(record.get(key), kind) for key, kind in shape.items())


def add(
    repo: Repo, agent: str, record: Record, drop: Callable[[Record], bool] | None = None
) -> None:
    def change(records: list[Record]) -> list[Record]:
        return _bounded([*(r for r in records if not (drop and drop(r))), record])

    ledger.update(repo, {ref_of(agent): change}, f"Record {record['kind']}")


def close(repo: Repo, landed: Sequence[Landing], used: Collection[tuple[str, ...]]) -> None:
    """These have landed, and the records `used` (agent, id) now live in their notes."""

    def change_for(agent: str) -> ledger.Change:
        # A tip that landed under a new id is noted, so that its branch is not taken for unlanded.
        tips = {x.branch: x.source for x in landed if x.agent == agent and x.source != x.commit}
        merged = {x.branch for x in landed if x.agent == agent}

        def change(records: list[Record]) -> list[Record]:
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
    surplus = [
        r for kind, n in KEPT.items() for r in [x for x in records if x.get("kind") == kind][:-n]
    ]
    return [record for record in records if record not in surplus]
