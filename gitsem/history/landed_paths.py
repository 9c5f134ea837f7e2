"""The paths that each landing changed, kept in the sidecar.

Every landing asks this of all in the `protect` period. On git's own repository, asking git about
300 of them takes 120 ms.
"""

import json
from collections.abc import Collection, Sequence

from gitsem.git import log
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_KEY = "landed paths"
_MOST_LANDINGS = 2000
_MOST_PATHS = 200  # of a landing that is kept


def of(session: Session, landings: Sequence[Landing]) -> list[Collection[str]]:
    """The changed paths of each. Two commits decide them, so what is kept cannot go stale."""
    if not landings:
        return []
    known: dict[str, list[str]] = json.loads(session.db.get(_KEY) or "{}")
    spans = [f"{x.base}..{x.commit}" for x in landings]
    if new := {span: x for span, x in zip(spans, landings, strict=True) if span not in known}:
        changes = log.changes_between(session.repo.git, [(x.base, x.commit) for x in new.values()])
        known = dict(zip(new, map(list, changes), strict=True)) | known
        small = [(span, paths) for span, paths in known.items() if len(paths) <= _MOST_PATHS]
        session.db.put(_KEY, json.dumps(dict(small[:_MOST_LANDINGS])))
    return [known[span] for span in spans]
