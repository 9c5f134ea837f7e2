"""Help, completions, pipes and Ctrl-C, as git's own commands have them."""

import json
import os
import shutil
import subprocess

import needs
import pytest
from team import ROOT, SCRIPTS, Agent
from terminal import Terminal

from gitsem.cli import VERBS

pytestmark = pytest.mark.installed

SHARE = SCRIPTS.parent / "share"
GIT_COMPLETION = "/usr/share/bash-completion/completions/git"
TYPED = {
    "git claim --rele": "--release",
    "git sem install cod": "codex",
    "git land ag": "agent/ann",
}


@pytest.mark.thorough
@pytest.mark.needs("man")
def test_help_opens_a_man_page_also_where_the_installer_left_it_out(team):
    for verb in VERBS:
        assert f"git {verb} " in team.main.git(verb, "--help").partition("EXAMPLES")[2]

    (elsewhere := team.folder / "home/.local/bin").mkdir(parents=True)
    for name in ("git-sem", "git-claim"):
        (elsewhere / name).symlink_to(SCRIPTS / name)
    git = os.path.dirname(shutil.which("git"))
    me = team.main.with_env(PATH=f"{elsewhere}:{git}:/usr/bin:/bin")
    assert "git sem install man" in me.run("git", "sem", "doctor").out
    me.git("sem", "install", "man")
    assert "EXAMPLES" in me.git("claim", "--help")
    me.git("sem", "uninstall", "man")
    assert me.run("git", "claim", "--help").code != 0


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        (["bash", "--norc"], f'. {GIT_COMPLETION}; eval "$(git sem completion bash)"'),
        (["zsh", "-f"], f"fpath+={SHARE}/zsh/site-functions; autoload compinit; compinit -u -D"),
        (["zsh", "-f"], 'autoload compinit; compinit -u -D; eval "$(git sem completion zsh)"'),
    ],
    ids=["bash", "zsh by its path", "zsh by eval"],
)
def test_tab_completes_after_git(team, shell, setup):
    if not shutil.which(shell[0]) or not os.path.exists(GIT_COMPLETION):
        needs.missing(f"{shell[0]}, or git's completion for it, is not installed")
    team.main.git("branch", "agent/ann")
    terminal = Terminal(team.main, *shell)
    terminal.type(f"{setup}; echo re''ady\n")
    terminal.until("ready")
    for typed, completed in TYPED.items():
        terminal.type(f"{typed}\t")
        terminal.until(completed)
        terminal.type("\x15")


@pytest.mark.needs("fish")
def test_tab_completes_in_fish(team):
    team.main.git("branch", "agent/ann")
    asked = "; ".join(f"complete -C '{typed}'" for typed in TYPED)
    offered = team.main.run("fish", "-c", f"git sem completion fish | source; {asked}").out
    assert [line.split("\t")[0] for line in offered.splitlines()] == list(TYPED.values())


@pytest.mark.parametrize("argv", ["claim -h", "sem status", "radar --json", "radar --watch"])
def test_a_closed_pipe_prints_nothing(team, argv):
    reader, writer = os.pipe()
    os.close(reader)
    options = {"cwd": team.main.path, "env": team.env, "stderr": subprocess.PIPE, "timeout": 60}
    assert subprocess.run(["git", *argv.split()], stdout=writer, **options).stderr == b""
    os.close(writer)


@pytest.mark.needs("pre-commit")
def test_the_hooks_work_from_pre_commits_manifest(team):
    manifest = ROOT / ".pre-commit-hooks.yaml"
    team.main.git("init", "-q", source := team.folder / "source")
    # The same entries, without building an environment for them.
    tip = Agent(team, source).commit(
        {manifest.name: manifest.read_text().replace("python", "system")}
    )
    stages = ["pre-commit", "commit-msg", "post-commit", "pre-push"]
    hooks = [{"id": f"gitsem-{stage}"} for stage in stages]
    settings = {"repos": [{"repo": str(source), "rev": tip, "hooks": hooks}]}
    team.main.write({".pre-commit-config.yaml": json.dumps(settings)})
    team.configure(gate={"run": "false"}, accord={"require": ["why"]})
    team.main.git("clone", "-q", "--bare", ".", team.folder / "origin.git")
    team.main.git("remote", "add", "origin", team.folder / "origin.git")
    team.main.succeed("pre-commit", "install", *(f"-t{stage}" for stage in stages))
    ann, bo = team.agents("ann", "bo")
    bo.claim("api.py")

    assert "held by bo" in ann.try_commit({"api.py": "v2"}).err
    assert "`Why:` line" in ann.try_commit({}).err
    bo.release()
    ann.commit({}, "Work\n\nWhy: to see")
    pushed = ann.run("git", "push", "origin", "HEAD:main")
    assert pushed.code == 1 and "push refused (gate)" in pushed.out
