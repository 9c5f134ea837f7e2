"""git sem status and git radar --watch, at a terminal and in a pipe."""

import io
import re
import time

import pytest
from rich.console import Console
from team import numbered
from terminal import Terminal

from gitsem.cli import view

pytestmark = pytest.mark.installed

COLOUR = r"\x1b\[[0-9;]*3[1-6]"


@pytest.mark.thorough
def test_the_view_follows_the_agents_and_ends_quietly(team):
    ann, bo = team.agents("ann", "bo")
    ann.claim("api.py", intent="[bold]limits\x1b[2J")
    ann.write({"api.py": numbered(l5="ann")})
    watching = Terminal(team.main, "git", "radar", "--watch")
    piped = team.main.start("git", "radar", "--watch")
    assert '"[bold]limits"' in watching.until("30m") and "0 conflicts" in watching.text
    assert "CLEAN" in piped.stdout.readline() + piped.stdout.readline()

    bo.write({"api.py": numbered(l5="bo")})
    bo.claim("db.py")
    assert re.search(r"TEXTUAL +ann +and bo +api.py", watching.until("matrix"))
    assert (piped.stdout.readline() + piped.stdout.readline()).count("\nTEXTUAL ann") == 1
    piped.stdout.close()
    assert piped.wait(30) == 141 and piped.stderr.read() == ""
    (team.main.path / ".git/gitsem/state.db").unlink()
    bo.claim("db.py", intent="afresh")
    assert "afresh" in watching.until("afresh")
    watching.type("\x03")
    assert "Traceback" not in watching.until() and re.search(COLOUR, watching.raw)

    plain = Terminal(team.main.with_env(NO_COLOR="1"), "git", "sem", "status")
    assert "1 conflict" in plain.until() and not re.search(COLOUR, plain.raw)


def test_64_agents_fit_into_80_columns_and_24_lines():
    names = [f"agent-with-a-long-name-{n}" for n in range(64)]
    lease = {"scope": "src/" * 30, "mode": "exclusive", "expires": time.time() + 900, "ttl": 1800}
    status = {
        "agent": "me",
        "target": {"branch": "main", "commit": "0" * 40},
        "worktrees": [{"agent": n, "intent": "words " * 50, "ahead": 1} for n in names],
        "claims": [lease | {"agent": name, "intent": ""} for name in names],
        "waiting": [{"agent": n, "scopes": ["a"], "intent": "x"} for n in names],
        "queue": [{"branch": n, "running": False, "intent": "x"} for n in names],
        "review": [{"id": "1", "kind": "override", "agent": "a", "against": "b", "text": "x"}] * 9,
    }
    clashes = [{"a": name, "b": None, "status": "TEXTUAL", "paths": ["a"]} for name in names]
    console = Console(file=io.StringIO(), width=80)
    console.print(
        view.picture(console, status, {"target": "main", "conflicts": clashes, "overlaps": []}, 24)
    )

    lines = console.file.getvalue().splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    titles = [line.split("  ")[0].strip() for line in lines[1:] if line[0] != " "]
    assert titles == ["agents", "conflicts", "matrix", "waiting", "queue", "to review"]
    assert '███░░░ 15m "words' in lines[2]
