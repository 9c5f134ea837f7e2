"""Everything that can be said of a candidate without running it."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from gitsem import config, lost_work, text
from gitsem.accord import overrides, review, signing
from gitsem.accord.overrides import Override
from gitsem.errors import Hint
from gitsem.git import diff, log
from gitsem.git.run import Oid
from gitsem.history import file_kinds, work_start
from gitsem.history import landed as history
from gitsem.landing.build import parts
from gitsem.landing.build.combine import Candidate
from gitsem.landing.build.parts import Part
from gitsem.landing.checks import markers, paperwork, withdrawn
from gitsem.landing.queue import Problem
from gitsem.landing.target_view import Scene
from gitsem.lost_work import handed_over, without_notes
from gitsem.pins import owed as pins
from gitsem.pins.owed import Pin
from gitsem.store.landings import UNNOTED, Landing
from gitsem.store.ledger import Record


class Link(NamedTuple):
    """A judged candidate: one link of a batch."""

    candidate: Candidate
    problems: Sequence[Problem] = ()
    landings: Sequence[Landing] = ()  # carried ones first
    pins: Sequence[Pin] = ()
    overrides: Sequence[Override] = ()
    lifted: Sequence[tuple[Override, str]] = ()  # the paths where an override was needed
    review: Sequence[Record] = ()  # apart from overrides
    closes: Sequence[tuple[str, str]] = ()
    lost_work: Sequence[Landing] = ()  # whose work went by an override


def judge(scene: Scene, candidate: Candidate, ahead: Sequence[Landing]) -> Link:
    """`ahead`, newest first, are the landings that are stacked beneath the candidate."""
    if candidate.entry.kind == "promote":  # each of its landings has been judged
        return Link(candidate)
    git, found = scene.git, parts.split(scene, candidate)
    problems = markers.quick(scene.session, candidate)
    signed = not scene.history_alone and paperwork.must_be_signed(scene, candidate, found)
    problems += paperwork.unsigned(scene, candidate, found) if signed else []

    declared: list[Override] = []
    lifted: list[tuple[Override, str]] = []
    losses: list[lost_work.Loss] = []
    given_up: list[Landing] = []
    owed: dict[tuple[str, str], Pin] = {}
    items: list[Record] = []
    baselines = {x.commit: x.commit for x in ahead} | {p.landing.commit: p.after for p in found}
    for place, part in enumerate(found):
        me = part.landing
        concurrent = _concurrent(scene, candidate, me, ahead)
        earlier = [p.landing for p in reversed(found[:place])]
        known = _newest_first(earlier, ahead, concurrent, scene.protected)
        others = [x for x in known if history.is_anothers(x, me)]
        own = overrides.declared(git, me.agent, part.paperwork, me.branch, me.source, part.before)
        own += overrides.by_trailer(git, me.agent, part.commits, own)
        own += overrides.by_revert(git, me.agent, part.commits, others)
        declared += own
        scene.know(me, part.changes)
        # A landing that renamed somebody's file has touched its new name, so this misses none.
        near = any(not part.changes.keys().isdisjoint(w.files) for w in scene.work_of(known))
        for loss in _losses(scene, part, others, {x.commit for x in concurrent}) if near else ():
            if lift := next((o for o in own if o.covers(git, loss.landing, loss.path)), None):
                lifted.append((lift, loss.path))
                given_up.append(loss.landing)
            else:
                losses.append(loss)

        for path in part.changes:  # its owner has a newer version, here in the candidate
            owed.pop((me.agent, path), None)
        for pin in pins.owed(
            scene.settings,
            known,
            {x.commit for x in (*concurrent, *earlier)},
            partial(history.is_anothers, me=me),
            lambda x: baselines.get(x.commit, scene.onto.tip),
        ):
            owed[pin.landing.agent, pin.path] = pin._replace(
                owed_by=me.agent * (me.via == "carried")
            )
        items += _changed_tests(scene, part, known)
    # From here on `me`, `concurrent` and `earlier` are those of the entry's own part.
    if not scene.history_alone:
        problems += paperwork.check(scene, candidate, found[-1], concurrent)
    problems += _lost_work(scene, me, losses)
    problems += withdrawn.check(scene, candidate, found, [*ahead, *scene.protected], own)

    noted = [p.landing._replace(signed=signed or None) for p in found]
    noted = [x for x in noted if x.via == "carried" or all(x.commit != y.commit for y in earlier)]
    items += _changed_settings(candidate, me)
    due, closes = list(owed.values()), used_up(scene, found)
    return Link(candidate, problems, noted, due, declared, lifted, items, closes, given_up)


def _newest_first(*groups: Sequence[Landing]) -> list[Landing]:
    return list({x.commit: x for group in groups for x in group if x.via != "promote"}.values())


def _concurrent(
    scene: Scene, candidate: Candidate, me: Landing, ahead: Sequence[Landing]
) -> list[Landing]:
    """What landed after this work began."""
    entry, git = candidate.entry, scene.git
    worktree = entry.worktree if me.via != "carried" else None
    key = worktree if worktree and me.branch == me.source else me.branch
    landed = [x.source for x in (*candidate.lacked, *scene.protected)]
    fork = candidate.fork if me.via != "carried" else None
    began = work_start.find(scene.session, key, worktree, me.source, scene.onto.tip, landed, fork)
    if scene.history_alone and candidate.fork:  # this clone's reflog says only when it was made
        began = work_start.Start(
            candidate.fork, min((c.authored for c in candidate.commits), default=None)
        )
    found = scene.since(began.fork) if began else []
    if began and began.since:
        later = history.after(git, began.fork, began.since)
        found = found + scene.with_pins(later)
    own = next((x for x in found if not history.is_anothers(x, me)), None)
    if own:  # that was a new start, from as much of the target as the branch had then
        had = git.merge_base(own.source, own.commit) if git.resolve(own.source) else own.commit
        lacked = {x.commit for x in scene.since(had or own.commit)}
        found = [x for x in found if x.commit in lacked and history.is_anothers(x, me)]
    return [*ahead, *found]


def _losses(
    scene: Scene, part: Part, others: Sequence[Landing], concurrent: set[Oid]
) -> list[lost_work.Loss]:
    unguarded = file_kinds.unguarded(scene.settings)
    received = handed_over.received(scene.session, part.landing.agent)

    def skip(landing: Landing, path: str, kind: str) -> bool:
        if unguarded(path) or (kind == "dropped" and received(landing, path)):
            return True
        # Its pin outlasts its file, and a person hears of the change.
        accepted = any(pin["path"] == path and pin["acceptance"] for pin in landing.pins)
        return accepted and landing.commit not in concurrent

    recent = [x for x in others if x.commit in concurrent]
    older = [x for x in others if x.commit not in concurrent]
    older += without_notes.series(others) if scene.moves_elsewhere else []
    found = lost_work.find(scene.git, part.before, part.after, recent, older, skip)
    if found and scene.moves_elsewhere:
        # A squash hides when a file was first touched; the branch's reflog still knows.
        past = log.past_tips(scene.git, f"refs/heads/{part.landing.branch}")
        done = [scene.onto.tip, *(x.source for x in scene.protected)]
        former = log.commits(scene.git, [*past, *(f"^{tip}" for tip in done)]) if past else []
        return without_notes.credible(scene.git, found, [*part.commits, *former])
    return found


def _lost_work(scene: Scene, me: Landing, losses: Sequence[lost_work.Loss]) -> list[Problem]:
    problems = []
    for agent in dict.fromkeys(loss.landing.agent for loss in losses):
        theirs = [loss for loss in losses if loss.landing.agent == agent]
        paths = list(dict.fromkeys(loss.path for loss in theirs))
        first = theirs[0].landing
        lines = [f"it removes work that {agent} landed in {text.listed(paths)}", whose(first)]
        for loss in list({(x.path, x.kind, *x.lines): x for x in theirs}.values())[:4]:
            what = "dropped" if loss.kind == "dropped" else "put back as it was before"
            lines.append(f"  {text.shown(loss.path)}, {what}" + ":" * bool(loss.lines))
            lines += [f"  | {text.output_line(line)[:160]}" for line in loss.lines[:5]]
            lines += [f"  ({len(loss.lines) - 5} more lines)"] if len(loss.lines) > 5 else []
        hints = ways_out(scene, me, [loss.landing for loss in theirs], paths)
        problems.append(
            Problem("lost-work", lines, paths, hints, [agent], _places(scene, me, theirs))
        )
    return problems


def _places(scene: Scene, me: Landing, losses: Sequence[lost_work.Loss]) -> list[tuple[str, int]]:
    """The first line of each file at which the branch shows a loss."""
    found = dict.fromkeys((loss.path for loss in losses), 1)
    for patch in diff.patches(scene.git, scene.onto.tip, me.source, list(found)[:50]):
        lines = {line.strip() for loss in losses if loss.path == patch.path for line in loss.lines}
        hunks = (h for h in patch.hunks if lines & {x.strip() for x in h.removed + h.added})
        found[patch.path] = max(next((hunk.new_start for hunk in hunks), 1), 1)
    return list(found.items())


def whose(landing: Landing) -> str:
    return f"  {landing.agent}'s goal: {text.quoted(landing.goal)}"


def ways_out(
    scene: Scene, me: Landing, landings: Sequence[Landing], paths: Sequence[str]
) -> list[Hint]:
    """`landings` are one agent's."""
    theirs = landings[0]
    named = ["--", *(f":(top,literal){path}" for path in paths[:10])] if paths else []
    show = text.command("git", "diff", theirs.base[:12], theirs.commit[:12], *named)
    agent = (
        [f"--override={theirs.agent}"] if theirs.agent[:1] == "-" else ["--override", theirs.agent]
    )
    declare = text.command("git", "plan", *agent, "-m", me.goal[:200])
    how = "declare the override"
    if scene.history_alone:  # only a commit can reach such a clone
        covers = list(dict.fromkeys(map(overrides.span, landings)))[: overrides.MOST_RANGES]
        line = overrides.trailer(theirs.agent, covers, me.goal[:200])
        # Not a commit of its own: GitHub's "Rebase and merge" drops empty ones.
        amend = ("--amend", "--no-edit", "--only", "--allow-empty", "--trailer", line)
        declare = text.command("git", "commit", *amend)
        how = "declare the override, and push with --force-with-lease"
    return [
        Hint(
            f"either keep {theirs.agent}'s behaviour beside yours, and commit. Their change:", show
        ),
        Hint(f"or, if both cannot hold, {how}; they and a person will be told:", declare),
    ]


