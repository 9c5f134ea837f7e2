"""Storing what the stages have decided, and telling the agent and the person."""

from collections.abc import Sequence

from gitsem import text
from gitsem.accord import parking
from gitsem.accord.review import ReviewKind
from gitsem.landing import caller_environment, notify, queue
from gitsem.landing.model import Outcome, State
from gitsem.store import attempts, audit, notices, runs
from gitsem.store.notices import Notice
from gitsem.store.session import Session

_REFUSED = (State.BOUNCED, State.FAILED)


def store(session: Session, outcomes: Sequence[Outcome]) -> None:
    """Give each request its result, unless it has been cancelled or replaced meanwhile."""
    for outcome in outcomes:
        _store_one(session, outcome)
    caller_environment.discard_unneeded(session.db)
    runs.wake(session.db.folder)


def _store_one(session: Session, outcome: Outcome) -> None:
    db, (request, state, result) = session.db, outcome
    with db.transaction():
        if not queue.transition(db, request, state, result):
            return
        if outcome.changes_lane or (state is State.PUSHING and result.error):
            return  # its fate is not known yet, so there is nothing to tell
        agent = (queue.get(db, request.id) or request).agent  # it may have been renamed
        audit.record(db, agent, _event(outcome), f"{request.branch} {_detail(outcome)}")
        if request.mode.tells_agent:  # in case nobody is following
            notice = Notice(state.value, "gitsem", _news(outcome))
            notices.post(db, agent, notice, queue.notice_topic(request))
    if (
        state in (State.LANDED, State.PROPOSED)
        and (last := attempts.latest(db, agent))
        and last.gave_up
    ):
        parking.withdraw(session.repo, agent, [ReviewKind.ABANDONED])
    if state in _REFUSED and not request.mode.only_reports:
        words = f"{request.branch} bounced: {_detail(outcome)}"
        notify.send(session, "bounce", request.agent, words)
    if state in (State.HELD, State.LANDED):
        notify.review_items(session, result.review)


def _event(outcome: Outcome) -> str:
    if outcome.request.mode.is_plain_land or outcome.state is State.LANDED:
        return outcome.state.value
    return f"{outcome.request.kind}-{outcome.state}"


def _detail(outcome: Outcome) -> str:
    result = outcome.result
    if result.error:
        return result.error.message
    if result.problems:
        return f"{result.reason}: " + "; ".join(problem.lines[0] for problem in result.problems)
    if outcome.state is State.HELD:
        return "until a person accepts it"
    return f"at {(result.commit or outcome.request.source)[:12]}"


def _news(outcome: Outcome) -> str:
    branch, detail = outcome.request.branch, _detail(outcome)
    if outcome.state not in _REFUSED:
        return f"{branch} {outcome.state} {detail}"
    again = outcome.request.command()
    return f"{branch} {outcome.state} ({text.clean(detail)[:300]}). See why: {again}"
