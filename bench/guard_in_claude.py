"""The guard as Claude Code feels it: GITSEM_TEST_AGENTS=FOLDER python bench/guard_in_claude.py

A scripted model asks for one write after another, and the time between its turns is taken.
"""

import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from agent_programs import FOLDER, Claude, drive, why_not
from team import Team

KINDS = {"no hook": [], "command": [], "mcp_tool": ["--mcp-guard"]}
ROUNDS, WRITES, WARM_UP = 6, 30, 5


def turns(kind):
    """Milliseconds for each write, with the guard as the only hook."""
    with tempfile.TemporaryDirectory(prefix="gitsem-bench-") as folder:
        team, claude, times = Team(folder), Claude(), []
        team.env["PATH"] += os.pathsep + FOLDER
        team.main.git("sem", "install", "claude", *KINDS[kind])
        settings = json.loads(team.main.read(".claude/settings.json"))
        guard = {"PreToolUse": settings["hooks"]["PreToolUse"]} if kind != "no hook" else {}
        team.main.commit({".claude/settings.json": json.dumps(settings | {"hooks": guard})})
        ann, bo = team.agents("ann", "bo")
        bo.claim("held")
        steps = []
        for name in [*range(WARM_UP + WRITES), "held"]:
            steps += [lambda: times.append(time.perf_counter()), claude.write(ann.path / str(name))]
        drive(claude, ann, *steps)
        assert (ann.path / "held").exists() == (kind == "no hook")
    return [(b - a) * 1000 for a, b in itertools.pairwise(times[WARM_UP:])]


def main():
    if reason := why_not("claude"):
        return reason
    runs = {kind: [] for kind in KINDS}
    for _, kind in itertools.product(range(ROUNDS), KINDS):
        runs[kind].append(turns(kind))
    for kind, found in runs.items():
        every = [taken for run in found for taken in run]
        median, tail = statistics.median(every), statistics.quantiles(every, n=20)[-1]
        each = " ".join(f"{statistics.median(run):.0f}" for run in found)
        print(f"{kind:<9} median {median:6.1f} ms   p95 {tail:6.1f} ms   each run's median: {each}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
