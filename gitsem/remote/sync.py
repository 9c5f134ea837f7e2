"""Everything that need not be decided on the remote: taking it in, and sending ours."""

import json
import time
import zlib

from gitsem import text
from gitsem.accord import overlap_notices, paperwork, records
from gitsem.git.refs import RefUpdate
from gitsem.git.transport import Declined, Offline, Raced
from gitsem.remote import ledgers, tips
from gitsem.remote.link import Link, exchange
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
    """Unless it must `insist`, it waits neither for a slow push nor again for a silent remote."""
    began, failed, said = json.loads(session.db.get("offline") or '[0, 0, ""]')
    silent = failed - began > _SLOW_SECONDS and failed > time.time() - _SPARED_SECONDS
    if silent and not insist and failed > (session.db.get("fetched") or 0):
        return Offline(session.repo.shared, said)
    try:
        exchange(session, take_in, session.started, patience=None if insist else _BUSY_SECONDS)
    except Offline as error:
        return error
    return None


def send(session: Session, since: float | None = None, *, patient: bool = False) -> bool:
    """False if commits are still to be sent. They go first, for whoever waits on a release."""

    def plan(link: Link) -> tuple[Link, list[RefUpdate]]:
        if commits := tips.outgoing(link):
            return link, commits
        _send_records(link)
        return link, []

    link, commits = exchange(session, plan, since)
    done = not commits or _upload(link, commits, patient)
    if commits:
        exchange(session, _send_records, 0)
    return done


def _upload(link: Link, commits: list[RefUpdate], patient: bool) -> bool:
    """Outside the link's lock, as it can take minutes."""
    db, digest = link.session.db, zlib.crc32(ascii(commits).encode())
    with locked(db.folder, "upload", wait=patient) as mine:
        try:
            if mine and db.get("tips refused") != digest:
                link.upload(commits, patient=patient)
        except Declined:  # a host may object to what is in a commit, such as a secret
            db.put("tips refused", digest)
        except (Raced, Offline):
            link.session.db.put("fetched", 0)  # what we know of our own tips is in doubt
            return False
        return mine


def diagnose(session: Session) -> list[tuple[str, str]]:
    """Each fault with its remedy. Raises if the remote is out of reach, or takes no claims."""

    def probe(link: Link) -> list[tuple[str, str]]:
        link.push(link.next_board())
        found = [(why, "have its author repair or delete it") for why in take_in(link).values()]
        try:
            link.push(None, tips.outgoing(link))
        except Declined as error:
            found.append((error.message, "other clones cannot see those commits until it does"))
        ahead = max(clone["at"] for clone in link.board.clones.values()) - time.time()
        if ahead > SKEW_SECONDS:
            fault = f"another clone's clock is {text.duration(ahead)} ahead of this one's"
            found.append((fault, "set both clocks; until then, leases end early or late"))
        return found

    return exchange(session, probe)


def take_in(link: Link) -> dict[str, str]:
    """Returns the refs that could not be taken in, each with the cause."""
    session, db = link.session, link.session.db
    tips.take_in(link)
    shared = {ref: tip for ref, tip in link.theirs.items() if ledgers.is_shared(ref)}
    seen, faults = json.loads(db.get("ledgers") or "[{}, {}]")
    if changed := {ref: tip for ref, tip in shared.items() if seen.get(ref) != tip}:
        faults = {ref: why for ref, why in faults.items() if ref in shared.keys() - changed.keys()}
        faults |= ledgers.take_in(link.repo, link.ours, changed)
        _deliver(session, [name for ref in changed if (name := records.writer_of(ref))])
        db.put("ledgers", json.dumps([shared, faults]))
    return dict(faults)


def _deliver(session: Session, writers: list[str]) -> None:
    if not writers:
        return
    trust = paperwork.trust_of(session, session.repo.target.tip, session.config.accord_signed)
    for agent, found in records.read(session.repo, writers).items():
        said = paperwork.from_records(agent, found, trust)
        note_goal(session, agent, said.goal)
        for message in said.notes_and_agreements:
            if message.to != agent:
                overlap_notices.deliver(session, agent, message.to, message)


def pending_notes(link: Link) -> list[RefUpdate]:
    faults = take_in(link)
    link.list_refs()
    return [
        RefUpdate(ref, tip, link.theirs.get(ref))
        for ref, tip in link.ours.items()
        if ledgers.is_shared(ref) and ref not in faults and tip != link.theirs.get(ref)
    ]


def _send_records(link: Link) -> None:
    notes, planned = pending_notes(link), link.next_board()
    link.push(planned if planned != link.board else None, notes)
