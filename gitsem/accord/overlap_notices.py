"""What an agent should hear of others' work: briefly, and each thing once."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import paperwork, work
from gitsem.accord.changed_symbols import Lens
from gitsem.accord.work import Survey, Work
from gitsem.git.run import Oid
from gitsem.history import file_kinds
from gitsem.history import landed as history
from gitsem.history.work_start import Start
from gitsem.store import notices
from gitsem.store.landings import UNNOTED
from gitsem.store.ledger import Record
from gitsem.store.notices import Notice
from gitsem.store.session import Session

_MOST_AGENTS = 6  # in one message; the rest come with the next
_MOST_LANDINGS = 100  # the landing itself looks at all
_REASONS_PER_GOAL = 2


class Overlap(NamedTuple):
    work: Work
    paths: list[str]


def survey(session: Session) -> Survey:
    repo = session.repo
    trust = paperwork.trust_of(session, repo.target.tip, session.config.accord_signed)
    return Survey(session, [repo.front, *repo.landed_tips], trust)


def others_work(session: Session, seen: Survey, began: Start | None) -> list[Work]:
    """Unlanded, and landed since the caller's work began."""
    repo, found = session.repo, seen.others(session.agent, session.repo.here.head)
    if began and began.fork != repo.front:
        recent = history.between(repo.git, began.fork, repo.front, _MOST_LANDINGS)
        found += work.landed(
            repo.git, [x for x in recent if x.via != UNNOTED and x.agent != session.agent]
        )
    return found


def overlaps(session: Session, mine: Work, others: Sequence[Work]) -> list[Overlap]:
    unguarded, ignore_case = file_kinds.unguarded(session.config), session.repo.ignore_case
    lens = Lens(session.repo)
    found = (Overlap(x, work.overlap(mine, x, unguarded, ignore_case, lens)) for x in others)
    return [overlap for overlap in found if overlap.paths]


def tell_overlaps(session: Session, mine: Work, found: Sequence[Overlap]) -> list[str]:
    owes = "agreement" in file_kinds.required(session.config, mine.branch)
    lines: list[str] = []
    unagreed: list[Overlap] = []
    with session.db.transaction():
        for theirs, paths in found:
            if sum(line.startswith("gitsem") for line in lines) >= _MOST_AGENTS:
                break
            new = _is_news(session, "overlap", theirs.agent, theirs.paperwork.goal or theirs.branch)
            about = _about(session, theirs)
            if new:
                where = "landed" if theirs.landed else theirs.branch or "detached"
                lines.append(
                    f"gitsem: you overlap {theirs.agent} ({where}) in {text.listed(paths, 3)}"
                )
                if owes and not mine.paperwork.to(theirs.agent, *paperwork.MESSAGES):
                    unagreed.append(Overlap(theirs, paths))
            elif about:
                lines.append(f"gitsem: {theirs.agent}, whom you overlap:")
            lines += about
    if unagreed:
        theirs, paths = unagreed[0]
        each = ", and likewise for the others" * (len(unagreed) > 1)
        lines.append(f"hint: before you land, record how your work and theirs fit together{each}:")
        lines.append(f"hint:   {work.agree_command(theirs.agent, paths)}")
    return lines


def tell_arrivals(session: Session, seen: Survey, old: Oid, new: Oid) -> list[str]:
    """Whose work came in when the caller's HEAD went from `old` to `new`."""
    repo = session.repo
    reached = repo.git.merge_base(repo.front, new)
    landed = history.between(repo.git, old, reached, _MOST_LANDINGS) if reached else []
    came = [
        Work(x.agent, x.branch, (), paperwork.Papers(x.plan), x.reasons, x.intent, True)
        for x in landed
        if x.agent != session.agent
    ]
    came += seen.taken_in(session.agent, old, new)
    lines = []
    agents = list(dict.fromkeys(theirs.agent for theirs in came))
    with session.db.transaction():
        for agent in agents[:_MOST_AGENTS]:
            theirs = next(w for w in came if w.agent == agent)
            _is_news(session, "goal", agent, theirs.goal)
            lines.append(f"gitsem: {agent}'s work came in: {text.quoted(theirs.goal, 100)}")
            lines += _about(session, theirs)
    if rest := agents[_MOST_AGENTS:]:
        lines.append(f"gitsem: and that of {text.listed(rest)}")
    return lines


def _about(session: Session, theirs: Work) -> list[str]:
    agent, plan = theirs.agent, theirs.paperwork.goal or theirs.branch
    lines = []
    if theirs.goal and _is_news(
        session, "goal", agent, theirs.paperwork.goal or (theirs.goal if theirs.landed else plan)
    ):
        lines.append(f"  {agent}'s goal: {text.quoted(theirs.goal, 140)}")
    for reason in theirs.reasons[:_REASONS_PER_GOAL]:
        slots = (
            _is_news(session, f"reason {slot}", agent, plan) for slot in range(_REASONS_PER_GOAL)
        )
        if _is_news(session, "why", agent, reason) and any(slots):
            lines.append(f"  why: {text.quoted(reason, 100)}")
    return lines


def _is_news(session: Session, kind: str, agent: str, what: object) -> bool:
    key = f"{kind} {agent} {zlib.crc32(ascii(what).encode()):08x}"
    return notices.first_time(session.db, session.agent, key)


def collect_messages(session: Session, others: Sequence[Work]) -> None:
    """Put into the caller's inbox the notes and agreements that are addressed to it."""
    for theirs in others:
        for message in theirs.paperwork.to(session.agent, "note", "agreement"):
            deliver(session, theirs.agent, session.agent, message)


def deliver(session: Session, sender: str, to: str, message: Record) -> None:
    with session.db.transaction():
        if notices.first_time(session.db, to, f"message {message['id']}"):
            words = f"{message['kind']} from {sender}: {text.quoted(message['text'], 300)}"
            notices.post(session.db, to, Notice(message["kind"], sender, words))
