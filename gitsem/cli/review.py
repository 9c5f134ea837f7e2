"""git plan --review"""

from collections.abc import Sequence

from gitsem import identity, text
from gitsem.accord import bypass, review
from gitsem.app import abandoned, landing_report
from gitsem.app.housekeeping import tidy
from gitsem.app.reply import Reply, say
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.landing import client, commands
from gitsem.store import audit
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_LOOK = "git plan --review"


def run(session: Session, accept: Sequence[str] | None, timeout: str | None) -> Reply:
    patience = text.parse_duration(timeout or "90s")
    bypass.scan(tidy(session))
    items = waiting(session)
    if not accept:
        lines = [line for item in items for line in _describe(item)]
        lines += ["a person accepts with: git plan --review --accept ID|all"] * bool(items)
        return Reply(_data(items), lines or ["nothing waits for review"])

    if unknown := set(accept) - {"all", *(item["id"] for item in items)}:
        raise UsageError(f"no review item has the id {text.listed(unknown)}", [Hint("", _LOOK)])
    chosen = [item for item in items if "all" in accept or item["id"] in accept]
    if not identity.switched_on("GITSEM_HUMAN"):
        say(line for item in chosen for line in _describe(item))
    if not identity.person_confirms(f"Accept {text.counted(len(chosen), 'item')}?"):
        hint = Hint("tell the person you work for; they can read it with:", _LOOK)
        refusal = Refusal("only a person accepts a review item", [hint], reason="not-a-person")
        return Reply(_data(items), error=refusal)

    abandoned.dismiss(session, [item["id"] for item in chosen])
    review.accept(session.repo, [item["id"] for item in chosen], session.agent)
    for item in chosen:
        audit.record(session.db, session.agent, "accept", f"{item['id']} ({item['kind']})")
    lines = [f"accepted {text.counted(len(chosen), 'item')}"]
    resumed = commands.resume_accepted(session)
    found = client.follow(session, resumed, patience, landing_report.Progress(session))
    lines += [f"{entry.branch}: {entry.as_json()['state']}" for entry in found]
    landings = {"landings": [entry.as_json() for entry in found]}
    accepted = {"accepted": [item["id"] for item in chosen]}
    return Reply(_data(waiting(session)) | accepted | landings, lines)


def waiting(session: Session) -> list[Record]:
    return review.waiting(session.repo) + abandoned.abandoned(session)


def _data(items: Sequence[Record]) -> dict[str, object]:
    fields = ("id", "kind", "agent", "against", "text", "commit", "goal", "their_goal", "paths")
    return {
        "review": [
            {name: item.get(name) for name in fields}
            | {"held": bool(item.get("held")), "diff": _diff(item)}
            for item in items
        ]
    }


def _diff(item: Record) -> str | None:
    if not item.get("commit"):
        return None
    paths = [f":(top,literal){path}" for path in item["paths"][:10]]
    named = ["--", *paths] if paths and item["kind"] in ("config", "test-changed") else []
    return text.command("git", "diff", item["base"][:12], item["commit"][:12], *named)


def _describe(item: Record) -> list[str]:
    agent, against = item["agent"], item["against"]
    who = f"{agent}, against {against}" if against else agent
    held = " (held until accepted)" * bool(item.get("held"))
    lines = [f"{item['id']}  {item['kind']} by {who}{held}: {text.quoted(item['text'], 400)}"]
    for name, goal in ((agent, item.get("goal")), (against, item.get("their_goal"))):
        lines += [f"  {name}'s goal: {text.quoted(goal)}"] if goal else []
    lines += [f"  in {text.listed(item['paths'])}"] if item.get("paths") else []
    return lines + ([f"  read: {command}"] if (command := _diff(item)) else [])
