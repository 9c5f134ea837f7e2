"""The queue's table: every question that is asked of it, and every change that is made to it."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from gitsem.git.run import Oid
from gitsem.landing import codec
from gitsem.landing.model import Kind, Lane, Request, Result, State
from gitsem.store.sidecar import Sidecar

KEPT = 1000

_ACTIVE = "state IN ('queued', 'running', 'resolving')"
_COLUMN_FOR = {"sandbox": "realm", "renews_leases": "renews"}  # the others have their fields' names
_COLUMNS = ", ".join(_COLUMN_FOR.get(name, name) for name in Request._fields)
_FLAGS = [name for name, default in Request._field_defaults.items() if default is False]
_WISHES = ("goes_first", "new_gate", "vouched", "undoes", "by_person", "restores")
# Each state, and the states from which a request can come to it.
_COMES_FROM = {
    State.QUEUED: (State.RUNNING, State.RESOLVING, State.HELD),
    State.RUNNING: (State.QUEUED,),
    State.RESOLVING: (State.RUNNING,),
    State.LANDED: (State.QUEUED, State.RUNNING, State.PUSHING),
    State.BOUNCED: (State.QUEUED, State.RUNNING, State.RESOLVING, State.HELD),
    State.PASSED: (State.RUNNING, State.PUSHING),
    State.PUSHING: (State.QUEUED, State.RUNNING),
    State.PROPOSED: (State.RUNNING,),
    State.HELD: (State.RUNNING,),
    State.CANCELLED: (State.QUEUED, State.RUNNING, State.RESOLVING, State.HELD),
    State.FAILED: (State.QUEUED, State.RUNNING, State.RESOLVING),
}


# Changes


def add(db: Sidecar, request: Request) -> Request:
    """Put a request in the last place or, if it has an id, in that request's place."""
    request = request._replace(state=State.QUEUED, result=Result(), reported=False)
    row = request._asdict() | {"id": request.id or None, "result": None}
    adding = f"INSERT OR REPLACE INTO queue ({_COLUMNS}) VALUES ({_slots(row)})"
    return request._replace(id=db.run(adding, *row.values()).lastrowid or 0)


def take_over_wishes(db: Sidecar, waiting: Request, again: Request) -> Request:
    """The request that waits, with whatever more has been asked for it this time."""
    wishes = {name: getattr(again, name) for name in _WISHES}
    if not any(wishes.values()):
        return waiting
    columns = ", ".join(f"{name} = ?" for name in wishes)
    db.run(f"UPDATE queue SET {columns} WHERE id = ?", *wishes.values(), waiting.id)
    return waiting._replace(**wishes)


def transition(db: Sidecar, request: Request, state: State, result: Result | None = None) -> bool:
    """Move a request to another state. False if it has been cancelled or replaced meanwhile."""
    allowed = [before.value for before in _COMES_FROM[state]]
    changed = db.run(
        "UPDATE queue SET state = ?, result = ?, reported = 0 "
        f"WHERE id = ? AND source = ? AND state IN ({_slots(allowed)})",
        state.value,
        codec.encode_result(result) if result else None,
        request.id,
        request.source,
        *allowed,
    )
    return changed.rowcount > 0


def note_result_to_be(db: Sidecar, request: Request, result: Result) -> None:
    """Store the result of a running request that is about to move the target."""
    db.run("UPDATE queue SET result = ? WHERE id = ?", codec.encode_result(result), request.id)


def mark_reported(db: Sidecar, request: Request) -> None:
    db.run("UPDATE queue SET reported = 1 WHERE id = ?", request.id)


def mark_followed(db: Sidecar, request: Request) -> None:
    db.run("UPDATE queue SET followed = ? WHERE id = ?", time.time(), request.id)


def move_to_sandbox(db: Sidecar, request: Request, sandbox: str) -> None:
    db.run("UPDATE queue SET realm = ? WHERE id = ?", sandbox, request.id)


def forget(db: Sidecar, branch: str, *states: State) -> None:
    """Delete the branch's requests that are in these states: nobody will come back to them."""
    db.run(f"DELETE FROM queue WHERE branch = ? AND state IN ({_slots(states)})", branch, *states)


def forget_old(db: Sidecar) -> None:
    db.run(f"DELETE FROM queue WHERE NOT {_ACTIVE} AND id < (SELECT max(id) FROM queue) - ?", KEPT)


def notice_topic(request: Request) -> str:
    """A branch has at most one unread result in its agent's inbox."""
    return f"landing {request.branch}"


# What is waiting. Each list is in the queue's order.


def get(db: Sidecar, id_: int) -> Request | None:
    return _first(db, "id = ?", id_)


def active(db: Sidecar, lane: Lane | None = None) -> list[Request]:
    """Those that are queued or running, in one lane or in all."""
    found = _select(db, f"{_ACTIVE} ORDER BY id")
    found.sort(key=lambda request: not request.goes_first)
    return [request for request in found if lane in (None, request.lane)]


def running(db: Sidecar, lane: Lane) -> list[Request]:
    return [request for request in in_state(db, State.RUNNING) if request.lane is lane]


