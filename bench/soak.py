"""16 agents land 500 times while workers are killed and a person commits: python bench/soak.py

Four gates run at once, and every task adds an entry at the top of one changelog, for the rules to
settle. It ends by checking that nothing was lost, nothing landed twice or untested, and git is
sound.
"""

import argparse
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

from measure import sandbox

CHANGELOG, HEADING = "CHANGELOG.md", "# Changes\n\n## Unreleased\n\n"


class Soak:
    def __init__(self, box, agents, landings, seed):
        self.box, self.seed, self.left = box, seed, iter(range(landings))
        self.tally, self.reported, self.by_hand, self.faults = Counter(), [], [], []
        self.callers, self.done = set(), threading.Event()
        self.repository = box.repository("project", 200)
        self.gated = box.folder / "gated"
        record = "echo $(git rev-parse HEAD^{tree}) $GITSEM_SLOT"
        gate = f"test ! -e bad && sleep 0.1 && {record} >> {self.gated}"
        land = "[land]\njobs = 4\nsettle = true\n"
        settings = f'[gate]\nrun = "{gate}"\n{land}[accord]\nrequire = []\n'
        (self.repository / CHANGELOG).write_text(f"{HEADING}- Start\n")
        (self.repository / ".gitsem.toml").write_text(settings)
        box.git(self.repository, "add", "-A")
        box.git(self.repository, "commit", "-qm", "Configure")
        self.start = box.git(self.repository, "rev-parse", "HEAD")
        (self.repository / "unsaved").write_text("a person's work\n")
        self.worktrees = [box.worktree(self.repository, f"a{n}") for n in range(agents)]

    def land(self, worktree):
        """Until there is a verdict on the branch itself, as an agent would."""
        while True:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": self.box.env}
            process = subprocess.Popen(["git-land", "--json"], cwd=worktree, **pipes)
            self.callers.add(process)
            output, _ = process.communicate()
            self.callers.discard(process)
            answer = json.loads(output) if process.returncode >= 0 else {"reason": "killed"}
            if answer.get("reason") not in ("killed", "checkout"):
                return answer
            self.tally[f"tried again: {answer['reason']}"] += 1

    def agent(self, worktree):
        box, chance = self.box, random.Random(f"{self.seed} {worktree.name}")
        for number in self.left:
            box.git(worktree, "claim", "--catch-up")
            box.git(worktree, "claim", f"task{number}", "-m", f"task {number}")
            names = [f"task{number}"]
            is_red = chance.random() < 0.05
            if is_red:
                names.append("bad")
            older = (worktree / CHANGELOG).read_text().removeprefix(HEADING)
            (worktree / CHANGELOG).write_text(f"{HEADING}- Add task{number}\n{older}")
            for name in names:
                (worktree / name).write_text(f"{number}\n")
                box.git(worktree, "add", name, CHANGELOG)
                box.git(worktree, "commit", "-qm", f"Add {name}")
            if is_red:
                if (answer := self.land(worktree)).get("reason") != "gate":
                    self.faults.append(f"a red branch got {answer}")
                self.tally["red branches bounced"] += 1
                box.git(worktree, "reset", "-q", "--hard", "HEAD~")
            if (answer := self.land(worktree))["ok"]:
                self.reported.append(f"task{number}")
                self.tally["settled"] += any(x["settled"] for x in answer["landings"])
            else:
                self.faults.append(f"task {number} got {answer}")

    def person(self):
        chance = random.Random(self.seed)
        while not self.done.wait(chance.uniform(4, 16)):
            name = f"person{len(self.by_hand)}"
            (self.repository / name).write_text("by hand\n")
            for command in (("add", name), ("commit", "-qm", f"Add {name}", name)):
                while self.box.run(self.repository, "git", *command, ok=range(256)).returncode:
                    time.sleep(0.2)  # the queue holds git's lock
            self.by_hand.append(name)

    def killer(self):
        chance = random.Random(self.seed + 1)
        while not self.done.wait(chance.uniform(1, 12)):
            listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pgid=,args="], text=True)
            ours = f"gitsem.landing.worker {self.repository}/"
            for group in {int(line.split()[0]) for line in listing.splitlines() if ours in line}:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
                    self.tally["workers killed"] += 1
            if callers := list(self.callers):
                chance.choice(callers).kill()
                self.tally["callers killed"] += 1

    def guarded(self, job, *args):
        try:
            job(*args)
        except (Exception, SystemExit) as error:
            self.faults.append(repr(error))

    def compare(self, what, found, reported):
        if found != reported:
            extra, missing = list(found - reported), list(reported - found)
            self.faults.append(f"against the reports, {what} has {extra} and lacks {missing}")

    def check(self):
        def git(*args):
            return self.box.git(self.repository, *args)

        fields = git("log", "-z", "--notes=gitsem/landings", "--format=%s|%N", f"{self.start}..")
        log = [field.split("|", 1) for field in fields.split("\0") if field]
        added = Counter(subject.removeprefix("Add ") for subject, _ in log)
        self.compare("the target", added, Counter(self.reported + self.by_hand))
        if missing := set(added) - set(git("ls-tree", "--name-only", "HEAD").split()):
            self.faults.append(f"lost from the tree: {missing}")
        self.faults += [f"no note on {s}" for s, note in log if "task" in s and not note]
        entries = Counter(re.findall(r"(?m)^- Add (.*)$", git("show", f"HEAD:{CHANGELOG}")))
        self.compare("the changelog", entries, Counter(self.reported))
        passed, slots = zip(*map(str.split, self.gated.read_text().splitlines()), strict=True)
        for move in git("log", "-g", "--format=%T %gs", "main").splitlines():
            if "gitsem" in move and move.split()[0] not in passed:
                self.faults.append(f"an untested tree landed: {move}")
        if (status := git("status", "--short")) != "?? unsaved":
            self.faults.append(f"the checkout is not as its owner left it: {status}")
        git("fsck", "--strict", "--no-dangling")
        if not self.tally["workers killed"]:
            self.faults.append("no worker was killed, so recovery was not tested: land more")
        if len(set(slots)) < 2 or not self.tally["settled"]:
            self.faults.append("no gates ran side by side, or nothing was settled: land more")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=16)
    parser.add_argument("--landings", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with sandbox() as box:
        soak, started = Soak(box, options.agents, options.landings, options.seed), time.monotonic()
        jobs = [(soak.person,), (soak.killer,), *((soak.agent, w) for w in soak.worktrees)]
        threads = [threading.Thread(target=soak.guarded, args=job) for job in jobs]
        for thread in threads:
            thread.start()
        for thread in threads[2:]:
            thread.join()
        soak.done.set()
        for thread in threads[:2]:
            thread.join()
        soak.check()
    counts = {"landed": len(soak.reported), "commits by a person": len(soak.by_hand)} | soak.tally
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    print(f"{time.monotonic() - started:.0f} s;", "\n".join(soak.faults) or "no fault")
    return bool(soak.faults)


if __name__ == "__main__":
    sys.exit(main())
