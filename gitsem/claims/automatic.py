"""The claims that hooks take for what an agent has written."""

from collections import Counter
from collections.abc import Sequence

from gitsem import text
from gitsem.claims import aliases, grant, leases
from gitsem.claims.leases import Mode, Origin
from gitsem.claims.scopes import Scope
from gitsem.store.session import Session

MAX_AUTOMATIC = 200
MAX_SYMBOLS = 10  # of one file


def claim_written(session: Session, scopes: Sequence[Scope], intent: str) -> None:
    """Claim, in the configured mode, what the agent has no lease on and nobody else holds."""
    mode = Mode(session.config.claims_auto)
    scopes = aliases.composed(session.repo, scopes)
    grant.take_up(session, scopes, granted=False)
    fresh = [scope for scope in _by_file(scopes) if _needs_claim(session, scope, mode)]
    if mode is Mode.INTENT:
        fresh = _coarsened(fresh)
    request = grant.Request(fresh, intent, mode=mode, origin=Origin.AUTO)
    if fresh and grant.claim(session, request).granted:
        return
    with session.db.transaction():  # what a grant would also have done
        leases.renew(session.db, session.agent)
        session.sign_in()


def name_intent(session: Session, subject: str) -> None:
    """Let a commit's subject speak for the automatic claims of an agent that has said nothing."""
    if subject:
        session.db.run(
            "UPDATE leases SET intent = ? WHERE agent = ? AND ending IS NULL AND origin = 'auto' "
            "AND intent GLOB 'work on *'",
            text.clean(subject)[:200],
            session.agent,
        )


def _needs_claim(session: Session, scope: Scope, mode: Mode) -> bool:
    agent, ignore_case = session.agent, session.repo.ignore_case
    met = leases.near(session.db, scope, ignore_case)
    if any(x.agent != agent and leases.excludes(x.mode, mode) for x in met):
        return False
    mine = [x for x in met if x.agent == agent]
    covering = [x for x in mine if x.scope.symbol is None or x.scope.contains(scope, ignore_case)]
    return not any(mode in (x.mode, Mode.INTENT) or x.origin is Origin.ASKED for x in covering)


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
