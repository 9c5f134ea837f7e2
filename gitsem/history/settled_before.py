"""The conflicts that settled while an agent caught up, which its landing no longer sees."""

from collections.abc import Collection

from gitsem.git.run import Oid
from gitsem.store import landings, notices
from gitsem.store.session import Session


def note(session: Session, old: Oid, new: Oid, paths: Collection[str]) -> None:
    """The caller, at `old`, has taken in `new` with these paths settled."""
    came = landings.among(session.repo.git, f"{old}..{new}") if paths else []
    with session.db.transaction():
        for landing in came:
            for path in paths:
                notices.first_time(session.db, session.agent, f"settled {landing.commit} {path}")


def among(session: Session, agent: str, landing: Oid, paths: Collection[str]) -> list[str]:
    """Those of a landing's paths that settled when the agent took it in."""
    return [x for x in paths if notices.was_told(session.db, agent, f"settled {landing} {x}")]
