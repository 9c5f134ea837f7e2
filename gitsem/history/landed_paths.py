"""What each landing did to which paths, kept in the sidecar.

Every landing asks this of all in the `protect` period. On git's own repository, asking git about
300 of them takes 120 ms. Two commits decide each answer, so what is kept cannot go stale.
"""

import json
from collections.abc import Callable, Collection, Sequence

from gitsem.git import log
from gitsem.git.run import Git, Oid
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_MOST_LANDINGS = 2000
_MOST_PATHS = 200  # of a landing that is kept

_Question = Callable[[Git, Sequence[tuple[Oid, Oid]]], Sequence[Collection[str]]]


def changed(session: Session, landings: Sequence[Landing]) -> list[list[str]]:
    """The paths that each has changed."""
    return _kept(session, "landed paths", log.changes_between, landings)


def only_added_to(session: Session, landings: Sequence[Landing]) -> list[list[str]]:
    """The files in which each has done nothing but add lines."""
    return _kept(session, "landed additions", log.only_added_to, landings)


def _kept(
    session: Session, key: str, ask: _Question, landings: Sequence[Landing]
) -> list[list[str]]:
    if not landings:
        return []
    known: dict[str, list[str]] = json.loads(session.db.get(key) or "{}")
    spans = [f"{x.base}..{x.commit}" for x in landings]
    if new := {span: x for span, x in zip(spans, landings, strict=True) if span not in known}:
        answers = ask(session.repo.git, [(x.base, x.commit) for x in new.values()])
        known = dict(zip(new, map(list, answers), strict=True)) | known
        small = [(span, paths) for span, paths in known.items() if len(paths) <= _MOST_PATHS]
        session.db.put(key, json.dumps(dict(small[:_MOST_LANDINGS])))
    return [known[span] for span in spans]
