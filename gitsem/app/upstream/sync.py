"""git land --sync: fetch, and take each upstream into the branch that follows it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.app import housekeeping, landing_report
from gitsem.app.upstream import fetch, sync_task
from gitsem.errors import GitsemError, Refusal
from gitsem.git import log, refs
from gitsem.git.repo import PENDING_UPSTREAM, Target
from gitsem.git.run import Oid
from gitsem.history import upstream
from gitsem.history.upstream import Link
from gitsem.landing import client, queue, sync
from gitsem.landing.model import Kind, Request, State
from gitsem.landing.pull_request import mergeable, offered
from gitsem.store import upstreams
from gitsem.store.session import Session

AGAIN = "git land --sync"

_MOST_SHOWN = 10

# Waits for the requests' results, or for as long as its caller wants to.
Wait = Callable[[Sequence[Request]], list[Request]]


class Came(NamedTuple):
    """A commit that came in."""

    commit: Oid
    author: str
    subject: str


class Synced:
    """What a sync has done so far."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.came: list[Came] = []
        self.lines: list[str] = []
        self.errors: list[GitsemError] = []


def has_anything_to_follow(session: Session) -> bool:
    repo = session.repo
    return bool(fetch.followed(repo) or upstream.links(repo))


def run(session: Session, wait: Wait) -> Synced:
    repo, done = session.repo, Synced()
    if before := fetch.followed(repo):
        fetch.fetch(session, before)
        if repo.target.remote:
            _follow_remote_target(session, before, done)
    else:
        housekeeping.before_command(session)
    for place in range(len(upstream.links(repo))):
        _take_in(session, upstream.links(repo)[place], wait, done)
        session.refresh()
    if session.config.land_via == "pr":
        _mend_pull_requests(session, wait, done)
    if not done.errors and all(request.state is State.LANDED for request in done.requests):
        sync_task.withdraw(session)
    return done


def _follow_remote_target(session: Session, before: Target, done: Synced) -> None:
    """Such a target has moved with the fetch."""
    git, now = session.repo.git, session.repo.target
    if not git.contains(now.tip, before.tip):
        done.lines.append(f"{now.name} was force-pushed: it no longer has {before.tip[:12]}")
    if now.tip != before.tip:
        _say_what_came(session, done, f"{now.name} has gained", [now.tip, f"^{before.tip}"])
    upstreams.note_fetch(session.db, now)


def _take_in(session: Session, link: Link, wait: Wait, done: Synced) -> None:
    repo, git = session.repo, session.repo.git
    if link.theirs.remote:
        try:
            fetch.require_no_rewrite(session, link)
        except Refusal as refusal:
            done.errors.append(refusal)
            return
        upstreams.note_fetch(session.db, link.theirs)
        if merged := fetch.note_merged_pull_request(session, link):
            done.lines.append(f"the pull request from {merged} has been merged")
        fetch.follow_own_push(session, link)
        link = next(x for x in upstream.links(repo) if x.ours.name == link.ours.name)
    if git.contains(link.ours.tip, link.theirs.tip):
        return

    draft = sync.request_for(repo, link)
    if draft.kind is Kind.SYNC:
        refs.overwrite(git, {PENDING_UPSTREAM: draft.source})
    [request] = wait([client.enqueue(session, draft)])
    done.requests.append(request)
    if request.is_active:
        return
    client.acknowledge(session, request)
    session.refresh()
    if request.state is not State.LANDED:
        done.errors.append(_refusal(session, link, request))
        return
    brought = [x for x in upstream.incoming(git, link.ours.tip, request.source, "") if x.base]
    ranges = [x for landing in brought for x in log.ids(git, [landing.commit, f"^{landing.base}"])]
    opening = (
        f"{link.ours.name} took in {link.theirs.name} at {(request.result.commit or '')[:12]}:"
    )
    _say_what_came(session, done, opening, [request.source, f"^{link.ours.tip}"], set(ranges))
    done.lines += [f"  {remark}" for remark in request.result.remarks]


def _refusal(session: Session, link: Link, request: Request) -> GitsemError:
    opening = f"{link.ours.name} cannot take in {link.theirs.name}"
    error = landing_report.refusal(session, request, AGAIN, opening)
    if request.state is State.BOUNCED and sync_task.needs_judgement(request):
        error.hints = sync_task.add(session, link, error.message)
    return error


def _say_what_came(
    session: Session,
    done: Synced,
    opening: str,
    revisions: Sequence[str],
    only: set[Oid] | None = None,
) -> None:
    git = session.repo.git
    came = [
        Came(x.id, text.clean(git.objects.commit(x.id).author), text.clean(x.subject))
        for x in log.commits(git, revisions)
        if len(x.parents) == 1 and (only is None or x.id in only)
    ]
    authors = text.listed(list(dict.fromkeys(x.author for x in came)))
    by = f" by {authors}" if came else " by colleagues"
    done.lines.append(f"{opening} {text.counted(len(came), 'commit')}{by}")
    lines = [f"{x.commit[:12]} {x.author}: {text.quoted(x.subject)}" for x in came]
    done.lines += text.first_lines(lines, _MOST_SHOWN)
    done.came += [x for x in came if x not in done.came]


def _mend_pull_requests(session: Session, wait: Wait, done: Synced) -> None:
    """Propose again, with the target taken in, each that conflicts or repeats merged commits."""
    drafts, conflicting = [], mergeable.conflicting(session)
    for proposal in offered.proposals(session).values():
        restacked = mergeable.restacked(session, proposal)
        if not (restacked or proposal in conflicting):
            continue
        undo = queue.latest(session.db, Kind.PROPOSE_UNDO, proposal.branch)
        last = undo or queue.latest(session.db, Kind.PROPOSE, proposal.branch)
        if (
            last
            and last.source != proposal.source
            and (last.is_active or last.created > proposal.at)
        ):
            continue  # its agent has offered something newer
        offered.note_push(session, proposal.source)
        draft = client.draft(session, proposal.branch, restacked or proposal.source, Kind.PROPOSE)
        if undo:
            draft = draft._replace(
                kind=undo.kind, undoes=undo.undoes, by_person=undo.by_person, restores=undo.restores
            )
        drafts.append(draft._replace(agent=proposal.agent, intent=proposal.intent))
    for request in wait([client.enqueue(session, draft) for draft in drafts]) if drafts else ():
        done.requests.append(request)
        if request.state is State.PROPOSED:
            client.acknowledge(session, request)
            done.lines.append(f"the pull request from {request.branch} merges again")
            done.lines += [f"  {x}" for x in request.result.remarks if x.startswith("settled")]
        elif not request.is_active:
            opening = f"the pull request from {request.branch} no longer merges"
            done.errors.append(landing_report.refusal(session, request, request.command(), opening))
