"""Codex: what gitsem adds to its settings, and whether the user has trusted that."""

import json
import os
import select
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from gitsem import __version__, text
from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.install.agents import model, user_settings
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights
from gitsem.install.agents.model import Event, Fault, Files, Hooks, Options, Program, Settings

_HOOKS = Hooks("codex")
_ASK_SECONDS = 10
_WRITTEN_IN_GIT_DIR = ("gitsem", "objects", "refs", "logs", "worktrees")  # not config or hooks
_STEPS = [
    "start `codex` in the main checkout, trust the project, then trust the hooks with /hooks",
    "let its sandbox commit: `git sem doctor` prints the writable roots for each worktree",
    "a sandbox cannot move a checked-out target: run `git land --serve`, or add --allow-land",
]


def _files(options: Options) -> Files:
    hooks: dict[str, list[object]] = {
        "PreToolUse": [_HOOKS.group(Event.BEFORE, tool) for tool in ("apply_patch", "Bash")],
        "PostToolUse": [_HOOKS.group(Event.AFTER, "apply_patch|Bash")],
        **_HOOKS.lifecycle(prompt="UserPromptSubmit", stop="Stop"),
    }
    server = (
        '[mcp_servers.gitsem]\ncommand = "git"\nargs = ["sem", "mcp"]\n'
        'env_vars = ["GITSEM_AGENT"]\n'
    )
    prefixes = list(model.SAFE_PREFIXES)
    if options.allow_land:
        server += 'default_tools_approval_mode = "approve"\n'
        prefixes.append("git land")
    rules = f"# {model.SIGNATURE} codex`. Do not edit. These commands run outside the sandbox.\n"
    for prefix in prefixes:
        words = ", ".join(f'"{word}"' for word in prefix.split())
        rules += f'prefix_rule(pattern=[{words}], decision="allow")\n'
    return {
        ".codex/hooks.json": Settings(hooks),
        ".codex/config.toml": server,
        ".codex/rules/gitsem.rules": rules,
    }


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    home = os.environ.get("CODEX_HOME", "~/.codex")
    user = user_settings.read_toml(os.path.join(home, "config.toml"))
    project = user.get("projects", {}).get(repo.worktrees[0].path, {})
    if project.get("trust_level") != "trusted":
        yield "Codex does not trust this repository", Hint(_STEPS[0])
    elif fault := _hook_fault(repo.here.path):
        yield fault, Hint(_STEPS[0])

    settings = user | user_settings.read_toml(os.path.join(repo.here.path, ".codex", "config.toml"))
    roots = settings.get("sandbox_workspace_write", {}).get("writable_roots", [])
    shared = [os.path.join(repo.common_dir, name) for name in _WRITTEN_IN_GIT_DIR]
    missing = [path for path in shared if not user_settings.is_within(path, *roots)]
    # Codex protects a worktree's own git directory unless it is named outright.
    if repo.git_dir not in map(os.path.realpath, roots):
        missing.append(repo.git_dir)
    if missing and settings.get("sandbox_mode") != "danger-full-access":
        advice = (
            "add them to writable_roots under [sandbox_workspace_write] in your own Codex "
            "config.toml, or start it as: "
        ) + text.command("codex", *(word for path in missing for word in ("--add-dir", path)))
        names = text.listed([os.path.relpath(path, repo.common_dir) for path in missing], 6)
        fault = f"Codex's sandbox cannot write to these parts of the git directory: {names}"
        yield fault, Hint(advice)


def _hook_fault(folder: str) -> str | None:
    """Why Codex would skip gitsem's hooks, if it would. It alone knows how it hashes them."""
    client = {"clientInfo": {"name": "gitsem", "version": __version__}}
    requests = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    ]
    pipe, deadline = subprocess.PIPE, time.monotonic() + _ASK_SECONDS
    with subprocess.Popen(
        ["codex", "app-server"], bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as server:
        assert server.stdin and server.stdout
        server.stdin.write("".join(f"{json.dumps(r)}\n" for r in requests).encode())
        reply: dict[str, Any] = {}
        while reply.get("id") != 2:
            ready = select.select([server.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            if not ready or not (line := server.stdout.readline()):
                break
            reply = json.loads(line) if line.startswith(b"{") else {}
        server.terminate()
    if reply.get("id") != 2 or "result" not in reply:
        return "Codex did not say which hooks it trusts"
    listed = [hook for entry in reply["result"]["data"] for hook in entry["hooks"]]
    ours = [hook for hook in listed if model.HOOK in json.dumps(hook)]
    if not ours:
        return "Codex does not see the hooks: it reads them from the main checkout"
    untrusted = sum(hook["trustStatus"] != "trusted" for hook in ours)
    return f"Codex skips {text.counted(untrusted, 'untrusted hook')}" if untrusted else None


def _launch(rights: Rights) -> Launch:
    """Its sandbox decides by folder, and lets any command run."""
    roots = [word for folder in rights.folders for word in ("--add-dir", folder)]
    return Launch(["exec", "--json", "--sandbox", "workspace-write", *roots])


def _hear(event: Any) -> Heard:
    item = event.get("item", {})
    if event["type"] == "turn.completed":
        usage = event["usage"]
        return Heard(input_tokens=usage["input_tokens"], output_tokens=usage["output_tokens"])
    if event["type"] == "turn.failed":
        return Heard(event["error"]["message"])
    if item.get("type") == "agent_message":
        return Heard(item["text"])
    return Heard(event.get("message", ""), doing=item.get("command", ""))


PROGRAM = Program(
    headless=Headless("codex", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    trust_faults=_trust_faults,
)
