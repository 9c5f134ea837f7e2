"""Kill the worker at one step after another: python crash.py FOLDER PART PARTS.

FOLDER holds a team whose queue has entries and no worker. A step is a git process or an SQLite
statement. Prints one line of JSON for each kill: the state once the queue has recovered.
"""

import json
import os
import signal
import subprocess
import sys
import threading

from gitsem.git.run import Git
from gitsem.landing import worker
from gitsem.landing.model import Lane
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

folder, part, parts = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
project, saved = f"{folder}/team/project", f"{folder}/saved"


def work(die_at=None):
    """Run a worker in a child. True if it was killed."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == signal.SIGKILL
    steps = 0

    def step():
        nonlocal steps
        steps += 1
        if steps == die_at:
            os.killpg(0, signal.SIGKILL)

    def start(git, *args, original=Git.start):
        step()
        return original(git, *args)

    def run(db, sql, *values, original=Sidecar.run):
        # Dying before a read, or within a transaction, leaves what dying at the next step does.
        lasting = sql == "COMMIT" or not (
            db._db.in_transaction or sql.startswith(("SEL", "PRA", "BEG"))
        )
        if lasting and threading.current_thread() is threading.main_thread():
            step()
        return original(db, sql, *values)

    os.setpgid(0, 0)
    Git.start, Sidecar.run = start, run
    try:
        worker.work(Session(project), Lane.LAND)
    finally:
        os._exit(0)


def git(*args):
    return subprocess.check_output(["git", "-C", project, *args], text=True).split("\n")[:-1]


subprocess.run(["cp", "-a", f"{folder}/team", saved], check=True)
for number in range(1 + part, 10_000, parts):
    if not work(die_at=number):
        break
    work()
    db = Sidecar(f"{project}/.git/gitsem")
    state = {
        "step": number,
        "log": git("log", "--notes=gitsem/landings", "--format=%s|%T|%N", "main"),
        "status": git("status", "--short"),
        "queue": db.rows("SELECT branch, state FROM queue"),
        "leases": db.rows("SELECT scope FROM leases WHERE ending IS NULL"),
        "told": db.rows("SELECT agent, kind FROM notices WHERE kind IN ('landed', 'bounced')"),
        "locks": [
            name
            for parent, _, names in os.walk(f"{project}/.git")
            for name in names
            if name.endswith(".lock") and "/gitsem" not in parent[len(project) :]
        ],
    }
    db.close()
    print(json.dumps(state), flush=True)
    subprocess.run(f"rm -rf {folder}/team && cp -a {saved} {folder}/team", shell=True, check=True)
