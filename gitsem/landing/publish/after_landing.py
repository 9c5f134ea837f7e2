"""What follows a result: claims are released, and those concerned are told."""

import time
from collections.abc import Sequence

from gitsem import text
from gitsem.accord import overlap_notices, records
from gitsem.claims import holding, leases
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.gate import environment
from gitsem.git import log
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.history import authorship, work_start
from gitsem.history import landed as history
from gitsem.landing import fence, notify, queue
from gitsem.landing.queue import Entry, Problem, Result
from gitsem.store import audit, landings, notices
from gitsem.store.intents import note_goal
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record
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
    elif state == "held":
        detail = "until a person accepts it"
    else:
        detail = f"at {(result.commit or entry.source)[:12]}"
    with db.transaction():
        current = queue.get(db, entry.id)
        if current is None or current.source != entry.source or current.state == "cancelled":
            return
        queue.set_state(db, entry, state, result)
        event = state if entry.is_for_landing or state == "landed" else f"{entry.kind}-{state}"
        audit.record(db, current.agent, event, f"{entry.branch} {detail}")
        if entry.is_for_landing or entry.kind == "merged":
            words = f"{entry.branch} {state} {detail}"
            if state in ("bounced", "failed"):
                again = text.command("git", "land", entry.branch)
                words = f"{entry.branch} {state} ({text.clean(detail)[:300]}). See why: {again}"
            notices.post(db, current.agent, Notice(state, "gitsem", words), topic(entry))
    if state != "held":
        environment.discard(db.folder, entry.id)
    if state in ("bounced", "failed") and entry.kind != "check":
        notify.send(session, "bounce", entry.agent, f"{entry.branch} bounced: {detail}")
    if state in ("held", "landed"):
        notify.review_items(session, result.review)


def bounce(session: Session, entry: Entry, base: Oid, problems: Sequence[Problem]) -> None:
    conclude(session, entry, "bounced", Result(None, base, problems))


def landed(session: Session, batch: Sequence[tuple[Entry, Result]]) -> None:
    """The target has moved. Safe to repeat after a crash: each entry is concluded last."""
    noted = [[landings.from_record(record) for record in result.records] for _, result in batch]
    every = [landing for group in noted for landing in group]
    records.close(
        session.repo, every, {pair for _, result in batch for pair in map(tuple, result.closes)}
    )
    _tell_those_touched(session, every)
    for (entry, result), group in zip(batch, noted, strict=True):
        remarks: list[str] = []
        for landing in group:
            own = landing.agent == entry.agent or landing.via != "carried"
            owner = next(
                (m.id for m in session.members if m.worktree.branch == landing.branch), None
            )
            theirs = entry._replace(
                agent=landing.agent, branch=landing.branch, source=landing.source, worktree=owner
            )
            remarks = _release(session, entry if own else theirs, every[-1].commit, landing.target)
            _start_afresh(session, entry if own else theirs, landing)
        for item in (x for x in result.review if x["kind"] == "override"):
            tell_overridden(session, item, accepted=session.config.accord_overrides == "hold")
        remarks += [f"listed for review ({x['kind']}): {x['id']}" for x in result.review]
        conclude(session, entry, "landed", result._replace(remarks=[*result.remarks, *remarks]))
    with session.db.transaction():
        queue.forget_old(session.db)
        leases.forget_old(session.db)
        authorship.forget_old(session)


def landed_elsewhere(session: Session, found: Sequence[Landing]) -> None:
    """Another clone has landed these, oldest first."""
    _tell_those_touched(session, found)
    here = {member.agent: member for member in session.members}
    for landing in found:
        for message in landing.agreements:
            overlap_notices.deliver(session, landing.agent, message["to"], message)
        for o in landing.overrides:
            item = {**o, "agent": landing.agent, "against": o["to"]}
            item |= {"base": landing.base, "commit": landing.commit}
            tell_overridden(session, item, accepted=session.config.accord_overrides == "hold")
        if landing.via == "carried" and (owner := here.get(landing.agent)):
            entry = Entry(
                *(0, "merged", landing.branch, landing.agent, landing.source, None, owner.id, ""),
                realm="",
                renews=False,
                created=landing.at,
                followed=0,
                state="landed",
                result=Result(),
                reported=False,
            )
            _release(session, entry, found[-1].commit, landing.target)
            _start_afresh(session, entry, landing)


def tell_overridden(session: Session, item: Record, *, accepted: bool) -> None:
    words = (
        f"{item['agent']} overrode your work: {text.quoted(item['text'])}. A person "
        f"{'has accepted' if accepted else 'will review'} it. "
        f"Their change: git diff {item['base'][:12]} {item['commit'][:12]}"
    )
    notices.post(session.db, item["against"], Notice("override", item["agent"], words), item["id"])


