"""What an agent should hear of others' work: briefly, and each thing once."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import paperwork, work
from gitsem.accord.changed_symbols import ChangedSymbols
from gitsem.accord.work import Survey, Work
from gitsem.git import log
from gitsem.git.run import Oid
from gitsem.history import file_kinds, landed
from gitsem.history.work_start import Start
from gitsem.store import notices
from gitsem.store.notices import Notice
from gitsem.store.plans import Message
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
    """Other agents' work: what is unlanded, and what has landed since the caller's began."""
    repo = session.repo
    found = seen.others(session.agent, repo.here.head)
    if began and began.fork != repo.front:
        recent = landed.between(repo.git, began.fork, repo.front, _MOST_LANDINGS)
        theirs = [x for x in recent if x.is_by_an_agent and x.agent != session.agent]
        files = log.changes_between(repo.git, [(x.base, x.commit) for x in theirs])
        found += map(work.of_landing, theirs, files)
    return found


def overlaps(session: Session, mine: Work, others: Sequence[Work]) -> list[Overlap]:
    is_unguarded, ignore_case = work.needs_no_agreement(session.config), session.repo.ignore_case
    symbols = ChangedSymbols(session.repo)
    found = []
    for theirs in others:
        if paths := work.overlap(mine, theirs, is_unguarded, ignore_case, symbols):
            found.append(Overlap(theirs, paths))
    return found


def tell_overlaps(session: Session, mine: Work, found: Sequence[Overlap]) -> list[str]:
    """The lines on these overlaps that the caller has not seen yet."""
    owes_agreements = "agreement" in file_kinds.required(session.config, mine.branch)
    lines: list[str] = []
    unagreed: list[Overlap] = []
    agents_told = 0
    with session.db.transaction():
        for theirs, paths in found:
            if agents_told == _MOST_AGENTS:
                break
            is_new = _is_news(session, "overlap", theirs.agent, _task(theirs))
            about = _news_about(session, theirs)
            if is_new:
                where = "landed" if theirs.landed else theirs.branch or "detached"
                heading = f"you overlap {theirs.agent} ({where}) in {text.listed(paths, 3)}"
                if owes_agreements and not mine.paperwork.addresses(theirs.agent):
                    unagreed.append(Overlap(theirs, paths))
            elif about:
                heading = f"{theirs.agent}, whom you overlap:"
            else:
                continue
            lines += [f"gitsem: {heading}", *about]
            agents_told += 1
    return lines + _agreement_hint(unagreed)


def _agreement_hint(unagreed: Sequence[Overlap]) -> list[str]:
    if not unagreed:
        return []
    agents = list(dict.fromkeys(theirs.agent for theirs, _ in unagreed))
    shared = [path for _, paths in unagreed for path in paths]
    return [
        "hint: before you land, record how your work and theirs fit together:",
        f"hint:   {work.agree_command(agents, shared)}",
    ]


def tell_arrivals(session: Session, seen: Survey, old: Oid, new: Oid) -> list[str]:
    """The lines on whose work came in when the caller's HEAD went from `old` to `new`."""
    repo = session.repo
    reached = repo.git.merge_base(repo.front, new)
    landings = landed.between(repo.git, old, reached, _MOST_LANDINGS) if reached else []
    came = [work.of_landing(x, files=()) for x in landings if x.agent != session.agent]
    newest: dict[str, Work] = {}
    for theirs in came + seen.taken_in(session.agent, old, new):
        newest.setdefault(theirs.agent, theirs)
    lines = []
    with session.db.transaction():
        for agent, theirs in list(newest.items())[:_MOST_AGENTS]:
            _is_news(session, "goal", agent, theirs.goal)  # it is told in the next line
            lines.append(f"gitsem: {agent}'s work came in: {text.quoted(theirs.goal, 100)}")
            lines += _news_about(session, theirs)
    if rest := list(newest)[_MOST_AGENTS:]:
        lines.append(f"gitsem: and that of {text.listed(rest)}")
    return lines


def _task(theirs: Work) -> str | None:
    """What tells one of an agent's tasks from the next."""
    return theirs.paperwork.goal or theirs.branch


def _news_about(session: Session, theirs: Work) -> list[str]:
    """Their goal and their first reasons, as far as the caller has not been told."""
    agent, task = theirs.agent, _task(theirs)
    lines = []
    # Without a plan, the goal of unlanded work changes with each commit. It is told once.
    topic = theirs.goal if theirs.landed else task
    if theirs.goal and _is_news(session, "goal", agent, topic):
        lines.append(f"  {agent}'s goal: {text.quoted(theirs.goal, 140)}")
    for reason in theirs.reasons[:_REASONS_PER_GOAL]:
        if _is_news(session, "why", agent, reason) and _take_reason_slot(session, agent, task):
            lines.append(f"  why: {text.quoted(reason, 100)}")
    return lines


def _take_reason_slot(session: Session, agent: str, task: str | None) -> bool:
    return any(_is_news(session, f"reason {n}", agent, task) for n in range(_REASONS_PER_GOAL))


def _is_news(session: Session, kind: str, agent: str, what: object) -> bool:
    """True the first time that it is asked."""
    key = f"{kind} {agent} {zlib.crc32(ascii(what).encode()):08x}"
    return notices.first_time(session.db, session.agent, key)


def collect_messages(session: Session, others: Sequence[Work]) -> None:
    """Put into the caller's inbox the notes and agreements that are addressed to it."""
    for theirs in others:
        for message in theirs.paperwork.notes_and_agreements:
            if paperwork.same_name(message.to, session.agent):
                deliver(session, theirs.agent, session.agent, message)


def deliver(session: Session, sender: str, to: str, message: Message) -> None:
    """Put a message into an agent's inbox, once."""
    with session.db.transaction():
        if notices.first_time(session.db, to, f"message {message.id}"):
            words = f"{message.kind} from {sender}: {text.quoted(message.text, 300)}"
            notices.post(session.db, to, Notice(message.kind.value, sender, words))
