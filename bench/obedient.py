"""What gitsem costs an agent that has read nothing: it works, commits and runs `git land`.

It runs another gitsem command only if a refusal shows it. It is never given a merge: in a conflict
it keeps its own side, which loses the other's work, so the way on is the override that it is shown.
"""

import json
import re

import workshop

_TRIES = 8
_GITSEM = ("git claim", "git plan", "git land", "git radar", "git sem")
CHANGELOG = "CHANGELOG.md"


class Obedient:
    def __init__(self, run, name, task):
        self.run, self.box, self.name, self.task = run, run.box, name, task
        accord = ["--accord"] if run.mode.plans else []
        self.path = run.box.folder / run.box.git(run.main, "sem", "start", name, *accord)
        self.test = f"tests/test_{name}.py"
        self.calls, self.bytes, self.gives_reasons = 0, 0, False

    def steps(self):
        greeting = self.hook("start")
        if 'git plan -m "GOAL"' in greeting:
            self.call(f"git plan -m {json.dumps(self.task.goal)}")
        self.gives_reasons = "Why: REASON" in greeting
        yield
        changelog = f"{(self.path / CHANGELOG).read_text()}- {self.task.goal}\n"
        files = {self.test: self.task.check, CHANGELOG: changelog}
        for name, content in (self.task.edits(self.path) | files).items():
            tool = {"tool_name": "Write", "tool_input": {"file_path": name, "content": content}}
            self.hook("before", tool)
            workshop.write(self.path, {name: content})
            self.hook("after", tool)
        yield
        self.commit(self.task.goal)
        for _ in range(_TRIES):
            yield
            landed, said = self.call("git land")
            if landed:
                return
            self.obey(said)
            if self.test in workshop.failing(self.box, self.path):
                break  # its own code needs another idea, which a script does not have
        self.run.tally["gave up"] += 1

    def hook(self, event, payload=None):
        stdin = json.dumps(payload or {}).encode()
        answer = self.box.run(self.path, "gitsem-hook", "claude", event, stdin=stdin).stdout
        fields = json.loads(answer or "{}").get("hookSpecificOutput", {})
        said = fields.get("additionalContext", "") + fields.get("permissionDecisionReason", "")
        self.bytes += len(said.encode())
        return said

    def call(self, command):
        """Git's own output counts only where gitsem has a word in it: on stderr."""
        done = self.box.run(self.path, "sh", "-c", command, ok=(0, 1, 3))
        is_gitsem = command.startswith(_GITSEM)
        said = done.stderr + done.stdout if is_gitsem else done.stderr
        self.calls += is_gitsem
        self.bytes += len(said)
        return not done.returncode, said.decode()

    def commit(self, subject):
        self.box.git(self.path, "add", "-A")
        why = " -m 'Why: it is my task'" if self.gives_reasons else ""
        done, said = self.call(f"git commit -qm {json.dumps(subject)}{why}")
        if not done:
            self.obey(said)

    def obey(self, refusal):
        for command in re.findall(r"(?m)^hint:   (.*)", refusal):
            if command.startswith(("git claim", "git plan", "git commit", "git rebase")):
                _, said = self.call(command)
                if "stopped inside the merge" in said:
                    self.keep_own_side()
            elif command.startswith("sh -c"):  # the gate, which fails for a reason of the code's
                self.make_tests_fit()

    def keep_own_side(self):
        for name in self.box.git(self.path, "diff", "--name-only", "--diff-filter=U").split():
            marked = (self.path / name).read_text()
            own = re.sub(r"(?ms)^<<<<<<<.*?\n(.*?)^=======.*?^>>>>>>>.*?\n", r"\1", marked)
            workshop.write(self.path, {name: own})
        self.delete_failing_tests()
        self.call("git add -A && git commit -q --no-edit")

    def make_tests_fit(self):
        if self.delete_failing_tests():
            self.commit("Make the tests pass")

    def delete_failing_tests(self):
        failing = [test for test in workshop.failing(self.box, self.path) if test != self.test]
        for test in failing:
            (self.path / test).unlink()
        return failing
