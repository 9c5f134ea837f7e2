"""Building the commit that the target would move to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.errors import Hint
from gitsem.gate.run import Verdict
from gitsem.git import drivers, log, naming, replay, shallow, trees
from gitsem.git.log import Commit
from gitsem.git.merge import Merge, commit_tree, merge
from gitsem.git.run import Oid
from gitsem.history import authorship
from gitsem.history.authorship import Author
from gitsem.landing.build import squash, staging
from gitsem.landing.queue import Entry, Problem
from gitsem.landing.target_view import Scene
from gitsem.store.landings import UNNOTED, Landing


class Candidate(NamedTuple):
    entry: Entry
    base: Oid
    commit: Oid  # equal to `base` if there is nothing to land
    paths: Sequence[str]
    commits: Sequence[Commit] = ()  # the branch's unlanded commits as it has them, newest first
    rebased: Mapping[Oid, Oid] = {}  # where each of those went
    carried: Mapping[Oid, Author] = {}  # those that another agent made
    carried_paths: Mapping[str, Sequence[str]] = {}  # paths that only others changed, and who
    lacked: Sequence[Landing] = ()  # what the target has and the branch has not
    fork: Oid | None = None  # where the branch leaves the target
    changes: Mapping[str, trees.Entry | None] = {}  # what becomes of each of `paths`
    take_in: str = ""  # the command by which the branch gets that


def build(
    scene: Scene, entry: Entry, onto: Oid, ahead: Sequence[Landing] = ()
) -> Candidate | Problem:
    """`onto` is the target, with the landings `ahead` (newest first) stacked on it."""
    git, name, source = scene.git, scene.onto.name, entry.source
    fork = git.merge_base(onto, source)
    if fork is None:
        why, hints = shallow.no_common_history(scene.session.repo, entry.branch, name)
        return Problem("conflict", [why], hints=hints)
    lacked = [x for x in ahead if x.commit != fork] + scene.since(fork) if fork != onto else []
    # Commits that have landed under new ids are still on a branch that was not brought up to date.
    sources = {x.source for x in lacked if x.via != UNNOTED}
    commits = (
        log.commits(git, [source, f"^{onto}", *(f"^{x}" for x in sources)])
        if fork != source
        else []
    )
    linear = all(len(commit.parents) == 1 for commit in commits)
    landed = commits[-1].parents[0] if commits and linear else None
    landed = landed if landed and landed != fork and not git.contains(onto, landed) else None
    # A rebase onto staging would copy the target's own commits.
    target = scene.session.repo.target
    if fork != onto and scene.onto.name == scene.session.repo.destination.name != target.name:
        linear &= git.contains(onto, target.tip) or not git.contains(source, target.tip)
    ref = naming.unambiguous(git, name) if fork != onto or landed else name
    how = ["rebase", *(["--onto", ref, landed] if landed else [ref])]
    how = how if linear else ["merge", "--no-edit", ref]
    take_in = text.command("git", *how)
    if not linear and any(git.contains(source, x) for x in sources):
        take_in = "git claim --catch-up"  # a plain merge would conflict with their landed copies
    made = Candidate(entry, onto, onto, [], commits, lacked=lacked, fork=fork, take_in=take_in)
    if not commits:
        return made

    on_a_host = entry.kind in ("propose", "glance")
    if on_a_host and landed:
        lines = [f"its first commits are on {name} already, and a pull request would repeat them"]
        return Problem("conflict", lines, hints=[Hint("leave them out:", take_in)])

    made = _with_authors(scene, made)
    strategy = "rebase" if entry.kind == "push" or on_a_host else scene.settings.land_strategy
    if entry.kind == "promote":
        strategy, linear = "rebase", False
    if strategy == "rebase" and fork == onto:
        return _at(scene, made, source)

    merged = merge(scene.merging, onto, source, landed)
    dropped = drivers.dropped_changes(
        scene.merging, base=landed or fork, onto=onto, side=source, merged=merged.tree
    )
    if dropped:
        if len(scene.settings.regenerators(dropped)) < len(dropped):
            return _dropped_by_driver(name, dropped, how)
        merged = merged._replace(clean=False, paths=tuple(sorted({*merged.paths, *dropped})))
        linear = False  # a rebase would drop them too
    if on_a_host and not merged.clean:  # a host regenerates nothing
        return _conflict(scene, made, merged.paths)
    if linear and (strategy == "rebase" or not merged.clean):
        placed = replay.rebase(scene.merging, scene.committer, commits, onto, merged)
        if placed:
            return _at(scene, made._replace(rebased=placed), placed[source])
    tree = merged.tree if merged.clean else _regenerated(scene, made, merged)
    if isinstance(tree, Problem):
        return tree
    if tree == git.tree(onto):
        return made
    if strategy == "squash" and not made.carried:  # others' commits keep their own identity
        squashed = squash.commit(git, scene.committer, commits, tree, onto, entry.intent)
        return _at(scene, made, squashed)
    message = f"Merge branch '{entry.branch}' into {name}"
    return _at(scene, made, scene.committer.commit(tree, [onto, source], source, message))


def _at(scene: Scene, made: Candidate, commit: Oid) -> Candidate:
    [changes] = log.changes_between(scene.git, [(made.base, commit)])
    return made._replace(commit=commit, paths=list(changes), changes=changes)


def _with_authors(scene: Scene, made: Candidate) -> Candidate:
    entry = made.entry
    plain = [commit for commit in made.commits if len(commit.parents) == 1]
    authors = authorship.authors(scene.session, plain, entry.branch, scene.reflogs)
    carried = {
        id_: author
        for id_, author in authors.items()
        if author.agent != entry.agent and author.branch != entry.branch
    }
    own = log.paths_of(commit for commit in plain if commit.id not in carried)
    makers: dict[str, list[str]] = {}
    for commit in plain:
        for path in set(commit.paths) - own:
            makers.setdefault(path, []).append(carried[commit.id].agent)
    return made._replace(carried=carried, carried_paths=makers)


def _dropped_by_driver(target: str, dropped: Mapping[str, str], how: Sequence[str]) -> Problem:
    names = text.listed(sorted({*dropped.values()}))
    line = f"the merge driver {names} would drop its changes to {text.listed(dropped, 10)}"
    command = text.command(*drivers.without_drivers(dropped), *how)
    hint = Hint(f"take in {target} without that driver, so that both changes survive:", command)
    return Problem("conflict", [line], list(dropped), [hint])


def _regenerated(scene: Scene, made: Candidate, merged: Merge) -> Oid | Problem:
    """Settle a conflict that lies only in files which a command makes."""
    commands = scene.settings.regenerators(merged.paths)
    if not merged.paths or len(commands) < len(merged.paths):
        return _conflict(scene, made, merged.paths)
    ours = trees.entries(scene.git, made.base, merged.paths)
    start = trees.edited(scene.git, merged.tree, {path: ours.get(path) for path in merged.paths})
    scene.gate.acting_for([made.entry])
    unique = list(dict.fromkeys(commands.values()))
    tree = scene.gate.regenerate(commit_tree(scene.git, start, [made.base]), unique, merged.paths)
    if isinstance(tree, Verdict):
        problem = _conflict(scene, made, merged.paths)
        return problem._replace(lines=[*problem.lines, *tree.failure])
    return tree


def _conflict(scene: Scene, made: Candidate, paths: Sequence[str]) -> Problem:
    name = scene.onto.name
    lines = [f"it conflicts with {name}" + (f" in {text.listed(paths, 10)}" if paths else "")]
    lacked, against = made.lacked[:500], list[str]()
    changes = log.changes_between(scene.git, [(x.base, x.commit) for x in lacked])
    for landing, theirs in zip(lacked, changes, strict=True):
        if (shared := sorted(theirs.keys() & paths)) and len(against) < 5:
            against.append(landing.agent)
            what = text.listed(shared) + (f" from {landing.branch}" if landing.branch else "")
            lines.append(f"  {landing.agent} landed {what}: {text.quoted(landing.goal)}")
    if made.entry.kind == "promote":
        hints = staging.reconciling(scene.session.repo, new_branch=True)
        return Problem("conflict", lines, paths, hints, against)
    advice = "take in their work, and resolve the conflict so that both changes survive:"
    return Problem("conflict", lines, paths, [Hint(advice, made.take_in)], against)