def in_state(db: Sidecar, state: State) -> list[Request]:
    return _select(db, "state = ? ORDER BY id", state.value)


def bound_for_the_target(db: Sidecar) -> list[Request]:
    """The active ones that are meant to land, by whichever way."""
    return [request for request in active(db) if not request.mode.only_reports]


def count_active(db: Sidecar) -> int:
    return int(db.value(f"SELECT count(*) FROM queue WHERE {_ACTIVE}"))


def spans_sandboxes(db: Sidecar) -> bool:
    return bool(db.value(f"SELECT count(DISTINCT realm) > 1 FROM queue WHERE {_ACTIVE}"))


def agents_whose_leases_renew(db: Sidecar) -> list[str]:
    rows = db.rows(f"SELECT DISTINCT agent FROM queue WHERE {_ACTIVE} AND renews")
    return [agent for (agent,) in rows]


def any_cancelled(db: Sidecar, ids: Collection[int]) -> bool:
    query = f"SELECT 1 FROM queue WHERE state = 'cancelled' AND id IN ({_slots(ids)})"
    return bool(db.value(query, *ids))


def is_push_awaited(db: Sidecar, since: float) -> bool:
    """Whether a push that passed after that time has yet to show on the remote."""
    query = "SELECT 1 FROM queue WHERE kind = 'push' AND state = 'pushing' AND created > ?"
    return bool(db.value(query, since))


# What has been


def of_branch(db: Sidecar, branch: str) -> list[Request]:
    """Those that are active or held, or whose result nobody has seen."""
    return _select(
        db, f"branch = ? AND ({_ACTIVE} OR state = 'held' OR NOT reported) ORDER BY id", branch
    )


def latest(db: Sidecar, kind: Kind, branch: str | None, base: Oid | None = None) -> Request | None:
    condition = "kind = ? AND branch = ? AND base IS ? ORDER BY id DESC LIMIT 1"
    return _first(db, condition, kind.value, branch, base)


def offers_of(db: Sidecar, agent: str, since: float) -> list[Request]:
    """What the agent has asked to land since then, by either way, oldest first."""
    condition = "kind IN ('land', 'propose') AND agent = ? AND created >= ?"
    return _select(db, f"{condition} ORDER BY created", agent, since)


def last_offers(db: Sidecar) -> dict[str, tuple[object, ...]]:
    """For each agent, a value that changes whenever its latest request does."""
    query = "SELECT agent, max(created), id, state FROM queue WHERE kind != 'check' GROUP BY agent"
    return {agent: tuple(rest) for agent, *rest in db.rows(query)}


def tries_to_land(db: Sidecar, one_agent: str, other_agent: str) -> list[Request]:
    """The two agents' requests to land that have not landed."""
    condition = "kind IN ('land', 'undo') AND agent IN (?, ?) AND state != 'landed' ORDER BY id"
    return _select(db, condition, one_agent, other_agent)


def latest_results(db: Sidecar, most: int) -> list[Request]:
    """Newest first, and without mere checks."""
    finished = "kind != 'check' AND state IN ('landed', 'proposed', 'bounced', 'failed')"
    return _select(db, f"{finished} ORDER BY id DESC LIMIT ?", most)


def syncs_since(db: Sidecar, moment: float) -> list[Request]:
    return _select(db, "kind IN ('sync', 'sync-staging') AND created >= ? ORDER BY id", moment)


def standing_bounces(db: Sidecar, agent: str | None) -> list[Request]:
    """The bounces that are their branches' latest word: one agent's, or everybody's."""
    of_no_agent = "'check', 'promote', 'sync', 'sync-staging'"
    last = f"SELECT max(id) FROM queue WHERE kind NOT IN ({of_no_agent}) GROUP BY branch"
    condition = f"state IN ('bounced', 'failed') AND (?1 IS NULL OR agent = ?1) AND id IN ({last})"
    return _select(db, condition, agent)


def has_agent_landed_since(db: Sidecar, request: Request) -> bool:
    query = "SELECT 1 FROM queue WHERE agent = ? AND id > ? AND state = 'landed'"
    return bool(db.value(query, request.agent, request.id))


def was_sent_from_here(db: Sidecar, source: Oid) -> bool:
    """Whether this clone has asked for that commit to land."""
    return bool(db.value("SELECT 1 FROM queue WHERE source = ? AND kind != 'check'", source))


def _slots(values: Collection[object]) -> str:
    return ", ".join("?" for _ in values)


def _first(db: Sidecar, condition: str, *values: object) -> Request | None:
    found = _select(db, condition, *values)
    return found[0] if found else None


def _select(db: Sidecar, condition: str, *values: object) -> list[Request]:
    rows = db.rows(f"SELECT {_COLUMNS} FROM queue WHERE {condition}", *values)
    return [_from_row(row) for row in rows]


def _from_row(row: Sequence[Any]) -> Request:
    stored = dict(zip(Request._fields, row, strict=True))
    stored |= {name: bool(stored[name]) for name in _FLAGS}
    stored |= {"kind": Kind(stored["kind"]), "state": State(stored["state"])}
    stored["result"] = codec.decode_result(stored["result"])
    return Request(**stored)
