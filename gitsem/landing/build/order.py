"""First in, first out, except that work goes after the queued work it depends on."""

from collections.abc import Sequence

from gitsem.landing.queue import Entry
from gitsem.landing.target_view import Scene


def by_dependency(scene: Scene, waiting: Sequence[Entry]) -> list[Entry]:
    """In a circle of dependencies, the earlier in the queue goes first."""
    if len(waiting) < 2:
        return list(waiting)
    works = {
        entry.id: scene.survey.work(entry.agent, entry.branch, entry.source) for entry in waiting
    }
    ignore_case = scene.session.repo.ignore_case
    needs = {
        id_: {
            other
            for scope in work.scopes("depends")
            for other, theirs in works.items()
            if other != id_ and any(scope.covers(path, ignore_case) for path in theirs.files)
        }
        for id_, work in works.items()
    }
    left, ordered = {entry.id: entry for entry in waiting}, []
    while left:
        ready = (id_ for id_ in left if needs[id_].isdisjoint(left))
        ordered.append(left.pop(next(ready, next(iter(left)))))
    return ordered
