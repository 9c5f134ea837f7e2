"""pre-receive in a bare repository: the landing checks, where `--no-verify` cannot skip them."""

import os
import sys

from gitsem import config, text
from gitsem.accord import review
from gitsem.app.reply import Reply
from gitsem.errors import Refusal
from gitsem.git import log, transport
from gitsem.git.repo import Target
from gitsem.git.run import Git, Oid, neutral_environment
from gitsem.handlers import push_gate
from gitsem.history import landed
from gitsem.landing import client, queue
from gitsem.landing.model import Kind, Request, State
from gitsem.remote import tips
from gitsem.remote.exchange import RemoteView
from gitsem.store import landings, ledger
from gitsem.store.landing_note import Landing
from gitsem.store.locks import locked
from gitsem.store.session import Session

_QUARANTINE = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES")


def run() -> Reply:
    """Judge a push to the target. Any exit but 0 refuses it, so this fails closed."""
    rows = (line.split(" ", 2) for line in os.fsdecode(sys.stdin.buffer.read()).splitlines())
    updates = {ref: (Oid(old), Oid(new)) for old, new, ref in rows}
    if all(ref.startswith(ledger.PREFIX) for ref in updates):
        return Reply()
    session = Session()
    target = session.repo.target_if_any
    if target is None or target.ref not in updates:
        return Reply()
    old, new = updates[target.ref]
    # What is being pushed lies in a quarantine, which only this process can see.
    arriving = session.repo.git.using({k: os.environ[k] for k in _QUARANTINE if k in os.environ})
    if push_gate.is_null(new) or not arriving.contains(new, old):
        raise Refusal(f"push refused (conflict): it would drop commits of {target.name}")
    _, notes = updates.get(landings.REF, ("", landings.REF))
    landing = _gated(arriving, old, new, notes, session.config.gate_run)
    base = landing.commit if landing else old
    if base != new:
        _take_delivery(session, arriving, old, new)
        _judge(session, target, base, new)
    elif landing and push_gate.owes_a_full_run(arriving, target, landing):
        _take_delivery(session, arriving, old, new)
        push_gate.require_full_run(session, old, landing)
    return Reply()


def _take_delivery(session: Session, arriving: Git, old: Oid, new: Oid) -> None:
    """Bring the pushed commits out of the quarantine, so that the queue's worker can read them."""
    transport.copy_commits(arriving, session.repo.git, new, has=old)
    for name in os.environ.keys() - neutral_environment().keys():
        del os.environ[name]
    session.record_worktrees()


def _gated(git: Git, old: Oid, new: Oid, notes: str, gate: str) -> Landing | None:
    """The newest landing that `git land` has brought from `old`, each step through this gate."""
    commits = log.descendants(git, old, [new])[: landed.MOST_COMMITS][::-1]
    passed, newest = {old}, None
    for commit, note in zip(
        commits, git.blobs([f"{notes}:{c[:2]}/{c[2:]}" for c in commits]), strict=True
    ):
        for x in landings.parse(os.fsdecode(note or b""), landings.REF):
            if (
                x.commit == commit
                and x.base in passed
                and x.gate
                and x.gate.tree
                and x.gate.command == gate
            ):
                passed.add(x.commit)
                newest = x
    return newest


def _judge(session: Session, target: Target, base: Oid, tip: Oid) -> None:
    config.require_gate(session.config_at(base, target.name))
    with locked(session.db.folder, "remote"):
        link = RemoteView(session)
        link.read(on_server=True)
        tips.take_in(link)
    request = push_gate.require_pass(session, _request(session, base, tip), retry="git land")
    review.add(session.repo, request.result.review)
    queue.transition(session.db, request, State.PASSED, request.result)


def _request(session: Session, base: Oid, tip: Oid) -> Request:
    """For the agent whose published tip is the newest of these commits, else for their author."""
    git, request = session.repo.git, client.draft(session, tip, tip, Kind.PUSH, base)
    peers = {peer.worktree.head: peer for peer in session.peers}
    for commit in log.commits(git, [tip, f"^{base}"]):
        if peer := peers.get(commit.id):
            request = client.draft(session, peer.worktree.branch or tip, tip, Kind.PUSH, base)
            return request._replace(agent=peer.agent, worktree=None)
    author = git.objects.commit(tip).author
    return request._replace(agent=text.clean(author)[:200], worktree=None)