def already_landed(session: Session, entry: Entry, target: Target) -> None:
    remarks = [f"{target.name} already has everything that {entry.branch} has committed"]
    undone = history.recent(
        session.repo.git, target.tip, time.time() - session.config.accord_protect
    )
    latest = next((x.branch for x in undone if x.branch.endswith(f"undo/{entry.branch}")), "")
    if latest.count("undo/") % 2:
        again = text.command("git", "land", "--undo", latest)
        remarks.append(f"but a landing of it was undone; to bring that back: {again}")
    made_something = "SELECT 1 FROM starts WHERE work = ? AND begun"
    if session.db.value(made_something, entry.branch) or _has_commits(session, entry):
        remarks += _release(session, entry, target.tip, target.name)
    conclude(session, entry, "landed", Result(target.tip, target.tip, remarks=remarks))


def _has_commits(session: Session, entry: Entry) -> bool:
    """Claims for work that has yet to begin must stay."""
    reflog = ("reflog", "show", "-1", "--format=%gs", f"refs/heads/{entry.branch}", "--")
    return session.repo.git.text(*reflog, ok=(0, 128)).startswith("commit")


def _start_afresh(session: Session, entry: Entry, landing: Landing) -> None:
    key = entry.worktree if entry.worktree and entry.branch == entry.source else entry.branch
    # Whatever the branch still has to land was written without the landings that it lacks.
    git = session.repo.git
    had = git.merge_base(landing.source, landing.commit) if git.resolve(landing.source) else None
    work_start.note(session, key, entry.worktree, had or landing.commit, begun=False)
    if landing.plan and session.db.get(f"goal {entry.agent}") == landing.goal:
        note_goal(session, entry.agent, "")


def spent(session: Session, entry: Entry, tip: Oid) -> tuple[list[Lease], list[Lease]]:
    """The agent's claims that cover nothing unlanded, bar those for later work; and the rest."""
    db, ignore_case = session.db, session.repo.ignore_case
    mine = leases.select(
        db,
        "?1 IN (agent, granted_to) AND granted <= ?2 AND ending IS NOT 'landed'",
        entry.agent,
        entry.created,
    )
    if not mine:
        return [], []
    used = {entry.worktree, *(lease.worktree for lease in mine)}
    worktrees = [m.worktree for m in map(session.member, used) if m and m.worktree.present()]
    tips = {w.head for w in worktrees if not session.repo.is_trunk(w.branch)}
    if not any(w.branch == entry.branch for w in worktrees):
        tips.add(session.repo.tip(entry.branch))
    stems = {"" if ignore_case else lease.scope.stem for lease in mine}
    unlanded = {path for w in worktrees if not w.bare for path in w.dirty_within(stems)}
    for other in tips - {entry.source}:
        unlanded |= fence.unlanded_paths(session, other, tip) if other else set()

    kept = [x for x in mine if any(x.scope.covers(path, ignore_case) for path in unlanded)]
    # A hot class is held whole or not at all.
    whole = {x.epoch for x in mine if x.origin == "hot"} & {x.epoch for x in kept}
    kept = [x for x in kept if x.origin != "plan"]  # the plan has closed
    done = [x for x in mine if x not in kept and not (x.origin == "hot" and x.epoch in whole)]
    return done, kept


def _release(session: Session, entry: Entry, tip: Oid, target: str) -> list[str]:
    db, ignore_case = session.db, session.repo.ignore_case
    done, kept = spent(session, entry, tip)
    freed = [x for x in done if x.ending is None]
    with db.transaction():
        leases.end(db, freed, "landed")
        for lease in done:
            db.run("UPDATE leases SET ending = 'landed', handed_over = NULL WHERE id = ?", lease.id)
        holding.tell_waiters(db, freed, target, ignore_case)
    freed, kept = ([x for x in xs if x.origin == "asked" and not x.ending] for xs in (freed, kept))
    return [
        *([f"released {leases.scopes_of(freed)}"] if freed else []),
        *(
            [f"still yours, with work that has not landed: {leases.scopes_of(kept)}"]
            if kept
            else []
        ),
    ]


def _tell_those_touched(session: Session, landed: Sequence[Landing]) -> None:
    db, ignore_case = session.db, session.repo.ignore_case
    changes = log.changes_between(session.repo.git, [(x.base, x.commit) for x in landed])
    paths = sorted({path for changed in changes for path in changed})
    touched: dict[str, set[str]] = {}
    for path in paths:
        for lease in leases.near(db, Scope(path), ignore_case):
            touched.setdefault(lease.agent, set()).add(path)
    waiting = {entry.agent for entry in queue.active(db)}
    for member in session.members if paths else ():
        worktree = member.worktree
        idle = worktree.bare or member.ignored or session.repo.is_trunk(worktree.branch)
        if not (idle or member.agent in waiting) and worktree.head and worktree.present():
            changed = worktree.changed_among(paths, landed[-1].commit)
            touched.setdefault(member.agent, set()).update(changed)
    landers = {landing.agent for landing in landed}
    with db.transaction():
        for landing, changed_here in zip(landed, changes, strict=True):
            for agent in touched.keys() - landers:
                if shared := sorted(touched[agent] & changed_here.keys()):
                    words = (
                        f"{landing.target} moved: {landing.agent} landed "
                        f"{text.quoted(landing.goal, 100)} in {text.listed(shared, 3)}, where you "
                        "work. To take it in: git claim --catch-up"
                    )
                    notice = Notice(notices.MOVED, landing.agent, words)
                    notices.post(db, agent, notice, f"moved by {landing.commit}")
