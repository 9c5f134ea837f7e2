"""Killing a gitsem command at each of its steps in turn."""

import itertools
import shutil
import subprocess

# A step is the start of a git process, or a change to the file system.
_KILLED_AT_A_STEP = """
import os, signal, sys
from gitsem.git.run import Git
from gitsem.main import main

steps = 0

def counted(function):
    def call(*args, **options):
        global steps
        steps += 1
        if steps == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*args, **options)
    return call

READING = {"rev-parse", "rev-list", "config", "cat-file", "log", "show-ref", "for-each-ref",
           "merge-base", "ls-files", "status", "version", "diff-tree", "check-ref-format"}
start = Git.start
Git.start = lambda git, *args: (start if args[0] in READING else counted(start))(git, *args)
for name in ("rename", "replace", "unlink", "rmdir"):
    setattr(os, name, counted(getattr(os, name)))
main(sys.argv[2], sys.argv[3:])
print("finished")
"""


def at_each_step(agent, *argv, every=1):
    """Yields after each kill of `git ARGV`, then puts the team's folder back as it was."""
    folder = agent.team.folder
    saved = folder.with_name(f"{folder.name}-saved")
    subprocess.run(["cp", "-a", folder, saved], check=True)
    for step in itertools.count(1, every):
        if "finished" in agent.python(_KILLED_AT_A_STEP, step, *argv).out:
            assert step > 3
            return
        yield step
        shutil.rmtree(folder)
        subprocess.run(["cp", "-a", saved, folder], check=True)
