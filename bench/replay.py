"""Replay a repository's merges as two uncommitted worktrees, and check the radar against git.

A merge is two-sided if it has two parents and neither contains the other.
The clone is only read. Exits 1 if any verdict or path differs from that of a real `git merge`.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import Sandbox, sandbox


class Case(NamedTuple):
    merge: str
    base: str
    ours: str
    theirs: str


class Verdict(NamedTuple):
    status: str
    paths: list[str]


class Stage:
    """A repository that borrows the clone's objects: two agents, and a place for real merges."""

    def __init__(self, box: Sandbox, clone: Path) -> None:
        self.box = box
        self.repository = box.folder / "stage.git"
        box.git(box.folder, "clone", "-q", "--bare", "--shared", clone, self.repository)
        self.tip = self.git("rev-parse", "HEAD")
        self.git("update-ref", "refs/heads/replay-target", self.tip)
        self.git("config", "gitsem.target", "replay-target")
        self.ours, self.theirs = box.folder / "ours", box.folder / "theirs"
        for path in (self.ours, self.theirs):
            self.git("worktree", "add", "-q", "--detach", path, self.tip)
        self.referee = box.folder / "referee"
        box.git(box.folder, "clone", "-q", "--shared", self.repository, self.referee)

    def git(self, *args: str | Path) -> str:
        return self.box.git(self.repository, *args)

    def cases(self, merges: int) -> Iterator[Case]:
        for line in self.git("rev-list", "--merges", "--parents", f"-{merges}", self.tip).split(
            "\n"
        ):
            if len(commits := line.split()) != 3:
                continue
            merge, ours, theirs = commits
            base = self.box.git(self.repository, "merge-base", ours, theirs, ok=(0, 1))
            if base not in ("", ours, theirs):
                yield Case(merge, base, ours, theirs)

    def set_up(self, case: Case) -> None:
        """The target at the base, and each parent's files as uncommitted changes to it."""
        self.git("update-ref", "refs/heads/replay-target", case.base)
        for path, commit in ((self.ours, case.ours), (self.theirs, case.theirs)):
            self._check_out(path, commit)
            # Only staging makes `git add -A` see a submodule, or a file that is ignored.
            ignored = self.box.git(path, "ls-files", "-z", "-ci", "--exclude-standard").split("\0")
            staged = [
                entry
                for entry in self.box.git(path, "ls-files", "-z", "--stage").split("\0")[:-1]
                if entry.startswith("160000") or entry.partition("\t")[2] in ignored
            ]
            self.box.git(path, "reset", "-q", case.base)
            entries = "".join(f"{entry}\0" for entry in staged).encode(errors="surrogateescape")
            self.box.git(path, "update-index", "--replace", "-z", "--index-info", stdin=entries)

    def _check_out(self, path: Path, commit: str) -> None:
        self.box.git(path, "checkout", "-qf", "--detach", commit)
        self.box.git(path, "clean", "-qffdx")

    def radar(self) -> Verdict:
        report = json.loads(self.box.git(self.ours, "radar", "--json", ok=(0, 3)))
        match report["conflicts"], report["skipped"]:
            case [], []:
                return Verdict("CLEAN", [])
            case [conflict], [] if {conflict["a"], conflict["b"]} == {"ours", "theirs"}:
                return Verdict(conflict["status"], sorted(conflict["paths"]))
        return Verdict(f"unexpected: {report}", [])

    def real_merge(self, case: Case) -> Verdict:
        """Both trees are put straight on the base, as uncommitted work has no other history."""
        git, here = self.box.git, self.referee
        ours, theirs = (
            git(here, "commit-tree", f"{commit}^{{tree}}", "-p", case.base, "-m", commit)
            for commit in (case.ours, case.theirs)
        )
        self._check_out(here, ours)
        done = self.box.run(here, "git", "merge", "--no-commit", "--no-ff", theirs, ok=(0, 1))
        unmerged = git(here, "ls-files", "-z", "--unmerged").split("\0")[:-1]
        git(here, "reset", "-q", "--hard")
        if done.returncode == 0:
            return Verdict("CLEAN", [])

        modes: dict[str, dict[str, str]] = {}
        for entry in unmerged:
            about, _, path = entry.partition("\t")
            mode, _, stage = about.split()
            modes.setdefault(re.sub(f"~(HEAD|{theirs})$", "", path), {})[stage] = mode
        said = (done.stdout + done.stderr).decode(errors="replace")
        structural = (
            set(re.findall(r"^CONFLICT \((.*?)\)", said, re.MULTILINE)) - {"content", "add/add"}
            or "Cannot merge binary files" in said
            or any(not mode.startswith("100") for m in modes.values() for mode in m.values())
            or any("1" not in m and m.get("2") != m.get("3") for m in modes.values())
        )
        status = "HEAVY" if len(modes) > 10 else "STRUCTURAL" if structural else "TEXTUAL"
        return Verdict(status, sorted(modes))


def check_radar(stage: Stage, case: Case, tally: Counter[str]) -> None:
    predicted, real = stage.radar(), stage.real_merge(case)
    tally[real.status] += 1
    tally["conflicted paths"] += len(real.paths)
    if predicted != real:
        tally["wrong"] += 1
        print(f"{case.merge}: the radar says {predicted}, git merge says {real}", flush=True)


# Each is called with the stage set up for a case. It counts what it sees, and errors as "wrong".
MEASUREMENTS = [check_radar]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--merges", type=int, default=700, help="how many of the newest to take")
    options = parser.parse_args()
    tally = Counter({"two-sided merges": 0, "wrong": 0})
    with sandbox() as box:
        stage = Stage(box, options.clone.resolve())
        for case in stage.cases(options.merges):
            tally["two-sided merges"] += 1
            stage.set_up(case)
            for measurement in MEASUREMENTS:
                measurement(stage, case, tally)
    for name, count in tally.items():
        print(f"{count:6} {name}")
    return 1 if tally["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
