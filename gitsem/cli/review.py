"""git plan --review"""

from collections.abc import Sequence

from gitsem import identity, text
from gitsem.accord import bypass, review
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.app import abandoned, housekeeping, landing_report
from gitsem.app.reply import Reply, say
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.landing import client, codec, commands
from gitsem.store import audit
from gitsem.store.session import Session

_LOOK = "git plan --review"


def run(session: Session, accept: Sequence[str] | None, timeout: str | None) -> Reply:
    patience = text.parse_duration(timeout or "90s")
    housekeeping.before_command(session)
    bypass.scan(session)
    items = waiting(session)
    if not accept:
        lines = [line for item in items for line in _describe(item)]
        if items:
            lines.append("a person accepts with: git plan --review --accept ID|all")
        return Reply(_data(items), lines or ["nothing waits for review"])

    if unknown := set(accept) - {"all", *(item.id for item in items)}:
        raise UsageError(f"no review item has the id {text.listed(unknown)}", [Hint("", _LOOK)])
    chosen = [item for item in items if "all" in accept or item.id in accept]
    if not identity.switched_on("GITSEM_HUMAN"):
        say(line for item in chosen for line in _describe(item))
    if not identity.person_confirms(f"Accept {text.counted(len(chosen), 'item')}?"):
        hint = Hint("tell the person you work for; they can read it with:", _LOOK)
        refusal = Refusal("only a person accepts a review item", [hint], reason="not-a-person")
        return Reply(_data(items), error=refusal)

    abandoned.dismiss(session, [item.id for item in chosen])
    review.accept(session.repo, [item.id for item in chosen], session.agent)
    for item in chosen:
        audit.record(session.db, session.agent, "accept", f"{item.id} ({item.kind})")
    lines = [f"accepted {text.counted(len(chosen), 'item')}"]
    resumed = commands.resume_accepted(session)
    found = client.follow(session, resumed, patience, landing_report.Progress(session))
    lines += [f"{request.branch}: {codec.shown_state(request)}" for request in found]
    landings = {"landings": [codec.as_json(request) for request in found]}
    accepted = {"accepted": [item.id for item in chosen]}
    return Reply(_data(waiting(session)) | accepted | landings, lines)


def waiting(session: Session) -> list[ReviewItem]:
    return review.waiting(session.repo) + abandoned.abandoned(session)


def _data(items: Sequence[ReviewItem]) -> dict[str, object]:
    return {"review": [_json(item) for item in items]}


def _json(item: ReviewItem) -> dict[str, object]:
    return {
        "id": item.id,
        "kind": item.kind,
        "agent": item.agent,
        "against": item.against,
        "text": item.text,
        "commit": item.commit,
        "goal": item.goal,
        "their_goal": item.their_goal,
        "paths": item.paths,
        "held": item.held_branch is not None,
        "diff": _diff_command(item),
    }


def _diff_command(item: ReviewItem) -> str | None:
    if not (item.base and item.commit):
        return None
    command = ["git", "diff", item.base[:12], item.commit[:12]]
    if item.paths and item.kind in (ReviewKind.CONFIG, ReviewKind.TEST_CHANGED):
        command += ["--", *(f":(top,literal){path}" for path in item.paths[:10])]
    return text.command(*command)


def _describe(item: ReviewItem) -> list[str]:
    who = f"{item.agent}, against {item.against}" if item.against else item.agent
    held = " (held until accepted)" if item.held_branch else ""
    lines = [f"{item.id}  {item.kind} by {who}{held}: {text.quoted(item.text, 400)}"]
    if item.goal:
        lines.append(f"  {item.agent}'s goal: {text.quoted(item.goal)}")
    if item.their_goal:
        lines.append(f"  {item.against}'s goal: {text.quoted(item.their_goal)}")
    if item.paths:
        lines.append(f"  in {text.listed(item.paths)}")
    if command := _diff_command(item):
        lines.append(f"  read: {command}")
    return lines
