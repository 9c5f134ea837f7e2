"""gitsem beside four peers from PyPI: python bench/peers.py [--environments FOLDER] [--files N]

Each peer is installed into a virtual environment of its own, and runs on scratch repositories
with a throwaway HOME and no model client on its PATH. Subjects take turns. Times are medians,
with their ratios to the start-up baseline. Exits 1 if a peer had to be left out.
"""

import argparse
import itertools
import json
import re
import shutil
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from measure import Sandbox, file_name, medians, sandbox
from peer_tools import (
    AgentLease,
    AgentSync,
    Cafecito,
    CafecitoFull,
    GitsemClaims,
    GitsemQueue,
    Mergetrain,
    require,
)

VERSIONS = {
    "claude-agent-sync": "0.4.0",
    "agent-lease-mcp": "0.2.0",
    "mergetrain": "3.7.1",
    "cafecito": "0.19.0",
}
MODEL_CLIENTS = ("claude", "codex", "gemini", "pi")
PROGRAMS = ("git", "sh", "env", "cat", "dirname", "basename", "grep", "sed", "uname", "ps")
CLAIM_ROUNDS, LANDING_ROUNDS = 11, 3
TOGETHER, SUITE_SECONDS = 4, 1


def install(name, folder):
    """Only pip sees the caller's environment, and with wheels alone it runs no peer's code."""
    if not any(folder.glob(f"lib/*/site-packages/{name.replace('-', '_')}-{VERSIONS[name]}.*")):
        pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q")
        for argv in (
            (sys.executable, "-m", "venv", "--without-pip", folder),
            (*pip, "--only-binary", ":all:", f"{name}=={VERSIONS[name]}"),
        ):
            done = subprocess.run(argv, capture_output=True, text=True)
            require(done.returncode == 0, f"not installed: {done.stderr[-300:]}")
    return folder / "bin"


@contextmanager
def tripwire():
    """Yields the URL of a stand-in for model APIs and proxies. Any call to it fails the run."""
    callers = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *call: callers.append(call)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
    require(not callers, "a subject tried to reach the network")


def confine(folder, scripts, url):
    """A sandbox whose PATH holds one tool's scripts and a few programs."""
    for part in ("bin", "tmp"):
        (folder / part).mkdir(parents=True)
    for program in filter(None, map(shutil.which, PROGRAMS)):
        (folder / "bin" / Path(program).name).symlink_to(Path(program).absolute())
    box = Sandbox(folder)
    box.env |= dict.fromkeys(("ANTHROPIC_BASE_URL", "http_proxy", "https_proxy"), url) | {
        "PATH": f"{scripts}:{folder / 'bin'}",
        "TMPDIR": str(folder / "tmp"),
        "GIT_ALLOW_PROTOCOL": "file",
        "ANTHROPIC_API_KEY": "dummy",
    }
    return box


def sandboxes(box, environments, url):
    """One for gitsem, and one for each peer that can run here."""
    git = box.git(box.folder, "--version")
    print(f"{git}; Python {sys.version.split()[0]}")
    old_git = tuple(map(int, re.findall(r"\d+", git)[:2])) < (2, 40)
    boxes = {"gitsem": confine(box.folder / "gitsem", Path(sys.executable).parent, url)}
    for name, version in VERSIONS.items():
        try:
            require(name != "cafecito" or not old_git, "it needs git 2.40 or later on PATH")
            own = confine(box.folder / name, install(name, environments / name), url)
            for client in MODEL_CLIENTS:
                require(not shutil.which(client, path=own.env["PATH"]), f"{client} is on its PATH")
        except SystemExit as reason:
            print(f"{name} {version}: left out: {reason}", flush=True)
        else:
            print(f"{name} {version}", flush=True)
            boxes[name] = own
    return boxes


def row(title, cells):
    print(f"{title:<34}" + "".join(f"{cell:>21}" for cell in cells), flush=True)


def race(box, title, subjects, rounds, before_round=None):
    """Prints one row of times. A subject that is None has no such call."""
    present = {n: subject for n, subject in enumerate(subjects) if subject}
    taken = medians({"baseline": box.start_up} | present, rounds, before_round)
    baseline = taken["baseline"]
    cells = {n: f"{taken[n] * 1000:.1f} ms {taken[n] / baseline:6.2f}x" for n in present}
    row(title, [*(cells.get(n, "-") for n in range(len(subjects))), f"{baseline * 1000:.1f} ms"])


