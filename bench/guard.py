"""What agents' hooks cost, as a ratio to the start-up baseline: python bench/guard.py

Each hook is run as Claude Code runs it: the command in the installed settings, through sh.
"""

import itertools
import json
import statistics
import sys
import time

from measure import file_name, sandbox

LIMIT = 1.3
ROUNDS = 201
SLOW_ROUNDS = 41


def hook(box, worktree, event, tool, arguments, says=b""):
    settings = json.loads((worktree / ".claude/settings.json").read_text())
    command = settings["hooks"][event][0]["hooks"][0]["command"]

    def run():
        fields = {"cwd": str(worktree), "tool_name": tool, "tool_input": arguments()}
        out = box.run(worktree, "sh", "-c", command, stdin=json.dumps(fields).encode()).stdout
        assert says in out if says else not out, out

    return run


def compare(box, subjects, rounds):
    """Prints each subject's times. Returns the ratios of their medians to the baseline's."""
    times = {name: [] for name in ("baseline", *subjects)}
    for _ in range(rounds):
        for name, subject in ({"baseline": box.start_up} | subjects).items():
            started = time.perf_counter()
            subject()
            times[name].append((time.perf_counter() - started) * 1000)
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    tails = {name: statistics.quantiles(taken, n=20)[-1] for name, taken in times.items()}
    for name in times:
        print(
            f"  {name:<22}"
            f"median {medians[name]:6.1f} ms {medians[name] / medians['baseline']:5.2f}x   "
            f"p95 {tails[name]:6.1f} ms {tails[name] / tails['baseline']:5.2f}x"
        )
    return [medians[name] / medians["baseline"] for name in subjects]


def measure(box, claims):
    repository = box.repository(f"project{claims}", 5000)
    (repository / ".gitsem.toml").write_text(
        '[gate]\nrun = "true"\n[claims]\nenforce = "strict"\n[hot]\ndb = ["db/"]\n'
    )
    box.git(repository, "sem", "install", "claude")
    box.git(repository, "add", "-A")
    box.git(repository, "commit", "-qm", "Configure")
    me, *others = [box.worktree(repository, f"a{n}") for n in range(11)]
    for n, other in enumerate(others):
        box.git(other, "claim", *map(file_name, range(100 + n, 100 + claims, 10)), "-m", "work")
    assert len(json.loads(box.git(me, "claim", "--json"))["claims"]) == claims
    box.git(me, "claim", file_name(1), "db/", "-m", "work")
    edits = itertools.count()

    def naming(path):
        return lambda: {"file_path": str(me / path), "content": "value = 1\n" * 200}

    def editing():
        (me / file_name(1)).write_text(f"value = {next(edits)}\n")
        return naming(file_name(1))()

    print(f"{claims:,} claims of others; 5,000 files, 11 worktrees")
    allowed = {
        "guard, free file": hook(box, me, "PreToolUse", "Write", naming(file_name(0))),
        "guard, own claim": hook(box, me, "PreToolUse", "Write", naming(file_name(1))),
        "guard, own hot class": hook(box, me, "PreToolUse", "Write", naming("db/1.sql")),
    }
    ratios = compare(box, allowed, ROUNDS)
    denial = hook(box, me, "PreToolUse", "Write", naming(file_name(100)), b"held by a1")
    compare(box, {"guard, denying": denial}, SLOW_ROUNDS)
    afterwards = {
        "after a write": hook(box, me, "PostToolUse", "Write", editing),
        "after a shell command": hook(box, me, "PostToolUse", "Bash", lambda: {"command": "ls"}),
    }
    compare(box, afterwards, SLOW_ROUNDS)
    assert not (repository / ".git/gitsem/guard/faults.log").exists()
    return ratios


def main():
    with sandbox() as box:
        worst = max(ratio for claims in (10, 10_000) for ratio in measure(box, claims))
    print(f"the guard's slowest median on an allowed write: {worst:.2f}x (limit {LIMIT}x)")
    return worst > LIMIT


if __name__ == "__main__":
    sys.exit(main())
