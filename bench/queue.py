"""What batching gains, and what a landing costs: python bench/queue.py [--agents 64]

The agents call `git land` at the same moment, on a 5,000-file repository, each with one commit
in a file of its own. The clock runs until the last call has returned.
"""

import argparse
import subprocess
import sys
import time

from measure import file_name, medians, sandbox


def team(box, name, agents, gate, batch):
    repository = box.repository(name, 5000)
    runs = box.folder / f"{name}-runs"
    (repository / ".gitsem.toml").write_text(
        f'[gate]\nrun = "echo >> {runs}; {gate}"\n[land]\nbatch = {batch}\n[accord]\nrequire = []\n'
    )
    box.git(repository, "add", "-A")
    box.git(repository, "commit", "-qm", "Configure")
    worktrees = [box.worktree(repository, f"a{n}") for n in range(agents + 1)]
    for n, worktree in enumerate(worktrees):
        box.git(worktree, "claim", file_name(n * 50), "-m", f"task {n}")
        (worktree / file_name(n * 50)).write_text(f"changed = {n}\n")
        box.git(worktree, "commit", "-qam", f"Task {n}")
    box.git(worktrees.pop(), "land")  # makes the scratch tree, and leaves the rest to be rebased
    time.sleep(1)
    for worktree in (repository, *worktrees):
        box.git(worktree, "status")  # git rereads files that are as new as the index
    runs.write_text("")
    return repository, worktrees, runs


def all_at_once(box, name, agents, gate, batch):
    _, worktrees, runs = team(box, name, agents, gate, batch)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": box.env}
    started = time.perf_counter()
    callers = [subprocess.Popen(["git", "land"], cwd=worktree, **quiet) for worktree in worktrees]
    if {caller.wait() for caller in callers} != {0}:
        raise SystemExit("a landing failed")
    seconds = time.perf_counter() - started
    print(f"batch {batch:>2}: {seconds:6.1f} s, {len(runs.read_text())} gate runs", flush=True)
    return seconds


def own_cost(box, agents):
    """With a gate that takes no time, and one call that names all the branches."""
    repository, worktrees, _ = team(box, "own", agents, "true", 64)
    branches = [f"agent/a{n}" for n in range(len(worktrees))]
    before = medians({"baseline": box.start_up}, 15)["baseline"]
    each = medians({"land": lambda: box.git(repository, "land", *branches)}, 1)["land"] / agents
    baseline = (before + medians({"baseline": box.start_up}, 15)["baseline"]) / 2
    print(
        f"own cost: {each * 1000:.0f} ms a branch, {each / baseline:.1f}x the baseline (limit 10x)"
    )
    return each / baseline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=64)
    agents = parser.parse_args().agents
    with sandbox() as box:
        cost = own_cost(box, agents)
        batched = all_at_once(box, "batched", agents, "sleep 2", 64)
        gain = all_at_once(box, "single", agents, "sleep 2", 1) / batched
    print(f"batching is {gain:.1f}x faster (goal 8x)")
    return cost > 10 or gain < 8


if __name__ == "__main__":
    sys.exit(main())
