"""One entry's way through the queue: build, check, gate, fence, publish."""

import time

from gitsem import text
from gitsem.claims import leases
from gitsem.claims.grant import FENCE_LOCK
from gitsem.errors import Hint
from gitsem.git import checkout
from gitsem.git.checkout import Blocked, Overtaken
from gitsem.git.repo import Target
from gitsem.landing import candidate as candidates
from gitsem.landing import checks, entries, fencing, gate, outcome
from gitsem.landing.candidate import Candidate
from gitsem.landing.entries import Entry, Problem, Result
from gitsem.landing.scratch import Scratch
from gitsem.store import landings
from gitsem.store.landings import Landing
from gitsem.store.locks import locked
from gitsem.store.session import Session


def process(session: Session, scratch: Scratch, entry: Entry) -> None:
    """Take the entry to its result, building again whenever the target has moved."""
    while True:
        try:
            return _attempt(session, scratch, entry)
        except Overtaken:
            continue


def _attempt(session: Session, scratch: Scratch, entry: Entry) -> None:
    entry = _look_again(session, entry)
    onto = Target(entry.base[:12], entry.base) if entry.base else session.repo.target
    settings = session.config_at(onto.tip, onto.name)
    gate.require(settings)

    def bounce(*problems: Problem) -> None:
        outcome.conclude(session, entry, "bounced", Result(None, onto.tip, problems))

    built = candidates.build(session.repo, scratch, entry, onto)
    if isinstance(built, Problem):
        unmerged = fencing.as_it_stands(session, entry, onto.tip)
        return bounce(built, *checks.quick(session, unmerged))
    if built.commit == onto.tip and entry.kind == "land":
        return outcome.already_landed(session, entry, onto)
    if problems := checks.quick(session, built):
        return bounce(*problems, *_checkout(session, built, onto))

    with gate.open_log(session.db.folder, entry.id) as log:
        verdict = gate.run(session, scratch, settings, built.commit, onto.tip, log)
    entry = _look_again(session, entry)
    built = built._replace(entry=entry)
    if entry.kind == "land" and session.repo.target != onto:
        raise Overtaken
    if verdict.problem:
        failed = verdict.problem._replace(hints=_reproduce(built, onto, settings.gate_run))
        return bounce(*fencing.check(session, built), failed, *_checkout(session, built, onto))

    landing = Landing(
        *(built.commit, onto.tip, entry.source, entry.agent, entry.branch, entry.intent),
        *(session.repo.target.name if entry.kind != "check" else onto.name, entry.kind),
        *(time.time(), verdict.record),
    )
    result = Result(built.commit, onto.tip, record=landing.as_record())
    if entry.kind != "land":
        if problems := fencing.check(session, built):
            return bounce(*problems)
        state = "pushing" if entry.kind == "push" else "passed"
        return outcome.conclude(session, entry, state, result)

    note = landings.noting(session.repo, [landing])
    with locked(session.db.folder, FENCE_LOCK):
        if problems := fencing.check(session, built):
            return bounce(*problems, *_checkout(session, built, onto))
        # The sidecar and the refs cannot commit together. If the worker dies in between,
        # its successor learns from this what to look for on the target.
        entries.set_state(session.db, entry, "running", result)
        try:
            why = f"gitsem: land {entry.branch}"
            checkout.move_branch(session.repo, onto.name, onto.tip, built.commit, why, [note])
        except Blocked as blocked:
            return bounce(_blocked(blocked, onto))
    return outcome.landed(session, entry, result)


def _look_again(session: Session, entry: Entry) -> Entry:
    """Worktrees come and go, and agents change their names, while a gate runs."""
    session.refresh()
    if session.members:
        leases.sweep(session.db)
    return entries.get(session.db, entry.id) or entry


def _reproduce(built: Candidate, onto: Target, command: str) -> list[Hint]:
    hints = [Hint("run the gate, fix what fails, and commit:", text.command("sh", "-c", command))]
    if built.commit != built.entry.source:
        merge = text.command("git", "merge", "--no-edit", onto.name)
        hints.insert(0, Hint(f"it was tested together with {onto.name}; take that in:", merge))
    return hints


def _checkout(session: Session, built: Candidate, onto: Target) -> list[Problem]:
    if built.entry.kind == "land":
        try:
            checkout.follower(session.repo, onto.name, built.base, built.commit)
        except Blocked as blocked:
            return [_blocked(blocked, onto)]
    return []


def _blocked(blocked: Blocked, onto: Target) -> Problem:
    where = blocked.worktree.path
    paths = f": {text.listed(blocked.paths, 10)}" if blocked.paths else ""
    lines = [f"{onto.name} is checked out in {text.shown(where)}, which {blocked.why}{paths}"]
    look = text.command("git", "-C", where, "status", "--short", "--ignored")
    hint = Hint("that work is not yours to discard; ask its owner to finish or move it:", look)
    return Problem("checkout", lines, blocked.paths, [hint])
