"""Bars as SVG: a panel for each figure, a row for each mode, a bar for each group."""

from pathlib import Path

_PANEL, _ROW, _LEFT, _TOP = 165, 34, 85, 62
_COLOURS = ("#1f77b4", "#e8862e")


def write(path, title, figures, groups):
    """`groups` gives, for each group and mode, the counts by figure."""
    modes = list(next(iter(groups.values())))
    width, height = _LEFT + _PANEL * len(figures), _TOP + _ROW * len(modes) + 6
    parts = [_text(8, 20, f"{title}; fewer is better", 'font-weight="bold"')]
    for place, (group, colour) in enumerate(zip(groups, _COLOURS, strict=True)):
        left = 300 + 200 * place
        parts += [_bar(left, 10, 12, colour), _text(left + 18, 20, group)]
    parts += [_text(8, _TOP + _ROW * row + 17, mode) for row, mode in enumerate(modes)]
    for column, (name, words) in enumerate(figures.items()):
        left = _LEFT + _PANEL * column
        most = max(tally[name] for tallies in groups.values() for tally in tallies.values()) or 1
        parts.append(_text(left, _TOP - 10, words))
        for place, tallies in enumerate(groups.values()):
            for row, tally in enumerate(tallies.values()):
                top, length = _TOP + _ROW * row + 13 * place, (_PANEL - 45) * tally[name] / most
                parts += [_bar(left, top, length + 1, _COLOURS[place])]
                parts += [_text(left + length + 5, top + 10, tally[name])]
    Path(path).write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        + "".join(f"{part}\n" for part in parts)
        + "</svg>\n"
    )


def _text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{words}</text>'


def _bar(x, y, length, colour):
    return f'<rect x="{x}" y="{y}" width="{length:.0f}" height="11" fill="{colour}"/>'
