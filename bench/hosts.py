"""Many clones and one `git daemon`, with faults: python bench/hosts.py [--seconds 180]

8 clones with 4 agents each claim, commit, leave notes and land, while the server is killed and
restarted and clients are killed. A checker then reads what the server and the agents recorded,
and must then find each fault that is planted in a copy of that.
Before that, on a quiet remote: what a claim costs, and how many fit in a second.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

from hosts_checker import CLAIMS, PLANTED, faults, missed_faults
from measure import file_name, medians, sandbox

CLONES, AGENTS, FILES = 8, 4, 24
# Runs while the refs of one push are locked.
_RECORDER = "#!/bin/sh\n[ $1 = prepared ] && echo $(date +%s) $(cat) >> pushes\nexit 0\n"


class Host:
    def __init__(self, box, name):
        self.box, self.name, self.bare = box, name, box.folder / f"{name}.git"
        seed = box.repository(f"{name}-seed", 500)
        (seed / ".gitsem.toml").write_text('[gate]\nrun = "true"\n[accord]\nrequire = []\n')
        box.git(seed, "add", "-A")
        box.git(seed, "commit", "-qm", "Configure")
        box.git(seed, "clone", "-q", "--bare", ".", self.bare)
        self.git("config", "core.logAllRefUpdates", "always")
        self.first_tip = self.git("rev-parse", "main")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"git://127.0.0.1:{self.port}/{name}.git"
        self.start()

    def git(self, *args, **options):
        return self.box.git(self.bare, *args, **options)

    def start(self):
        listen = ("--listen=127.0.0.1", f"--port={self.port}", "--reuseaddr", "--export-all")
        serve = (f"--base-path={self.box.folder}", "--enable=receive-pack", "--max-connections=0")
        self.daemon = subprocess.Popen(
            ["git", "daemon", *listen, *serve, "--log-destination=none"],
            env=self.box.env,
            start_new_session=True,
        )
        while self.box.run(self.bare, "git", "ls-remote", self.url, ok=(0, 128)).returncode:
            time.sleep(0.05)

    def stop(self):
        os.killpg(self.daemon.pid, signal.SIGTERM)
        self.daemon.wait()

    def clone(self, name, *options):
        path = self.box.folder / f"{self.name}-{name}"
        self.box.git(self.box.folder, "clone", "-q", self.url, path)
        self.box.git(path, "sem", "init", "--local", "--no-hooks", *options)
        return path


def speed(box, host):
    alone, bare = host.clone("alone"), host.clone("bare")
    clones = [host.clone(f"c{n}", "--remote=origin") for n in range(CLONES)]
    numbers, granted = itertools.count(), []

    def claim(clone, times=1):
        for _ in range(times):
            box.git(clone, "claim", f"new/{next(numbers)}", "-m", "work")
            granted.append(clone)

    def commit():
        box.git(bare, "notes", "add", "-f", "-m", str(next(numbers)))

    def fetch_and_push():
        box.git(bare, "fetch", "-q")
        box.git(bare, "push", "-q", "origin", "refs/notes/commits")

    subjects = {"local": lambda: claim(alone), "git": fetch_and_push}
    taken = medians(subjects | {"shared": lambda: claim(clones[0])}, 31, commit)
    limit = taken["local"] + 2 * taken["git"]
    print(", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in taken.items()))
    print(f"an uncontended claim takes {taken['shared'] / limit:.2f} of local + 2 x git (limit 1)")
    for racers in (1, CLONES):
        began = time.monotonic()
        granted.clear()
        threads = [threading.Thread(target=claim, args=(c, 64 // racers)) for c in clones[:racers]]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        rate = len(granted) / (time.monotonic() - began)
        print(f"{racers} claiming without pause: {rate:.1f} claims a second", flush=True)
    return taken["shared"] <= limit


class Agent(threading.Thread):
    def __init__(self, box, path, name, names, until):
        super().__init__()
        self.box, self.path, self.name, self.names, self.until = box, path, name, names, until
        self.random, self.tally = random.Random(name), Counter()
        self.held, self.notes, self.landed = [], [], []

    def verb(self, *args):
        """Its JSON; nothing if it was killed, as one in twelve is."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": self.box.env}
        argv = ["git", *args, "--json"]
        with subprocess.Popen(argv, cwd=self.path, start_new_session=True, **pipes) as process:
            if self.random.random() < 1 / 12:
                time.sleep(self.random.random() * 2)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            out, _ = process.communicate()
        answer = json.loads(out) if process.returncode >= 0 else {"reason": "killed"}
        self.tally[f"{args[0]}: {answer.get('reason', 'ok')}"] += 1
        if process.returncode in (1, 2):
            self.tally[f"fault: {answer['message']}"] += 1
        return answer

    def run(self):
        for turn in itertools.takewhile(lambda _: time.time() < self.until, itertools.count()):
            time.sleep(self.random.random() * 10)
            scope, careless = file_name(self.random.randrange(FILES)), self.random.random() < 0.3
            ttl = "2s" if careless else "2m"
            if not (answer := self.verb("claim", scope, "-m", "work", "--ttl", ttl)).get("ok"):
                continue
            began, words = time.time(), f"{self.name} {turn}"
            self.box.git(self.path, "reset", "-q", "--hard", "origin/main")
            with open(self.path / scope, "a") as file:
                file.write(f"# {words}\n")
            self.box.git(self.path, "commit", "-qam", words)
            if self.verb("plan", "--note", self.random.choice(self.names), "-m", words).get("ok"):
                self.notes.append(words)
            time.sleep(8 * careless)  # past the end of its lease
            [lease] = answer["claims"]
            # The remote may have an expiry that is earlier by a tenth of the TTL.
            ends = lease["expires"] - (0.2 if careless else 12)
            self.held.append((scope, began, min(time.time(), ends), self.name))
            while (answer := self.verb("land")).get("reason") in ("killed", "offline"):
                time.sleep(1)
            self.landed += [words] * answer["ok"]
            self.box.git(self.path, "reset", "-q", "--hard", "origin/main")
            while self.verb("claim", "--release").get("reason") == "killed":
                pass


