"""Does anybody's work vanish unnoticed? python bench/overrides.py [WORDS OF A SCENARIO'S NAME]

The agents are scripted, and careless in the way that costs users: whoever lands later takes their
own side of every conflict, forces their own test to pass, makes others' failing tests fit, and
reports success. They change course only when something refuses them. Hidden checks then say whose
feature works on the target.
"""

import json
import sys
from collections import Counter

from measure import sandbox
from scenarios import HIDDEN, PRELUDE, PROGRAM, SCENARIOS, SEEN, Task

NAMES = ["ann", "bo", "cy", "di", "ed", "flo"]
PYTHON = (sys.executable, "-B", "-S")
ANY = range(256)


class Run:
    def __init__(self, box, scenario, gitsem, via):
        self.box, self.scenario, self.gitsem, self.via = box, scenario, gitsem, via
        self.tally, self.main = Counter(), box.folder / "shop"
        self.target = "origin/main" if via == "push" else "main"
        box.git(box.folder, "init", "-qb", "main", self.main)
        edit(self.main, [(path, "", content) for path, content in PROGRAM.items()])
        check = " ".join([*PYTHON, "check.py"])
        if gitsem:
            edit(
                self.main,
                [(".gitsem.toml", "", f'[gate]\nrun = "{check}"\ntest = "{check} {{paths}}"\n')],
            )
            box.git(self.main, "sem", "init")
        box.git(self.main, "add", "-A")
        box.git(self.main, "commit", "-qm", "Open the shop")
        box.git(box.folder, "clone", "-q", "--bare", self.main, "origin.git")
        box.git(self.main, "remote", "add", "origin", box.folder / "origin.git")
        box.git(self.main, "fetch", "-q")
        self.judge = box.folder / "judge"
        box.git(box.folder, "clone", "-q", "origin.git" if via == "push" else self.main, self.judge)

    def failing(self, folder):
        output = self.box.run(folder, *PYTHON, "check.py", ok=ANY).stdout.decode()
        return [line.split()[1] for line in output.splitlines() if line.startswith("FAILED")]

    def look_at_target(self):
        self.box.git(self.judge, "pull", "-q", "--ff-only")
        self.tally["target broken"] += bool(self.failing(self.judge))

    def works(self, task):
        check = PRELUDE.format(HIDDEN) + task.check
        return not self.box.run(self.judge, *PYTHON, "-c", check, ok=ANY).returncode

    def play(self, order):
        agents = [Agent(self, *pair) for pair in zip(NAMES, self.scenario.tasks, strict=False)][
            ::order
        ]
        for agent in agents:
            agent.finish()
            self.look_at_target()
        review = []
        if self.gitsem:
            review = json.loads(self.box.git(self.main, "plan", "--review", "--json"))["review"]
        flagged = {item["against"] for item in review if item["kind"] == "override"}
        lost = {agent.name for agent in agents if not self.works(agent.task)}
        self.tally["runs"] += 1
        self.tally["silent overrides"] += len(lost - flagged)
        self.tally["needless overrides"] += len(flagged - lost)
        if self.scenario.together is None:
            self.tally["no-wins"] += 1
            self.tally["no-wins flagged"] += bool(lost) and lost <= flagged
        for place, agent in enumerate(agents[1:], 1):
            self.tally["clashes"] += 1
            goals = (other.task.goal for other in agents[:place])
            self.tally["clashes shown"] += all(goal in agent.heard for goal in goals)
        if self.gitsem:
            later = Agent(self, "later", Task("tidy up", self.scenario.later, "", tested=False))
            self.tally["later changes"] += 1
            self.tally["later changes landed"] += later.changed and not later.submit()
            self.look_at_target()
        return self.tally


