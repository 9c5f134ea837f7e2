"""SEMANTIC verdicts, put into a report. A scan in which nothing has changed loads no more."""

from collections.abc import Sequence
from typing import Any

from gitsem import text
from gitsem.config import Config
from gitsem.radar.report import (
    Pairing,
    PredictedConflict,
    Report,
    SemanticClash,
    SourceLine,
    Status,
    WorktreeState,
)
from gitsem.radar.workspace import Workspace, digest
from gitsem.symbols.clash_model import ClashKind

_VERBS = {
    ClashKind.REMOVED: "removes",
    ClashKind.RENAMED: "renames",
    ClashKind.MOVED: "moves",
    ClashKind.PARAMETERS: "changes the parameters of",
}


def pair_of(a: WorktreeState, b: WorktreeState | None) -> frozenset[str | None]:
    """A key for two sides, in either order. None is the target."""
    return frozenset([a.member.id, b and b.member.id])


def with_clashes(workspace: Workspace, settings: Config, report: Report) -> Report:
    """The report, with SEMANTIC conflicts for the pairs that would land."""
    at_odds = {pair_of(c.a, c.b) for c in report.conflicts if not c.settles}
    pairings = [x for x in report.pairings if pair_of(x.a, x.b) not in at_odds]
    if not pairings:
        return report._replace(pairings=[])

    def judged() -> Any:
        from gitsem.radar.semantic import SemanticCheck

        return SemanticCheck(workspace, settings).judge(pairings)

    key = digest("".join(c for x in pairings for span in x.spans for c in span))
    found, large = workspace.cache.one(f"clashing {key}", judged)
    too_large = {tuple(span) for span in large}
    unread = [
        side.agent if side else workspace.target.name
        for x in (pairings if large else ())
        for side, span in zip((x.a, x.b), x.spans, strict=True)
        if span in too_large
    ]
    conflicts = [_conflict(pairings[at], rows) for at, rows in found]
    report = report._replace(pairings=pairings, unread=list(dict.fromkeys(unread)))
    return with_conflicts(report, conflicts)


def with_conflicts(report: Report, conflicts: Sequence[PredictedConflict]) -> Report:
    """The report with these conflicts, in place of whatever it said of the same pairs."""
    if not conflicts:
        return report
    pairs = {pair_of(c.a, c.b) for c in conflicts}
    return report._replace(
        conflicts=[*(c for c in report.conflicts if pair_of(c.a, c.b) not in pairs), *conflicts],
        overlaps=[o for o in report.overlaps if pair_of(o.a, o.b) not in pairs],
    )


def _conflict(pairing: Pairing, rows: Sequence[Any]) -> PredictedConflict:
    clashes = []
    for by, (kind, symbol, path, line, other_path, other_line, became) in rows:
        one, other = (pairing.a, pairing.b) if by == "a" else (pairing.b, pairing.a)
        changed, used = SourceLine(one, path, line), SourceLine(other, other_path, other_line)
        clashes.append(SemanticClash(ClashKind(kind), symbol, changed, used, became))
    paths = sorted({place.path for x in clashes for place in (x.changed, x.used)})
    return PredictedConflict(
        pairing.a, pairing.b, Status.SEMANTIC, paths, pairing.commits, clashes=clashes
    )


def describe(clash: SemanticClash, target: str) -> str:
    """A clash in one line, with the symbol and both places."""
    one, other = (x.side.agent if x.side else target for x in (clash.changed, clash.used))
    here, there = (f"{x.path}:{x.line}" for x in (clash.changed, clash.used))
    symbol = text.shown(clash.symbol)
    files = f"{one} in {clash.changed.path}, {other} in {clash.used.path}"
    if clash.kind is ClashKind.DUPLICATE:
        return f"both add {symbol}: {one} at {here}, {other} at {there}"
    if clash.kind is ClashKind.MIGRATION_NUMBER:
        return f"both add a migration numbered {symbol}: {files}"
    if clash.kind is ClashKind.MIGRATION_PARENT:
        return f"both add a migration after {symbol}: {files}"
    if clash.kind is ClashKind.RELEASED:
        return f"{one} releases {clash.symbol} ({here}); {other} adds an entry under it at {there}"
    did = _VERBS[clash.kind]
    to = f" to {clash.became}" if clash.became else ""
    return f"{one} {did} {clash.symbol} ({here}){to}; {other} adds a use at {there}"