def _changed_tests(scene: Scene, own: Part, known: Sequence[Landing]) -> list[Record]:
    """Another's acceptance test, of any age."""
    me, owners = own.landing, dict[str, Landing]()
    for landing in (*known, *scene.with_acceptance_tests):
        for pin in landing.pins:
            if pin["acceptance"] and pin["path"] in own.changes and landing.via != UNNOTED:
                owners.setdefault(pin["path"], landing)
    return [
        review.about(
            *("test-changed", me, theirs, [path]),
            f"{'changed' if own.changes[path] else 'removed'} {theirs.agent}'s acceptance test "
            + text.shown(path),
        )
        for path, theirs in owners.items()
        if history.is_anothers(theirs, me)
    ]


def _changed_settings(candidate: Candidate, me: Landing) -> list[Record]:
    paths = [path for path in (config.FILE, signing.SIGNERS) if path in candidate.paths]
    whole = me._replace(base=candidate.base)
    return [review.about("config", whole, None, paths, f"changed {text.listed(paths)}")] * bool(
        paths
    )


def used_up(scene: Scene, found: Sequence[Part]) -> list[tuple[str, str]]:
    """A carried agent's plan stays open while it has more to land."""
    used = []
    for part in found:
        me, plan = part.landing, part.paperwork.plan
        finished = me.via != "carried" or scene.session.repo.tip(me.branch) == me.source
        records = [m for m in part.paperwork.messages if finished or m["kind"] == "override"]
        records += [plan] if plan and finished else []
        used += [(me.agent, record["id"]) for record in records if "file" not in record]
    return used


def as_landed(link: Link) -> list[Landing]:
    """The link's landings as those behind it in a batch see them, newest first."""
    return [x._replace(at=time.time(), gate={"result": "pending"}) for x in reversed(link.landings)]
