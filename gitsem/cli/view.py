"""The picture for the person in charge, drawn with rich from the JSON of status and radar."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from gitsem import text
from gitsem.radar.report import Status

Data = Mapping[str, Any]

# Letters, so that nothing depends on colour.
_MARKS: dict[str, tuple[str, str]] = {
    Status.TEXTUAL: ("T", "red"),
    Status.STRUCTURAL: ("S", "red"),
    Status.HEAVY: ("H", "bold red"),
    Status.SEMANTIC: ("M", "magenta"),
    Status.UNSTABLE: ("?", "yellow"),
    "overlap": ("o", "cyan"),
}
_BAR = 6
_LEAST_ROWS = 2
_IDLE_SECONDS = 600


def picture(console: Console, status: Data, radar: Data | None, lines: int | None = None) -> Group:
    """Draw the status and the radar. To fit in `lines`, long sections are cut, but all stay."""
    if radar:  # a conflict that settles needs nobody's attention
        radar = {**radar, "conflicts": [c for c in radar["conflicts"] if not c.get("settles")]}
    conflicts = [c for c in radar["conflicts"] if c["status"] != Status.UNSTABLE] if radar else []
    agents = _by_urgency(status, conflicts)
    waiting = [(w["agent"], text.listed(w["scopes"]), w["intent"]) for w in status["waiting"]]
    sections = {
        "agents": list(_agents(status, agents)),
        "conflicts": [_conflict(c, status) for c in conflicts],
        "matrix": _matrix(radar, agents, console.width) if radar and conflicts else [],
        "waiting": [[_plain(a), _plain(scopes), _said(why)] for a, scopes, why in waiting],
        "queue": [_queued(place, entry) for place, entry in enumerate(status["queue"], 1)],
        "to review": [_item(item) for item in status["review"]],
    }
    sections = {title: rows for title, rows in sections.items() if rows}
    room = _shares({t: len(rows) for t, rows in sections.items()}, lines)
    parts: list[RenderableType] = [_headline(status, radar, len(conflicts))]
    for title, rows in sections.items():
        cut = len(rows) - room[title]
        note = f"  ({cut} more)" if cut else ""
        if title == "matrix":
            note += "  " + " ".join(f"{mark} {kind.lower()}" for kind, (mark, _) in _MARKS.items())
        parts += [Text.assemble((title, "bold"), (note, "dim"), no_wrap=True)]
        parts += [_table(rows[: room[title]], console.width)]
    return Group(*parts)


def _shares(wanted: dict[str, int], lines: int | None) -> dict[str, int]:
    """How many rows each section gets."""
    given = dict(wanted)
    while lines and sum(given.values()) + len(given) + 1 > lines:
        longest = max(given, key=lambda title: given[title])
        if given[longest] <= _LEAST_ROWS:
            break
        given[longest] -= 1
    return given


def _table(rows: Sequence[Sequence[Text]], width: int) -> Table:
    """One line to a row. The last column takes the room that is left."""
    table = Table.grid(padding=(0, 1), pad_edge=False)
    table.add_column(width=1)
    widths = [
        min(max(cell.cell_len for cell in column), width // 5) for column in zip(*rows, strict=True)
    ]
    for size in [*widths[:-1], width - 2 - sum(widths[:-1]) - len(widths[:-1])]:
        table.add_column(width=max(size, 1), no_wrap=True, overflow="ellipsis")
    for row in rows:
        table.add_row("", *row)
    return table


def _plain(words: str, style: str = "") -> Text:
    """Text that is never read as markup, whoever wrote it."""
    return Text(text.shown(words), style)


def _said(words: str) -> Text:
    return _plain(text.quoted(words) if words else "", "italic")


def _headline(status: Data, radar: Data | None, conflicts: int) -> Text:
    target = status["target"]
    facts = [f"{target['branch']} at {target['commit'][:8]}" if target else "no target"]
    if red := status.get("red"):
        facts.append(f"RED for {text.duration(time.time() - red['since'])}")
    facts += [text.counted(len(status["worktrees"]), "agent")]
    if radar:
        facts.append(text.counted(conflicts, "conflict"))
    facts += [f"{len(status['queue'])} queued", f"{len(status['review'])} to review"]
    return Text(text.shown(", ".join(facts)), "bold", no_wrap=True, overflow="ellipsis")


def _by_urgency(status: Data, conflicts: Sequence[Data]) -> list[Data]:
    clashes = Counter(name for c in conflicts for name in (c["a"], c["b"]))
    holding = {claim["agent"] for claim in status["claims"]}
    return sorted(
        status["worktrees"],
        key=lambda x: (-clashes[x["agent"]], x["agent"] not in holding, not x["ahead"], x["agent"]),
    )


def _agents(status: Data, agents: Sequence[Data]) -> Iterator[list[Text]]:
    known = {agent["agent"] for agent in agents}
    roaming = {c["agent"]: c["intent"] for c in status["claims"] if c["agent"] not in known}
    for agent in [*agents, *({"agent": name, "intent": why} for name, why in roaming.items())]:
        held = [claim for claim in status["claims"] if claim["agent"] == agent["agent"]]
        held.sort(key=lambda claim: (claim["mode"] == "intent", claim["expires"]))
        state = [
            f"{sign}{agent[side]}"
            for side, sign in (("ahead", "+"), ("behind", "-"))
            if agent.get(side)
        ]
        state += [flag for flag in ("dirty", "ignored", "gone") if agent.get(flag)]
        if (idle := time.time() - (agent.get("last_active") or time.time())) > _IDLE_SECONDS:
            state.append(f"idle {text.duration(idle)}")
        reason = (agent.get("landing") or {}).get("reason")
        scopes = held[0]["scope"] if held else ""
        if len(held) > 1:
            scopes += f" +{len(held) - 1}"
        yield [
            _plain(agent["agent"], "bold" if agent["agent"] == status["agent"] else ""),
            _plain(reason, "red") if reason else _plain(" ".join(state), "dim"),
            _plain(scopes, "dim" if held and held[0]["mode"] == "intent" else "cyan"),
            _lease(held[0]) if held else Text(),
            _said(agent["intent"]),
        ]


def _lease(claim: Data) -> Text:
    left = max(claim["expires"] - time.time(), 0)
    full = min(round(_BAR * left / claim["ttl"]), _BAR)
    if full > _BAR / 2:
        colour = "green"
    elif full > 1:
        colour = "yellow"
    else:
        colour = "red"
    return Text.assemble(
        ("█" * full, colour), ("░" * (_BAR - full), "dim"), f" {text.duration(left)}"
    )


def _conflict(conflict: Data, status: Data) -> list[Text]:
    other = conflict["b"] or status["target"]["branch"]
    kind = _plain(conflict["status"], _MARKS[conflict["status"]][1])
    return [
        kind,
        _plain(conflict["a"]),
        _plain(f"and {other}"),
        _plain(text.listed(conflict["paths"])),
    ]


def _matrix(radar: Data, agents: Sequence[Data], width: int) -> list[list[Text]]:
    """A grid of who conflicts with whom. Column N is row N, and the first is the target."""
    found = {frozenset((x["a"], x["b"])): "overlap" for x in radar["overlaps"]}
    found |= {frozenset((c["a"], c["b"])): c["status"] for c in radar["conflicts"]}
    at_odds = {
        n for c in radar["conflicts"] if c["status"] != Status.UNSTABLE for n in (c["a"], c["b"])
    }
    names = [agent["agent"] for agent in agents if agent["agent"] in at_odds]
    gap = " " if 2 * len(names) + 2 <= width * 3 // 4 else ""
    columns = [None, *names][: width * 3 // 4 - 1]
    heading = gap.join(["*", *(str(place % 10) for place in range(1, len(columns)))])
    rows = [[_plain(f"* {radar['target']}", "dim"), Text(heading, "dim")]]
    for place, name in enumerate(names, 1):
        kinds = (found.get(frozenset((name, other)), "") for other in columns)
        cells = [Text(*_MARKS.get(kind, ("·", "dim"))) for kind in kinds]
        rows.append([_plain(f"{place} {name}"), Text(gap).join(cells)])
    return rows


def _queued(place: int, entry: Data) -> list[Text]:
    state = _plain("testing", "yellow") if entry["running"] else _plain("waiting", "dim")
    return [_plain(f"{place}."), _plain(entry["branch"]), state, _said(entry["intent"])]


def _item(item: Data) -> list[Text]:
    who = f"{item['agent']} > {item['against']}" if item["against"] else item["agent"]
    return [
        _plain(item["id"], "dim"),
        _plain(item["kind"], "yellow"),
        _plain(who),
        _said(item["text"]),
    ]
