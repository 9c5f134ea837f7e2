"""The queue: entries, their states and their results."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.errors import Hint, Refusal
from gitsem.git.run import Oid
from gitsem.store.ledger import Record
from gitsem.store.sidecar import Sidecar

# When several apply, a bounce goes by the first.
REASONS = (
    "unsigned",
    "conflict",
    "markers",
    "fenced",
    "no-plan",
    "no-why",
    "no-test",
    "no-agreement",
    "lost-work",
    "broke-tests",
    "gate",
    "checkout",
)
ACTIVE = "state IN ('queued', 'running')"
KEPT = 1000


class Problem(NamedTuple):
    reason: str
    lines: Sequence[str]
    paths: Sequence[str] = ()
    hints: Sequence[Hint] = ()  # to run in the branch's worktree
    against: Sequence[str] = ()  # the other agents
    places: Sequence[tuple[str, int]] = ()  # path and line, as the branch has them
    cause: str | None = None  # with the reason `gate`: branch, target or environment


class Result(NamedTuple):
    commit: Oid | None = None  # what landed, or passed
    base: Oid | None = None  # the target that it was judged against
    problems: Sequence[Problem] = ()
    remarks: Sequence[str] = ()
    records: Sequence[Record] = ()  # the landing notes to be, the entry's own last
    review: Sequence[Record] = ()  # what a person will have to look at
    closes: Sequence[tuple[str, str]] = ()  # agent and id of each record that the landing uses up
    error: tuple[int, str, str] | None = None  # exit code, reason and message of a failure

    @property
    def reason(self) -> str | None:
        return min((p.reason for p in self.problems), key=REASONS.index, default=None)

    @property
    def cause(self) -> str | None:
        if self.reason != "gate":
            return None
        problem = next(p for p in self.problems if p.reason == "gate")
        # A bounce that was stored before causes were has only its words.
        return problem.cause or ("target" if "is already red" in problem.lines[0] else "branch")


class Entry(NamedTuple):
    id: int
    # land, promote, check, push (to the target), propose (a pull request), glance (at a branch
    # that is being pushed; never queued) or merged (on the host; queued only to be recorded)
    kind: str
    branch: str
    agent: str
    source: Oid
    base: Oid | None
    worktree: str | None
    intent: str
    realm: str
    renews: bool
    created: float
    followed: float
    # queued, running, landed, bounced, passed, pushing (passed, and not yet seen on the remote),
    # proposed, held (for a person), cancelled, or failed (gitsem could not judge it)
    state: str
    result: Result
    reported: bool

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def lane(self) -> str:
        """Checks have a worker and a scratch tree of their own, and hold up no landing."""
        return "land" if self.kind in ("land", "promote") else "check"

    @property
    def is_for_landing(self) -> bool:
        """Made by a plain `git land`, whichever way the team lands."""
        return self.kind in ("land", "propose")

    def as_json(self) -> dict[str, object]:
        shown = {"running": "queued", "pushing": "passed", "failed": "bounced"}
        shown |= {"pushing": "queued"} if self.result.error else {}  # its fate is not known
        unjudged = self.result.error and self.result.error[0] != Refusal.exit_code
        reason = "gate" if unjudged else self.result.reason
        cause = "environment" if unjudged else self.result.cause
        paths = [p for problem in self.result.problems for p in problem.paths]
        return {
            "branch": self.branch,
            "agent": self.agent,
            "state": shown.get(self.state, self.state),
            "commit": self.result.commit or self.source,
            "reason": reason,
            "cause": cause,
            "kind": self.kind,
            "paths": list(dict.fromkeys(paths)),
            "source": self.source,
            "intent": self.intent,
            "running": self.state == "running",
            "problems": [
                {"reason": p.reason, "message": "\n".join(p.lines), "paths": p.paths}
                for p in self.result.problems
            ],
        }


def select(db: Sidecar, condition: str, *values: object) -> list[Entry]:
    rows = db.rows(f"SELECT {', '.join(Entry._fields)} FROM queue WHERE {condition}", *values)
    return [Entry._make([*row[:-2], _decode(row[-2]), row[-1]]) for row in rows]


def get(db: Sidecar, id_: int) -> Entry | None:
    return next(iter(select(db, "id = ?", id_)), None)


def active(db: Sidecar, lane: str = "land") -> list[Entry]:
    return [entry for entry in select(db, f"{ACTIVE} ORDER BY id") if entry.lane == lane]


def bound_for_the_target(db: Sidecar) -> list[Entry]:
    """What waits or is being tested in order to land, by whichever way."""
    return select(db, f"{ACTIVE} AND kind != 'check' ORDER BY id")


def add(db: Sidecar, entry: Entry) -> Entry:
    """An `id` of 0 takes the last place; another takes over that entry's place."""
    fields = Entry._fields[:-2]
    names, slots = ", ".join(fields), ", ".join("?" * len(fields))
    added = db.run(
        f"INSERT OR REPLACE INTO queue ({names}) VALUES ({slots})",
        entry.id or None,
        *entry[1:-2],
    )
    return entry._replace(id=added.lastrowid or 0)


def take(db: Sidecar, entry: Entry) -> bool:
    """False if it has been cancelled or replaced since it was read."""
    unchanged = "id = ? AND source = ? AND state = 'queued'"
    changed = db.run(
        f"UPDATE queue SET state = 'running' WHERE {unchanged}", entry.id, entry.source
    )
    return changed.rowcount > 0


def set_state(db: Sidecar, entry: Entry, state: str, result: Result | None = None) -> Entry:
    encoded = None if result is None else json.dumps(result._asdict())
    db.run("UPDATE queue SET state = ?, result = ? WHERE id = ?", state, encoded, entry.id)
    return entry._replace(state=state, result=result or Result())


def forget_old(db: Sidecar) -> None:
    db.run(f"DELETE FROM queue WHERE NOT {ACTIVE} AND id < (SELECT max(id) FROM queue) - ?", KEPT)
    db.run("DELETE FROM told WHERE at < ?", time.time() - 30 * 86400)


def _decode(encoded: str | None) -> Result:
    fields = json.loads(encoded or "{}")
    problems = [
        Problem(reason, lines, paths, [Hint(*hint) for hint in hints], *rest)
        for reason, lines, paths, hints, *rest in fields.pop("problems", [])
    ]
    return Result(problems=problems, **fields)
