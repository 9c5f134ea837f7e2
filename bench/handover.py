"""From a release until the waiter has the scope and the holder's commit: python bench/handover.py

The clock starts when `git claim --release` returns, and stops when the waiter's call has.
"""

import statistics
import subprocess
import sys
import time

from measure import file_name, medians, sandbox

LIMIT = 0.5


def main():
    scope, taken = file_name(0), []
    with sandbox() as box:
        repository = box.repository("project", 5000)
        holder, waiter = (box.worktree(repository, name) for name in ("ann", "bo"))
        time.sleep(1)
        for worktree in (holder, waiter):
            box.git(worktree, "status")  # git rereads files that are as new as the index
        box.git(holder, "claim", scope, "-m", "work")
        for turn in range(15):
            wait = ["git", "claim", scope, "-m", "work", "--wait"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            with subprocess.Popen(wait, cwd=waiter, env=box.env, **pipes) as process:
                process.stderr.readline()
                (holder / scope).write_text(f"turn = {turn}\n")
                box.git(holder, "commit", "-qam", f"Turn {turn}")
                box.git(holder, "claim", "--release")
                released = time.perf_counter()
                process.communicate()
            taken.append(time.perf_counter() - released)
            if process.returncode or (waiter / scope).read_text() != f"turn = {turn}\n":
                raise SystemExit("the waiter did not get the holder's work")
            holder, waiter = waiter, holder
        baseline = medians({"baseline": box.start_up}, 15)["baseline"]
    median = statistics.median(taken)
    print(f"median {median:.2f} s ({median / baseline:.1f}x the start-up baseline),", end=" ")
    print(f"worst {max(taken):.2f} s (limit {LIMIT} s)")
    return max(taken) > LIMIT


if __name__ == "__main__":
    sys.exit(main())
