"""A request's two forms in JSON: its result as the sidecar stores it, and what `--json` shows.

Both are released formats.
"""

import json
from collections.abc import Sequence
from typing import Any

from gitsem.accord.records import RecordId
from gitsem.accord.review import ReviewItem
from gitsem.errors import Hint
from gitsem.landing.model import Cause, Kind, Problem, Reason, Request, Result, State, StoredError
from gitsem.store.landing_note import Landing

_SHOWN_STATES = {
    State.RUNNING: State.QUEUED,
    State.RESOLVING: State.QUEUED,
    State.PUSHING: State.PASSED,
    State.FAILED: State.BOUNCED,
}


def encode_result(result: Result) -> str:
    error = result.error
    stored = {
        "commit": result.commit,
        "base": result.base,
        "problems": [_encode_problem(problem) for problem in result.problems],
        "remarks": result.remarks,
        "records": [landing.to_json() for landing in result.landings],
        "review": [item.to_json() for item in result.review],
        "closes": [[record.agent, record.id] for record in result.closes],
        "error": [error.exit_code, error.reason, error.message] if error else None,
    }
    return json.dumps(stored)


def decode_result(encoded: str | None) -> Result:
    if encoded is None:
        return Result()
    stored = json.loads(encoded)
    error = None
    if stored["error"]:
        exit_code, reason, message = stored["error"]
        error = StoredError(exit_code=exit_code, reason=reason, message=message)
    return Result(
        commit=stored["commit"],
        base=stored["base"],
        problems=[_decode_problem(problem) for problem in stored["problems"]],
        remarks=stored["remarks"],
        landings=[Landing.from_json(record) for record in stored["records"]],
        review=[ReviewItem.from_json(record) for record in stored["review"]],
        closes=[RecordId(agent=agent, id=id_) for agent, id_ in stored["closes"]],
        error=error,
    )


def _encode_problem(problem: Problem) -> list[object]:
    """A problem is stored as a list, so new fields go at its end."""
    hints = [[hint.text, hint.command] for hint in problem.hints]
    stored = [problem.reason, problem.lines, problem.paths, hints, problem.against, problem.places]
    return [*stored, problem.cause] if problem.cause else list(stored)


def _decode_problem(stored: Sequence[Any]) -> Problem:
    reason, lines, paths, hints, against, places, *later_fields = stored
    cause = None
    if later_fields and later_fields[0]:
        cause = Cause(later_fields[0])
    elif reason == Reason.GATE:  # stored before bounces had causes, so only its words can tell
        cause = Cause.TARGET if "is already red" in lines[0] else Cause.BRANCH
    return Problem(
        reason=Reason(reason),
        lines=lines,
        paths=paths,
        hints=[Hint(text=words, command=command) for words, command in hints],
        against=against,
        places=[(path, line) for path, line in places],
        cause=cause,
    )


def shown_state(request: Request) -> State:
    """The state as callers know it. They are told fewer states than the queue has."""
    if request.state is State.PUSHING and request.result.error:
        return State.QUEUED  # the remote fell silent, so its fate is not known
    return _SHOWN_STATES.get(request.state, request.state)


def shown_kind(request: Request) -> Kind:
    """To callers, an undo is one more landing or pull request."""
    return {Kind.UNDO: Kind.LAND, Kind.PROPOSE_UNDO: Kind.PROPOSE}.get(request.kind, request.kind)


def as_json(request: Request) -> dict[str, object]:
    """One item of the list `landings`."""
    result = request.result
    paths = [path for problem in result.problems for path in problem.paths]
    return {
        "branch": request.branch,
        "agent": request.agent,
        "state": shown_state(request),
        "commit": result.commit or request.source,
        "reason": result.reason,
        "cause": result.cause,
        "settled": [file.to_json() for file in result.settled],
        "adapted": [file.to_json() for file in result.adapted],
        "kind": shown_kind(request),
        "paths": list(dict.fromkeys(paths)),
        "source": request.source,
        "intent": request.intent,
        "running": request.state is State.RUNNING,
        "problems": [
            {"reason": problem.reason, "message": "\n".join(problem.lines), "paths": problem.paths}
            for problem in result.problems
        ],
    }
