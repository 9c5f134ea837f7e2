"""What `git claim` costs, as a ratio to the start-up baseline: python bench/claim.py"""

import itertools
import sys

from measure import file_name, medians, sandbox

LIMIT = 3.5


def main():
    with sandbox() as box:
        repository = box.repository("project", 5000)
        (repository / ".gitsem.toml").write_text('[gate]\nrun = "true"\n[hot]\ndb = ["db/"]\n')
        box.git(repository, "sem", "init")
        box.git(repository, "add", "-A")
        box.git(repository, "commit", "-qm", "Configure")
        worktrees = [box.worktree(repository, f"a{n}") for n in range(16)]
        for n, worktree in enumerate(worktrees):
            box.git(worktree, "claim", *(file_name(n * 10 + k) for k in range(10)), "-m", "work")
        fresh, me = map(file_name, itertools.count(1000)), worktrees[0]
        taken = medians(
            {
                "baseline": box.start_up,
                "grant": lambda: box.git(me, "claim", next(fresh), "-m", "work"),
                "refusal": lambda: box.git(me, "claim", file_name(20), "-m", "work", ok=[3]),
                "check": lambda: box.git(me, "claim", "--check", file_name(999)),
            },
            rounds=41,
        )
    baseline = taken.pop("baseline")
    print(f"start-up baseline: {baseline * 1000:.1f} ms; 5,000 files, 16 worktrees")
    for name, seconds in taken.items():
        print(f"{name:<8} {seconds * 1000:6.1f} ms  {seconds / baseline:.2f}x (limit {LIMIT}x)")
    return max(taken.values()) > LIMIT * baseline


if __name__ == "__main__":
    sys.exit(main())
