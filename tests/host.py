"""A git host: a bare remote that refuses pushes to main, and a clone that merges as GitHub does."""

import sys

from team import Agent

# A proc-receive hook, since only that can give each ref GitHub's own words.
_PROTECTED = rf"""#!{sys.executable} -IS
import os, sys

def receive():
    lines = []
    while size := int(sys.stdin.buffer.read(4), 16):
        lines.append(sys.stdin.buffer.read(size - 4).decode())
    return lines

def send(lines):
    print(*("%04x%s" % (len(line.encode()) + 4, line) for line in lines), "0000", sep="", end="")
    sys.stdout.flush()

atomic = "atomic" in receive()[0]
send(["version=1"])
refs = [command.split()[2] for command in receive()]
refused = "refs/heads/main" in refs and "IS_THE_HOST" not in os.environ
answers = []
for ref in refs:
    if refused and ref == "refs/heads/main":
        print("error: GH006: Protected branch update failed for " + ref + ".", file=sys.stderr)
        answers.append("ng " + ref + " protected branch hook declined")
    elif refused and atomic:
        answers.append("ng " + ref + " atomic transaction failed")
    else:
        answers += ["ok " + ref, "option fall-through"]
send(answers)
"""


class Host:
    def __init__(self, team, **tables):
        self.team, self.bare, self._proposals = (
            team,
            team.folder / "origin.git",
            team.folder / "prs",
        )
        heading = 'echo "$GITSEM_BRANCH -> $GITSEM_TARGET: $GITSEM_TITLE"'
        propose = f'{{ {heading}; cat; printf "\\f"; }} >> {self._proposals}'
        team.configure(
            **tables | {"land": {"via": "pr", "propose": propose} | tables.get("land", {})}
        )
        team.main.git("clone", "-q", "--bare", ".", self.bare)
        hook = self.bare / "hooks" / "proc-receive"
        hook.write_text(_PROTECTED)
        hook.chmod(0o755)
        team.main.git("--git-dir", self.bare, "config", "receive.procReceiveRefs", "refs")
        team.main.git("remote", "add", "origin", self.bare)
        team.main.git("fetch", "-q", "origin")
        self._clerk = self.clone("clerk").with_env(IS_THE_HOST="1", GIT_COMMITTER_NAME="Host")

    def clone(self, name, *options):
        self.team.main.git("clone", "-q", *options, f"file://{self.bare}", self.team.folder / name)
        return Agent(self.team, self.team.folder / name)

    def job(self, name, branch):
        """A checkout as CI makes it: all the history, no branch, no identity."""
        job = self.clone(name, "--no-checkout")
        job.sh(f"git checkout -q --detach origin/{branch} && git branch -qD main")
        return job.with_env(GIT_CONFIG_GLOBAL=str(self.team.folder / "no-config"))

    @property
    def proposals(self):
        return self._proposals.read_text().split("\f")[:-1] if self._proposals.exists() else []

    def commit(self, files, branch="main", message="A person's change"):
        clerk = self._clerk
        clerk.sh(f"git fetch -q && git checkout -q --detach origin/{branch}")
        clerk.commit(files, message)
        clerk.git("push", "-q", "origin", f"HEAD:{branch}")

    def merge(self, branch, how="squash", delete=True):
        """Nobody else has fetched afterwards."""
        steps = {
            "merge": f"git merge -q --no-ff --no-edit origin/{branch}",
            "squash": f"git merge -q --squash origin/{branch} && git commit -qm 'Squash {branch}'",
            "rebase": f"git checkout -q --detach origin/{branch} && "
            "git rebase -qf --no-keep-empty origin/main",
            "fast-forward": f"git merge -q --ff-only origin/{branch}",
        }
        self._clerk.sh(
            f"git fetch -qp && git checkout -q --detach origin/main && {steps[how]} && "
            f"git push -q origin HEAD:main {f':{branch}' * delete}"
        )
