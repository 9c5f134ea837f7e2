"""The steps that only the user can take, and whether they have been taken."""

import json
import os
import select
import shutil
import subprocess
import time
import tomllib
from collections.abc import Iterator
from typing import Any

from gitsem import __version__, text
from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.install.agents import programs
from gitsem.install.agents.json_file import JsonFile
from gitsem.install.file_changes import read

Fault = tuple[str, Hint]

STEPS = {
    "claude": [
        "start `claude` in the main checkout, trust the folder and approve the gitsem server",
        "start agents at a worktree's root: from a subdirectory Claude Code loads no hooks",
    ],
    "codex": [
        "start `codex` in the main checkout, trust the project, then trust the hooks with /hooks",
        "let its sandbox commit: `git sem doctor` prints the writable roots for each worktree",
        "a sandbox cannot move a checked-out target: run `git land --serve`, or add --allow-land",
    ],
    "pi": ["trust each worktree, or a folder above them, when pi asks; headless, pass --approve"],
    "gemini": ["start `gemini` in each worktree and trust the folder, or one above them"],
}
_ASK_SECONDS = 10
_WRITTEN_IN_GIT_DIR = ("gitsem", "objects", "refs", "logs", "worktrees")  # not config or hooks


def faults(repo: Repo, program: str) -> Iterator[Fault]:
    """Nothing is due on a machine that lacks the program."""
    if shutil.which(program):
        yield from {"claude": _claude, "codex": _codex, "pi": _pi, "gemini": _gemini}[program](repo)


def _json(path: str, *keys: str) -> Any:
    try:
        return JsonFile(read(os.path.expanduser(path)).decode(), comments=True).get(keys)
    except ValueError:
        return None


def _toml(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read(os.path.expanduser(path)).decode("utf-8-sig"))
    except ValueError:
        return {}


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(os.path.realpath(folder).rstrip("/") + "/")


def _claude(repo: Repo) -> Iterator[Fault]:
    main, own = repo.worktrees[0].path, os.environ.get("CLAUDE_CONFIG_DIR")
    project = _json(os.path.join(own or "~", ".claude.json"), "projects", main) or {}
    if not project.get("hasTrustDialogAccepted"):
        fault = "Claude Code does not trust this repository, so it ignores the allow-list"
        yield fault, Hint(STEPS["claude"][0])
        return
    files = (
        os.path.join(own or "~/.claude", "settings.json"),
        os.path.join(repo.here.path, ".claude", "settings.json"),
        *(os.path.join(x, ".claude", "settings.local.json") for x in (main, repo.here.path)),
    )
    if not any(
        x.get("enableAllProjectMcpServers") or "gitsem" in x.get("enabledMcpjsonServers", ())
        for x in (project, *(_json(path) or {} for path in files))
    ):
        fault = "the gitsem server is not approved, so only headless Claude Code starts it"
        yield fault, Hint(STEPS["claude"][0])


def _pi(repo: Repo) -> Iterator[Fault]:
    saved = _json(os.path.join(os.environ.get("PI_CODING_AGENT_DIR", "~/.pi/agent"), "trust.json"))
    above = sorted((x for x in saved or {} if _within(repo.here.path, x)), key=len)
    if not above or saved[above[-1]] is not True:
        yield "pi does not trust this worktree, so it skips the extension", Hint(STEPS["pi"][0])


def _gemini(repo: Repo) -> Iterator[Fault]:
    if _json("~/.gemini/settings.json", "security", "folderTrust", "enabled") is False:
        return
    trusted = [
        os.path.dirname(folder) if level == "TRUST_PARENT" else folder
        for folder, level in (_json("~/.gemini/trustedFolders.json") or {}).items()
        if level != "DO_NOT_TRUST"
    ]
    if not any(_within(repo.here.path, folder) for folder in trusted):
        yield "Gemini does not trust this worktree, so it skips the hooks", Hint(STEPS["gemini"][0])


def _codex(repo: Repo) -> Iterator[Fault]:
    user = _toml(os.path.join(os.environ.get("CODEX_HOME", "~/.codex"), "config.toml"))
    project = user.get("projects", {}).get(repo.worktrees[0].path, {})
    if project.get("trust_level") != "trusted":
        yield "Codex does not trust this repository", Hint(STEPS["codex"][0])
    elif fault := _codex_hooks(repo.here.path):
        yield fault, Hint(STEPS["codex"][0])

    settings = user | _toml(os.path.join(repo.here.path, ".codex", "config.toml"))
    roots = settings.get("sandbox_workspace_write", {}).get("writable_roots", [])
    shared = [os.path.join(repo.common_dir, name) for name in _WRITTEN_IN_GIT_DIR]
    missing = [path for path in shared if not any(_within(path, root) for root in roots)]
    # Codex protects a worktree's own git directory unless it is named outright.
    missing += [repo.git_dir] * (repo.git_dir not in map(os.path.realpath, roots))
    if missing and settings.get("sandbox_mode") != "danger-full-access":
        advice = (
            "add them to writable_roots under [sandbox_workspace_write] in your own Codex "
            "config.toml, or start it as: "
        ) + text.command("codex", *(word for path in missing for word in ("--add-dir", path)))
        names = text.listed([os.path.relpath(path, repo.common_dir) for path in missing], 6)
        fault = f"Codex's sandbox cannot write to these parts of the git directory: {names}"
        yield fault, Hint(advice)


def _codex_hooks(folder: str) -> str | None:
    """Codex alone knows how it hashes a hook, so it is asked."""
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
    ours = [hook for hook in listed if programs.HOOK in json.dumps(hook)]
    if not ours:
        return "Codex does not see the hooks: it reads them from the main checkout"
    untrusted = sum(hook["trustStatus"] != "trusted" for hook in ours)
    return f"Codex skips {text.counted(untrusted, 'untrusted hook')}" if untrusted else None
