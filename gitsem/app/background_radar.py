"""The radar in the background after writes, and which of its finds are worth an interruption."""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitsem import text
from gitsem.app import background
from gitsem.guard import paths as places
from gitsem.store import notices
from gitsem.store.intents import intent_of
from gitsem.store.notices import Notice
from gitsem.store.session import Session

if TYPE_CHECKING:
    from gitsem.radar.report import Clash, Side

_REST_SECONDS = 3  # between two scans for one worktree, and at least ten times a scan's length
_STALE_DAYS = 30
_SWEEPING_FILES = 50
_COMMON_COMMITS = 20  # on the target, within _STALE_DAYS


def request(session: Session) -> None:
    """Have the caller's worktree scanned soon."""
    background.request(session, f"lookout-{session.me.id}", __name__)


def _round(session: Session) -> float:
    began = time.monotonic()
    if session.repo.here.present():
        look(session)
    return max(_REST_SECONDS, 10 * (time.monotonic() - began))


def look(session: Session) -> None:
    """Tell the caller of its new conflicts, and the other side too."""
    from gitsem.radar.scan import scan

    conflicts = [c for c in scan(session, session.me).conflicts if c.paths]
    common = _commonly_edited(session) if conflicts else set()
    for conflict in conflicts:
        a, b = conflict.a, conflict.b
        quiet = common | session.config.regenerators(conflict.paths).keys()
        paths = [path for path in conflict.paths if path not in quiet or conflict.clashes]
        if not paths or not all(_is_focused(session, side) for side in (a, b) if side):
            continue
        for reader, rival in [(a, b), (b, a)] if b else [(a, None)]:
            _tell(session, reader, rival, paths, conflict.clashes)


def _tell(
    session: Session, reader: Side, rival: Side | None, paths: list[str], clashes: Sequence[Clash]
) -> None:
    from gitsem.radar.semantic_report import describe

    db, name = session.db, rival.agent if rival else session.repo.target.name
    advice = "Take it in now, keeping both changes: git claim --catch-up"
    if rival:
        intent = text.quoted(intent_of(session, name, rival.snapshot.head))
        advice = f"{name}'s intent: {intent}. See both sides: git radar --mine --diff"
    with db.transaction():
        if clashes:
            keys = {f"clash {name} {x.changed.path}::{x.symbol}": x for x in clashes}
            if fresh := [x for key, x in keys.items() if notices.first_time(db, reader.agent, key)]:
                what = text.listed([describe(x, name) for x in fresh], 2)
                words = f"your changes and {name}'s merge, but break: {what}. {advice}"
                notices.post(db, reader.agent, Notice("conflict", name, words))
        elif new := [
            p for p in paths if notices.first_time(db, reader.agent, f"conflict {name} {p}")
        ]:
            words = f"your changes conflict with {name}'s in {text.listed(new, 3)}. {advice}"
            notices.post(db, reader.agent, Notice("conflict", name, words))


def _commonly_edited(session: Session) -> set[str]:
    recent = (f"--since={_STALE_DAYS}.days", "-2000", "--no-merges", session.repo.target.tip)
    listing = ("log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature")
    edits = Counter(session.repo.git.fields(*listing, *recent, "--"))
    return {path for path, count in edits.items() if count >= _COMMON_COMMITS}


def _is_focused(session: Session, side: Side) -> bool:
    """Neither stale nor a sweeping change."""
    from gitsem.git import diff

    git, worktree, head = session.repo.git, side.member.worktree, side.snapshot.head
    dirty = [] if side.member.is_peer else worktree.dirty_paths()
    committed = diff.changed_paths(git, git.merge_base(session.repo.front, head) or head, head)
    files = [os.path.join(worktree.path, path) for path in dirty]
    times = [os.lstat(file).st_mtime for file in files if os.path.lexists(file)]
    times.append(float(git.text("rev-list", "-1", "--no-commit-header", "--format=%ct", head)))
    lively = side.member.id == session.me.id or max(times) > time.time() - _STALE_DAYS * 86400
    return lively and len({*dirty, *committed}) <= _SWEEPING_FILES


if __name__ == "__main__":
    background.lower_priority(10)
    try:
        own = Session(sys.argv[1])
        background.serve(own, f"lookout-{own.me.id}", _round)
    except Exception as error:
        places.leave_trace(sys.argv[1], "the background radar", error)
