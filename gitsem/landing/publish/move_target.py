"""Moving the target, with its notes, to a stack that has passed."""

import os
import time
from collections.abc import Sequence
from itertools import islice

from gitsem import text
from gitsem.accord import overrides, review
from gitsem.accord.overrides import Override
from gitsem.claims.grant import FENCE_LOCK
from gitsem.errors import Hint
from gitsem.git import checkout
from gitsem.git.checkout import Blocked, Missing
from gitsem.git.refs import Overtaken
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.git.worktrees import Worktree
from gitsem.landing import fence, queue
from gitsem.landing.checks.checklist import Link
from gitsem.landing.publish import after_landing
from gitsem.landing.queue import Entry, Problem, Result
from gitsem.landing.target_view import Scene
from gitsem.landing.verify.batch import Trial
from gitsem.store import landings
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record
from gitsem.store.locks import locked


def result_of(scene: Scene, link: Link, trial: Trial) -> Result:
    """The notes and review items of a link that passed, alone or within a stack."""
    candidate, record = link.candidate, trial.verdict.record
    lifted = [*link.lifted, *((override, pin.path) for override, pin in trial.ended)]
    ended = [{"path": pin.path, "agent": pin.landing.agent} for _, pin in trial.ended]
    noted, items = [], list(link.review)
    for landing in link.landings:
        last = landing is link.landings[-1]
        owner = {x.agent: x for x in link.landings}
        declared = [o for o in link.overrides if owner.get(o.by, link.landings[-1]) is landing]
        paths = {o.id: sorted({path for by, path in lifted if by is o}) for o in declared}
        landing = landing._replace(
            at=time.time(),
            gate=record,
            ended_pins=ended if last else [],
            overrides=[
                {"id": o.id, "to": o.to, "text": o.text, "lifted": paths[o.id]}
                | {"covers": [overrides.span(x) for x in _covered(scene, link, o)]}
                for o in declared
            ],
        )
        items += [_override_item(scene, link, landing, o, paths[o.id]) for o in declared]
        noted.append(landing.as_record())
    remarks = (
        [f"the gate passed at attempt {tries}"] if (tries := record.get("attempts", 1)) > 1 else []
    )
    if record.get("modified"):
        remarks.append(
            f"the gate changed {text.listed(record['modified'])}; those changes did not land"
        )
    concerned = {*candidate.paths, *(pin.path for pin in link.pins)}
    if idle := [path for path in trial.idle if path in concerned]:
        command = text.quoted(scene.settings.gate_test or scene.settings.gate_run)
        remarks.append(
            f"warning: {text.listed(idle)} does not pass under {command}, so it guards little"
        )
    return Result(candidate.commit, candidate.base, (), remarks, noted, items, link.closes)


def _covered(scene: Scene, link: Link, override: Override) -> list[Landing]:
    """The landings that it lifts protection from; those that it was needed for come first."""
    known = (*link.lost, *link.landings, *(pin.landing for pin in link.pins), *scene.protected)
    unique = {x.commit: x for x in (*known, *link.candidate.lacked)}.values()
    covered = (x for x in unique if override.covers(scene.git, x))
    return list(islice(covered, overrides.MOST_RANGES))


def _override_item(
    scene: Scene, link: Link, landing: Landing, override: Override, paths: list[str]
) -> Record:
    theirs = next(iter(_covered(scene, link, override)), None)
    item = review.about(
        "override", _by_content(scene, landing), theirs, paths, override.text, override.id
    )
    return item | {"against": item["against"] or override.to}


def _by_content(scene: Scene, landing: Landing) -> Landing:
    """What a person has accepted stays accepted under a commit that only adds a trailer."""
    return landing._replace(source=scene.git.resolve(landing.source, "tree") or landing.source)


def awaiting_a_person(scene: Scene, link: Link, result: Result) -> list[Record]:
    """The review items that must be accepted before this lands."""
    settings, entry = scene.settings, link.candidate.entry
    items = [
        x for x in result.review if x["kind"] == "override" and settings.accord_overrides == "hold"
    ]
    if settings.land_approve and link.landings:
        whole = _by_content(scene, link.landings[-1])._replace(base=link.candidate.base)
        items.append(review.about("approval", whole, None, [], whole.goal))
    return [
        x | {"held": True, "branch": entry.branch} for x in items if x["id"] not in scene.accepted
    ]


