"""Finding a branch's work on a target that somebody else merged, squashed or rebased it into."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsem.git import diff, log
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Git, Oid
from gitsem.landing.pull_request.offered import Offer
from gitsem.store.landings import Landing

_MOST_TIPS = 20  # what was merged need not be a branch's newest commit


class Step(NamedTuple):
    """One move of the target, and the paths that it changed."""

    landing: Landing
    paths: Collection[str]


class Found(NamedTuple):
    source: Oid
    base: Oid
    commit: Oid
    at: float


def find(git: Git, steps: Sequence[Step], gained: Collection[Oid], offer: Offer) -> Found | None:
    """The newest of the branch's commits that has arrived, and where.

    `steps` come oldest first, and `gained` is every commit that they brought.
    """
    touched = {path for step in steps for path in step.paths}
    if touched.isdisjoint(log.paths_of(offer.commits[id_] for id_ in offer.own)):
        return None
    merges = {id_ for id_, c in offer.commits.items() if len(c.parents) > 1 and id_ not in gained}
    tips = [id_ for id_ in offer.commits if id_ in offer.own or id_ in merges]
    # A part of a branch that never left this clone can only resemble somebody else's work.
    possible = {*tips[:1], *(c for tip in offer.sent for c in log.reachable(offer.commits, tip))}
    tips = [tip for tip in tips if tip in possible or tip in gained]
    for tip in [*(tip for tip in offer.pushed if tip not in gained), *tips[:_MOST_TIPS]]:
        history = log.reachable(offer.commits, tip)
        if not (own := [commit for id_, commit in history.items() if id_ in offer.own]):
            continue
        start = own[-1].parents[0] if own[-1].parents else None
        if merges & history.keys():
            start = git.merge_base(steps[-1].landing.commit, tip)
        if not start:
            continue
        found = (
            _by_ancestry(git, steps, tip, start)
            if tip in gained
            else _by_content(git, steps, tip, start, sent=tip in offer.sent)
        )
        if found:
            return found._replace(source=own[0].id) if tip in offer.pushed else found
    return None


def _by_ancestry(git: Git, steps: Sequence[Step], tip: Oid, start: Oid) -> Found | None:
    descent = ("rev-list", "--ancestry-path", f"{tip}..{steps[-1].landing.commit}")
    after = {tip, *git.text(*descent).split()}
    x = next((step.landing for step in steps if step.landing.commit in after), None)
    return x and Found(tip, start if x.commit == tip else x.base, x.commit, x.at)


def _by_content(
    git: Git, steps: Sequence[Step], tip: Oid, start: Oid, *, sent: bool
) -> Found | None:
    """At the first step after which merging the branch would change nothing.

    Patch ids ignore where a change is, so they count only if that merge has conflicts.
    """
    [changed] = log.changes_between(git, [(start, tip)])
    touching = [step for step in steps if not changed.keys().isdisjoint(step.paths)]
    if not changed or changed.keys() - {path for step in touching for path in step.paths}:
        return None
    own = [c.id for c in log.commits(git, [tip, f"^{start}"]) if len(c.parents) == 1]
    theirs = _patch_ids(git, [f"{x.commit} {x.base}" for x, _ in steps])
    whole = _patch_ids(git, [f"{tip} {start}"]).get(tip, "")
    picked = set(_patch_ids(git, own).values())
    copies = [x for x, _ in steps if theirs.get(x.commit) in picked]

    merges = merge_many(git, [(step.landing.commit, tip) for step in touching])
    missing = set(picked)
    for step, merged in zip(touching, merges, strict=True):
        x = step.landing
        missing.discard(theirs.get(x.commit, ""))
        if isinstance(merged, Merge) and merged.clean:
            arrived = merged.tree == git.tree(x.commit) and (
                sent or changed.keys() >= {*step.paths}
            )
        else:
            arrived = sent and (theirs.get(x.commit) == whole or bool(picked and not missing))
        if arrived:
            return _with_copies(x, copies, tip)
    return None


def _with_copies(last: Landing, copies: Sequence[Landing], tip: Oid) -> Found:
    """A rebase makes a step of each commit. They are one landing."""
    by_commit, first = {x.commit: x for x in copies}, last
    while first.base in by_commit:
        first = by_commit[first.base]
    return Found(tip, first.base, last.commit, last.at)


def _patch_ids(git: Git, commits: Sequence[str]) -> dict[Oid, str]:
    """Of each "COMMIT [PARENT]". Without the lines around a change, which may differ."""
    request = "".join(f"{line}\n" for line in commits)
    patches = git.raw("diff-tree", "--stdin", "-r", *diff.PATCH.split(), stdin=request.encode())
    listed = git.text("patch-id", "--verbatim", stdin=patches).splitlines()
    return {Oid(commit): id_ for id_, commit in map(str.split, listed)}
