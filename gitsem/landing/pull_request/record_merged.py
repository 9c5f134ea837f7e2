"""Landings made on a host. Each is queued as a finished push, which upkeep then records."""

from gitsem.accord import overrides, review
from gitsem.gate.run import Verdict
from gitsem.gate.worktree import Scratch
from gitsem.git import log
from gitsem.git.objects import throwaway_objects
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.history import landed
from gitsem.landing import client, notify, queue, worker_control
from gitsem.landing.build import parts
from gitsem.landing.build.combine import Candidate
from gitsem.landing.build.parts import Part
from gitsem.landing.checks import checklist
from gitsem.landing.checks.checklist import Link
from gitsem.landing.publish import after_landing, move_target
from gitsem.landing.pull_request import find_merged, offered
from gitsem.landing.pull_request.find_merged import Found, Step
from gitsem.landing.pull_request.offered import Offer
from gitsem.landing.queue import Entry
from gitsem.landing.target_view import Scene
from gitsem.landing.verify.batch import Trial
from gitsem.store.landings import UNNOTED, Landing
from gitsem.store.session import Session

_FIRST_LOOK = 200  # commits of the target
_MOST_STEPS = 2000
_HOOK_SECONDS = 2  # a commit is dated before its hooks claim what it holds


def recognise(session: Session, target: Target, last: Oid | None) -> None:
    """Find this clone's branches among what the target has gained since `last`."""
    repo, git = session.repo, session.repo.git
    worker_control.complete_pushes(session)  # those have their notes already
    if not (last and git.resolve(last)):
        last = Oid(
            git.text("rev-list", "--first-parent", f"-{_FIRST_LOOK}", target.tip).split()[-1]
        )
    moves = [x for x in landed.between(git, last, target.tip, _MOST_STEPS) if x.via == UNNOTED]
    if not moves:
        return
    changes = log.changes_between(git, [(x.base, x.commit) for x in moves])
    steps = [Step(x, paths) for x, paths in zip(moves, changes, strict=True)][::-1]
    gained = set(map(Oid, git.text("rev-list", f"{last}..{target.tip}").split()))
    scene = Scene(session, Scratch(repo, "check"), target, session.config, lambda: None)
    with throwaway_objects(repo, git) as merging:
        arrived = [
            (found, offer)
            for offer in offered.since(session, last, scene.reflogs)
            if (found := find_merged.find(merging, steps, gained, offer))
        ]
    # A commit has one note. Of a stack that was merged in one piece, the top gets it.
    order = {step.landing.commit: place for place, step in enumerate(steps)}
    for found, offer in sorted(arrived, key=lambda x: (order[x[0].commit], -len(x[1].commits))):
        entry = _entry(scene, found, offer)
        with session.db.transaction():
            session.db.run(
                "DELETE FROM queue WHERE state = 'proposed' AND branch = ?", entry.branch
            )
            queue.set_state(session.db, queue.add(session.db, entry), "pushing", entry.result)
    worker_control.complete_pushes(session)
    _report_overrides(scene, last, gained)


def _report_overrides(scene: Scene, last: Oid, gained: set[Oid]) -> None:
    """Those that people elsewhere have declared, by trailer, against this clone's landings."""
    session, git, tip = scene.session, scene.git, scene.onto.tip
    if not git.text("rev-list", "-1", "-i", "--grep=^Override:", f"{last}..{tip}"):
        return
    known = landed.recent(git, tip, scene.now - scene.settings.accord_protect, unnoted=True)
    ours, items = [x for x in known if x.via != UNNOTED], []
    for move in (x for x in known if x.via == UNNOTED and x.commit in gained):
        commits = log.commits(git, [move.commit, f"^{move.base}"])
        for override in overrides.by_trailer(git, move.agent, commits):
            for loser in {x.agent: x for x in ours[::-1] if override.covers(git, x)}.values():
                items.append(review.about("override", move, loser, [], override.text, override.id))
    review.add(session.repo, items)
    for item in items:
        after_landing.tell_overridden(session, item, accepted=False)
    notify.review_items(session, items)


def _entry(scene: Scene, found: Found, offer: Offer) -> Entry:
    session, git = scene.session, scene.git
    entry = client.draft(session, offer.branch, found.source, "merged")
    commits = [c for c in log.reachable(offer.commits, found.source).values() if c.id in offer.own]
    proposal = offer.proposal or {}
    # Claims taken and plans made since are for the agent's next task.
    if proposal.get("source") == found.source:
        entry = entry._replace(
            agent=proposal["agent"], intent=proposal["intent"], created=proposal["at"]
        )
    elif session.repo.tip(offer.branch) != found.source:
        entry = entry._replace(
            intent=commits[0].subject, created=commits[0].authored + _HOOK_SECONDS
        )

    landing = Landing(
        *(found.commit, found.base, found.source, entry.agent, offer.branch, entry.intent),
        *(scene.onto.name, "pr"),
    )
    [changes] = log.changes_between(git, [(found.base, found.commit)])
    part = Part(landing, found.base, found.commit, commits, changes)
    part = parts.completed(scene, part, entry.created)
    declared = overrides.declared(
        git, entry.agent, part.paperwork, offer.branch, found.source, found.base
    )
    declared = [o for o in declared if o.declared <= entry.created]
    declared += overrides.by_trailer(git, entry.agent, commits, declared)
    declared += overrides.by_revert(git, entry.agent, commits, scene.protected)
    closes = [
        pair for pair in checklist.used_up(scene, [part]) if pair[1] not in _later(part, entry)
    ]
    candidate = Candidate(entry, found.base, found.commit, list(changes))
    link = Link(candidate, landings=[part.landing], overrides=declared, closes=closes)
    result = move_target.result_of(scene, link, Trial(Verdict(record={"result": "host"})))
    known = {"at": found.at, "ended_pins": proposal.get("ended_pins", [])}
    return entry._replace(result=result._replace(records=[r | known for r in result.records]))


def _later(part: Part, entry: Entry) -> set[str]:
    return {m["id"] for m in part.paperwork.messages if m.get("at", 0) > entry.created}
