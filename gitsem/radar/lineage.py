"""Where each worktree's history leaves the target's, and what two of them have in common."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gitsem.git.run import Git, GitError, Oid
from gitsem.radar.workspace import Workspace

_Graph = dict[Oid, list[Oid]]  # the parents of each commit that the target lacks, newest first


class Lineage(NamedTuple):
    forks: Sequence[Oid]  # its merge bases with the target; none if unrelated
    unlanded: _Graph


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


def _trace(git: Git, heads: list[Oid], tip: Oid) -> list[Lineage | GitError]:
    try:
        graph = _unlanded(git, heads, tip)
        return [_lineage(git, graph, head, tip) for head in heads]
    except GitError as error:
        if len(heads) == 1:
            return [error]
        return [found for head in heads for found in _trace(git, [head], tip)]


def _unlanded(git: Git, heads: list[Oid], tip: Oid) -> _Graph:
    request = "".join(f"{name}\n" for name in (*heads, f"^{tip}")).encode()
    listing = git.text("rev-list", "--topo-order", "--parents", "--stdin", stdin=request)
    rows = ([Oid(word) for word in line.split()] for line in listing.splitlines())
    return {commit: parents for commit, *parents in rows}


def _lineage(git: Git, graph: _Graph, head: Oid, tip: Oid) -> Lineage:
    history, edge = _history(graph, head)
    if not edge:
        return Lineage([], {})
    forks = git.text("merge-base", "--all", head, tip).split() if len(edge) > 1 else edge
    return Lineage([Oid(fork) for fork in forks], {c: graph[c] for c in graph if c in history})


def _history(graph: _Graph, start: Oid) -> tuple[set[Oid], set[Oid]]:
    """What `start` reaches within the graph, and the commits at which it leaves it."""
    seen, pending = {start}, [start]
    while pending:
        new = set(graph.get(pending.pop(), ())) - seen
        seen |= new
        pending += new
    inside = {commit for commit in seen if commit in graph}
    return inside, seen - inside
