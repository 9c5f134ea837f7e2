"""A git host: a bare remote that refuses pushes to main, and a clone that merges as hosts do."""

from team import Agent

_PROTECTED = """#!/bin/sh
grep -q ' refs/heads/main$' && [ -z "$IS_THE_HOST" ] && echo 'main is protected' && exit 1
exit 0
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
        hook = self.bare / "hooks" / "pre-receive"
        hook.write_text(_PROTECTED)
        hook.chmod(0o755)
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
        return job.with_env(GIT_CONFIG_GLOBAL="/dev/null")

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
            "rebase": f"git checkout -q --detach origin/{branch} && git rebase -qf origin/main",
            "fast-forward": f"git merge -q --ff-only origin/{branch}",
        }
        done = self._clerk.sh(
            f"git fetch -qp && git checkout -q --detach origin/main && {steps[how]} && "
            f"git push -q origin HEAD:main {f':{branch}' * delete}"
        )
        assert done.code == 0, done
