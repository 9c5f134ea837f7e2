"""Granting a set of scopes, whole or not at all."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.claims import handover, hot, leases, waiters
from gitsem.claims.leases import Ending, Lease, Mode, Origin
from gitsem.claims.scopes import Scope
from gitsem.claims.waiters import Waiter
from gitsem.store import audit, notices
from gitsem.store.locks import locked
from gitsem.store.notices import Notice
from gitsem.store.session import Session

# Grants share this lock. A landing owns it from its last fence check until the target has moved.
FENCE_LOCK = "fence"

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 2
_MOST_REFUSED = 50


class Request(NamedTuple):
    """What an agent asks for."""

    scopes: Sequence[Scope]
    intent: str
    mode: Mode = Mode.EXCLUSIVE
    ttl: float | None = None  # None: as before, or as configured
    origin: Origin = Origin.ASKED


class Answer(NamedTuple):
    """What came of a request. `granted` is empty if it was refused."""

    granted: Sequence[Lease] = ()
    nearby: Sequence[Lease] = ()  # others' leases that the grant meets without conflict
    in_the_way: Sequence[Lease] = ()  # if granted all the same, these were stolen
    ahead: Sequence[Waiter] = ()
    circle: Sequence[str] = ()  # agents who would wait on each other for ever
    place: int | None = None  # in the line
    left: bool = False  # the line, by a release from another process


def claim(
    session: Session,
    request: Request,
    *,
    steal: Sequence[Lease] | None = None,
    queue: bool = False,
    epoch: int | None = None,
) -> Answer:
    """Make one attempt at a claim.

    `steal` takes those leases away and goes ahead of the line. `queue` joins the line on a
    refusal. `epoch` is one that was set aside for this grant.
    """
    session.record_worktrees()
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    wanted = _with_hot_classes(session, request)
    default_ttl = session.config.claims_ttl  # read here, as no transaction may run git

    with locked(db.folder, FENCE_LOCK, shared=True), db.transaction():
        leases.sweep(db)
        leases.renew(db, agent)
        session.sign_in()
        met = {x.id: x for scope in wanted for x in leases.near(db, scope, ignore_case)}
        others = [x for x in met.values() if x.agent != agent]
        in_the_way = [x for x in others if leases.excludes(x.mode, request.mode)]
        me = waiters.place_of(db, agent, list(wanted), request.mode, request.intent)
        ahead, circle = waiters.standing(db, me, ignore_case)
        if steal is not None and {x.id for x in in_the_way} <= {x.id for x in steal}:
            _take_away(session, in_the_way, request.intent)
        elif in_the_way or ahead:
            refusal = Answer(in_the_way=in_the_way, ahead=ahead, circle=circle)
            return _refuse(session, request, refusal, me, queue=queue)

        waiters.leave(db, me)
        own = (x for x in met.values() if x.agent == agent and not x.home)
        mine = {x.scope: x for x in own if x.scope in wanted}
        replaced = [x for x in mine.values() if x.mode is not request.mode]
        if replaced:
            leases.end(db, replaced, Ending.REPLACED)
        granted = _write(session, request, wanted, mine, default_ttl, epoch)
        if request.mode is not Mode.INTENT:
            take_up(session, list(wanted), granted=True)
    if request.mode is not Mode.EXCLUSIVE:  # others may now take what it held
        handover.record(session, [x for x in replaced if x.mode is not Mode.INTENT])
    nearby = [x for x in others if x not in in_the_way]
    return Answer(granted=granted, nearby=nearby, in_the_way=in_the_way)


def _with_hot_classes(session: Session, request: Request) -> dict[Scope, Origin]:
    """The scopes to lease. An exclusive claim takes in the whole of each hot class it reaches."""
    wanted = dict.fromkeys(request.scopes, request.origin)
    if request.mode is Mode.EXCLUSIVE:
        classes = hot.touched(session.config, request.scopes, session.repo.ignore_case)
        for members in classes.values():
            wanted |= {member: Origin.HOT for member in members if member not in wanted}
    return wanted


def _refuse(
    session: Session, request: Request, refusal: Answer, me: Waiter, *, queue: bool
) -> Answer:
    """Record a first refusal, and join the line if that is wanted and can ever end."""
    db = session.db
    if me.id is None and request.origin is Origin.ASKED:
        audit.record(db, session.agent, "refused", _summary(request))
        _note_refusal(session, request, refusal.in_the_way, refusal.ahead)
    if queue and refusal.circle:
        waiters.leave(db, me)
    elif queue:
        me = waiters.join(db, me, session.me.id)
    return refusal._replace(place=me.id)


def wait(
    session: Session,
    request: Request,
    timeout: float | None,
    tell: Callable[[Answer], None],
    when_idle: Callable[[], object],
    attempt: Callable[..., Answer] = claim,
) -> Answer:
    """Stand in line until granted, out of time, or in a circle.

    `tell` hears the first refusal. `when_idle` runs whenever nothing has happened for a while.
    """
    deadline = time.monotonic() + (timeout or float("inf"))
    db, place = session.db, None
    while True:
        turn = session.db.get("turn")
        answer = attempt(session, request, queue=True)
        if answer.granted or answer.circle or time.monotonic() >= deadline:
            return answer
        if place is None:
            tell(answer)
        place = answer.place
        now = time.time()
        own_ttls = [x.ttl / 3 for x in leases.live(session.db, session.agent)]
        pause = min([_HEARTBEAT_SECONDS, *own_ttls, *(x.expires - now for x in answer.in_the_way)])
        wake = min(time.monotonic() + pause, deadline)
        while time.monotonic() < wake and session.db.get("turn") == turn:
            time.sleep(_POLL_SECONDS)
        if session.db.get("turn") == turn:
            session.refresh()  # a holder's worktree may have gone
            when_idle()
        if not db.value("SELECT 1 FROM waiters WHERE id = ?", place):
            held = {x.scope for x in leases.live(db, session.agent) if x.mode == request.mode}
            if not held.issuperset(request.scopes):  # or a second call for them was served
                return answer._replace(left=True)


def take_up(session: Session, scopes: Sequence[Scope], *, granted: bool) -> None:
    """Close whatever the caller was refused among these scopes."""
    if session.db.value("SELECT 1 FROM open_work WHERE agent = ?", session.agent):
        from gitsem.claims import open_work

        open_work.resumed(session, scopes, granted=granted)


def _note_refusal(
    session: Session, request: Request, in_the_way: Sequence[Lease], ahead: Sequence[Waiter]
) -> None:
    """Note the contested scopes as open work; all of them if a hot class or the line is why."""
    from gitsem.claims import open_work

    db, ignore_case, blocking = session.db, session.repo.ignore_case, set(in_the_way)
    holders = {
        lease.scope if scope.contains(lease.scope, ignore_case) else scope: lease.agent
        for scope in request.scopes
        for lease in leases.near(db, scope, ignore_case)
        if lease in blocking
    } or dict.fromkeys(request.scopes, (in_the_way or ahead)[0].agent)
    for scope, holder in list(holders.items())[:_MOST_REFUSED]:
        open_work.note(db, session.agent, scope, request.mode, request.intent, holder)


def _write(
    session: Session,
    request: Request,
    wanted: dict[Scope, Origin],
    mine: dict[Scope, Lease],
    default_ttl: float,
    epoch: int | None,
) -> list[Lease]:
    """Store a lease for each wanted scope, renewing those held in that mode already."""
    db, agent, here, now = session.db, session.agent, session.me, time.time()
    ids, new = set(), False
    for scope, origin in wanted.items():
        old = mine.get(scope)
        has_own_ttl = old is not None and old.origin is not Origin.PLAN  # a plan's is a whole day
        ttl = request.ttl or (old.ttl if old and has_own_ttl else default_ttl)
        terms = (request.intent, here.worktree.branch, here.id, ttl, now + ttl)
        if old and old.mode == request.mode:
            db.run(
                "UPDATE leases SET intent = ?, branch = ?, worktree = ?, ttl = ?, expires = ?, "
                "origin = ? WHERE id = ?",
                *terms,
                origin if origin is Origin.ASKED else old.origin,
                old.id,
            )
            ids.add(old.id)
            continue
        epoch = epoch or db.next_epoch()
        added = db.run(
            "INSERT INTO leases (intent, branch, worktree, ttl, expires, scope, is_glob, anchor, "
            "agent, granted_to, mode, origin, epoch, granted) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *terms,
            scope.text,
            scope.is_glob,
            scope.anchor,
            agent,
            agent,
            request.mode,
            origin,
            epoch,
            now,
        )
        ids.add(added.lastrowid or 0)
        new = True
    audit.record(db, agent, "claim" if new else "renew", _summary(request))
    return [x for x in leases.select(db, "agent = ? AND ending IS NULL", agent) if x.id in ids]


def _take_away(session: Session, victims: Sequence[Lease], intent: str) -> None:
    db, thief = session.db, session.agent
    leases.end(db, victims, Ending.STOLEN)
    for holder in dict.fromkeys(x.agent for x in victims):
        scopes = leases.scopes_of([x for x in victims if x.agent == holder])
        audit.record(db, thief, "steal", f"{scopes} from {holder}: {text.quoted(intent)}")
        words = (
            f"your claim on {scopes} was taken by a person, as {thief}: {text.quoted(intent)}. "
            "Your changes there cannot land over theirs"
        )
        notices.post(db, holder, Notice("stolen", thief, words))


def _summary(request: Request) -> str:
    scopes = text.listed([scope.text for scope in request.scopes])
    return f"{scopes} ({request.mode}): {text.quoted(request.intent)}"
