"""Cursor: what gitsem adds to its settings."""

from gitsem.guard.dialects import PROGRAMS
from gitsem.install.agents.model import (
    HOOK,
    SERVER,
    Event,
    Files,
    Options,
    Program,
    Settings,
    timeout_seconds,
)

_STEPS = [
    "open each worktree in Cursor and trust it; headless, pass --trust",
    "enable the gitsem server in Cursor's settings, or with `cursor-agent mcp enable gitsem`",
]
_TOOLS = "^(Write|Delete|Shell)$"  # every edit is a Write to a hook


def _hook(event: Event, **more: object) -> list[object]:
    # A simple command, whatever the user's shell is and whatever Cursor appends to it.
    answer = r"{\"permission\":\"allow\"}" if event is Event.BEFORE else "{}"
    command = f"sh -c '{HOOK} cursor {event} 2>/dev/null || echo \"{answer}\"'"
    return [{"command": command, "timeout": timeout_seconds(event), **more}]


def _files(_options: Options) -> Files:
    hooks = {
        "sessionStart": _hook(Event.START),
        "preToolUse": _hook(Event.BEFORE, matcher=_TOOLS),
        "postToolUse": _hook(Event.AFTER, matcher=_TOOLS),
        "postToolUseFailure": _hook(Event.AFTER, matcher="^Shell$"),
        "stop": _hook(Event.STOP, loop_limit=None),  # gitsem reminds of each thing only once
        "sessionEnd": _hook(Event.END),
    }
    # The editor need not start a server in the folder that it has open.
    server = {**SERVER, "env": {"GITSEM_MCP_FOLDER": "${workspaceFolder}"}}
    return {
        PROGRAMS["cursor"].own_hooks: Settings(hooks=hooks, version=1),
        ".cursor/mcp.json": Settings(server=server),
    }


PROGRAM = Program(files=_files, manual_steps=_STEPS, has_allow_list=False)
