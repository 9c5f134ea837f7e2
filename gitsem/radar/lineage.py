"""Where each worktree's history leaves the target's, and what two of them have in common."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitsem.git import log
from gitsem.git.run import Git, GitError, Oid
from gitsem.history import arrival
from gitsem.radar.workspace import Workspace
from gitsem.store import landings
from gitsem.store.landing_note import Landing

_Graph = dict[Oid, list[Oid]]  # the parents of each commit that the target lacks, newest first


class Lineage(NamedTuple):
    forks: Sequence[Oid]  # its merge bases with the target; none if unrelated
    unlanded: _Graph
    source: Oid | None = None  # the newest of those that has landed after all, under another id
    landed_as: Oid | None = None


def lineages(workspace: Workspace, heads: Iterable[Oid]) -> dict[Oid, Lineage | GitError]:
    tip = workspace.target.tip
    found = workspace.cache.many(
        "lineage",
        [(head, tip) for head in heads],
        lambda keys: _trace(workspace.git, [head for head, _ in keys], tip),
    )
    return {head: v if isinstance(v, GitError) else Lineage(*v) for (head, _), v in found.items()}


def shared_base(one: Lineage, other: Lineage) -> tuple[Oid | None, bool]:
    """The newest unlanded commit in both, and whether it is known to be their one merge base."""
    if one.unlanded.keys().isdisjoint(other.unlanded):
        return None, False
    shared = [commit for commit in one.unlanded if commit in other.unlanded]
    history, edge = _history(one.unlanded, shared[0])
    return shared[0], len(history) == len(shared) and edge >= {*one.forks, *other.forks}


def includes(lineage: Lineage, commit: Oid, older: Oid) -> bool:
    """Whether one of its unlanded commits contains another."""
    return older in _history(lineage.unlanded, commit)[0]


def _trace(git: Git, heads: list[Oid], tip: Oid) -> list[Lineage | GitError]:
    try:
        graph = log.graph(git, [*heads, f"^{tip}"])
        found = [_lineage(git, graph, head, tip) for head in heads]
        forks = {x.forks[0] for x in found if x.unlanded} - {tip}
        since = {fork: landings.among(git, f"{fork}..{tip}") for fork in forks}
        return [_with_source(x, since.get(x.forks[0], ())) if x.unlanded else x for x in found]
    except GitError as error:
        if len(heads) == 1:
            return [error]
        return [found for head in heads for found in _trace(git, [head], tip)]


def _lineage(git: Git, graph: _Graph, head: Oid, tip: Oid) -> Lineage:
    history, edge = _history(graph, head)
    if not edge:
        return Lineage([], {})
    forks = git.merge_bases(head, tip) if len(edge) > 1 else edge
    return Lineage(list(forks), {c: graph[c] for c in graph if c in history})


def _with_source(lineage: Lineage, since: Sequence[Landing]) -> Lineage:
    """As in `git land`, a landed commit counts only if no merge was made on top of it."""
    landed = {x.original: x.commit for x in reversed(arrival.by_notes(since, lineage.unlanded))}
    for commit, parents in lineage.unlanded.items():
        if commit in landed:
            return lineage._replace(source=commit, landed_as=landed[commit])
        if len(parents) != 1:
            break
    return lineage


def _history(graph: _Graph, start: Oid) -> tuple[set[Oid], set[Oid]]:
    """What `start` reaches within the graph, and the commits at which it leaves it."""
    seen, pending = {start}, [start]
    while pending:
        new = set(graph.get(pending.pop(), ())) - seen
        seen |= new
        pending += new
    inside = {commit for commit in seen if commit in graph}
    return inside, seen - inside
