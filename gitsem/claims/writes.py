"""May this agent write there? And the claims that hooks take for what it wrote."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitsem.claims import aliases, grant, hot, leases
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.store.session import Session

MAX_AUTOMATIC = 200
MAX_SYMBOLS = 10  # of one file


class Obstacles(NamedTuple):
    held: dict[Lease, list[Scope]]  # others' leases that block writing, with what each blocks
    nearby: list[Lease]  # others' leases that do not
    unclaimed_hot: dict[str, list[Scope]]  # by class


def obstacles(session: Session, scopes: Sequence[Scope]) -> Obstacles:
    """A shared lease blocks everybody who does not share it."""
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    scopes = aliases.composed(session.repo, scopes)
    held: dict[Lease, list[Scope]] = {}
    nearby: dict[Lease, None] = {}
    for scope in scopes:
        met = leases.near(db, scope, ignore_case)
        sharing = any(
            x.agent == agent and x.mode != "intent" and x.scope.contains(scope, ignore_case)
            for x in met
        )
        for lease in (x for x in met if x.agent != agent):
            if lease.mode == "exclusive" or (lease.mode == "shared" and not sharing):
                held.setdefault(lease, []).append(scope.claimable)
            else:
                nearby[lease] = None

    unclaimed = {}
    if classes := hot.touched(session.config, scopes, ignore_case):
        mine = [x.scope for x in leases.live(db, agent) if x.mode == "exclusive"]
        for name, members in classes.items():
            if not all(any(own.contains(m, ignore_case) for own in mine) for m in members):
                unclaimed[name] = [
                    s.claimable for s in scopes if any(s.meets(m, ignore_case) for m in members)
                ]
    return Obstacles(held, [x for x in nearby if x not in held], unclaimed)


def claim_written(session: Session, scopes: Sequence[Scope], intent: str) -> None:
    """Claim, in the configured mode, what the agent has no lease on and nobody else holds."""
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    mode = session.config.claims_auto
    scopes = aliases.composed(session.repo, scopes)
    grant.take_up(session, scopes, granted=False)
    fresh = []
    for scope in _by_file(scopes):
        met = leases.near(db, scope, ignore_case)
        mine = [x for x in met if x.agent == agent]
        mine = [x for x in mine if x.scope.symbol is None or x.scope.contains(scope, ignore_case)]
        covered = any(mode in (x.mode, "intent") for x in mine)
        taken = any(x.agent != agent and leases.excludes(x.mode, mode) for x in met)
        asked = any(x.origin == "asked" for x in mine)
        if not (covered or taken or asked):
            fresh.append(scope)
    if mode == "intent":
        fresh = _coarsened(fresh)
    if not (
        fresh and grant.claim(session, grant.Request(fresh, intent, mode, None, "auto")).granted
    ):
        with db.transaction():
            leases.renew(db, agent)
            session.sign_in()


def _by_file(scopes: Sequence[Scope]) -> list[Scope]:
    """Many symbols of one file are announced as the file."""
    counts = Counter(scope.path for scope in scopes)
    return list(dict.fromkeys(Scope(x.path) if counts[x.path] > MAX_SYMBOLS else x for x in scopes))


def _coarsened(scopes: list[Scope]) -> list[Scope]:
    """A sweeping change is announced by its directories."""
    depth = max((scope.text.count("/") for scope in scopes), default=0)
    while len(scopes) > MAX_AUTOMATIC and depth:
        split = (scope.text.split("/") for scope in scopes)
        texts = ("/".join([*p[:depth], ""] if len(p) > depth else p) for p in split)
        scopes = list(dict.fromkeys(map(Scope, texts)))
        depth -= 1
    return scopes
