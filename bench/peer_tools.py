"""How peers.py sets up and calls each tool. An instance owns one scratch repository."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from measure import file_name

GATE = "python -B -m unittest -q"


def require(condition, complaint):
    if not condition:
        raise SystemExit(complaint)


def at_once(call, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


class Claimer:
    """Agents a0 to a7 hold ten files each. The peers' agents share a checkout, as intended."""

    server = None

    def __init__(self, box):
        self.box = box
        self.repository = box.repository("claims", 5000)
        agents = [f"a{n}" for n in range(8)]
        self.places = self.set_up(agents)
        for n, agent in enumerate(agents):
            self.claim(agent, *map(file_name, range(n * 10, n * 10 + 10)))

    def set_up(self, agents):
        return dict.fromkeys(agents, self.repository)

    def run(self, agent, place, *argv, **options):
        self.box.env[self.identity] = agent
        return self.box.run(place, *argv, **options)

    def claim(self, agent, *paths):
        self.run(agent, self.places[agent], *self.claim_command, *paths)

    def denial(self, agent, path, *, place=None, by_shell=False):
        """Runs the pre-write hook as Claude Code does. Returns its reason, if it denies."""
        place = place or self.places[agent]
        tool, arguments = "Write", {"file_path": str(place / path), "content": "value = 1\n"}
        if by_shell:
            tool, arguments = "Bash", {"command": f"echo 1 > {path}"}
        payload = json.dumps({"cwd": str(place), "tool_name": tool, "tool_input": arguments})
        done = self.run(agent, place, "sh", "-c", self.hook, stdin=payload.encode(), ok=(0, 2))
        if done.returncode == 2 or b'"deny"' in done.stdout:
            return (done.stdout + done.stderr).decode()
        require(not done.stderr, f"{self.name}'s hook failed open: {done.stderr}")
        return ""

    @contextmanager
    def connected(self, agent):
        """Starts the tool's MCP server, and yields a function that claims a path through it."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        env = self.box.env | {self.identity: agent}
        with subprocess.Popen(self.server, cwd=self.places[agent], env=env, **pipes) as server:

            def send(**message):
                server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                server.stdin.flush()

            def ask(method, **params):
                send(id=1, method=method, params=params)
                for reply in map(json.loads, server.stdout):
                    if "result" in reply:
                        return reply["result"]
                    require("error" not in reply, f"{self.name}: {reply}")
                raise SystemExit(f"{self.name}'s MCP server ended")

            def claim(path):
                result = ask("tools/call", name="claim", arguments=self.claim_arguments(path))
                require(json.loads(result["content"][0]["text"])["ok"], f"{self.name}: {result}")

            client = {"name": "bench", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            send(method="notifications/initialized")
            yield claim


class GitsemClaims(Claimer):
    name, identity = "gitsem", "GITSEM_AGENT"
    claim_command = ("git", "claim", "-m", "work")
    server = ("git", "sem", "mcp")

    def set_up(self, agents):
        box, repository = self.box, self.repository
        config = '[gate]\nrun = "true"\n[claims]\nenforce = "strict"\n'
        (repository / ".gitsem.toml").write_text(config)
        box.git(repository, "sem", "install", "claude")
        box.git(repository, "add", "-A")
        box.git(repository, "commit", "-qm", "Configure")
        settings = json.loads((repository / ".claude/settings.json").read_text())
        self.hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        return {agent: box.worktree(repository, agent) for agent in agents}

    def claim_arguments(self, path):
        return {"scopes": [path], "intent": "work"}


class AgentSync(Claimer):
    name, identity = "claude-agent-sync", "AGENT_SYNC_ID"
    claim_command = ("agent-sync", "lock", "--reason", "work")
    hook = "agent-sync hook pre-tool-use"

    def set_up(self, agents):
        self.box.env["AGENT_SYNC_ROOT"] = str(self.repository)  # saves it the search for the root
        for agent in agents:
            self.run(agent, self.repository, "agent-sync", "register", "--name", agent)
        return super().set_up(agents)

    def claim(self, agent, *paths):
        for path in paths:
            super().claim(agent, path)


class AgentLease(Claimer):
    name, identity = "agent-lease-mcp", "AGENT_NAME"
    claim_command = ("agent-lease", "claim", "--purpose", "work")
    hook = "agent-lease-guard"
    server = ("agent-lease-mcp",)

    def set_up(self, agents):
        # Its MCP library would otherwise ask the package index for updates at every start.
        self.box.env |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"}
        return super().set_up(agents)

    def claim_arguments(self, path):
        return {"paths": [path], "purpose": "work"}


class Lander:
    """A project with one test, and a worktree for each agent. `land` returns what was said."""

    target = "main"

    def __init__(self, box, label, files, agents, suite_seconds=0):
        self.box = box
        self.repository = self.destination = box.repository(label, files)
        suite = f"import time\n\ntime.sleep({suite_seconds})\n"
        self.write(self.repository, {"tests/__init__.py": "", "tests/test_rest.py": suite})
        self.commit(self.repository)
        self.set_up()
        self.places = {agent: box.worktree(self.repository, agent, self.target) for agent in agents}

    def write(self, place, files):
        for path, content in files.items():
            (place / path).parent.mkdir(exist_ok=True)
            if content is None:
                (place / path).unlink()
            else:
                (place / path).write_text(content)

    def commit(self, place):
        self.box.git(place, "add", "-A")
        self.box.git(place, "commit", "-qm", "Work")

    def work(self, agent, files):
        """Makes one commit on top of the target. A file whose content is None is deleted."""
        self.box.git(self.places[agent], "reset", "-q", "--hard", self.target)
        self.write(self.places[agent], files)
        self.commit(self.places[agent])

    def landed(self, path):
        """The file's content on the target, or "" if it is not there."""
        branch = self.target.removeprefix("origin/")
        return self.box.git(self.destination, "show", f"{branch}:{path}", ok=(0, 128))

    def land(self, agents):
        return "".join(at_once(self.submit, agents))


