"""What agents' hooks cost, as a ratio to the start-up baseline: python bench/guard.py [symbols]

Each hook is run as Claude Code runs it: the command in the installed settings, through sh.
"""

import itertools
import json
import re
import statistics
import sys
import time

from measure import file_name, sandbox, within

LIMIT = 1.3
BOTH_LIMIT = 2
SYMBOL_LIMIT = 4
ROUNDS = 201
SLOW_ROUNDS = 41
SHELL_COMMANDS = {  # only the last writes a file
    "plain": "git status --short",
    "pipeline": "cd src && pytest -q -k 'not slow' 2>&1 | sed -n '1,40p'",
    "long message": "git commit -m \"$(cat <<'EOF'\n" + "a -> b, as it's used\n" * 40 + 'EOF\n)"',
    "free file": "cat > new.py <<'EOF'\n" + "value = 1\n" * 200 + "EOF",
}

_PYTHON = "def fN(a):\n    b = g(a)\n    if b:\n        return a + N + b\n    return b\n\n"
_BRACES = " {\n    b = g(a);\n    if (b) {\n        return a + N + b;\n    }\n    return b;\n}\n"
SOURCES = {  # the file, a function, and how many
    "a.py": ("BODY", _PYTHON, 50),
    "large.py": ("BODY", _PYTHON, 500),
    "a.js": ("BODY", "function fN(a)" + _BRACES, 50),
    "a.ts": ("BODY", "function fN(a: number)" + _BRACES, 50),
    "a.go": ("package a\nBODY", "func fN(a int) int" + _BRACES, 50),
    "a.rs": ("BODY", "fn fN(a: u8) -> u8" + _BRACES, 50),
    "A.java": ("class A {\nBODY}\n", "int fN(int a)" + _BRACES, 50),
    "a.c": ("BODY", "int fN(int a)" + _BRACES, 50),
    "a.cpp": ("BODY", "int fN(int a)" + _BRACES, 50),
    "a.rb": ("BODY", "def fN(a)\n  b = g(a)\n  return a + N + b if b\n  b\nend\n\n", 50),
    "A.cs": ("class A {\nBODY}\n", "int fN(int a)" + _BRACES, 50),
}


def hook(box, worktree, event, tool, arguments, says=b""):
    settings = json.loads((worktree / ".claude/settings.json").read_text())
    [group] = [x for x in settings["hooks"][event] if re.search(x["matcher"], tool)]
    command = group["hooks"][0]["command"]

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

    def creating():
        (me / (name := f"new{next(edits)}.py")).write_text("value = 1\n")
        return naming(name)()

    print(f"{claims:,} claims of others; 5,000 files, 11 worktrees")
    allowed = {
        "guard, free file": hook(box, me, "PreToolUse", "Write", naming(file_name(0))),
        "guard, own claim": hook(box, me, "PreToolUse", "Write", naming(file_name(1))),
        "guard, own hot class": hook(box, me, "PreToolUse", "Write", naming("db/1.sql")),
    }
    shell = {
        f"shell, {name}": hook(box, me, "PreToolUse", "Bash", lambda x=command: {"command": x})
        for name, command in SHELL_COMMANDS.items()
    }
    ratios = compare(box, allowed | shell, ROUNDS)
    free_file, others = ratios[0], ratios[len(allowed) : -1]
    print(f"  a command that writes nothing costs {max(others) / free_file:.2f} of a free file's")
    ratios, is_shell_slower = ratios[: len(allowed)], max(others) > free_file
    before, after = allowed["guard, own claim"], hook(box, me, "PostToolUse", "Write", editing)
    [both] = compare(box, {"both, own claim": lambda: (before(), after())}, ROUNDS)
    both_held = within("  both hooks around a write", both, BOTH_LIMIT, "to a claimed file")
    denial = hook(box, me, "PreToolUse", "Write", naming(file_name(100)), b"held by a1")
    compare(box, {"guard, denying": denial}, SLOW_ROUNDS)
    afterwards = {
        "after a first write": hook(box, me, "PostToolUse", "Write", creating),
        "after a shell command": hook(box, me, "PostToolUse", "Bash", lambda: {"command": "ls"}),
    }
    compare(box, afterwards, SLOW_ROUNDS)
    assert not (repository / ".git/gitsem/guard/faults.log").exists()
    return max(ratios), is_shell_slower or not both_held


def with_symbols(box):
    """Each call is an edit that was never seen before, in a file where another holds a symbol."""
    repository = box.repository("symbols", 5000)
    for name, (frame, function, count) in SOURCES.items():
        functions = "".join(function.replace("N", str(n)) for n in range(count))
        (repository / name).write_text(frame.replace("BODY", functions))
    (repository / ".gitsem.toml").write_text('[claims]\nenforce = "strict"\n')
    box.git(repository, "sem", "install", "claude")
    box.git(repository, "add", "-A")
    box.git(repository, "commit", "-qm", "Configure")
    me, other = box.worktree(repository, "me"), box.worktree(repository, "other")
    held = [f"{name}::{'A.' * ('class' in SOURCES[name][0])}f0" for name in SOURCES]
    assert not box.run(other, "git", "claim", *held, "-m", "work").stderr
    edits = itertools.count(1000)

    def editing(name, old, new):
        change = {"file_path": str(me / name), "old_string": old}
        return lambda: change | {"new_string": new.replace("N", str(next(edits)))}

    def adding(name):
        function = SOURCES[name][1]
        return editing(name, last := function.replace("N", "7"), last + function)

    print("another agent holds a symbol of the file; 50 functions, or 500 in large.py")
    print(" an edit inside another function")
    inside = {x: hook(box, me, "PreToolUse", "Edit", editing(x, "+ 7 +", "+ N +")) for x in SOURCES}
    ratios = compare(box, inside, SLOW_ROUNDS)
    print(" a new function")
    new = {name: hook(box, me, "PreToolUse", "Edit", adding(name)) for name in SOURCES}
    ratios += compare(box, new, SLOW_ROUNDS)
    denial = hook(
        box, me, "PreToolUse", "Edit", editing("a.py", "+ 0 +", "+ N +"), b"held by other"
    )
    compare(box, {"a.py, denying": denial}, SLOW_ROUNDS)
    assert not (repository / ".git/gitsem/guard/faults.log").exists()
    worst = max(ratios)
    print(f"the slowest median on an allowed write among symbols: {worst:.2f}x", end=" ")
    print(f"(limit {SYMBOL_LIMIT}x)")
    return worst


def main():
    with sandbox() as box:
        over = with_symbols(box) > SYMBOL_LIMIT
        if sys.argv[1:] == ["symbols"]:
            return over
        results = [measure(box, claims) for claims in (10, 10_000)]
    worst = max(ratio for ratio, _ in results)
    print(f"the guard's slowest median on an allowed write: {worst:.2f}x (limit {LIMIT}x)")
    return over or worst > LIMIT or any(has_missed for _, has_missed in results)


if __name__ == "__main__":
    sys.exit(main())
