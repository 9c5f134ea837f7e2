"""git land --sync, and git land --publish."""

from collections.abc import Sequence
from functools import partial

from gitsem import config, identity, text
from gitsem.app.landing_report import Progress, place
from gitsem.app.reply import Reply, say, table
from gitsem.app.upstream import publish, pull_request, sync
from gitsem.app.upstream.publish import Outgoing
from gitsem.app.upstream.sync import Synced
from gitsem.cli import land_pull_request
from gitsem.errors import GitsemError, Hint, Refusal, UsageError, together
from gitsem.git import diff
from gitsem.history import upstream
from gitsem.history.upstream import Link
from gitsem.landing import client, codec
from gitsem.landing.model import Request
from gitsem.store.session import Session


def run_sync(session: Session, timeout: float | None, *, waits: bool) -> Reply:
    _require_an_upstream(session)

    def wait(requests: Sequence[Request]) -> list[Request]:
        if not waits:
            return list(requests)
        return client.follow(session, requests, timeout, Progress(session))

    done = sync.run(session, wait)
    for request in (x for x in done.requests if x.is_active):
        where = f"{request.branch}: {place(session, request)}"
        if waits:
            hint = Hint("it keeps its place; pick up the result with:", sync.AGAIN)
            done.errors.append(Refusal(f"timed out waiting for {where}", [hint], reason="timeout"))
        else:
            done.lines += [f"queued {where}", f"  for the result: {sync.AGAIN}"]
    lines = done.lines or ([] if done.errors else ["there is nothing new to take in"])
    return Reply(_data(done), lines, error=together(done.errors))


def _require_an_upstream(session: Session) -> None:
    config.require_gate(session.config)
    if session.repo.target.remote:
        land_pull_request.by_pull_request(session)  # it refuses a set-up in which nothing can land
    if not sync.has_anything_to_follow(session):
        name = session.repo.target.name
        follow = text.command("git", "branch", f"--set-upstream-to=REMOTE/{name}", name)
        raise UsageError(f"{name} follows no remote's branch", [Hint("name one:", follow)])


def _data(done: Synced) -> dict[str, object]:
    return {
        "landings": [codec.as_json(request) for request in done.requests],
        "came_in": [came._asdict() for came in done.came],
    }


def run_publish(session: Session, *, as_pull_request: bool) -> Reply:
    _require_an_upstream(session)
    if not identity.may_be_a_person():
        raise _not_a_person()
    done = sync.run(session, partial(publish.wait, session))
    data = _data(done) | {"published": None}
    if done.errors:
        return Reply(data, done.lines, error=together(done.errors))
    say(done.lines)
    if (link := upstream.outward(session.repo)) is None:
        return Reply(data, ["there is nothing to publish: here each landing goes out by itself"])
    out = publish.outgoing(session, link)
    staged = _about_staging(session, link)
    if not out.commits:
        return Reply(data, [f"{link.theirs.name} has all that {link.ours.name} has", *staged])
    try:
        published, lines = _publish(session, out, as_pull_request=as_pull_request)
    except GitsemError as error:
        for place_, hint in enumerate(error.hints if as_pull_request else ()):
            if hint.command == publish.AGAIN:
                error.hints[place_] = hint._replace(command=f"{publish.AGAIN} --pr")
        return Reply(data, error=error)
    return Reply(data | {"published": published}, [*lines, *staged])


def _about_staging(session: Session, published: Link) -> list[str]:
    """What a local staging branch still keeps back."""
    return [
        f"{link.ours.name} has work that {link.theirs.name} lacks. To send that too: "
        "git land --promote && git land --publish"
        for link in upstream.links(session.repo)
        if link.ours.name != published.ours.name and upstream.outgoing(session.repo.git, link)
    ]


def _publish(
    session: Session, out: Outgoing, *, as_pull_request: bool
) -> tuple[dict[str, object], list[str]]:
    theirs, count = out.link.theirs, text.counted(len(out.work), "landing")
    if not as_pull_request:
        publish.require_no_repeats(session, out.link)
    publish.require_decided(session, out)
    say(_preview(session, out))
    how = "Open one pull request to" if as_pull_request else "Push these to"
    if not identity.person_confirms(f"{how} {theirs.name}?"):
        raise _not_a_person()
    if as_pull_request:
        branch, commit, remarks = pull_request.propose(session, out)
        lines = [f"proposed {count} from {theirs.remote}/{branch} at {commit[:12]}"]
        lines += [f"  {remark}" for remark in remarks]
    else:
        branch, commit = theirs.branch, publish.push(session, out)
        lines = [f"published {count} to {theirs.name} at {commit[:12]}"]
    agents = [landing.agent for landing in out.work]
    return {"remote": theirs.remote, "branch": branch, "commit": commit, "agents": agents}, lines


def _preview(session: Session, out: Outgoing) -> list[str]:
    ours, theirs = out.link
    paths = diff.changed_paths(session.repo.git, theirs.tip, ours.tip)
    rows = [(x.commit[:12], x.agent, text.quoted(x.goal, 100)) for x in out.work]
    what = f"{text.counted(len(out.work), 'landing')} in {text.counted(len(paths), 'file')}"
    read = text.command("git", "diff", theirs.tip[:12], ours.tip[:12])
    return [f"{theirs.name} lacks {what}:", *table(rows, "  "), f"to read it all: {read}"]


def _not_a_person() -> Refusal:
    hint = Hint("the person you work for can read what would go out:", "git sem report")
    message = "nothing was published: only a person does that, by saying yes at a terminal"
    return Refusal(message, [hint], reason="not-a-person")
