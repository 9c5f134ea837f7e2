"""Carried commits that their maker has since amended or dropped."""

from collections.abc import Iterator, Sequence

from gitsem import text
from gitsem.accord.overrides import Override
from gitsem.errors import Hint
from gitsem.git import diff, log, naming
from gitsem.git.log import Commit
from gitsem.git.run import Git
from gitsem.history.authorship import mark
from gitsem.landing.build.combine import Candidate
from gitsem.landing.build.parts import Part
from gitsem.landing.queue import Problem
from gitsem.landing.target_view import Scene
from gitsem.store.landings import Landing


def check(
    scene: Scene,
    candidate: Candidate,
    parts: Sequence[Part],
    landed: Sequence[Landing],
    declared: Sequence[Override],
) -> Iterator[Problem]:
    """To land them would bring back, in their maker's name, what it took out."""
    for part in parts[:-1]:
        old = part.landing
        later = next(
            (
                x
                for x in landed
                if (x.agent, x.branch) == (old.agent, old.branch)
                and x.via != "carried"
                and x.at > old.at
            ),
            None,
        )
        paths = [path for path in part.changes if path in candidate.changes]
        if paths and not later and not any(o.to == old.agent for o in declared):
            yield from _replaced_on_its_branch(scene, candidate, part, paths)
        if not (later and paths) or any(o.covers(scene.git, later) for o in declared):
            continue
        tip = scene.session.repo.tip(old.branch)
        unlanded = (
            log.commits(scene.git, [tip, f"^{scene.onto.tip}", f"^{later.source}"]) if tip else []
        )
        if {mark(c.authored, c.message) for c in unlanded} >= {
            mark(c.authored, c.message) for c in part.commits[:1]
        }:
            continue
        lines = [
            f"it carries an old version of {old.agent}'s commits, in {text.listed(paths)}",
            f"  {old.agent} has landed since, without it: {text.quoted(later.goal)}",
        ]
        under = part.commits[-1].parents[0]
        onto: str = under
        if not any(commit.id == under for commit in candidate.commits):
            onto = naming.unambiguous(scene.git, scene.onto.name)
        drop = text.command("git", "rebase", "--onto", onto, part.commits[0].id)
        hints = [Hint("leave those commits out:", drop), _keep(candidate, old.agent)]
        yield Problem("lost-work", lines, paths, hints, [old.agent])


def _replaced_on_its_branch(
    scene: Scene, candidate: Candidate, part: Part, paths: Sequence[str]
) -> Iterator[Problem]:
    """The maker has not landed yet, and its branch has another version of this work."""
    git, maker = scene.git, part.landing
    tip = scene.session.repo.tip(maker.branch)
    if tip is None or git.contains(tip, part.commits[0].id):
        return
    current = [c for c in log.commits(git, [tip, f"^{candidate.base}"]) if len(c.parents) == 1]
    current_changes = _changes(git, current)
    missing = [
        commit
        for commit, changes in zip(part.commits, _changes(git, part.commits), strict=True)
        if changes not in current_changes and not _only_the_copy_differs(scene, commit, current)
    ]
    same_commits = {_mark(c) for c in current} & {_mark(c) for c in part.commits}
    same_files = log.paths_of(current) & log.paths_of(missing)
    if not missing or not (same_commits or same_files):  # else it has gone on to other work
        return
    lines = [
        f"it carries an old version of {maker.agent}'s commits, in {text.listed(paths)}",
        f"  {maker.branch} no longer has {missing[0].id[:12]} {text.quoted(missing[0].subject)}",
    ]
    branch = naming.unambiguous(git, maker.branch)
    move = text.command("git", "rebase", "--onto", branch, part.commits[0].id)
    hints = [
        Hint("move your own commits onto the new version:", move),
        _keep(candidate, maker.agent),
    ]
    yield Problem("lost-work", lines, paths, hints, [maker.agent])


def _only_the_copy_differs(scene: Scene, copy: Commit, current: Sequence[Commit]) -> bool:
    """Whether its maker never amended it, so that the carrier's rebase made the difference."""
    versions = {author.commit for key, author in scene.reflogs(None) if key == _mark(copy)}
    return len(versions) == 1 and any(commit.id in versions for commit in current)


def _mark(commit: Commit) -> str:
    return mark(commit.authored, commit.message)


def _changes(git: Git, commits: Sequence[Commit]) -> list[object]:
    """What each commit changes, in a form that a rebase leaves as it is."""
    pairs = [(commit.parents[0], commit.id) for commit in commits]
    return [
        [(p.path, [(h.removed, h.added) for h in p.hunks] or p.blob) for p in patches]
        for patches in diff.patches_between(git, pairs, [])
    ]


def _keep(candidate: Candidate, agent: str) -> Hint:
    declare = text.command("git", "plan", f"--override={agent}", "-m", candidate.entry.intent[:200])
    return Hint("or, if they are needed, say why:", declare)
