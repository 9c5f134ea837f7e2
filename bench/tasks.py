"""Measure the lead's commands.

tasks.py [CLONE]       start against `git worktree add`, and status and report against one
                       `git status` in each worktree, with 64 tasks and 1,000 landings; on a
                       clone of that project, or 5,000 files
"""

import argparse
import itertools
import json
import re
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from measure import in_ms, medians, sandbox, within

TASKS, LANDINGS, MOST_FOR_START, MOST_FLOORS = 64, 1000, 1.5, 1.5
BATCH = 50  # landings, of which one goes through the queue
NOTES = "refs/notes/gitsem/landings"


def project(box):
    main = box.repository("project", 5000)
    (main / ".gitsem.toml").write_text('[gate]\nrun = "true"\n[land]\nsettle = true\n')
    box.git(main, "sem", "init")
    box.git(main, "add", "-Af", ".gitsem.toml", "AGENTS.md")
    box.git(main, "commit", "-qm", "Set up gitsem")
    return main


def fast_import(box, main, stream):
    """The objects stay loose, as those of landings do."""
    loose = ("-c", "fastimport.unpackLimit=1000000")
    box.git(main, *loose, "fast-import", "--quiet", stdin="".join(stream).encode())


def commit(ref, message, parent, files):
    """For fast-import. With no parent, it follows the stream's last commit on that ref."""
    lines = [f"commit {ref}", f"committer B <b@example.invalid> {int(time.time())} +0000"]
    lines += [f"data {len(message)}", message, *([f"from {parent}"] if parent else [])]
    for path, content in files.items():
        lines += [f"M 100644 inline {path}", f"data {len(content)}", content]
    return "\n".join(lines) + "\n"


def new_file(ref, number, parent):
    return commit(ref, f"Add {number:05}", parent, {f"done/{number:05}.txt": "x\n"})


def land_many(box, main, numbers):
    """A landing of one new file for each number.

    The first is real. The others are copies of all that it leaves, since a thousand real ones take
    minutes: a rebased commit, its note, and its rows in the sidecar.
    """
    fork, branches = box.git(main, "rev-parse", "HEAD"), [f"done/{x:05}" for x in numbers]
    fast_import(box, main, [new_file(f"refs/heads/done/{x:05}", x, fork) for x in numbers])
    sources = box.git(main, "rev-parse", *branches).split()
    box.git(main, "land", branches[0])

    parents = ["main^0"] + [None] * (len(numbers) - 2)
    copies = zip(numbers[1:], parents, strict=True)
    fast_import(box, main, [new_file("refs/heads/copies", x, parent) for x, parent in copies])
    commits = box.git(main, "rev-list", "--reverse", f"{fork}..copies").split()
    note, notes = box.git(main, "notes", "--ref", NOTES, "show", commits[0]), {}
    with closing(sqlite3.connect(main / ".git/gitsem/state.db")) as db, db:
        rows = rows_about(db, branches[0])
        for number, source, base, tip in zip(
            numbers[1:], sources[1:], commits[:-1], commits[1:], strict=True
        ):
            # The first is not rebased, so only its place tells its source from its commit.
            swaps = {
                f'"source": "{sources[0]}': f'"source": "{source}',
                commits[0]: tip,
                fork: base,
                f"done/{numbers[0]:05}": f"done/{number:05}",
                f"Add {numbers[0]:05}": f"Add {number:05}",
            }
            notes[f"{tip[:2]}/{tip[2:]}"] = swapped(note, swaps) + "\n"
            for table, row in rows:
                copy = {name: swapped(value, swaps) for name, value in row.items() if name != "id"}
                if "source" in copy:
                    copy["source"] = source
                columns, slots = ", ".join(copy), ", ".join("?" * len(copy))
                db.execute(f"INSERT INTO {table} ({columns}) VALUES ({slots})", [*copy.values()])
    fast_import(box, main, [commit(NOTES, "Record a landing", f"{NOTES}^0", notes)])
    box.git(main, "merge", "-q", "--ff-only", "copies")
    box.git(main, "branch", "-qD", "copies", *branches)


def rows_about(db, branch):
    """Of the tables that grow with each landing."""
    db.row_factory = sqlite3.Row
    return [
        (table, dict(row))
        for table, column in (("queue", "branch"), ("audit", "detail"), ("starts", "work"))
        for row in db.execute(f"SELECT * FROM {table} WHERE instr({column}, ?)", [branch])
    ]


def swapped(value, swaps):
    if not isinstance(value, str):
        return value
    return re.sub("|".join(swaps), lambda found: swaps[found[0]], value)


def timings(box):
    main = project(box)
    for batch in range(LANDINGS // BATCH):  # the tasks begin at many points of that history
        land_many(box, main, range(batch * BATCH, (batch + 1) * BATCH))
        for number in range(batch, TASKS, LANDINGS // BATCH):
            path = Path(box.git(main, "sem", "start", f"task{number}", "-m", f"do {number}"))
            (path / f"task{number}.txt").write_text("work\n")
            if number % 2:
                box.git(path, "add", "-A")
                box.git(path, "commit", "-qm", "Work")
    known = json.loads(box.git(main, "sem", "report", "--json"))
    if len(known["landed"]) != LANDINGS or len(known["working"] + known["stuck"]) != TASKS:
        raise SystemExit("the report does not have every landing and every task")
    listed = box.git(main, "worktree", "list", "--porcelain").splitlines()
    worktrees = [x[9:] for x in listed if x.startswith("worktree ") and "gitsem-scratch" not in x]
    box.let_age(*worktrees)
    reading = medians(
        {
            "status": lambda: box.git(main, "sem", "status"),
            "report": lambda: box.git(main, "sem", "report"),
            "floor": lambda: [box.git(path, "status") for path in worktrees],
        },
        5,
    )
    names = (f"new{number}" for number in itertools.count())

    def add_worktree():
        name = next(names)
        box.git(main, "worktree", "add", "-qb", name, box.folder / name)

    starting = medians(
        {
            "add": add_worktree,
            "start": lambda: box.git(main, "sem", "start", next(names), "-m", "x"),
        },
        9,
    )
    kept = [within("start", starting["start"] / starting["add"], MOST_FOR_START, in_ms(starting))]
    for verb in ("status", "report"):
        kept.append(within(verb, reading[verb] / reading["floor"], MOST_FLOORS, in_ms(reading)))
    return all(kept)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", nargs="?", type=lambda typed: Path(typed).resolve())
    args = parser.parse_args()
    with sandbox(args.clone) as box:
        return 0 if timings(box) else 1


if __name__ == "__main__":
    sys.exit(main())
