"""The check that no version which somebody chose in a lock file is lost in a merge."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from gitsem import text
from gitsem.errors import Hint
from gitsem.git.run import Oid
from gitsem.history import landed
from gitsem.landing import advice
from gitsem.landing.checks.inspection import Finding, Inspection, Lifted, PlacedPart
from gitsem.landing.model import Problem, Reason
from gitsem.landing.target_view import TargetView
from gitsem.lock_files import choices, reading
from gitsem.lock_files.choices import Loss
from gitsem.lock_files.reading import Lock


class _Locks:
    """Reads each version of a file once."""

    def __init__(self, view: TargetView) -> None:
        self._git = view.git
        self.at = cache(self._read)

    def _read(self, path: str, commit: Oid) -> Lock:
        return reading.read(path, self._git.blobs([f"{commit}:{path}"])[0])

    def lost(self, path: str, base: Oid, side: Oid, result: Oid) -> list[Loss]:
        return choices.lost(*map(partial(self.at, path), (base, side, result)))


def check(view: TargetView, inspection: Inspection) -> Iterator[Finding]:
    if not inspection.parts:
        return
    locks = _Locks(view)
    for placed in inspection.sides:
        yield from _of_others(view, locks, placed)
    yield from _its_own(view, locks, inspection)


def _lock_files(view: TargetView, paths: Sequence[str]) -> list[str]:
    generated = view.settings.regenerators(paths)
    return [path for path in paths if reading.is_lock_file(path) or path in generated]


def _of_others(view: TargetView, locks: _Locks, placed: PlacedPart) -> Iterator[Finding]:
    part = placed.part
    paths = _lock_files(view, [path for path, entry in part.changes.items() if entry])
    others = [x for x in placed.concurrent if paths and landed.is_anothers(x, part.landing)]
    for landing, work in zip(others, view.work_of(others), strict=True):
        for path in (path for path in paths if path in work.files):
            span = (path, landing.base, landing.commit)
            already = {loss.choice for loss in locks.lost(*span, part.before)}
            losses = [x for x in locks.lost(*span, part.after) if x.choice not in already]
            if not losses:
                continue
            covering = (x for x in placed.overrides if x.covers(view.git, landing, path))
            if override := next(covering, None):
                yield Lifted(override, landing, path, _described(losses))
                continue
            opening = f"it takes back versions that {landing.agent} chose in {text.shown(path)}"
            yield Problem(
                Reason.LOST_WORK,
                [opening, advice.goal_line(landing), *_described(losses)],
                paths=[path],
                hints=advice.keep_or_override(view, part.landing, [landing], [path]),
                against=[landing.agent],
            )


def _its_own(view: TargetView, locks: _Locks, inspection: Inspection) -> Iterator[Problem]:
    """What the branch chose, and lost in a merge of its own or in this one."""
    git, change, placed = view.git, inspection.change, inspection.parts[-1]
    request, target = change.request, change.before
    if any(override.to == request.agent for override in placed.overrides):
        return
    paths = _lock_files(view, sorted({path for x in inspection.commits for path in x.paths}))
    merges = [(*x.parents, x.id) for x in inspection.commits if len(x.parents) == 2]
    for path in paths:
        losses: dict[Loss, None] = {}
        for mine, theirs, merged in [*merges, (request.source, target, change.after)]:
            base = git.merge_base(mine, theirs)
            if base is None or base == theirs:
                continue
            if merged == change.after and inspection.copies:
                base = inspection.copies[0].original
            dropped = {x.choice for x in locks.lost(path, base, mine, merged)}
            if merged != change.after:  # there its author has seen the other side's choice
                chosen = choices.made(locks.at(path, base), locks.at(path, theirs))
                dropped = {x for x in dropped if all(x.package != c.package for c in chosen)}
            still = locks.lost(path, base, mine, change.after)
            losses |= dict.fromkeys(x for x in still if x.choice in dropped and x.now)
        if losses:
            override = text.command(
                "git", "plan", f"--override={request.agent}", "-m", "not needed"
            )
            hints = [
                Hint("take the target in:", "git claim --catch-up --resolve"),
                Hint("choose those versions again with the package manager, and commit"),
                Hint("or, if they may go, say so:", override),
            ]
            opening = f"versions that it chose in {text.shown(path)} do not survive the merge"
            lines = [opening, *_described(list(losses))]
            yield Problem(Reason.LOST_WORK, lines, paths=[path], hints=hints)


def _described(losses: Sequence[Loss]) -> list[str]:
    return text.first_lines(list(map(str, losses)), 5)
