"""Seeded teams of scripted agents, in five modes: python bench/teams.py [--chart FILE.svg]

The agents are scripts and no models: see scripted.py. They take turns in a seeded order, through
the real commands, so wall time is the cost of all their calls, one after another. With every
second seed, a quarter of the team (at least one) ignores the protocol.

With --cost, they are the agents of obedient.py, on light branches and on accord branches, and
the figures are the gitsem calls that each makes and the bytes that it is shown.

With --agent-cmd, that shell command does each task instead, all at once, each in its worktree. It
gets its instructions on stdin. What it leaves unlanded stays undone.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from statistics import median

import chart
import workshop
from measure import sandbox
from obedient import CHANGELOG, Obedient
from scripted import MODES, Agent

FIGURES = {
    "conflicts": "integration conflicts",
    "human": "human interventions",
    "silent": "silent overrides",
    "broken": "landings that broke main",
    "undone": "compatible tasks not done",
    "catch-ups": "catch-ups",
    "bytes": "bytes shown to an agent",
    "seconds": "seconds a run",
}
CHARTED = list(FIGURES)[:5]


class Run:
    def __init__(self, box, mode, size, seed, obedient=False):
        self.box, self.mode, self.tally = box, MODES[mode], Counter()
        self.random, self.main = random.Random(f"{size} {seed}"), box.folder / "shop"
        tasks = workshop.tasks(self.random, size)
        ignorers = self.random.sample(range(size), max(size // 4, 1) * (seed % 2))
        box.git(box.folder, "init", "-qb", "main", self.main)
        workshop.write(self.main, workshop.PROGRAM)
        if obedient:
            gate = self.mode.configuration.partition("[claims]")[0]
            files = {
                ".gitsem.toml": f"{gate}[land]\nsettle = true\n",
                CHANGELOG: "# News\n\n- Open\n",
            }
            workshop.write(self.main, files)
            box.git(self.main, "sem", "init")
        elif self.mode.queue:
            workshop.write(self.main, {".gitsem.toml": self.mode.configuration})
            box.git(self.main, "sem", "init")
        box.git(self.main, "add", "-A")
        box.git(self.main, "commit", "-qm", "Open the shop")
        self.agents = [
            Obedient(self, f"a{n}", task)
            if obedient
            else Agent(self, f"a{n}", task, n not in ignorers)
            for n, task in enumerate(tasks)
        ]
        self.judge, self.worked = box.folder / "judge", set()
        box.git(box.folder, "clone", "-q", self.main, self.judge)

    def play(self):
        busy = {agent: agent.steps() for agent in self.agents}
        while busy:
            agent = self.random.choice(list(busy))
            if next(busy[agent], "done") == "done":
                del busy[agent]

    def play_live(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
        # The user's own environment, for the agent's keys, with this Python's gitsem on PATH.
        env, running = os.environ | {"PATH": self.box.env["PATH"]}, []
        for agent in self.agents:
            process = subprocess.Popen(command, shell=True, cwd=agent.path, env=env, **pipes)
            process.stdin.write(agent.instructions())
            process.stdin.close()
            running.append(process)
        for process in running:
            process.wait()

    def score(self):
        """Hidden checks, on each state that main has been in."""
        box, lost, red = self.box, set(), False
        box.git(self.judge, "fetch", "-q")
        for commit in box.git(self.main, "rev-list", "-g", "main").split()[-2::-1]:
            box.git(self.judge, "checkout", "-q", commit)
            was_red, red = red, bool(workshop.failing(box, self.judge))
            self.tally["broken"] += red and not was_red
            working = workshop.working(box, self.judge, {a.name: a.task for a in self.agents})
            lost, self.worked = (lost | self.worked) - working, working
        listed = box.git(self.main, "plan", "--review", "--json") if self.mode.queue else "{}"
        review = json.loads(listed).get("review", [])
        told = {item["against"] for item in review if item["kind"] == "override"}
        compatible = {agent.name for agent in self.agents if agent.task.compatible}
        return self.tally + Counter(
            {
                "human": len(review) + self.tally["broken"] + self.tally["gave up"],
                "silent": len(lost - told),
                "compatible": len(compatible),
                "undone": len(compatible - self.worked),
                "agents": len(self.agents),
                "runs": 1,
            }
        )


def shown(tally, live):
    each = {"bytes": tally["agents"], "seconds": tally["runs"]}
    figures = {name: round(tally[name] / each.get(name, 1)) for name in FIGURES}
    figures["undone"] = f"{tally['undone']} of {tally['compatible']}"
    return figures | dict.fromkeys(("conflicts", "catch-ups", "bytes") * live, "not seen")


def cost(sizes, seeds):
    """Prints a table, and returns whether every limit is met."""
    is_met = True
    print("| branch | agents | calls | bytes, no clash | bytes, a clash | silent | gave up |")
    print("|---|---|---|---|---|---|---|")
    for branch, mode, most_calls in (("light", "queue", 1), ("accord", "everything", 3)):
        calls, shown_bytes, tally = [], {False: [], True: []}, Counter()
        for size, seed in itertools.product(sizes, range(seeds)):
            with sandbox() as box:
                run = Run(box, mode, size, seed, obedient=True)
                run.play()
                tally.update(run.score())
            for agent in run.agents:
                others = [other.task for other in run.agents if other is not agent]
                calls.append(agent.calls)
                shown_bytes[workshop.clashes(agent.task, others)].append(agent.bytes)
        quiet, loud = (
            f"{median(found):.0f} (most {max(found)}; {len(found)} agents)"
            for found in shown_bytes.values()
        )
        figures = (len(calls), median(calls), quiet, loud, tally["silent"], tally["gave up"])
        print(f"| {branch} | {' | '.join(map(str, figures))} |", flush=True)
        is_met &= median(calls) <= most_calls and not tally["silent"]
        is_met &= median(shown_bytes[False]) <= 300 and median(shown_bytes[True]) <= 2048
    return is_met


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 6, 16])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--seeds", type=int, default=4, help="how many for each size and mode")
    parser.add_argument("--chart", metavar="FILE.svg")
    parser.add_argument("--agent-cmd", metavar="CMD")
    parser.add_argument("--cost", action="store_true")
    options = parser.parse_args()
    if options.cost:
        return not cost(options.sizes, options.seeds)
    groups = {"all follow the protocol": {}, "a quarter ignore it": {}}
    for size, seed, mode in itertools.product(options.sizes, range(options.seeds), options.modes):
        with sandbox() as box:
            run, began = Run(box, mode, size, seed), time.monotonic()
            run.play_live(options.agent_cmd) if options.agent_cmd else run.play()
            run.tally["seconds"] = time.monotonic() - began
            tally = run.score()
        list(groups.values())[seed % 2].setdefault(mode, Counter()).update(tally)
        print(
            f"{size} agents, seed {seed}, {mode}: {shown(tally, bool(options.agent_cmd))}",
            file=sys.stderr,
        )

    for title, tallies in groups.items():
        columns = [shown(tally, bool(options.agent_cmd)) for tally in tallies.values()]
        print(f"\n| {title} | {' | '.join(tallies)} |\n|{'---|' * (len(tallies) + 1)}")
        for name, words in FIGURES.items():
            print(f"| {words} | {' | '.join(str(column[name]) for column in columns)} |")
    if options.chart:
        who = "Live agents" if options.agent_cmd else "Scripted agents"
        chart.write(options.chart, who, {name: FIGURES[name] for name in CHARTED}, groups)
    best = sum((tallies.get("everything", Counter()) for tallies in groups.values()), Counter())
    return any(best[name] for name in ("conflicts", "silent", "undone"))


if __name__ == "__main__":
    sys.exit(main())
