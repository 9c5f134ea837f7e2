"""git plan --review"""

from collections.abc import Sequence

from gitsem import identity, text
from gitsem.accord import bypass, parking, rejections
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.app import decisions, housekeeping, landing_report
from gitsem.app.reply import Reply, say
from gitsem.cli import land_pull_request
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.landing import client, codec
from gitsem.landing.model import State
from gitsem.store import runs
from gitsem.store.session import Session
from gitsem.tasks.without_landing import answer_command

_LOOK = "git plan --review"
_NOTHING = "nothing waits for review"


def show(session: Session) -> Reply:
    items = _look(session)
    lines = [line for item in items for line in (*describe(item), *_commands(item))]
    return Reply(_data(items), lines or [_NOTHING])


def accept(session: Session, typed: Sequence[str], patience: float) -> Reply:
    items = _look(session)
    ids = {id_.lower() for id_ in typed}
    rejected = [x.item for x in rejections.read(session.repo) if x.item.id in ids]
    to_accept = [item for item in items if item.kind != ReviewKind.QUESTION] if "all" in ids else []
    chosen = [item for item in items if item in to_accept or item.id in ids] + rejected
    if unknown := ids - {"all", *(item.id for item in chosen)}:
        raise _unknown(sorted(unknown))
    if refusal := _unless_a_person(
        chosen, f"Accept {text.counted(len(chosen), 'item')}?", "accept"
    ):
        return Reply(_data(items), error=refusal)

    resumed = decisions.accept(session, chosen)
    runs.wake(session.db.folder)
    found = client.follow(session, resumed, patience, landing_report.Progress(session))
    lines = [f"accepted {text.counted(len(chosen), 'item')}" if chosen else _NOTHING]
    if left := [item for item in items if item not in chosen and "all" in ids]:
        lines = lines if chosen else []
        lines += [f"{x.agent} still waits for an answer: {answer_command(x)}" for x in left]
    lines += [f"{request.branch}: {codec.shown_state(request)}" for request in found]
    lines += [
        f"{item.id} is no longer rejected{decisions.way_back(session, item)}" for item in rejected
    ]
    data = {
        "accepted": [item.id for item in chosen],
        "landings": [codec.as_json(request) for request in found],
    }
    return Reply(_data(decisions.waiting(session)) | data, lines)


def answer(session: Session, typed: str, words: str) -> Reply:
    """`typed` is an item's id, or the name of a task."""
    items = _look(session)
    chosen = [item for item in items if item.id == typed.lower()]
    chosen = chosen or [x for x in items if x.agent == typed and x.kind in parking.KINDS]
    if not chosen:
        raise _unknown([typed])
    if chosen[0].kind not in parking.KINDS:
        hint = Hint("accept it or reject it; see how:", _LOOK)
        raise UsageError(f"{chosen[0].id} is no question, but {chosen[0].kind}", [hint])
    if refusal := _unless_a_person(chosen, "Send that answer?", "answer"):
        return Reply(_data(items), error=refusal)
    decisions.answer(session, chosen, words)
    runs.wake(session.db.folder)
    data = _data(decisions.waiting(session)) | {"answered": [item.id for item in chosen]}
    return Reply(data, [f"answered {chosen[0].agent}; its agent hears of it when it goes on"])


def reject(session: Session, typed: str, why: str, patience: float) -> Reply:
    items, id_ = _look(session), typed.lower()
    if earlier := next((x for x in rejections.read(session.repo) if x.item.id == id_), None):
        decisions.pass_on(session, earlier)  # in case that call was killed
        data = _data(items) | {"rejected": id_, "landings": []}
        return Reply(data, [f"{id_} has been rejected: {text.quoted(earlier.why)}"])
    item = next((item for item in items if item.id == id_), None)
    if item is None:
        raise _unknown([typed])
    if item.kind == ReviewKind.QUESTION:
        raise UsageError(f"{id_} is a question", [Hint("answer it:", answer_command(item))])
    if not decisions.can_be_rejected(item):
        hint = Hint("to take it off the list:", decisions.accept_command(item))
        raise UsageError(f"{id_} is {item.kind} work: nothing of it has landed or is held", [hint])
    question = "Reject it?" if item.held_branch else "Reject it, and undo its whole landing?"
    if refusal := _unless_a_person([item], question, "reject"):
        return Reply(_data(items), error=refusal)

    if land_pull_request.by_pull_request(session):
        land_pull_request.fetch(session)
    try:
        undone = decisions.reject(session, item, why, patience=patience)
    except Refusal as error:
        return Reply(_data(items), error=error)
    runs.wake(session.db.folder)
    if undone is None:
        outcome = f"{item.held_branch} will not land as it is"
    elif undone.state is State.PROPOSED:
        outcome = f"a pull request from {undone.branch} undoes it"
    else:
        outcome = f"its landing is undone, at {(undone.result.commit or '')[:12]}"
    told = " and ".join(dict.fromkeys(filter(None, [item.agent, item.against])))
    data = {"rejected": id_, "landings": [codec.as_json(undone)] if undone else []}
    session.refresh()
    lines = [f"rejected {id_}: {outcome}. Your words go to {told}"]
    return Reply(_data(decisions.waiting(session)) | data, lines)


def _look(session: Session) -> list[ReviewItem]:
    housekeeping.before_command(session)
    bypass.scan(session)
    return decisions.waiting(session)


def _unknown(ids: Sequence[str]) -> UsageError:
    listed = text.listed([text.quoted(id_) for id_ in ids])
    return UsageError(f"no review item has the id {listed}", [Hint("see the list:", _LOOK)])


def _unless_a_person(items: Sequence[ReviewItem], question: str, verb: str) -> Refusal | None:
    if not identity.switched_on("GITSEM_HUMAN"):
        say(line for item in items for line in describe(item))
    if identity.person_confirms(question):
        return None
    hint = Hint("tell the person you work for; they can read it with:", _LOOK)
    return Refusal(f"only a person {verb}s a review item", [hint], reason="not-a-person")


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
        "at_stake": item.at_stake,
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


def describe(item: ReviewItem) -> list[str]:
    who = f"{item.agent}, against {item.against}" if item.against else item.agent
    held = " (held until accepted)" if item.held_branch else ""
    most = text.MAX_TEXT if item.kind == ReviewKind.QUESTION else 400
    lines = [f"{item.id}  {item.kind} by {who}{held}: {text.quoted(item.text, most)}"]
    if item.goal:
        lines.append(f"  {item.agent}'s goal: {text.quoted(item.goal)}")
    if item.their_goal and (item.against, item.their_goal) != (item.agent, item.goal):
        lines.append(f"  {item.against}'s goal: {text.quoted(item.their_goal)}")
    if item.at_stake:
        lines += ["  at stake:", *(f"    {text.shown(line)}" for line in item.at_stake)]
    elif item.paths:
        lines.append(f"  in {text.listed(item.paths)}")
    if command := _diff_command(item):
        lines.append(f"  read: {command}")
    return lines


def _commands(item: ReviewItem) -> list[str]:
    if item.kind == ReviewKind.QUESTION:
        return [f"  answer: {answer_command(item)}"]
    lines = [f"  accept: {decisions.accept_command(item)}"]
    if item.kind == ReviewKind.ABANDONED:
        lines.append(f"  or tell it how to go on: {answer_command(item)}")
    if decisions.can_be_rejected(item):
        lines.append(f"  reject: {decisions.reject_command(item, 'WHY')}")
    return lines
