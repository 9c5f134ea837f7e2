"""git claim --catch-up, and the catching up that ends a wait."""

from collections.abc import Sequence

from gitsem import identity, text
from gitsem.accord import edit_plan
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.claims import leases
from gitsem.claims.leases import Lease, Mode
from gitsem.errors import Refusal, UsageError
from gitsem.landing import catch_up
from gitsem.landing.catch_up import Goal
from gitsem.store.session import Session


def on_demand(session: Session, operands: Sequence[str], *, resolve: bool) -> Reply:
    if len(operands) > 1:
        raise UsageError("--catch-up takes one agent, or none for the target")
    housekeeping.before_command(session)
    goal = catch_up.target(session)
    if operands:
        goal = _result_of(session, edit_plan.recipient(session, operands[0]))
    if not catch_up.catch_up(session, goal, resolve=resolve):
        line = f"you already have everything on {goal.name}"
        return Reply({"claims": [], "caught_up": []}, [line])
    return Reply({"claims": [], "caught_up": [_json(goal)]}, [_done(session, goal)])


def _result_of(session: Session, agent: str) -> Goal:
    """What they handed over, wherever they have gone since; else their branch."""
    db, me = session.db, session.agent
    held = [x for x in leases.live(db, me) if x.mode is not Mode.INTENT]
    before = leases.last_held(db, [x.scope for x in held], me, session.repo.ignore_case)
    if handed := catch_up.lacking(session, held, [x for x in before if x.agent == agent]):
        return handed[0]
    here = any(member.agent == agent for member in session.everyone)
    return catch_up.result_of(session, agent, None if here else identity.AGENT_BRANCH + agent)[0]


def after_grant(
    session: Session, reply: Reply, granted: Sequence[Lease], before: Sequence[Lease], *, act: bool
) -> Reply:
    """Take in the last holders' work if `act`; otherwise say that it is missing."""
    goals = catch_up.lacking(session, granted, before) if session.repo.target_if_any else []
    lines, remarks, done, error = list(reply.lines), list(reply.remarks), [], None
    repo = session.repo
    # Nobody's unreviewed commits may end up in another's pull request.
    by_request = session.config.land_via == "pr"
    wanted = [x for x in goals if act and (x.commit == repo.front or not by_request)]
    for goal in wanted:
        try:
            catch_up.catch_up(session, goal)
        except Refusal as refusal:
            error = Refusal(
                f"the claim is yours, but {refusal.message}", refusal.hints, reason="conflict"
            )
            break
        done.append(goal)
        lines.append(_done(session, goal))
    missing = [goal for goal in goals if goal not in done]
    for goal in (x for x in missing if x not in wanted):
        command = text.command("git", "claim", "--catch-up", *filter(None, [goal.agent]))
        remarks.append(f"{goal.agent} held this last, and you lack their work on {goal.name}")
        remarks.append(f"hint: take it in before you write: {command}")
    for lease in before[:5]:
        member = session.member(lease.worktree)
        dirty = (
            member.worktree.dirty_within({x.scope.stem for x in granted})
            if member and member != session.me and member.worktree.present()
            else []
        )
        if left := [p for p in dirty if any(x.scope.covers(p) for x in granted)]:
            remarks.append(f"{lease.agent} still has uncommitted changes in {text.listed(left)}")
    data = {**reply.data, "caught_up": list(map(_json, done)), "lacks": list(map(_json, missing))}
    return Reply(data, lines, remarks, error)


def _done(session: Session, goal: Goal) -> str:
    whose = f", with {goal.agent}'s work" if goal.agent else ""
    kept = "; uncommitted changes were kept" if session.repo.here.dirty_paths() else ""
    return f"caught up with {goal.name} at {goal.commit[:12]}{whose}{kept}"


def _json(goal: Goal) -> dict[str, object]:
    return {"agent": goal.agent, "branch": goal.name, "commit": goal.commit}
