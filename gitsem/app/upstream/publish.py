"""git land --publish: what would go out, and pushing it."""

from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewKind
from gitsem.app import decisions, landing_report
from gitsem.app.upstream import fetch
from gitsem.errors import Hint, Refusal
from gitsem.git import transport
from gitsem.git.log import Commit
from gitsem.git.refs import RefUpdate
from gitsem.git.replay import Committer
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.history import upstream
from gitsem.history.upstream import Link
from gitsem.landing import client
from gitsem.landing.model import Kind, Request, State
from gitsem.store import audit, landings
from gitsem.store.landing_note import Landing, Via
from gitsem.store.session import Session

AGAIN = "git land --publish"
PUSH_SECONDS = 1800

_DISPUTES = (ReviewKind.OVERRIDE, ReviewKind.KEPT)


class Outgoing(NamedTuple):
    link: Link
    commits: Sequence[Commit]  # newest first
    landings: Sequence[Landing]  # oldest first

    @property
    def work(self) -> list[Landing]:
        return [landing for landing in self.landings if landing.via is not Via.SYNC]


def outgoing(session: Session, link: Link) -> Outgoing:
    commits = upstream.outgoing(session.repo.git, link)
    return Outgoing(link, commits, upstream.unpublished(session.repo.git, link, commits)[::-1])


def require_no_repeats(session: Session, link: Link) -> None:
    """Refuse to push the target's own history once a host has made a copy of part of it."""
    if upstream.was_copied(session.repo.git, link):
        message = (
            f"nothing was published: the host of {link.theirs.name} squashed or rebased an earlier "
            f"pull request from {link.ours.name}, so a push would bring its commits a second time"
        )
        hint = Hint("send only the later ones, as a pull request:", f"{AGAIN} --pr")
        raise Refusal(message, [hint], reason="copied")


def require_decided(session: Session, out: Outgoing) -> None:
    """Refuse while an override among these commits waits for a person."""
    ids = {commit.id for commit in out.commits}
    waiting = [x for x in review.waiting(session.repo) if x.kind in _DISPUTES and not x.held_branch]
    sources = {landing.source for landing in out.landings}
    items = [x for x in waiting if x.commit in ids or _source(session.repo, x.commit) in sources]
    if not items:
        return
    lines, hints = ["nothing was published: these wait for your decision"], []
    for item in items:
        lines.append(
            f"  {item.id} {item.agent}'s {item.kind} of {item.against}: {text.quoted(item.text)}"
        )
        hints += [
            Hint("", decisions.accept_command(item)),
            Hint("or:", decisions.reject_command(item, "WHY")),
        ]
    hints.insert(0, Hint("read both sides:", "git plan --review"))
    raise Refusal("\n".join(lines), hints, reason="undecided")


def _source(repo: Repo, commit: str | None) -> Oid | None:
    """By its source, a landing is found again after the target has been rebased."""
    found = repo.git.resolve(commit) if commit else None
    return landings.log(repo.git, "-1", found)[found].landing.source if found else None


def require_full_pass(session: Session, out: Outgoing) -> None:
    """A commit made by hand has had no run, and a landing perhaps only part of one."""
    tip = out.link.ours.tip
    _through_the_queue(session, client.draft(session, out.link.ours.name, tip, Kind.RETEST, tip))


def wait(session: Session, requests: Sequence[Request]) -> list[Request]:
    """For as long as it takes: a person is watching."""
    return client.follow(session, requests, None, landing_report.Progress(session))


def _through_the_queue(session: Session, draft: Request) -> Request:
    request = draft._replace(agent=session.agent, worktree=None, intent=f"publish {draft.branch}")
    request = client.run_to_the_end(session, request, landing_report.Progress(session))
    if request.state not in (State.PASSED, State.LANDED):
        raise landing_report.refusal(session, request, AGAIN, f"{draft.branch} cannot be published")
    return request


def push(session: Session, out: Outgoing) -> Oid:
    """Move the upstream to the target's tree, and the target to that. Returns the commit."""
    repo, (ours, theirs) = session.repo, out.link
    if ours.remote:  # a staging branch there, for which the target is the upstream
        promotion = client.draft(session, ours.name, ours.tip, Kind.PROMOTE)
        return _through_the_queue(session, promotion).result.commit or ours.tip
    require_full_pass(session, out)
    tip = _on_the_upstreams_line(repo, out)
    try:
        send(repo, theirs.remote, RefUpdate(f"refs/heads/{theirs.branch}", tip, theirs.tip))
    except transport.Declined as error:
        hint = Hint("if the branch is protected, open one pull request for it:", f"{AGAIN} --pr")
        raise Refusal(
            f"nothing was published: {error.message}", [hint], reason="protected"
        ) from None
    audit.record(
        session.db, session.agent, "publish", f"{ours.name} to {theirs.name} at {tip[:12]}"
    )
    fetch.follow_own_push(session, Link(ours, theirs._replace(tip=tip)))
    return tip


def send(repo: Repo, remote: str, update: RefUpdate) -> None:
    """The new value contains the old one, so nothing is forced. The user's pre-push hook runs."""
    try:
        transport.push(repo, remote, [update], PUSH_SECONDS, hooks=True)
    except transport.Raced:
        name = f"{remote}/{update.ref.removeprefix('refs/heads/')}"
        hint = Hint("take that in, and publish again", AGAIN)
        message = f"nothing was published: somebody pushed to {name} first"
        raise Refusal(message, [hint], reason="overtaken") from None
    repo.refresh()


def committer(repo: Repo) -> Committer:
    return Committer(repo.git, sign=repo.enabled("commit.gpgsign"))


def _on_the_upstreams_line(repo: Repo, out: Outgoing) -> Oid:
    """The target or, where its syncs have made the upstream a second parent, a merge of it."""
    git, (ours, theirs) = repo.git, out.link
    if upstream.is_on_first_parent_line(git, theirs.tip, ours.tip):
        return ours.tip
    tasks = "\n".join(f"{x.agent}: {text.clean(x.goal)[:200]}" for x in out.work)
    message = f"Merge {text.counted(len(out.work), 'landing')} from {ours.name}\n\n{tasks}"
    merge = committer(repo).commit(git.tree(ours.tip), [theirs.tip, ours.tip], None, message)
    # Before the push, so that a later sync knows it for its own, whatever cuts this one off.
    note = fetch.published_note(out.link, source=ours.tip, base=ours.tip, commit=merge)
    landings.add(repo, [note], "gitsem: publish")
    return merge
