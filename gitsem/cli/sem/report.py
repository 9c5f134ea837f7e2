"""git sem report"""

import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from gitsem import text
from gitsem.app import housekeeping, report, target_health
from gitsem.app.reply import Reply
from gitsem.app.report import Entry
from gitsem.cli.parser import Parser
from gitsem.errors import UsageError
from gitsem.store.session import Session

_TITLES = {
    "decide": "For you to decide",
    "stuck": "Stuck",
    "landed": "Landed",
    "working": "Working",
    "waiting": "Waiting to start",
}
# Gitsem's own sentences give a command in backticks, or last. Somebody's quoted words give none.
_QUOTATION_OR_COMMAND = r'"(?:[^"\\]|\\.)*"|`(git [^`]*)`|(?:(?<=: )|(?<= with ))(git [^"]*)$'


def add_options(p: Parser) -> None:
    p.add_argument(
        "--since", help="how far back landings are listed; default: 12h, or all that is unpublished"
    )
    p.add_argument("--html", metavar="FILE", help="write it as a page, with each landing's diff")


def run(args: Namespace) -> Reply:
    seconds = None if args.since is None else text.parse_duration(args.since)
    return page(Session(), seconds, as_json=args.json, html=args.html)


def page(
    session: Session, seconds: float | None, *, as_json: bool, html: str | None = None
) -> Reply:
    name = session.repo.destination.name
    if html is not None:
        _require_a_place_for(html)
    housekeeping.before_command(session)
    seconds = seconds or report.default_seconds(session)
    title, moment = f"{name} in the last {text.duration(seconds)}", time.time() - seconds
    found = report.since(session, moment)
    lists = found.lists
    data = {name: [entry.as_json() for entry in entries] for name, entries in lists.items()}
    data["landed"] = [entry.as_json() | entry.size_as_json() for entry in found.landed]
    notes = [] if as_json and not html else target_health.in_words(session)
    if not any(lists.values()):
        notes.append("Nothing has landed, and no task is open.")
    if html:
        from gitsem.app.page import render  # Jinja and Pygments take a tenth of a second

        content = render.html(session, found, title=title, notes=notes, moment=moment)
        with open(html, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(content)
    if as_json:
        return Reply(data | target_health.as_json(session), session=session)
    if html:
        return Reply(data, [f"wrote {os.path.abspath(html)}"], session=session)
    if found.decide or found.stuck:
        notes.insert(0, f"For you: {len(found.decide)} to decide, {len(found.stuck)} stuck.")
    as_lines = _for_a_terminal if sys.stdout.isatty() else _as_markdown
    return Reply(data, as_lines(title, notes, lists), session=session)


def _require_a_place_for(path: str) -> None:
    if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"--html: {text.quoted(path)} is a folder, or lies in none that exists")
    if os.path.isfile(path) and os.path.getsize(path) and not re.search(r"(?i)\.html?$", path):
        raise UsageError(f"--html: {text.quoted(path)} exists, and is no page; choose another name")


def _for_a_terminal(title: str, notes: Sequence[str], lists: dict[str, list[Entry]]) -> list[str]:
    lines = [title, *notes]
    for name, heading in _TITLES.items():
        lines += ["", f"{heading} ({len(lists[name])})"] if lists[name] else []
        for entry in lists[name]:
            goal = f": {text.quoted(entry.goal)}" if entry.goal else ""
            lines += [f"  {entry.agent}{goal}", f"    {entry.text}"]
            lines += [f"    $ {command}" for command in entry.next]
    return lines


def _as_markdown(title: str, notes: Sequence[str], lists: dict[str, list[Entry]]) -> list[str]:
    lines = [f"# {text.markdown(title)}"]
    for note in notes:
        lines += ["", _with_commands(note)]
    for name, heading in _TITLES.items():
        lines += ["", f"## {heading} ({len(lists[name])})", ""] if lists[name] else []
        for entry in lists[name]:
            goal = f": {text.markdown(text.quoted(entry.goal))}" if entry.goal else ""
            lines.append(f"- **{text.markdown(entry.agent)}**{goal}")
            lines.append(f"  - {_with_commands(entry.text)}")
            lines += [f"  - {text.markdown_code(command)}" for command in entry.next]
    return lines


def _with_commands(sentence: str) -> str:
    """In Markdown, with each command as code so that it can be pasted."""
    parts, done = [], 0
    for found in re.finditer(_QUOTATION_OR_COMMAND, sentence):
        if command := found[1] or found[2]:
            parts += [text.markdown(sentence[done : found.start()]), text.markdown_code(command)]
            done = found.end()
    return "".join([*parts, text.markdown(sentence[done:])])
