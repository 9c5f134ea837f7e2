"""After a tool has run: find what it wrote, claim that, and have the radar look."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from gitsem.app import background
from gitsem.claims import leases, touched, writes
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import own_intent
from gitsem.errors import describe
from gitsem.guard import paths as places
from gitsem.history import work_start
from gitsem.store import audit, notices
from gitsem.store.session import Session

_MOST_JUDGED = 500


def take_stock(session: Session) -> None:
    """What is dirty when an agent starts is not of its writing."""
    _changed(session, None)
    work_start.sight(session)
    told = os.path.join(places.Place(session.repo.here.path).folder, "told")
    for marker in os.scandir(told) if os.path.isdir(told) else ():
        with suppress(FileNotFoundError):
            if marker.stat().st_mtime < time.time() - leases.HISTORY_SECONDS:
                os.unlink(marker)


def account_for(session: Session, named: Sequence[str] | None) -> list[str]:
    """`named` are the tool's files; a shell command names none."""
    repo, here = session.repo, session.repo.here
    paths = _changed(session, named)
    if not paths and not named:
        return []
    if here.operation():  # most of what is dirty now is other people's work
        paths = paths if named else []
    parents = [touched.at(here.git, here.head)] if here.head else []
    judged, written = touched.by_writer(session, paths, parents, touched.on_disk(here.path))
    lines = _remarks(session, judged[:_MOST_JUDGED], guarded=named is not None)
    writes.claim_written(session, written, own_intent(session))
    if paths and here.head and repo.target_if_any:
        if not repo.is_trunk(here.branch):
            work_start.begin(session, here.head)
        background.request_radar(session)
    return lines


def _changed(session: Session, named: Sequence[str] | None) -> list[str]:
    """The dirty files that are not as they were at the last look."""
    here, key = session.repo.here, f"dirty {session.me.id}"
    before = json.loads(session.db.get(key) or "{}")
    dirty = here.dirty_paths() if named is None else here.dirty_within(named)
    now = {
        path: places.signature(os.path.join(here.path, path))
        for path in dirty
        if not path.endswith("/") and (named is None or path in named)  # "/": a nested checkout
    }
    changed = [path for path, signature in now.items() if before.get(path) != signature]
    if (known := now if named is None else before | now) != before:
        session.db.put(key, json.dumps(known))
    return changed


def _remarks(session: Session, scopes: Sequence[Scope], *, guarded: bool) -> list[str]:
    """What the guard would have said, had it seen the write coming."""
    db, agent = session.db, session.agent
    found = writes.obstacles(session, scopes)
    if not any(found):
        return []
    from gitsem.guard import decide

    place = places.Place(session.repo.here.path)
    lines = [f"gitsem: {x}" for x in leases.describe(decide.unmentioned(place, found.nearby), 3)]
    if found.held:
        audit.record(db, agent, "write-into-held", leases.scopes_of(list(found.held)))
    news = (
        decide.unmentioned(place, list(found.held))
        if guarded
        else [x for x in found.held if notices.first_time(db, agent, f"wrote into {x.id}")]
    )
    held = {lease: found.held[lease] for lease in news}
    hot = {
        name: scopes
        for name, scopes in found.unclaimed_hot.items()
        if notices.first_time(db, agent, f"hot {name} {scopes[0].text}")
    }
    if held or hot:
        unheeded = writes.Obstacles(held, [], hot)
        lines += describe(decide.worded(session, "you have written where you may not:", unheeded))
    return lines
