"""What the git hooks add to a commit, and how much they say: python bench/hooks.py

Six agents with plans work in the same two files of a 5,000-file repository. A commit with the
hooks takes turns with one without, here and in a twin repository that has 1,000 landings behind it.
"""

import itertools
import os
import sys

from measure import file_name, medians, sandbox

AGENTS, LANDINGS = 6, 1000
SHARED = [file_name(0), file_name(1)]


def project(box, name, landings):
    repository = box.repository(name, 5000)
    box.git(repository, "sem", "init", "--gate", "true")
    box.git(repository, "add", "-A")
    box.git(repository, "commit", "-qm", "Set up")
    for first in range(0, landings, 100):
        numbers = range(first, first + 100)
        stream = "".join(
            f"commit refs/heads/past/{n}\ncommitter P <p@example.invalid> now\ndata 5\nWork\n"
            f"from refs/heads/main\nM 100644 inline {file_name(100 + n)}\ndata 8\nv = {n:03}\n\n"
            for n in numbers
        )
        box.git(repository, "fast-import", "--quiet", "--date-format=now", stdin=stream.encode())
        branches = [f"past/{n}" for n in numbers]
        box.git(repository, "land", *branches)
        box.git(repository, "branch", "-qD", *branches)
    return repository


class Agent:
    """Counts every byte that git and gitsem show it."""

    def __init__(self, box, repository, number):
        self.box, self.number, self.shown, self.edits = box, number, 0, itertools.count()
        self.path = box.worktree(repository, f"agent{number}")
        test = self.path / "tests" / "acceptance" / f"agent{number}.sh"
        test.parent.mkdir(parents=True)
        test.write_text("true\n")
        box.git(self.path, "add", "-A")
        goal = f"add feature number {number} to the two shared modules, behind a setting"
        self.git("plan", "-m", goal, "--touches", *SHARED)

    def git(self, *args):
        done = self.box.run(self.path, "git", *args)
        self.shown += len(done.stdout + done.stderr)

    def commit(self, *options):
        edit = next(self.edits)
        for name in SHARED:
            lines = (self.path / name).read_text().splitlines(keepends=True)
            lines[self.number * 10] = f"feature_{self.number} = {edit}\n"
            (self.path / name).write_text("".join(lines))
        why = f"Why: step {edit} of feature {self.number} needs its own setting in both modules"
        self.git(*options, "commit", "-qam", f"Take step {edit}", "-m", why)


def main():
    off = [f"-c\0hook.{hook}.enabled=false" for hook in ("pre-commit", "commit-msg", "post-commit")]
    no_hooks = "\0".join([f"-c\0core.hooksPath={os.devnull}", *off]).split("\0")
    with sandbox() as box:
        teams = {}
        for name, landings in (("new", 0), ("old", LANDINGS)):
            repository = project(box, name, landings)
            teams[name] = [Agent(box, repository, n) for n in range(AGENTS)]
            for agent in teams[name] * 5:
                agent.commit()
        subjects = {"baseline": box.start_up}
        for name, (agent, *_) in teams.items():
            subjects[f"{name} plain"] = lambda agent=agent: agent.commit(*no_hooks)
            subjects[name] = agent.commit
        taken = medians(subjects, rounds=25)

        for agent in teams["new"]:
            for other in teams["new"]:
                if other is not agent:
                    words = "I only add my own line, and keep yours as it is"
                    agent.git("plan", "--agree", f"agent{other.number}", "-m", words)
        for agent in teams["new"]:
            agent.git("rebase", "-q", "main")
            agent.git("land")
        shown = max(agent.shown for agent in teams["new"])

    added = {name: taken[name] - taken[f"{name} plain"] for name in teams}
    ratio, growth = added["new"] / taken["baseline"], taken["old"] / taken["new"] - 1
    print(f"start-up baseline: {taken['baseline'] * 1000:.0f} ms")
    print(f"the hooks add {added['new'] * 1000:.0f} ms to a commit: {ratio:.1f}x (limit 8x)")
    print(f"after {LANDINGS} landings they add {added['old'] * 1000:.0f} ms;", end=" ")
    print(f"a commit costs {growth:+.0%} (limit 20%)")
    print(f"the most that an agent was shown, from plan to landing: {shown} bytes (limit 4096)")
    return ratio > 8 or growth > 0.2 or shown > 4096


if __name__ == "__main__":
    sys.exit(main())
