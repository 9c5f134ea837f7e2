"""What `git sem run` shows while it works: a line for each event and, at a terminal, a table."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TextIO

from gitsem import text
from gitsem.app.reply import table
from gitsem.runner import results
from gitsem.runner.job import Job
from gitsem.runner.loop import View
from gitsem.runner.model import FINISHED, IN_MOTION, Facts, Night, Status

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_BAR = 24
_FOR_A_PERSON = (Status.ASKED, Status.HELD, Status.GAVE_UP, Status.BLOCKED, Status.TAKEN_BACK)
_COLOURS = {
    **dict.fromkeys(IN_MOTION, "cyan"),
    **dict.fromkeys(_FOR_A_PERSON, "yellow"),
    **dict.fromkeys(FINISHED, "green"),
}


@contextlib.contextmanager
def opened(stream: TextIO) -> Iterator[View]:
    if not stream.isatty():
        yield _Lines(stream)
        return
    from rich.console import Console
    from rich.live import Live

    view = Table(Console(file=stream, highlight=False))
    with Live(
        console=view.console, get_renderable=view.render, refresh_per_second=1, transient=True
    ):
        yield view


def _stamped(line: str) -> str:
    return f"{time.strftime('%H:%M:%S')} {text.shown(line)}"


class _Lines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def say(self, line: str) -> None:
        with contextlib.suppress(OSError):  # the night goes on without its reader
            os.write(self._stream.fileno(), f"{_stamped(line)}\n".encode())

    def show(
        self, night: Night, jobs: Mapping[str, Job], tasks: list[tuple[Facts, Status]]
    ) -> None:
        """The events have said it all."""


class Table:
    """The events scroll away above it."""

    def __init__(self, console: "Console") -> None:
        self.console = console
        self._shown: tuple[Night, Mapping[str, Job], list[tuple[Facts, Status]]] | None = None

    def say(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self.console.print(_stamped(line), markup=False, emoji=False, soft_wrap=True)

    def show(
        self, night: Night, jobs: Mapping[str, Job], tasks: list[tuple[Facts, Status]]
    ) -> None:
        tasks.sort(
            key=lambda x: (x[1] not in IN_MOTION, x[1] not in _FOR_A_PERSON, x[1] in FINISHED)
        )
        self._shown = night, jobs, tasks

    def render(self) -> "Text":
        from rich.text import Text

        page = Text(no_wrap=True, overflow="ellipsis")
        if self._shown is None:
            return page
        night, jobs, tasks = self._shown
        listed = tasks[: max(min(self.console.height - 8, 16), 1)]
        rows = [_row(facts, now, jobs.get(facts.name)) for facts, now in listed]
        heading, *lines = table([("TASK", "STATE", "ATTEMPT", "TIME", ""), *rows])
        page.append(f"\n{heading}\n", "bold")
        for line, (_, now) in zip(lines, listed, strict=True):
            page.append(f"{text.shown(line)}\n", _COLOURS.get(now, "dim"))
        if len(tasks) > len(listed):
            page.append(f"and {len(tasks) - len(listed)} more\n", "dim")
        queued = [x.name for x, _ in tasks if x.offer and x.offer.is_active]
        page.append(f"queue: {text.listed(queued) or 'empty'}\n")
        page.append(_progress(night, [now for _, now in tasks]))
        return page


def _row(facts: Facts, now: Status, job: Job | None) -> tuple[str, ...]:
    spent = sum((x.ended or time.time()) - x.started for x in facts.attempts)
    if job:
        words = job.transcript.last_line
    elif now is Status.DUE and not facts.attempts:
        words = text.quoted(facts.task.goal)
    else:
        words = results.in_a_line(facts, now)
    return (
        facts.name,
        "waiting" if now is Status.DUE else now.value,
        str(facts.last.number) if facts.last else "",
        text.duration(spent) if facts.attempts else "",
        words[:300],
    )


def _progress(night: Night, statuses: list[Status]) -> str:
    counts = Counter(statuses)
    finished = sum(counts[now] for now in FINISHED)
    filled = _BAR * finished // max(len(statuses), 1)
    parts = [f"[{'#' * filled}{'.' * (_BAR - filled)}] {finished} of {len(statuses)} finished"]
    if for_you := sum(counts[now] for now in _FOR_A_PERSON):
        parts.append(f"{for_you} for you")
    return ", ".join([*parts, f"in {text.duration(time.time() - night.run.began)}"])
