"""The order of a batch: first in, first out, but after the queued work that one depends on."""

from collections.abc import Sequence

from gitsem.accord.work import Work
from gitsem.landing.model import Request
from gitsem.landing.target_view import TargetView


def by_dependency(view: TargetView, waiting: Sequence[Request]) -> list[Request]:
    """In a circle of dependencies, the earlier in the queue goes first."""
    if len(waiting) < 2:
        return list(waiting)
    works = {x.id: view.survey.work(x.agent, x.branch, x.source) for x in waiting}
    ignore_case = view.session.repo.ignore_case
    needs = {id_: _needed_by(work, works, ignore_case) - {id_} for id_, work in works.items()}
    left = {request.id: request for request in waiting}
    ordered = []
    while left:
        ready = [id_ for id_ in left if needs[id_].isdisjoint(left)] or list(left)
        ordered.append(left.pop(ready[0]))
    return ordered


def _needed_by(work: Work, others: dict[int, Work], ignore_case: bool) -> set[int]:
    """The requests that change something on which this work's plan depends."""
    return {
        id_
        for scope in work.depends
        for id_, theirs in others.items()
        if any(scope.covers(path, ignore_case) for path in theirs.files)
    }