def compare_claims(box, tools):
    print("\n5,000 files; 8 agents hold 10 each")
    row("", [*(tool.name for tool in tools), "baseline"])
    fresh, granted = map(file_name, itertools.count(1000)), []

    def claim(tool, call):
        granted.append((tool, next(fresh)))
        call(granted[-1][1])

    def allow(tool, path=None):
        require(not tool.denial("a0", path or next(fresh)), f"{tool.name} denied a fair write")

    def deny(tool, agent="a0", path=None, holder="a1"):
        reason = tool.denial(agent, path or file_name(10))
        require(f"by {holder}" in reason, f"{tool.name} let {agent} write a file of {holder}'s")

    by_command = [partial(claim, tool, partial(tool.claim, "a0")) for tool in tools]
    race(box, "claim, by command", by_command, CLAIM_ROUNDS)
    with ExitStack() as stack:
        by_server = [
            tool.server and partial(claim, tool, stack.enter_context(tool.connected("a0")))
            for tool in tools
        ]
        race(box, "claim, by a running MCP server", by_server, CLAIM_ROUNDS)
    for tool, path in granted:
        deny(tool, "a1", path, "a0")
    hooks = {"own file": partial(allow, path=file_name(0)), "free file": allow, "denying": deny}
    for title, hook in hooks.items():
        race(box, f"hook, {title}", [partial(hook, tool) for tool in tools], CLAIM_ROUNDS)

    def from_another_worktree(tool):
        place = tool.box.worktree(tool.repository, "apart")
        return tool.denial("apart", file_name(10), place=place)

    def in_a_held_folder(tool):
        tool.claim("a1", "src/package9/")
        return tool.denial("a0", file_name(4999))

    def just_begun(tool):
        allow(tool, file_name(900))
        return tool.denial("a1", file_name(900))

    print("The hook denies a write")
    for title, probe in {
        "from another worktree": from_another_worktree,
        "in a held folder": in_a_held_folder,
        "by a shell redirection": lambda tool: tool.denial("a0", file_name(10), by_shell=True),
        "that another began, unclaimed": just_begun,
    }.items():
        row(f"  {title}", ["yes" if probe(tool) else "no" for tool in tools])


def feature(tool, name):
    """A module, and a test of it that leaves a mark when it has run."""
    mark = tool.repository.with_name(f"{tool.repository.name}-{name}.ran")
    test = (
        f"import unittest\n\nimport {name}\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_answer(self):\n        self.assertEqual({name}.answer(), {name!r})\n"
        f"        open({str(mark)!r}, 'w').close()\n"
    )
    module = f"def answer():\n    return {name!r}\n"
    return {f"{name}.py": module, f"tests/test_{name}.py": test}, mark


def time_landings(box, title, tools, agents):
    """Each agent lands a new feature. The clock runs until the last call has returned."""
    names, owed, said = (f"feature_{len(agents)}_{n}" for n in itertools.count()), [], {}

    def verify():
        for tool, files, mark in owed:
            there = all(tool.landed(path) == text.rstrip() for path, text in files.items())
            require(there and mark.exists(), f"{tool.name} did not test and land:\n{said[tool]}")
        owed.clear()

    def prepare():
        verify()
        for tool, agent in itertools.product(tools, agents):
            files, mark = feature(tool, next(names))
            tool.work(agent, files)
            owed.append((tool, files, mark))

    def land(tool):
        said[tool] = tool.land(agents)

    race(box, title, [partial(land, tool) for tool in tools], LANDING_ROUNDS, prepare)
    verify()


def after_deletion(tool, name, deleter, test_becomes):
    """a0 lands a feature with its test. Then a branch that starts from there removes it."""
    files, _ = feature(tool, name)
    module, test = files
    tool.work("a0", files)
    said = tool.land(["a0"])
    require(tool.landed(module), f"{tool.name} did not land the feature:\n{said}")
    tool.work(deleter, {module: None, test: test_becomes})
    said = tool.land([deleter])
    if not tool.landed(module):
        return "lands"
    reason = re.search(r'"reason": ?("[^"]*")', said)
    require(reason, f"{tool.name} neither landed nor refused:\n{said}")
    return json.loads(reason[1])


def compare_landings(box, boxes, files):
    def projects(kinds, label, *shape):
        return [kind(boxes[kind.name], f"{label}{n}", *shape) for n, kind in enumerate(kinds)]

    kinds = [kind for kind in (GitsemQueue, Mergetrain, Cafecito) if kind.name in boxes]
    agents = [f"a{n}" for n in range(TOGETHER)]
    quick = projects(kinds, "quick", files, agents)
    slow = projects(kinds, "slow", files, agents[:1], SUITE_SECONDS)
    print(f"\n{files:,} files; each branch adds a module and its test")
    row("", [*(kind.name for kind in kinds), "baseline"])
    time_landings(box, "land one", quick, agents[:1])
    time_landings(box, f"land {TOGETHER} that arrive together", quick, agents)
    time_landings(box, f"land one; other tests take {SUITE_SECONDS} s", slow, agents[:1])

    # cafecito's default gate fails on any deleted test file, whoever wrote it: hence the last case.
    kinds += [CafecitoFull] if Cafecito in kinds else []
    tools = projects(kinds, "deletion", 10, agents[:3])
    print("\nA landed feature is deleted: it lands, or the reason given for refusing")
    row("", ["cafecito, full gate" if kind is CafecitoFull else kind.name for kind in kinds])
    gutted = "import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_none(self): ...\n"
    for title, case in {
        "with its test, by another agent": ("first", "a1", None),
        "its test gutted, by another agent": ("second", "a2", gutted),
        "with its test, by its author": ("third", "a0", None),
    }.items():
        row(title, [after_deletion(tool, *case) for tool in tools])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, help="keep and reuse the peers' installs here")
    parser.add_argument("--files", type=int, default=1000, help="size of the landing repositories")
    options = parser.parse_args()
    started = time.perf_counter()
    with sandbox() as box, tripwire() as url:
        environments = options.environments or box.folder / "environments"
        boxes = sandboxes(box, environments.resolve(), url)
        kinds = (GitsemClaims, AgentSync, AgentLease)
        compare_claims(box, [kind(boxes[kind.name]) for kind in kinds if kind.name in boxes])
        compare_landings(box, boxes, options.files)
    print(f"\nthe run took {time.perf_counter() - started:.0f} s")
    return not VERSIONS.keys() <= boxes.keys()


if __name__ == "__main__":
    sys.exit(main())
