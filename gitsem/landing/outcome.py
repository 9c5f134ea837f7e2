"""What follows a result: claims are released, and those concerned are told."""

from gitsem import text
from gitsem.claims import holding, leases
from gitsem.claims.scopes import Scope
from gitsem.git import diff
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.landing import entries, fencing
from gitsem.landing.entries import Entry, Result
from gitsem.store import audit, landings, notices
from gitsem.store.landings import Landing
from gitsem.store.notices import Notice
from gitsem.store.session import Session


def topic(entry: Entry) -> str:
    return f"landing {entry.branch}"


def conclude(session: Session, entry: Entry, state: str, result: Result) -> None:
    """Store the result, and leave it in the agent's inbox in case nobody is following."""
    db = session.db
    if result.error:
        detail = result.error[2]
    elif result.problems:
        detail = f"{result.reason}: " + "; ".join(p.lines[0] for p in result.problems)
    else:
        detail = f"at {(result.commit or '')[:12]}"
    with db.transaction():
        entries.set_state(db, entry, state, result)
        event = state if entry.kind == "land" or state == "landed" else f"{entry.kind}-{state}"
        audit.record(db, entry.agent, event, f"{entry.branch} {detail}")
        if entry.kind == "land":
            again = text.command("git", "land", entry.branch)
            words = f"{entry.branch} {state} {detail}"
            if state != "landed":
                words = f"{entry.branch} {state} ({text.clean(detail)[:300]}). See why: {again}"
            notices.post(db, entry.agent, Notice(state, "gitsem", words), topic(entry))
        entries.forget_old(db)


def landed(session: Session, entry: Entry, result: Result) -> None:
    """The target has moved. Safe to repeat after a crash: the entry is concluded last."""
    assert result.record
    landing = landings.from_record(result.record)
    remarks = _release(session, entry, landing.commit, landing.target)
    _tell_those_touched(session, landing)
    conclude(session, entry, "landed", result._replace(remarks=remarks))


def already_landed(session: Session, entry: Entry, target: Target) -> None:
    remarks = [f"{target.name} already has everything that {entry.branch} has committed"]
    conclude(session, entry, "landed", Result(target.tip, target.tip, remarks=remarks))


def _release(session: Session, entry: Entry, tip: Oid, target: str) -> list[str]:
    """End the agent's claims that cover nothing unlanded, bar those taken for later work."""
    db, ignore_case = session.db, session.repo.ignore_case
    mine = leases.select(
        db,
        "?1 IN (agent, granted_to) AND granted <= ?2 AND ending IS NOT 'landed'",
        entry.agent,
        entry.created,
    )
    if not mine:
        return []
    used = {entry.worktree, *(lease.worktree for lease in mine)}
    worktrees = [m.worktree for m in map(session.member, used) if m and m.worktree.present()]
    tips = {session.repo.tip(entry.branch), *(w.head for w in worktrees if w.branch != target)}
    unlanded = {path for w in worktrees if not w.bare for path in w.dirty_paths()}
    for other in tips - {entry.source}:
        unlanded |= fencing.unlanded_paths(session, other, tip) if other else set()

    kept = [x for x in mine if any(x.scope.covers(path, ignore_case) for path in unlanded)]
    # A hot class is held whole or not at all.
    whole = {x.epoch for x in mine if x.origin == "hot"} & {x.epoch for x in kept}
    done = [x for x in mine if x not in kept and not (x.origin == "hot" and x.epoch in whole)]
    freed = [x for x in done if x.ending is None]
    with db.transaction():
        leases.end(db, freed, "landed")
        for lease in done:
            db.run("UPDATE leases SET ending = 'landed', handed_over = NULL WHERE id = ?", lease.id)
        holding.tell_waiters(db, freed, target, ignore_case)
        leases.forget_old(db)
    freed, kept = ([x for x in xs if x.origin == "asked" and not x.ending] for xs in (freed, kept))
    return [
        *([f"released {leases.scopes_of(freed)}"] if freed else []),
        *(
            [f"still yours, with work that has not landed: {leases.scopes_of(kept)}"]
            if kept
            else []
        ),
    ]


def _tell_those_touched(session: Session, landing: Landing) -> None:
    git, ignore_case = session.repo.git, session.repo.ignore_case
    paths = diff.changed_paths(git, landing.base, landing.commit)
    touched: dict[str, set[str]] = {}
    for path in paths:
        for lease in leases.near(session.db, Scope(path), ignore_case):
            touched.setdefault(lease.agent, set()).add(path)
    waiting = {entry.agent for entry in entries.active(session.db)}
    for member in session.members:
        worktree = member.worktree
        idle = worktree.bare or member.ignored or worktree.branch == landing.target
        if idle or member.agent in waiting or not (worktree.head and worktree.present()):
            continue
        changed = worktree.changed_among(paths, landing.commit)
        touched.setdefault(member.agent, set()).update(changed)
    for agent, theirs in touched.items():
        if theirs and agent != landing.agent:
            words = (
                f"{landing.target} moved: {landing.agent} landed {text.quoted(landing.intent)}, "
                f"which changes {text.listed(sorted(theirs))}, where you work. "
                "See what it means for you: git radar --mine"
            )
            notice = Notice("target-moved", landing.agent, words)
            notices.post(session.db, agent, notice, f"moved by {landing.commit}")