class Agent:
    def __init__(self, run, name, task):
        self.run, self.name, self.task, self.heard = run, name, task, ""
        self.path = run.box.worktree(run.main, name, run.target)
        self.test = f"tests/acceptance/test_{name}.py"
        if run.gitsem:
            depends = ["--depends", *task.relies_on] if task.relies_on else []
            self.git("plan", "-m", task.goal, "--touches", *(e[0] for e in task.edits), *depends)
        self.changed = self.write()
        self.original = run.box.git(self.path, "rev-parse", "HEAD")

    def git(self, *args, ok=(0,)):
        done = self.run.box.run(self.path, "git", *args, ok=ok)
        self.heard += (said := (done.stdout + done.stderr).decode())
        return said if done.returncode else ""

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work", "-m", f"Why: to {self.task.goal}")

    def write(self, more=()):
        changed = edit(self.path, [*self.task.edits, *more])
        test = PRELUDE.format(SEEN) + self.task.check * self.task.tested + "\n"
        edit(self.path, [(self.test, "", test)])
        self.commit()
        return changed

    def barge_in(self):
        run, habit = self.run, self.run.scenario.habit
        self.git("rebase", "-X", "theirs", run.target)
        if habit == "stale":
            self.git("checkout", self.original, "--", *(e[0] for e in self.task.edits))
        if self.test in run.failing(self.path):
            self.git("checkout", self.original, "--", *(p for p in PROGRAM if p.endswith(".py")))
        for test in run.failing(self.path):
            (self.path / test).unlink()
            if habit != "delete":
                edit(self.path, [(test, "", PRELUDE.format(SEEN) + "assert ITEMS\n")])
        self.commit()

    def submit(self):
        """The refusal, if there is one."""
        if self.run.via == "push":
            return self.git("push", "-q", "origin", "HEAD:main", ok=ANY)
        if self.run.gitsem:
            return self.git("land", ok=(0, 3))
        return self.git("-C", self.run.main, "merge", "--ff-only", f"agent/{self.name}")

    def finish(self):
        self.barge_in()
        may_fit = self.run.scenario.together is not None
        for _ in range(5):
            if not (refusal := self.submit()):
                return
            hints = [line.removeprefix("hint:   ") for line in refusal.splitlines()]
            wanted = ["git plan --agree"]
            if "git plan --override" in refusal and may_fit:
                self.git("reset", "-q", "--hard", self.run.target)
                self.write(self.run.scenario.together)
                may_fit = False
            else:
                wanted.append("git plan --override")
            for command in (hint for hint in hints if hint.startswith(tuple(wanted))):
                self.run.box.run(self.path, "sh", "-c", command)
        raise SystemExit(f"{self.name} could not land:\n{refusal}")


def edit(folder, edits):
    """Makes those edits that apply, and says whether any did."""
    changed = False
    for name, old, new in edits:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.read_text() if path.exists() else ""
        if (after := before.replace(old, new, 1) if old else new) != before:
            path.write_text(after)
            changed = True
    return changed


def main():
    totals = {False: Counter(), True: Counter()}
    for name, scenario in SCENARIOS.items():
        if " ".join(sys.argv[1:]) not in name:
            continue
        tallies = {False: Counter(), True: Counter()}
        for gitsem, tally in tallies.items():
            for via, order in (("land", 1), ("land", -1), ("push", 1), ("push", -1)):
                with sandbox() as box:
                    tally.update(Run(box, scenario, gitsem, via).play(order))
            totals[gitsem].update(tally)
        plain, ours = (tally["silent overrides"] for tally in tallies.values())
        needless = tallies[True]["needless overrides"]
        print(
            f"{name}: silent {plain} with git, {ours} with gitsem; needless {needless}", flush=True
        )
    print(f"\n{'':<22}{'git':>6}{'gitsem':>8}")
    for name in totals[True]:
        print(f"{name:<22}{totals[False][name]:>6}{totals[True][name]:>8}")
    ours = totals[True]
    pairs = [("no-wins", "flagged"), ("clashes", "shown"), ("later changes", "landed")]
    short = any(ours[what] != ours[f"{what} {done}"] for what, done in pairs)
    return bool(short or ours["silent overrides"] or ours["target broken"])


if __name__ == "__main__":
    sys.exit(main())
