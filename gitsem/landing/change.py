"""What a request would change, which is all that the fence and the simplest checks need."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.git import diff
from gitsem.git.run import Git, Oid
from gitsem.landing.model import Request


class Change(NamedTuple):
    request: Request
    before: Oid
    after: Oid
    paths: Sequence[str]
    carried_paths: Mapping[str, Sequence[str]]  # those that only other agents changed, and who


def on_its_branch(git: Git, request: Request, target: Oid) -> Change:
    """A request's change from where its branch leaves the target, before anything is merged."""
    fork = git.merge_base(target, request.source) or request.source
    paths = diff.changed_paths(git, fork, request.source)
    return Change(request, before=fork, after=request.source, paths=paths, carried_paths={})
