"""Time the radar and a landing with 80,000 commits of history against one, on the same tree.

Exits 1 if the long history is more than 1.2 times as slow. Linux only.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import statistics
import sys
import time

from measure import file_name, sandbox

FILES, AGENTS, MOST = 1000, 4, 1.2
_PR_SET_CHILD_SUBREAPER = 36


def configure(box, repository):
    (repository / ".gitsem.toml").write_text('[gate]\nrun = "true"\n[accord]\nrequire = []\n')
    box.git(repository, "add", ".gitsem.toml")
    box.git(repository, "commit", "-qm", "Configure")


class Project:
    """Two agents conflict in uncommitted work, and a third lands on a target that has moved."""

    def __init__(self, box, commits):
        self.box, self.round = box, 0
        self.main = box.repository(f"history{commits}", FILES, commits)
        configure(box, self.main)
        self.worktrees = [box.worktree(self.main, f"a{n}") for n in range(AGENTS)]
        self.work()
        self.land()  # makes the scratch tree

    def work(self):
        self.round += 1
        for worktree in self.worktrees[:2]:
            (worktree / file_name(0)).write_text(f"changed = '{worktree.name} {self.round}'\n")
        for place, file in ((self.worktrees[2], 100), (self.main, 200)):
            (place / file_name(file + self.round)).write_text("changed = True\n")
            self.box.git(place, "commit", "-qam", f"Change file {file + self.round}")

    def radar(self):
        report = json.loads(self.box.git(self.main, "radar", "--json", ok=(3,)))
        if [{c["a"], c["b"]} for c in report["conflicts"]] != [{"a0", "a1"}]:
            raise SystemExit(f"the radar is wrong: {report}")

    def land(self):
        land(self.box, self.worktrees[2])


def land(box, worktree):
    [landing] = json.loads(box.git(worktree, "land", "--json"))["landings"]
    if landing["state"] != "landed":
        raise SystemExit(f"it did not land: {landing}")


def cpu_so_far():
    """That of every process started from here, once the queue's detached worker has ended."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(subject):
    """Seconds by the clock, and seconds of CPU."""
    cpu, started = cpu_so_far(), time.perf_counter()
    subject()
    return time.perf_counter() - started, cpu_so_far() - cpu


def compare(box, commits, rounds):
    short, long = Project(box, 1), Project(box, commits)
    times = {(project, verb): [] for project in (short, long) for verb in ("radar", "land")}
    time.sleep(1.1)
    for project in (short, long):
        for worktree in (project.main, *project.worktrees):
            box.git(worktree, "status")  # git rereads files that are as new as the index
    for _ in range(rounds):
        for project in (short, long):
            project.work()
            times[project, "radar"].append(timed(project.radar))
            times[project, "land"].append(timed(project.land))
    ratios = []
    for verb in ("radar", "land"):
        for column, clock in enumerate(("wall", "CPU")):
            one, many = (
                statistics.median(row[column] for row in times[project, verb])
                for project in (short, long)
            )
            ratios.append(many / one)
            print(
                f"{verb:5} {clock:4}  1 commit {one * 1000:5.0f} ms, "
                f"{commits} commits {many * 1000:5.0f} ms: {many / one:.2f}x (limit {MOST}x)"
            )
    return max(ratios) <= MOST


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=80_000)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # the worker becomes our child
    with sandbox() as box:
        return 0 if compare(box, options.commits, options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