def disturb(box, host, until):
    chance, tally = random.Random(0), Counter()
    while time.time() + 15 < until:
        time.sleep(chance.uniform(8, 15))
        if chance.random() < 0.5:
            host.stop()
            time.sleep(2)
            host.start()
            tally["server restarts"] += 1
        else:
            pattern = f"gitsem.landing.worker {box.folder}/{host.name}-c{chance.randrange(CLONES)}/"
            killed = subprocess.run(["pkill", "-9", "-f", pattern]).returncode == 0
            tally["workers killed"] += killed
    return tally


def stress(box, host, seconds):
    (hook := host.bare / "hooks" / "reference-transaction").write_text(_RECORDER)
    hook.chmod(0o755)
    clones = [host.clone(f"c{n}", "--remote=origin") for n in range(CLONES)]
    paths = {
        name: box.worktree(clone, name, "refs/heads/main")
        for n, clone in enumerate(clones)
        for name in (f"a{n}{k}" for k in range(AGENTS))
    }
    for clone in clones:
        box.git(clone, "sem", "status")
    until = time.time() + seconds
    agents = [Agent(box, path, name, list(paths), until) for name, path in paths.items()]
    for agent in agents:
        agent.start()
    tally = disturb(box, host, until)
    for agent in agents:
        agent.join()
        tally += agent.tally
    for clone in clones:
        box.git(clone, "sem", "status")  # what was written while offline
    print("\n".join(f"{count:6} {what}" for what, count in sorted(tally.items())))
    found = [*faults(host, agents), *(what for what in tally if what.startswith("fault"))]
    print("\n".join(found) or "no conflicting leases, no fenced landing, no lost note")
    versions = len(host.git("rev-list", "--walk-reflogs", CLAIMS).split())
    landed, notes = sum(len(x.landed) for x in agents), sum(len(x.notes) for x in agents)
    print(f"checked {versions} versions of the claims, {landed} landings, {notes} notes")
    missed = [] if found else list(missed_faults(host, agents))
    if not found:
        print("\n".join(missed) or f"the checker finds all {len(PLANTED)} planted faults")
    return not found and not missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=180, help="how long the faults go on")
    parser.add_argument("--only", choices=["speed", "stress"])
    options, met = parser.parse_args(), []
    runs = {"speed": speed, "stress": lambda box, host: stress(box, host, options.seconds)}
    with sandbox() as box:
        for name in [options.only] if options.only else runs:
            host = Host(box, name)
            try:
                met.append(runs[name](box, host))
            finally:
                host.stop()
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
