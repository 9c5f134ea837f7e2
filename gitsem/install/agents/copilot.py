"""Copilot CLI: what gitsem adds to its settings, and whether the user has trusted that."""

import os
from collections.abc import Iterator
from typing import Any

from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.guard.dialects import PROGRAMS
from gitsem.install.agents import model, user_settings
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights, tool_call
from gitsem.install.agents.model import Event, Fault, Files, Options, Program, Settings

_STEPS = [
    "start `copilot` in the main checkout and trust it for good; headless, pass --trust-folder"
]
_TOOLS = "create|edit|str_replace_editor|apply_patch|bash"


def _hook(event: Event, **more: object) -> list[object]:
    # A hook that fails denies the tool.
    command = f"{model.HOOK} copilot {event} 2>/dev/null || true"
    timeout = model.timeout_seconds(event)
    return [{"type": "command", "bash": command, "timeoutSec": timeout, **more}]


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
        ".github/mcp.json": Settings(server=model.SERVER),
        ".mcp.json": Settings(server=model.SERVER, is_guest=True),
    }


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    home = os.environ.get("COPILOT_HOME", "~/.copilot")
    trusted = [
        folder
        for name in ("config.json", "settings.json")
        for folder in user_settings.read_json(os.path.join(home, name), "trustedFolders") or ()
    ]
    checkouts = (repo.worktrees[0].path, repo.here.path)
    if not any(user_settings.is_within(path, *trusted) for path in checkouts):
        yield "Copilot does not trust this worktree, so it skips the hooks", Hint(_STEPS[0])


def _launch(rights: Rights) -> Launch:
    patterns = dict.fromkeys(filter(None, map(_pattern, rights.commands)))
    allowed = ["write", *(f"shell({pattern}:*)" for pattern in patterns)]
    allowed += [f"gitsem({tool})" for tool in rights.tools if rights.has_hooks]
    trust = ["--trust-folder"] if rights.has_hooks else []
    options = ["--output-format", "json", "--no-ask-user", *trust]
    options += ["--usage-output-file", rights.usage_file, f"--allow-tool={','.join(allowed)}"]
    whole = [pattern for pattern in patterns if " " not in pattern]
    caveat = f"Copilot allows a program with any arguments or not at all: {', '.join(whole)}"
    commands = list(filter(_pattern, rights.commands))
    return Launch(options, commands=commands, caveat=caveat if whole else "")


def _pattern(command: str) -> str | None:
    """It knows a command by its program and, for a few programs, by the subcommand."""
    words = command.split()
    if "=" in words[0] or (words[0] == "git" and len(words) > 2):
        return None
    return " ".join(words[: 2 if words[0] in ("git", "gh", "npm") else 1])


def _hear(event: Any) -> Heard:
    if "modelMetrics" in event:  # the usage file
        used = [metrics["usage"] for metrics in event["modelMetrics"].values()]
        return Heard(
            input_tokens=sum(usage["inputTokens"] for usage in used),
            output_tokens=sum(usage["outputTokens"] for usage in used),
        )
    data = event.get("data", {})
    if event["type"] == "assistant.message":
        return Heard(data["content"])
    if event["type"] == "tool.execution_start":
        return Heard(doing=tool_call(data["toolName"], data["arguments"]))
    return Heard(data["message"] if event["type"] == "session.error" else "")


PROGRAM = Program(
    headless=Headless("copilot", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    trust_faults=_trust_faults,
    has_allow_list=False,
)
