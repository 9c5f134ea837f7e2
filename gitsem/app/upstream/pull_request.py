"""git land --publish --pr: one pull request for all that the upstream lacks."""

import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import files, text
from gitsem.accord import rejections
from gitsem.app.upstream import publish
from gitsem.app.upstream.publish import Outgoing
from gitsem.errors import Hint, Refusal
from gitsem.git import log, replay, transport
from gitsem.git.merge import Merge
from gitsem.git.refs import RefUpdate
from gitsem.git.run import Git, Oid, neutral_environment
from gitsem.history import arrival, upstream
from gitsem.install.project import landing_mode
from gitsem.landing.build import squash
from gitsem.landing.pull_request import description
from gitsem.landing.pull_request.host import Host, Text
from gitsem.store import audit, upstreams
from gitsem.store.session import Session
from gitsem.store.upstreams import Publication

_ANSWER_SECONDS = 300


class Proposed(NamedTuple):
    branch: str
    commit: Oid
    remarks: list[str]


def propose(session: Session, out: Outgoing) -> Proposed:
    """Open the pull request, or bring the open one up to date."""
    repo, db, (ours, theirs) = session.repo, session.db, out.link
    publish.require_full_pass(session, out)
    earlier = upstreams.publications(db, theirs)
    branch = earlier[0].branch if earlier else f"gitsem/{ours.branch}-{out.commits[-1].id[:7]}"
    ref = f"refs/heads/{branch}"
    there = transport.tip_there(repo, theirs.remote, ref, _ANSWER_SECONDS)
    last = next((pushed for pushed in earlier if pushed.tip == there), None)
    if there and not last:
        spec = f"+{ref}:refs/remotes/{theirs.remote}/{branch}"
        transport.fetch(repo, theirs.remote, [spec], _ANSWER_SECONDS)
        last = _with_others_commits(repo.git, out, earlier, there)
    tip = _to_push(session, out, last)
    if there and not (repo.git.resolve(there) and repo.git.contains(tip, there)):
        hint = Hint("land them here, then publish again:", f"git land {there[:12]}")
        message = (
            f"nothing was published: {theirs.remote}/{branch} has commits that {ours.name} lacks"
        )
        raise Refusal(message, [hint], reason="conflict")

    is_open = there is not None and any(pushed.is_opened for pushed in earlier)
    pushed = Publication(branch, ours.tip, tip, is_opened=is_open)
    upstreams.note_publication(db, theirs, pushed)
    if tip != there:
        publish.send(repo, theirs.remote, RefUpdate(ref, tip, there))
    audit.record(
        db, session.agent, "publish", f"{ours.name} to {theirs.remote}/{branch} at {tip[:12]}"
    )
    remarks = _tell_the_host(session, out, pushed)
    return Proposed(branch, tip, remarks)


def _with_others_commits(
    git: Git, out: Outgoing, earlier: Sequence[Publication], there: Oid
) -> Publication | None:
    """The last push, with what reviewers have added to it, if the target has all of that too."""
    if not git.resolve(there):
        return None
    pushed = next((x for x in earlier if git.resolve(x.tip) and git.contains(there, x.tip)), None)
    if pushed is None:
        return None
    had = list(dict.fromkeys([out.link.ours.tip, out.link.theirs.tip, pushed.tip]))
    if any(len(commit.parents) == 1 for commit in arrival.find(git, there, had).unlanded):
        return None
    return pushed._replace(tip=there)


def _to_push(session: Session, out: Outgoing, last: Publication | None) -> Oid:
    """The target's tip or, if its earlier commits are there under other ids, a copy of the rest."""
    git, (ours, theirs) = session.repo.git, out.link
    was_copied = upstream.was_copied(git, out.link)
    if not was_copied and (last is None or git.contains(ours.tip, last.tip)):
        return ours.tip
    tree, committer = git.tree(ours.tip), publish.committer(session.repo)
    if last and git.tree(last.tip) == tree:
        return last.tip
    commits = [x for x in out.commits if len(x.parents) == 1]
    sent = {x.mark for x in log.commits(git, [last.tip, f"^{ours.tip}"])} if last else set()
    if last and not was_copied and sent.isdisjoint(x.mark for x in commits):
        message = f"Take in what has landed on {ours.branch}"
        return committer.commit(tree, [last.tip, ours.tip], like=None, message=message)
    if last and not git.contains(last.tip, theirs.tip):
        message = f"Take in {theirs.name}, and what has landed since"
        return committer.commit(tree, [last.tip, theirs.tip], like=None, message=message)
    onto = last.tip if last else theirs.tip
    if last:
        commits = [x for x in commits if not (git.contains(last.source, x.id) or x.mark in sent)]
    if not commits:
        return committer.commit(tree, [onto], like=None, message=f"Follow {ours.branch}")
    whole = Merge(tree, clean=True, paths=(), structural=False)
    if placed := replay.rebase(git, committer, commits, onto, whole):
        return placed[commits[0].id]
    return squash.commit(git, committer, commits, tree, onto, _title(out))


def _title(out: Outgoing) -> str:
    if len(out.work) == 1:
        return out.work[0].goal
    return f"{len(out.work)} tasks: {text.listed([x.agent for x in out.work], 5)}"


def _tell_the_host(session: Session, out: Outgoing, pushed: Publication) -> list[str]:
    theirs, sources = out.link.theirs, {landing.source for landing in out.landings}
    rejected = [x for x in rejections.read(session.repo) if x.undone in sources]
    body = description.of_many(out.landings, rejected)
    path = os.path.join(session.db.folder, "pull-request.md")
    files.write_atomically(path, os.fsencode(body))

    opening, revising = landing_mode.host_commands(session, theirs.remote)
    key, command = ("land.revise", revising) if pushed.is_opened else ("land.propose", opening)
    if not command:
        do = "revise the pull request's text" if pushed.is_opened else "open the pull request"
        return [f"{key} is not set, so {do} yourself, from {text.shown(path)}"]
    with tempfile.TemporaryFile() as log_file:
        host = Host(session.repo.here.path, neutral_environment(), log_file)
        words = Text(pushed.branch, theirs.branch, _title(out), body)
        said = host.tell(command, words, failure=f"{pushed.branch} was pushed, but {key}")
    upstreams.note_publication(session.db, theirs, pushed._replace(is_opened=True))
    return [
        "the open pull request was brought up to date" if pushed.is_opened else "opened it",
        *said,
    ]
