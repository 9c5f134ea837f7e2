"""Gemini CLI: what gitsem adds to its settings, and whether the user has trusted that."""

import os
from collections.abc import Iterator
from typing import Any

from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.install.agents import model, user_settings
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights, tool_call
from gitsem.install.agents.model import Event, Fault, Files, Hooks, Options, Program, Settings

_HOOKS = Hooks("gemini", timeout_units_per_second=1000)
_STEPS = ["start `gemini` in each worktree and trust the folder, or one above them"]


def _files(options: Options) -> Files:
    hooks: dict[str, list[object]] = {
        "BeforeTool": [
            _HOOKS.group(Event.BEFORE, "^(write_file|replace)$"),
            _HOOKS.group(Event.BEFORE, "^run_shell_command$"),
        ],
        "AfterTool": [_HOOKS.group(Event.AFTER, "^(write_file|replace|run_shell_command)$")],
        **_HOOKS.lifecycle(prompt="BeforeAgent", stop="AfterAgent"),
    }
    # Not `tools.allowed`: a project's list takes the place of the user's own.
    tools = list(model.SAFE_TOOLS)
    if options.allow_land:
        tools.append("enqueue_land")
    server = {**model.SERVER, "trust": True, "includeTools": tools}
    return {".gemini/settings.json": Settings(hooks=hooks, server=server)}


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    is_on = user_settings.read_json("~/.gemini/settings.json", "security", "folderTrust", "enabled")
    if is_on is False:
        return
    levels = user_settings.read_json("~/.gemini/trustedFolders.json") or {}
    trusted = [
        os.path.dirname(folder) if level == "TRUST_PARENT" else folder
        for folder, level in levels.items()
        if level != "DO_NOT_TRUST"
    ]
    if not user_settings.is_within(repo.here.path, *trusted):
        yield "Gemini does not trust this worktree, so it skips the hooks", Hint(_STEPS[0])


def _instruction_files(root: str) -> list[str]:
    """`context.fileName` is only read, since a project's takes the place of the user's own."""
    settings = os.path.join(root, ".gemini", "settings.json")
    stated = user_settings.read_json(settings, "context", "fileName")
    names = stated if isinstance(stated, list) else [stated]
    return [*(name for name in names if name and isinstance(name, str)), "GEMINI.md"]


def _launch(rights: Rights) -> Launch:
    """Headless, it refuses a folder that it does not trust, and each worktree is a new one."""
    allowed = [f"run_shell_command({command})" for command in rights.commands]
    options = ["--skip-trust", "--approval-mode", "auto_edit", "--output-format", "stream-json"]
    # Not --policy, which takes the place of the user's own policies.
    return Launch([*options, "--allowed-tools", ",".join(allowed)], commands=rights.commands)


def _hear(event: Any) -> Heard:
    if event["type"] == "message" and event["role"] == "assistant":
        return Heard(event["content"], is_part=True)
    if event["type"] == "tool_use":
        return Heard(doing=tool_call(event["tool_name"], event["parameters"]))
    if event["type"] == "error":
        return Heard(event["message"])
    stats = event.get("stats", {})
    return Heard(
        words=event.get("error", {}).get("message", "") if event["type"] == "result" else "",
        input_tokens=stats.get("input_tokens"),
        output_tokens=stats.get("output_tokens"),
    )


PROGRAM = Program(
    headless=Headless("gemini", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    trust_faults=_trust_faults,
    instruction_files=_instruction_files,
    has_json_comments=True,
)
