"""Copilot CLI: what gitsem adds to its settings, and whether the user has trusted that."""

import os
from collections.abc import Iterator

from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.guard.dialects import PROGRAMS
from gitsem.install.agents import user_settings
from gitsem.install.agents.model import (
    HOOK,
    SERVER,
    Event,
    Fault,
    Files,
    Options,
    Program,
    Settings,
    timeout_seconds,
)

_STEPS = [
    "start `copilot` in the main checkout and trust it for good; headless, pass --trust-folder"
]
_TOOLS = "create|edit|str_replace_editor|apply_patch|bash"


def _hook(event: Event, **more: object) -> list[object]:
    command = f"{HOOK} copilot {event} 2>/dev/null || true"  # a hook that fails denies the tool
    return [{"type": "command", "bash": command, "timeoutSec": timeout_seconds(event), **more}]


def _files(_options: Options) -> Files:
    hooks = {
        "sessionStart": _hook(Event.START),
        "preToolUse": _hook(Event.BEFORE, matcher=_TOOLS),
        "postToolUse": _hook(Event.AFTER, matcher=_TOOLS),
        "agentStop": _hook(Event.STOP),
        "sessionEnd": _hook(Event.END),
    }
    # Copilot reads .github/mcp.json only if there is no .mcp.json, so making one would hide it.
    return {
        PROGRAMS["copilot"].own_hooks: Settings(hooks=hooks, version=1),
        ".github/mcp.json": Settings(server=SERVER),
        ".mcp.json": Settings(server=SERVER, is_guest=True),
    }


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    home = os.environ.get("COPILOT_HOME", "~/.copilot")
    trusted = [
        folder
        for name in ("config.json", "settings.json")
        for folder in user_settings.read_json(os.path.join(home, name), "trustedFolders") or ()
    ]
    checkouts = (repo.worktrees[0].path, repo.here.path)
    if not any(user_settings.is_within(path, folder) for path in checkouts for folder in trusted):
        yield "Copilot does not trust this worktree, so it skips the hooks", Hint(_STEPS[0])


PROGRAM = Program(
    files=_files, manual_steps=_STEPS, trust_faults=_trust_faults, has_allow_list=False
)
