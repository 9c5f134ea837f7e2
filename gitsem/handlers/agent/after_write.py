"""After a tool has run: find what it wrote, claim that, and have the radar look."""

import json
import os
from collections.abc import Sequence

from gitsem.app import background
from gitsem.claims import automatic, leases, touched, write_policy
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import Obstacles
from gitsem.errors import describe
from gitsem.guard import told
from gitsem.guard.paths import WorktreePaths, signature
from gitsem.history import file_kinds, work_start
from gitsem.store import audit, notices
from gitsem.store.session import Session

_MOST_JUDGED = 500


def take_stock(session: Session) -> None:
    """Note what is dirty when an agent starts, since that is not of its writing."""
    _changed(session, None)
    work_start.sight(session)
    told.forget_old(WorktreePaths(session.repo.here.path))


def account_for(session: Session, named: Sequence[str] | None) -> list[str]:
    """Claim what a tool wrote, and return what to tell the agent.

    `named` are the tool's files; a shell command names none.
    """
    repo, here = session.repo, session.repo.here
    paths = _changed(session, named)
    if not paths and not named:
        return []
    if not named and here.operation():  # most of what is dirty now is other people's work
        paths = []
    parents = [touched.at(here.git, here.head)] if here.head else []
    judged, written = touched.by_writer(session, paths, parents, touched.on_disk(here.path))
    lines = _remarks(session, judged[:_MOST_JUDGED], guarded=named is not None)
    is_quiet = file_kinds.merges_by_itself(session.config)
    claimed = [scope for scope in written if not is_quiet(scope.path)]
    automatic.claim_written(session, claimed, write_policy.own_intent(session))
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
        path: signature(os.path.join(here.path, path))
        for path in dirty
        if not path.endswith("/") and (named is None or path in named)  # "/": a nested checkout
    }
    changed = [path for path in now if before.get(path) != now[path]]
    if (known := now if named is None else before | now) != before:
        session.db.put(key, json.dumps(known))
    return changed


def _remarks(session: Session, scopes: Sequence[Scope], *, guarded: bool) -> list[str]:
    """What the guard would have said, had it seen the write coming. Each thing is said once."""
    found = write_policy.obstacles(session, scopes)
    if found.held:
        audit.record(
            session.db, session.agent, "write-into-held", leases.scopes_of(list(found.held))
        )
    news = _unmentioned(session, found, guarded=guarded)
    lines = [f"gitsem: {line}" for line in leases.describe(news.nearby, 3)]
    decision = write_policy.decide(news, session.config, was_warned=False)
    if decision.is_refused:
        opening = "gitsem: you have written where you may not:"
        lines += describe(write_policy.refusal(session, decision, opening=opening, retry=None))
    return lines


def _unmentioned(session: Session, found: Obstacles, *, guarded: bool) -> Obstacles:
    """The obstacles that are news."""
    worktree = WorktreePaths(session.repo.here.path)

    def is_news(key: str) -> bool:
        return notices.first_time(session.db, session.agent, key)

    unwarned = told.take_news(worktree, found.held, about_shell=not guarded)
    return Obstacles(
        held={lease: found.held[lease] for lease in unwarned},
        nearby=told.take_news(worktree, found.nearby),
        unclaimed_hot={
            name: scopes
            for name, scopes in found.unclaimed_hot.items()
            if is_news(f"hot {name} {scopes[0].text}")
        },
    )
