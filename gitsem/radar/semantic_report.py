"""SEMANTIC verdicts, put into a report. A scan in which nothing has changed loads no more."""

from collections.abc import Sequence
from typing import Any

from gitsem.radar.report import SEMANTIC, Clash, Conflict, Meeting, Place, Report, Side
from gitsem.radar.workspace import Workspace, digest


def pair_of(a: Side, b: Side | None) -> frozenset[str | None]:
    return frozenset([a.member.id, b and b.member.id])


def with_clashes(workspace: Workspace, report: Report) -> Report:
    at_odds = {pair_of(c.a, c.b) for c in report.conflicts}
    meetings = [x for x in report.meetings if pair_of(x.a, x.b) not in at_odds]
    if not meetings:
        return report._replace(meetings=[])

    def judged(_: object) -> list[object]:
        from gitsem.radar.semantic import Reading

        return [Reading(workspace).judge(meetings)]

    key = (digest("".join(c for x in meetings for span in x.spans for c in span)),)
    found, large = workspace.cache.many("semantic", [key], judged)[key]
    too_large = {tuple(span) for span in large}
    unread = [
        side.agent if side else workspace.target.name
        for x in (meetings if large else ())
        for side, span in zip((x.a, x.b), x.spans, strict=True)
        if span in too_large
    ]
    conflicts = [_conflict(meetings[at], rows) for at, rows in found]
    report = report._replace(meetings=meetings, unread=list(dict.fromkeys(unread)))
    return with_conflicts(report, conflicts)


def with_conflicts(report: Report, conflicts: Sequence[Conflict]) -> Report:
    """A pair that conflicts is no longer a mere overlap."""
    if not conflicts:
        return report
    pairs = {pair_of(c.a, c.b) for c in conflicts}
    return report._replace(
        conflicts=[*(c for c in report.conflicts if pair_of(c.a, c.b) not in pairs), *conflicts],
        overlaps=[o for o in report.overlaps if pair_of(o.a, o.b) not in pairs],
    )


def _conflict(meeting: Meeting, rows: Sequence[Any]) -> Conflict:
    clashes = []
    for by, (kind, symbol, path, line, other_path, other_line, became) in rows:
        one, other = (meeting.a, meeting.b) if by == "a" else (meeting.b, meeting.a)
        places = Place(one, path, line), Place(other, other_path, other_line)
        clashes.append(Clash(kind, symbol, *places, became))
    paths = sorted({place.path for x in clashes for place in (x.changed, x.used)})
    return Conflict(meeting.a, meeting.b, SEMANTIC, paths, meeting.commits, clashes=clashes)


def describe(clash: Clash, target: str) -> str:
    """Names the symbol and both places."""
    one, other = (x.side.agent if x.side else target for x in (clash.changed, clash.used))
    here, there = (f"{x.path}:{x.line}" for x in (clash.changed, clash.used))
    if clash.kind == "duplicate":
        return f"both add {clash.symbol}: {one} at {here}, {other} at {there}"
    did = "changes the parameters of" if clash.kind == "parameters" else f"{clash.kind[:-1]}s"
    to = f" to {clash.became}" if clash.became else ""
    return f"{one} {did} {clash.symbol} ({here}){to}; {other} adds a use at {there}"