class GitsemQueue(Lander):
    name = "gitsem"

    def set_up(self):
        # The peers ask for no plan or reason, and a refusal here must not be about those.
        config = f'[gate]\nrun = "{GATE}"\ntest = "{GATE} {{paths}}"\n[accord]\nrequire = []\n'
        self.write(self.repository, {".gitsem.toml": config})
        self.box.git(self.repository, "sem", "init")
        self.commit(self.repository)

    def submit(self, agent):
        return self.box.git(self.places[agent], "land", "--json", ok=range(10))


class Mergetrain(Lander):
    """Unattended: jobs are approved as they are queued, and the runner starts with no wait."""

    name, target = "mergetrain", "origin/main"

    def set_up(self):
        box, repository = self.box, self.repository
        box.run(repository, "mergetrain", "init", "--project", "bench", "--write")
        config = repository / ".mergetrain.yaml"
        gates = f"gates:\n  - name: tests\n    run: {GATE}"
        config.write_text(config.read_text().replace("gates: []", gates))
        self.commit(repository)
        self.destination = repository.with_suffix(".git")
        box.git(repository, "clone", "-q", "--bare", ".", self.destination)
        box.git(repository, "remote", "add", "origin", self.destination)
        box.git(repository, "fetch", "-q", "origin")

    def work(self, agent, files):
        self.box.git(self.repository, "fetch", "-q", "origin")  # its push leaves origin/main behind
        super().work(agent, files)

    def submit(self, agent):
        job = ("--auto", "--task", "work", "--branch", f"agent/{agent}")
        self.box.run(self.repository, "mergetrain", "enqueue", *job)
        return ""

    def land(self, agents):
        super().land(agents)
        done = self.box.run(self.repository, "mergetrain", "daemon", "--once", ok=(0, 1))
        return (done.stdout + done.stderr).decode()


class Cafecito(Lander):
    """Its default gate, which runs only the tests that go with the changed files."""

    name, target, gate_mode = "cafecito", "cafecito/main", "impact"

    def set_up(self):
        # Its post-commit hook is for commits made around it, and there are none here.
        options = ("--test-cmd", GATE, "--require-signal", "--no-mcp", "--no-agents", "--no-hook")
        self.box.run(self.repository, "cafecito", "init", *options)
        config = self.repository / ".cafecito/config.json"
        settings = json.loads(config.read_text()) | {"gate_mode": self.gate_mode}
        config.write_text(json.dumps(settings))

    def submit(self, agent):
        argv = ("cafecito", "submit", f"agent/{agent}", "--agent", agent)
        done = self.box.run(self.repository, *argv, ok=(0, 1))
        return (done.stdout + done.stderr).decode()


class CafecitoFull(Cafecito):
    """Every test, less those that have passed on the same inputs."""

    gate_mode = "full"
