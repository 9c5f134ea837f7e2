"""Everything that need not be decided on the remote: taking it in, and sending ours."""

import json
import time
import zlib
from collections.abc import Mapping

from gitsem import text
from gitsem.accord import overlap_notices, paperwork, parking, records, rejections
from gitsem.errors import RepositoryError
from gitsem.git.refs import RefUpdate
from gitsem.git.transport import Declined, Offline, Raced
from gitsem.remote import ledgers, tips
from gitsem.remote.exchange import RemoteView, exchange, last_failed_fetch
from gitsem.store import ledger
from gitsem.store.intents import note_goal
from gitsem.store.locks import locked
from gitsem.store.session import Session

SKEW_SECONDS = 60

_SLOW_SECONDS = 3
_BUSY_SECONDS = 10
_SPARED_SECONDS = 30


def receive(session: Session, since: float | None = None) -> None:
    exchange(session, take_in, since)


def receive_if_possible(session: Session, *, insist: bool) -> Offline | None:
    """Take in the remote's state, or return why it is out of reach.

    Unless it must `insist`, it waits neither for a slow push nor again for a silent remote.
    """
    failure = last_failed_fetch(session.db)
    if failure and not insist:
        was_slow = failure.ended - failure.began > _SLOW_SECONDS
        is_recent = failure.ended > time.time() - _SPARED_SECONDS
        if was_slow and is_recent and failure.ended > (session.db.get("fetched") or 0):
            return Offline(session.repo.shared, failure.said)
    try:
        exchange(session, take_in, session.started, patience=None if insist else _BUSY_SECONDS)
    except Offline as error:
        return error
    return None


def send(session: Session, since: float | None = None, *, patient: bool = False) -> bool:
    """Push this clone's commits and records. False if commits are still to be sent.

    The commits go first, for whoever waits on a release.
    """

    def plan(remote: RemoteView) -> tuple[RemoteView, list[RefUpdate]]:
        if commits := tips.outgoing(remote):
            return remote, commits
        _send_records(remote)
        return remote, []

    remote, commits = exchange(session, plan, since)
    done = not commits or _upload(remote, commits, patient=patient)
    if commits:
        exchange(session, _send_records, since=0)
    return done


def change_there_first(
    session: Session, ref: str, edit: ledger.RecordsEdit, why: str, beside: Mapping[str, bytes]
) -> None:
    """Change a list of records on the remote, and only then here. Raises if it is out of reach."""

    def step(remote: RemoteView) -> None:
        if fault := take_in(remote).get(ref):
            raise RepositoryError(fault)
        for update in ledger.changing(session.repo, {ref: edit}, why, beside):
            remote.push(None, [update._replace(old=remote.theirs.get(ref))])
            remote.list_refs()
            take_in(remote)

    exchange(session, step)


def _upload(remote: RemoteView, commits: list[RefUpdate], *, patient: bool) -> bool:
    """Push commits, outside the lock of `exchange`, as that can take minutes."""
    db, digest = remote.session.db, zlib.crc32(ascii(commits).encode())
    with locked(db.folder, "upload", wait=patient) as mine:
        try:
            if mine and db.get("tips refused") != digest:
                remote.send(commits, patient=patient)
        except Declined:  # a host may object to what is in a commit, such as a secret
            db.put("tips refused", digest)
        except (Raced, Offline):
            remote.session.db.put("fetched", 0)  # what we know of our own tips is in doubt
            return False
        return mine


def diagnose(session: Session) -> list[tuple[str, str]]:
    """Each fault with its remedy. Raises if the remote is out of reach, or takes no claims."""

    def probe(remote: RemoteView) -> list[tuple[str, str]]:
        remote.push(remote.next_board())
        found = [(why, "have its author repair or delete it") for why in take_in(remote).values()]
        try:
            remote.push(None, tips.outgoing(remote))
        except Declined as error:
            found.append((error.message, "other clones cannot see those commits until it does"))
        ahead = max(clone["at"] for clone in remote.board.clones.values()) - time.time()
        if ahead > SKEW_SECONDS:
            fault = f"another clone's clock is {text.duration(ahead)} ahead of this one's"
            found.append((fault, "set both clocks; until then, leases end early or late"))
        return found

    return exchange(session, probe)


def take_in(remote: RemoteView) -> dict[str, str]:
    """Take in other clones' tips and notes. Returns the refs that failed, each with why."""
    session, db = remote.session, remote.session.db
    tips.take_in(remote)
    shared = {ref: tip for ref, tip in remote.theirs.items() if ledgers.is_shared(ref)}
    seen, faults = json.loads(db.get("ledgers") or "[{}, {}]")
    if changed := {ref: tip for ref, tip in shared.items() if seen.get(ref) != tip}:
        faults = {ref: why for ref, why in faults.items() if ref in shared.keys() - changed.keys()}
        faults |= ledgers.take_in(remote.repo, remote.ours, changed)
        _deliver(session, [name for ref in changed if (name := records.writer_of(ref))])
        if rejections.REF in changed:
            rejections.tell_of_recent(session)
        if ledger.REVIEW in changed:
            parking.tell_of_answers(session)
        db.put("ledgers", json.dumps([shared, faults]))
    return dict(faults)


def _deliver(session: Session, writers: list[str]) -> None:
    """Turn the new notes and agreements of these agents into notices."""
    if not writers:
        return
    trust = paperwork.trust_of(session, session.repo.target.tip, session.config.accord_signed)
    for agent, found in records.read(session.repo, writers).items():
        said = paperwork.from_records(agent, found, trust)
        note_goal(session, agent, said.goal)
        for message in said.notes_and_agreements:
            if message.to != agent:
                overlap_notices.deliver(session, agent, message.to, message)


def pending_notes(remote: RemoteView) -> list[RefUpdate]:
    """The notes refs that this clone has to push."""
    faults = take_in(remote)
    remote.list_refs()
    return [
        RefUpdate(ref, tip, remote.theirs.get(ref))
        for ref, tip in remote.ours.items()
        if ledgers.is_shared(ref) and ref not in faults and tip != remote.theirs.get(ref)
    ]


def _send_records(remote: RemoteView) -> None:
    notes, planned = pending_notes(remote), remote.next_board()
    remote.push(planned if planned != remote.board else None, notes)
