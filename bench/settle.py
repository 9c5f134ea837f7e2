"""Measure the rules that settle conflicts: how often, how rightly, and at what cost.

  settle.py pairs CLONE    land neighbouring commits of a real project as concurrent branches
  settle.py merges CLONE   apply the rules to the project's real conflicted merges
  settle.py time           a landing with ten conflicted files, against one with none

With --show, each result that differs from what was published is printed as a patch.
"""

import argparse
import difflib
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

from measure import medians, sandbox
from neighbours import pairs

from gitsem.config import Config
from gitsem.git.merge import Merge, merge_many
from gitsem.git.run import Git
from gitsem.settle import merges

CONFIG = '[gate]\nrun = "true"\n[land]\nsettle = true\n[accord]\nrequire = []\n'
LEAST_LANDED, LEAST_RIGHT, MOST_MILLISECONDS = 0.85, 0.97, 300


def commit(box, worktree, files, message):
    for path, content in files.items():
        (worktree / path).parent.mkdir(parents=True, exist_ok=True)
        (worktree / path).write_bytes(content)
    box.git(worktree, "add", "-Af")
    box.git(worktree, "commit", "-qm", message)


def land_pair(box, pair):
    """The files that land, or the reason for the bounce. Only files that both change take part."""
    main = box.folder / pair.commit[:12]
    box.git(box.folder, "init", "-qb", "main", main)
    commit(box, main, pair.base | {".gitsem.toml": CONFIG.encode()}, "Base")
    worktrees = [box.worktree(main, name) for name in ("first", "second")]
    for worktree, files in zip(worktrees, (pair.first, pair.second), strict=True):
        commit(box, worktree, files, worktree.name)
    reply = json.loads(box.git(main, "land", "agent/first", "agent/second", "--json", ok=(0, 3)))
    landed = {path: (main / path).read_bytes() for path in pair.published}
    for folder in worktrees:
        shutil.rmtree(folder)
    return landed if reply["ok"] else reply["reason"]


def same_lines(one, other):
    return sorted(one.splitlines()) == sorted(other.splitlines())


def show_difference(commit_id, path, published, ours):
    sides = (os.fsdecode(content).splitlines(keepends=True) for content in (published, ours))
    sys.stdout.writelines(difflib.unified_diff(*sides, f"{commit_id[:10]}:{path}", "settled"))


def measure_pairs(clone, show):
    counts, bounces = Counter(), Counter()
    with sandbox() as box:
        for pair in pairs(clone):
            counts["pairs"] += 1
            landed = land_pair(box, pair)
            if isinstance(landed, str):
                bounces[landed] += 1
                if show:
                    print(f"bounced ({landed}): {pair.commit[:10]} {' '.join(pair.conflicted)}")
                continue
            differing = [x for x in landed if not same_lines(landed[x], pair.published[x])]
            counts["landed"] += 1
            if not differing:
                counts["right"] += 1
            if landed == pair.published:
                counts["identical"] += 1
            for path in differing if show else ():
                show_difference(pair.commit, path, pair.published[path], landed[path])
    landed, right = counts["landed"] / counts["pairs"], counts["right"] / counts["landed"]
    print(f"{counts['pairs']} pairs that git cannot merge; bounces: {dict(bounces)}")
    print(f"{counts['landed']} land unaided ({landed:.1%}; at least {LEAST_LANDED:.0%})")
    print(f"{counts['right']} hold the published lines ({right:.1%}; at least {LEAST_RIGHT:.0%})")
    print(f"{counts['identical']} also have them in the published order")
    return landed >= LEAST_LANDED and right >= LEAST_RIGHT


def measure_merges(clone, show):
    counts = Counter()
    with sandbox() as box:
        copy = box.folder / "copy"
        box.git(box.folder, "clone", "-q", "--bare", "--shared", clone, copy)
        git = Git(str(copy), box.env)
        listed = git.text("rev-list", "--parents", "--min-parents=2", "--max-parents=2", "HEAD")
        rows = [line.split() for line in listed.splitlines()]
        for (commit_id, *_), merged in zip(
            rows, merge_many(git, [x[1:] for x in rows]), strict=True
        ):
            if not isinstance(merged, Merge) or merged.clean:
                continue
            results = merges.judge(git, merged, Config(land_settle=True))
            settled = {path: x.content for path, x in results.items() if not x.unsettled}
            counts.update({"merges": 1, "files": len(merged.paths), "settled": len(settled)})
            if merged.without(settled).clean:
                counts["whole"] += 1
            for path, content in settled.items():
                [published] = git.blobs([f"{commit_id}:{path}"])
                if not same_lines(content, published or b""):
                    counts["differing"] += 1
                    if show:
                        show_difference(commit_id, path, published or b"", content)
    print(f"{counts['merges']} conflicted merges, of which {counts['whole']} are settled whole")
    print(f"{counts['files']} conflicted files, of which {counts['settled']} are settled")
    print(f"{counts['differing']} of those differ in their lines from the published resolution")
    return True


def modules(added):
    """Ten files of 400 lines. Each import in `added` stands at the same place in all of them."""
    body = "".join(f"\n\ndef function_{n}(a, b):\n    return a * {n} + b\n" for n in range(100))
    return {f"module{n}.py": f"import a\n{added}{body}".encode() for n in range(10)}


class Project:
    """A branch changes ten files that the target has changed too, with a conflict or without."""

    def __init__(self, box, name, *, conflicts):
        self.box, self.conflicts, self.round = box, conflicts, 0
        self.main = box.folder / name
        box.git(box.folder, "init", "-qb", "main", self.main)
        commit(box, self.main, modules("") | {".gitsem.toml": CONFIG.encode()}, "Base")
        self.branch = box.worktree(self.main, "branch")

    def work(self):
        self.round += 1
        for worktree, side in ((self.main, "main"), (self.branch, "branch")):
            files = {}
            for path in modules(""):
                old, line = (worktree / path).read_bytes(), f"import {side}{self.round}\n".encode()
                files[path] = line + old if self.conflicts or side == "main" else old + line
            commit(self.box, worktree, files, f"{side} {self.round}")

    def land(self):
        [landing] = json.loads(self.box.git(self.branch, "land", "--json"))["landings"]
        if len(landing["settled"]) != (10 if self.conflicts else 0):
            raise SystemExit(f"wrong result: {landing}")


def measure_time():
    with sandbox() as box:
        clean = Project(box, "clean", conflicts=False)
        conflicted = Project(box, "conflicted", conflicts=True)
        taken = medians(
            {"clean": clean.land, "conflicted": conflicted.land},
            rounds=15,
            before_round=lambda: (clean.work(), conflicted.work()),
        )
    added = (taken["conflicted"] - taken["clean"]) * 1000
    print(f"no conflict: {taken['clean'] * 1000:.0f} ms")
    print(f"ten conflicted files: {taken['conflicted'] / taken['clean']:.2f} times that")
    print(f"settling adds {added:.0f} ms (at most {MOST_MILLISECONDS})")
    return added <= MOST_MILLISECONDS


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["pairs", "merges", "time"])
    parser.add_argument("clone", nargs="?", type=Path)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    if args.what == "time":
        return measure_time()
    if args.clone is None:
        parser.error(f"{args.what} needs a clone")
    measure = measure_pairs if args.what == "pairs" else measure_merges
    return measure(args.clone.resolve(), args.show)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
