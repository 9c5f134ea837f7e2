"""Cursor: what gitsem adds to its settings."""

import json
from typing import Any

from gitsem.guard.dialects import PROGRAMS
from gitsem.install.agents import model
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights, tool_call
from gitsem.install.agents.model import Event, Files, Options, Program, Settings

_STEPS = [
    "open each worktree in Cursor and trust it; headless, pass --trust",
    "enable the gitsem server in Cursor's settings, or with `cursor-agent mcp enable gitsem`",
]
_TOOLS = "^(Write|Delete|Shell)$"  # every edit is a Write to a hook


def _hook(event: Event, **more: object) -> list[object]:
    # A simple command, whatever the user's shell is and whatever Cursor appends to it.
    answer = r"{\"permission\":\"allow\"}" if event is Event.BEFORE else "{}"
    command = f"sh -c '{model.HOOK} cursor {event} 2>/dev/null || echo \"{answer}\"'"
    return [{"command": command, "timeout": model.timeout_seconds(event), **more}]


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
    server = {**model.SERVER, "env": {"GITSEM_MCP_FOLDER": "${workspaceFolder}"}}
    return {
        PROGRAMS["cursor"].own_hooks: Settings(hooks=hooks, version=1),
        ".cursor/mcp.json": Settings(server=server),
    }


def _launch(rights: Rights) -> Launch:
    """It has no option for single commands, and --force would allow them all."""
    programs = dict.fromkeys(command.split()[0] for command in rights.commands)
    allowed = json.dumps(["Write(**)", *(f"Shell({x})" for x in programs if "=" not in x)])
    caveat = f"Cursor needs these under permissions.allow in ~/.cursor/cli-config.json: {allowed}"
    options = ["--print", "--output-format", "stream-json", "--trust", "--sandbox", "enabled"]
    return Launch(options, caveat=caveat)


def _hear(event: Any) -> Heard:
    if event["type"] == "assistant":
        return Heard("".join(block.get("text", "") for block in event["message"]["content"]))
    if event["type"] == "tool_call":
        name, call = next(iter(event["tool_call"].items()))
        return Heard(doing=tool_call(name.removesuffix("ToolCall"), call["args"]))
    return Heard()


PROGRAM = Program(
    headless=Headless("cursor-agent", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    has_allow_list=False,
)
