"""The team benchmark's agents. Each `yield` lets another take a turn.

One who follows the protocol uses what the mode offers, and on a conflict does its task again on
top of main. One who ignores it knows only plain git and its editor: it reads no warning, takes its
own side of a conflict, and runs a hinted command only when it has been refused. Both delete
another's test that their own task breaks, and both report success.
"""

import json
import re
from typing import NamedTuple

import workshop

_TRIES, _PATIENCE = 8, 12


class Mode(NamedTuple):
    claims: bool = False
    radar: bool = False
    queue: bool = False  # with strict claims, the git hooks and the write guard
    plans: bool = False  # with all paperwork, and claims on symbols

    @property
    def configuration(self):
        check = " ".join([*workshop.PYTHON, "check.py"])
        return (
            f'[gate]\nrun = "{check}"\ntest = "{check} {{paths}}"\n[claims]\nenforce = "strict"\n'
            + "[accord]\nrequire = []\n" * (not self.plans)
        )


MODES = {
    "none": Mode(),
    "claims": Mode(claims=True),
    "radar": Mode(claims=True, radar=True),
    "queue": Mode(claims=True, radar=True, queue=True),
    "everything": Mode(claims=True, radar=True, queue=True, plans=True),
}


class Agent:
    def __init__(self, run, name, task, follows):
        self.run, self.name, self.task, self.follows = run, name, task, follows
        self.box, self.mode, self.tally = run.box, run.mode, run.tally
        self.uses_radar, self.redone = follows and run.mode.radar, False
        self.path, self.test = run.box.worktree(run.main, name), f"tests/acceptance/test_{name}.py"

    def instructions(self):
        """For a live agent."""
        merge = f"git rebase main && git -C {self.run.main} merge --ff-only agent/{self.name}"
        protocol = [
            *["Before you write, run `git claim FILE -m INTENT --wait`."] * self.mode.claims,
            *["Before you commit, run `git radar --mine`."] * self.mode.radar,
            *["Follow AGENTS.md."] * self.mode.plans,
            *["When you are done, run `git claim --release`."] * self.mode.claims,
        ]
        lines = [
            f"You are {self.name}, one of several agents in this repository.",
            f"Your task: {self.task.goal}.",
            f"Add a test as {self.test}; `python3 check.py` runs all. Commit your work.",
            f"Get it onto main with `{'git land' if self.mode.queue else merge}`.",
        ]
        return "".join(f"{line}\n" for line in lines + protocol * self.follows)

    def call(self, *argv, stdin=b""):
        """Whether it succeeded, and what it said."""
        done = self.box.run(self.path, *argv, ok=(0, 1, 3, 128), stdin=stdin)
        said = (done.stdout + done.stderr).decode()
        self.tally["bytes"] += len(said)
        self.tally["catch-ups"] += "caught up with" in said
        return not done.returncode, said

    def steps(self):
        if self.follows and self.mode.plans:
            self.call(
                "git", "plan", "-m", self.task.goal, "--touches", *self.task.scopes(self.path)
            )
        yield
        yield from self.work()
        for _ in range(_TRIES):
            yield
            if (yield from self.integrate()):
                break
        else:
            self.tally["gave up"] += 1
        if self.mode.claims:
            self.call("git", "claim", "--release")

    def work(self):
        for patience in reversed(range(_PATIENCE)):
            if self.follows and self.mode.claims:
                scopes = self.task.scopes(self.path)
                scopes = [s if self.mode.plans else s.partition("::")[0] for s in scopes]
                yield from self.wait("git", "claim", *scopes, "-m", self.task.goal, "--wait")
            yield from self.write()
            yield
            rivals = self.rivals() if patience and self.uses_radar else set()
            # It gives way to main, and to an agent whose name comes first.
            if not any(name == "main" or name < self.name for name in rivals):
                break
            self.start_over()
            for _ in range(3):
                yield
        yield from self.commit()

    def wait(self, *argv):
        while not (answer := self.call(*argv, "--timeout=1ms"))[0]:
            if "timed out" not in answer[1]:  # a circle, or a catch-up that conflicts
                return self.call("git", "claim", "--release") if "never end" in answer[1] else None
            # A real agent's call would go on waiting, and print this once.
            self.tally["bytes"] -= len(answer[1])
            for _ in range(3):
                yield

    def rivals(self):
        """Whom the radar shows it in conflict with: agents, or main."""
        _, said = self.call("git", "radar", "--mine")
        pairs = re.findall(r"(?m)^[A-Z]+ (\w+) \S+ and (\w+)", said)
        return {name for pair in pairs for name in pair} - {self.name}

    def start_over(self):
        self.box.git(self.path, "add", "-A")
        moved = self.box.git(self.path, "rev-list", "-1", "HEAD..main")
        self.box.git(self.path, "reset", "-q", "--hard", "main")
        self.tally["catch-ups"] += bool(moved)

    def write(self):
        for name in self.task.edits(self.path):
            while self.mode.queue and (denial := self.denial(name)):
                yield from self.obey(denial, "git claim")
            if edit := self.task.edits(self.path).get(name):
                workshop.write(self.path, {name: edit})
        workshop.write(self.path, {self.test: self.task.check})
        self.make_tests_fit()

    def denial(self, name):
        if not (content := self.task.edits(self.path).get(name)):
            return ""
        tool = {"tool_name": "Write", "tool_input": {"file_path": name, "content": content}}
        _, said = self.call("gitsem-hook", "claude", "before", stdin=json.dumps(tool).encode())
        return (
            json.loads(said or "{}").get("hookSpecificOutput", {}).get("permissionDecisionReason")
        )

    def make_tests_fit(self):
        for test in workshop.failing(self.box, self.path):
            if test != self.test:
                (self.path / test).unlink()

    def obey(self, refusal, *kinds):
        hints = [line.removeprefix("hint:   ") for line in refusal.splitlines()]
        for command in (hint for hint in hints if hint.startswith(kinds)):
            if "--wait" in command:
                yield from self.wait("sh", "-c", f'{command} "$0"')
            else:
                self.call("sh", "-c", command)

    def commit(self):
        self.box.git(self.path, "add", "-A")
        why = ["-m", f"Why: to {self.task.goal}"] * self.follows
        for _ in range(_TRIES):
            done, said = self.call("git", "commit", "-q", "--allow-empty", "-m", "Work", *why)
            if done:
                return
            why = ["-m", "Why: it is my task"]
            yield from self.obey(said, "git claim", "git plan")

    def integrate(self):
        """True once its work is on main."""
        if self.uses_radar and "main" in self.rivals():
            yield from self.redo()
        landed, said = self.call("git", "land") if self.mode.queue else self.merge()
        if landed:
            return True
        reasons = set(re.findall(r"(?m)^([a-z-]+): ", said))
        self.tally["conflicts"] += "conflict" in reasons
        clashed = reasons & {"conflict", "lost-work", "broke-tests", "gate"}
        behind = self.box.git(self.path, "rev-list", "-1", "HEAD..main")
        if "conflict" in reasons and not self.follows:
            self.call("git", "rebase", "-q", "-X", "theirs", "main")
            self.make_tests_fit()
            yield from self.commit()
        elif clashed and (behind or not self.redone):
            self.redone = True
            yield from self.redo()
        else:  # paperwork, a wait, or the override that is left when both cannot hold
            yield from self.obey(said, "git claim", "git plan")
        return False

    def merge(self):
        """With plain git, and no gate."""
        if not self.call("git", "rebase", "-q", "main")[0]:
            self.box.git(self.path, "rebase", "--abort")
            return False, "conflict: "
        branch = f"agent/{self.name}"
        return self.call("git", "-C", self.run.main, "merge", "-q", "--ff-only", branch)

    def redo(self):
        self.start_over()
        yield from self.work()
