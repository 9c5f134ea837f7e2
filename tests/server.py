"""A real `git daemon` on loopback, and clones that share nothing but it."""

import os
import signal
import socket

from team import Agent, eventually

# As a stock host: branches and notes, and nothing else.
_STOCK = """#!/bin/sh
case $1 in refs/heads/*|refs/notes/*) ;; *) echo "no such refs here"; exit 1;; esac
[ "$1" = refs/heads/main ] && [ -e protected ] && echo "main is protected" && exit 1
exit 0
"""


class Server:
    def __init__(self, team):
        self.team, self.bare = team, Agent(team, team.folder / "origin.git")
        team.main.git("clone", "-q", "--bare", ".", self.bare.path)
        self.hook("update", _STOCK)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"git://127.0.0.1:{self._port}/origin.git"
        self.start()

    def hook(self, name, script):
        self.bare.write({f"hooks/{name}": script})
        (self.bare.path / "hooks" / name).chmod(0o755)

    def start(self):
        self._daemon = self.team.main.start(
            *("git", "daemon", "--listen=127.0.0.1", f"--port={self._port}", "--reuseaddr"),
            *(f"--base-path={self.team.folder}", "--export-all", "--enable=receive-pack"),
            "--log-destination=none",
        )
        eventually(lambda: self.team.main.run("git", "ls-remote", self.url).code == 0)

    def stop(self):
        os.killpg(self._daemon.pid, signal.SIGKILL)
        self._daemon.communicate()

    def clone(self, name, *options, folder=None):
        """An agent on the branch agent/NAME of a clone of its own."""
        path = self.team.folder / (folder or name)
        self.team.main.git("clone", "-q", self.url, path)
        agent = Agent(self.team, path)
        agent.git("switch", "-qc", f"agent/{name}")
        agent.git("sem", "init", "--remote", "origin", "--local", *(options or ["--no-hooks"]))
        return agent

    def clones(self, *names):
        return [self.clone(name) for name in names]

    def file(self, path, branch="main"):
        shown = self.bare.run("git", "show", f"{branch}:{path}")
        return shown.out if shown.code == 0 else None