def publish(scene: Scene, stack: Sequence[Link], trial: Trial, old: Oid) -> None:
    """Move the target from `old`. Raises Overtaken if what was tested no longer stands."""
    session, onto = scene.session, scene.onto
    repo, top = session.repo, stack[-1].candidate.commit
    results = [result_of(scene, link, trial) for link in stack]
    if onto.remote:
        from gitsem.landing.publish import remote

        remote.move(session, onto, old, results, lambda: _cleared(scene, stack, results, old))
        return
    noted = [landings.from_record(record) for result in results for record in result.records]
    items = [item for result in results for item in result.review]
    updates = ([landings.noting(repo, noted)] if noted else []) + review.adding(repo, items)
    with locked(session.db.folder, FENCE_LOCK):
        running = _cleared(scene, stack, results, old)
        try:
            why = f"gitsem: land {text.listed([entry.branch for entry in running])}"
            checkout.move_branch(repo, onto.name, old, top, why, updates)
        except Blocked as blocked:
            for link in stack:
                own = sorted(set(blocked.paths).intersection(link.candidate.paths))
                if own or not set(blocked.paths) & {p for x in stack for p in x.candidate.paths}:
                    problem = _blocked(blocked, onto.name, own or blocked.paths)
                    after_landing.bounce(session, link.candidate.entry, onto.tip, [problem])
            raise Overtaken from None
    after_landing.landed(session, list(zip(running, results, strict=True)))


def _cleared(
    scene: Scene, stack: Sequence[Link], results: Sequence[Result], old: Oid
) -> list[Entry]:
    """The last look at the fence. After it, the entries can no longer be cancelled."""
    session, db, onto = scene.session, scene.session.db, scene.onto
    for link in stack:
        entry = queue.get(db, link.candidate.entry.id) or link.candidate.entry
        candidate = link.candidate._replace(entry=entry)
        if entry.kind == "land" and (fenced := fence.check(session, candidate)):
            blocked = in_the_way(session.repo, onto.name, old, link)
            after_landing.bounce(session, entry, onto.tip, [*fenced, *blocked])
            raise Overtaken
    # The sidecar and the refs cannot commit together. If the worker dies in between,
    # its successor learns from this what to look for on the target.
    with db.transaction():
        current = [queue.get(db, link.candidate.entry.id) for link in stack]
        running = [entry for entry in current if entry and entry.state == "running"]
        if len(running) < len(stack):
            raise Overtaken  # cancelled
        for entry, result in zip(running, results, strict=True):
            queue.set_state(db, entry, "running", result)
    return running


def in_the_way(repo: Repo, branch: str, old: Oid, link: Link) -> list[Problem]:
    """For a bounce that has other reasons: it gives every problem."""
    if link.candidate.entry.lane == "land" and link.candidate.base == old:
        try:
            checkout.follower(repo, branch, old, link.candidate.commit)
        except Blocked as blocked:
            return [_blocked(blocked, branch, blocked.paths)]
    return []


def _blocked(blocked: Blocked, branch: str, paths: Sequence[str]) -> Problem:
    if isinstance(blocked, Missing):
        return _missing(blocked.worktree, branch)
    where = blocked.worktree.path
    named = f": {text.listed(paths, 10)}" if paths else ""
    lines = [f"{branch} is checked out in {text.shown(where)}, which {blocked.why}{named}"]
    look = text.command("git", "-C", where, "status", "--short", "--ignored")
    hint = Hint("that work is not yours to discard; ask its owner to finish or move it:", look)
    return Problem("checkout", lines, paths, [hint])


def _missing(worktree: Worktree, branch: str) -> Problem:
    """The branch must not move without its files: the next commit there would undo the landing."""
    where = text.shown(worktree.path)
    if not worktree.is_linked:
        fault = f"{branch} is checked out in the main worktree, whose folder cannot be found"
        hints = [Hint("run this once in that folder, and land again:", "git sem status")]
    elif os.path.lexists(os.path.join(worktree.path, ".git")):
        # `git worktree repair` would take that folder away from the repository that owns it.
        fault = f"git lists {branch} as checked out in {where}, which holds another checkout"
        hints = []
    else:
        fault = f"{branch} is checked out in {where}, which cannot be reached from here"
        hints = [Hint("if it was moved, run this in its new place:", "git worktree repair")]
    detach = text.command(
        "git", f"--git-dir={worktree.git_dir}", "update-ref", "--no-deref", "HEAD", "HEAD"
    )
    hints.append(Hint(f"if nobody works on {branch} there, detach it; no file changes:", detach))
    return Problem("checkout", [fault], (), hints)
