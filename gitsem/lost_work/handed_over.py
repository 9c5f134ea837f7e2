"""Lines that an agent received in a hand-over, and so may rewrite."""

from collections.abc import Callable, Sequence

from gitsem.claims import leases
from gitsem.claims.leases import Lease
from gitsem.git.run import Oid
from gitsem.store import notices
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session


def record(session: Session, held: Sequence[Lease], commits: Sequence[Oid]) -> None:
    """Note that the caller, holding these scopes, has taken in their last holder's commits."""
    with session.db.transaction():
        for lease in held:
            for commit in commits:
                notices.first_time(session.db, lease.agent, f"handed {lease.id} {commit}")


def received(session: Session, agent: str) -> Callable[[Landing, str], bool]:
    rows = session.db.rows("SELECT what FROM told WHERE agent = ? AND what GLOB 'handed *'", agent)
    pairs = {tuple(what.split()[1:]) for (what,) in rows}
    held = leases.select(session.db, "agent = ? AND mode != 'intent'", agent) if pairs else []
    return lambda landing, path: any(
        (str(lease.id), commit) in pairs and lease.scope.covers(path)
        for lease in held
        for commit in (landing.commit, landing.source)
    )
