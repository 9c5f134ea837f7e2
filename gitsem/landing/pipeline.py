"""One round of the queue: stack what is waiting, test the top, publish what passes."""

from collections.abc import Sequence

from gitsem import config
from gitsem.accord import review, signing
from gitsem.claims import leases
from gitsem.errors import Refusal
from gitsem.gate.worktree import Scratch
from gitsem.git.refs import Overtaken
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.landing import fence, queue
from gitsem.landing.build import combine as candidates
from gitsem.landing.build import order, staging
from gitsem.landing.checks import checklist, markers
from gitsem.landing.checks.checklist import Link
from gitsem.landing.publish import after_landing, move_target
from gitsem.landing.pull_request import propose
from gitsem.landing.queue import Entry, Problem
from gitsem.landing.target_view import Scene
from gitsem.landing.verify import batch
from gitsem.landing.verify.batch import Trial
from gitsem.lost_work import without_notes
from gitsem.store.landings import Landing
from gitsem.store.session import Session

# A member of the stack may be the cause of these, and may yet bounce itself.
_RELATIVE = {"conflict", "fenced", "no-agreement", "lost-work"}


def run_round(session: Session, scratch: Scratch, waiting: Sequence[Entry]) -> None:
    """Gives at least one entry its result, unless Overtaken. The rest wait for the next."""
    first, repo = waiting[0], session.repo
    if first.lane == "land":
        staging.fast_forward(repo)
    if first.base and not repo.target_if_any:  # a CI job's checkout has no branches
        repo.retarget(Target(first.base[:12], first.base))
    settings = session.config_at(first.base, first.base[:12]) if first.base else session.config
    onto = repo.target if first.kind == "promote" else repo.destination
    onto = Target(first.base[:12], first.base) if first.base else onto
    config.require_gate(settings)
    taken: list[int] = []

    def interrupt() -> None:
        cancelled = "SELECT id FROM queue WHERE state = 'cancelled' AND id >= ?"
        if any(id_ in taken for (id_,) in session.db.rows(cancelled, min(taken, default=0))):
            raise Overtaken

    scene, old = Scene(session, scratch, onto, settings, interrupt), onto.tip
    if first.kind == "check" and first.base and not without_notes.has_notes(repo):
        scene.history_alone = True
        scene.now = without_notes.last_change(repo.git, first.base, first.source)
    if onto != repo.target and not first.base:
        try:
            onto = onto._replace(tip=staging.with_target(scene, onto))
        except Refusal as refusal:
            if not repo.git.contains(first.source, repo.target.tip):
                problem = Problem("conflict", [refusal.message], hints=refusal.hints)
                return after_landing.bounce(session, first, old, [problem])
            waiting = [first]
        scene = Scene(session, scratch, onto, settings, interrupt)

    together = [e for e in waiting if e.kind == "land"] if first.kind == "land" else [first]
    stack = _stack(scene, order.by_dependency(scene, together)[: settings.land_batch], old, taken)
    if stack:
        _settle(scene, stack, old)
    return None


def _stack(scene: Scene, waiting: Sequence[Entry], old: Oid, taken: list[int]) -> list[Link]:
    session, stack, ahead = scene.session, list[Link](), list[Landing]()
    with session.db.transaction():
        waiting = [entry for entry in waiting if queue.take(session.db, entry)]
    for entry in waiting:
        top = stack[-1].candidate.commit if stack else scene.onto.tip
        built = candidates.build(scene, entry, top, ahead)
        if isinstance(built, Problem):
            unmerged = fence.as_it_stands(session, entry, scene.onto.tip)
            link = Link(unmerged, [built, *markers.quick(session, unmerged)])
        elif built.commit == top and (entry.lane == "land" or entry.is_for_landing):
            if not stack:
                after_landing.already_landed(session, entry, scene.onto)
            continue
        else:
            link = checklist.judge(scene, built, ahead)

        if link.problems and not (stack and _RELATIVE & {p.reason for p in link.problems}):
            blocked = (
                []
                if isinstance(built, Problem)
                else move_target.in_the_way(session.repo, scene.onto.name, old, link)
            )
            after_landing.bounce(session, entry, scene.onto.tip, [*link.problems, *blocked])
        elif not link.problems:
            alone = _goes_alone(scene, link)
            if not (alone and stack):
                stack.append(link)
                taken.append(entry.id)
                ahead = checklist.as_landed(link) + ahead
            if alone:
                break
    return stack


def _goes_alone(scene: Scene, link: Link) -> bool:
    """It changes the rules for those behind it, or must not lend them its exemptions."""
    rules = {config.FILE, signing.SIGNERS}.intersection(link.candidate.paths)
    return bool(rules or link.overrides or scene.settings.land_approve)


def _settle(scene: Scene, stack: Sequence[Link], old: Oid) -> None:
    session, onto = scene.session, scene.onto
    good, passed = batch.longest_passing(scene, stack)
    # Worktrees come and go, and the target can move, while a gate runs.
    session.refresh()
    if session.members:
        leases.sweep(session.db)
    lands = stack[0].candidate.entry.lane == "land"
    if lands and session.repo.git.resolve(onto.ref) != old:
        raise Overtaken

    if passed and (not lands or _held(scene, stack[0], passed)):
        return None if lands else _report(scene, stack[0], passed)
    if passed:
        move_target.publish(scene, stack[:good], passed, old)
    if good < len(stack):
        link = stack[good]
        if not (problems := batch.blame(scene, stack[: good + 1])):
            return None  # a flake: the next round finds its pass
        problems += fence.check(session, link.candidate) if link.landings else []
        problems += [] if good else move_target.in_the_way(session.repo, onto.name, old, link)
        after_landing.bounce(session, link.candidate.entry, link.candidate.base, problems)
    return None


def _held(scene: Scene, link: Link, passed: Trial) -> bool:
    result = move_target.result_of(scene, link, passed)
    if items := move_target.awaiting_a_person(scene, link, result):
        review.add(scene.session.repo, items)
        after_landing.conclude(
            scene.session, link.candidate.entry, "held", result._replace(review=items)
        )
    return bool(items)


def _report(scene: Scene, link: Link, passed: Trial) -> None:
    """The result of a check, a push or a proposal, none of which moves the target."""
    session, entry = scene.session, link.candidate.entry
    if fenced := fence.check(session, link.candidate):
        after_landing.bounce(session, entry, scene.onto.tip, fenced)
    elif entry.kind == "check" or not _held(scene, link, passed):
        result = move_target.result_of(scene, link, passed)
        if entry.kind == "propose":
            propose.propose(scene, entry, result)
        else:
            after_landing.conclude(
                session, entry, "pushing" if entry.kind == "push" else "passed", result
            )
