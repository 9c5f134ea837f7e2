"""Claude Code: what gitsem adds to its settings, and whether the user has trusted that."""

import os
from collections.abc import Iterator
from typing import Any

from gitsem.errors import Hint
from gitsem.git.repo import Repo
from gitsem.install.agents import claude_worktrees, model, user_settings
from gitsem.install.agents.headless import Headless, Heard, Launch, Rights, tool_call
from gitsem.install.agents.model import Event, Fault, Files, Hooks, Options, Program, Settings

_STEPS = [
    "start `claude` in the main checkout, trust the folder and approve the gitsem server",
    "start agents at a worktree's root: from a subdirectory Claude Code loads no hooks",
]


def _files(options: Options) -> Files:
    entries = Hooks("claude", answers_cursor=True)
    writers = "Write|Edit|MultiEdit|NotebookEdit"
    guarded = "NotebookEdit" if options.mcp_guard else writers
    before: list[object] = [entries.group(Event.BEFORE, f"^({guarded}|mcp__gitsem__.*)$")]
    if options.mcp_guard:
        hook = model.MCP_GUARD | {
            "input": {"path": "${tool_input.file_path}", "call": "${tool_input}"}
        }
        before.append({"matcher": "Write|Edit|MultiEdit", "hooks": [hook]})
    before.append(entries.group(Event.BEFORE, "Bash"))
    hooks: dict[str, list[object]] = {
        "PreToolUse": before,
        "PostToolUse": [entries.group(Event.AFTER, f"{writers}|Bash")],
        "PostToolUseFailure": [entries.group(Event.AFTER, "Bash")],
        "SubagentStop": [entries.group(Event.STOP)],
        **entries.lifecycle(prompt="UserPromptSubmit", stop="Stop"),
    }
    hooks["SessionEnd"].append(claude_worktrees.tidying())
    allowed = [
        *(f"Bash({prefix} *)" for prefix in model.SAFE_PREFIXES),
        *(f"Bash({command})" for command in model.SAFE_COMMANDS),
        *(f"mcp__gitsem__{tool}" for tool in model.SAFE_TOOLS),
    ]
    if options.allow_land:
        allowed += model.LAND_RULES
    arguments = list(model.SERVER["args"])
    if options.mcp_guard:
        arguments.append("--guard")
    return {
        ".claude/settings.json": Settings(
            hooks=hooks,
            sole_hooks=claude_worktrees.hooks(),
            allow_list=("permissions", "allow"),
            allowed=allowed,
        ),
        ".mcp.json": Settings(server={**model.SERVER, "args": arguments, "alwaysLoad": True}),
    }


def _trust_faults(repo: Repo) -> Iterator[Fault]:
    state = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
    project = user_settings.read_json(state, "projects", repo.worktrees[0].path) or {}
    if not project.get("hasTrustDialogAccepted"):
        fault = "Claude Code does not trust this repository, so it ignores the allow-list"
        yield fault, Hint(_STEPS[0])
        return
    files = claude_worktrees.settings_files(repo)
    if not any(
        x.get("enableAllProjectMcpServers") or "gitsem" in x.get("enabledMcpjsonServers", ())
        for x in (project, *(user_settings.read_json(path) or {} for path in files))
    ):
        fault = "the gitsem server is not approved, so only headless Claude Code starts it"
        yield fault, Hint(_STEPS[0])


def _instruction_files(root: str) -> list[str]:
    """Without either, Claude Code reads AGENTS.md."""
    names = ("CLAUDE.md", ".claude/CLAUDE.md")
    return [name for name in names if os.path.exists(os.path.join(root, name))]


def _launch(rights: Rights) -> Launch:
    allowed = [f"Bash({command} *)" for command in rights.commands]
    allowed += [f"mcp__gitsem__{tool}" for tool in rights.tools if rights.has_hooks]
    output = ["--output-format", "stream-json", "--verbose"]
    permissions = ["--permission-mode", "acceptEdits", "--allowedTools", ",".join(allowed)]
    return Launch(["-p", *output, *permissions], commands=rights.commands)


def _hear(event: Any) -> Heard:
    if event["type"] == "assistant":
        block = event["message"]["content"][-1]
        if block["type"] == "tool_use":
            return Heard(doing=tool_call(block["name"], block["input"]))
        return Heard(block.get("text", ""))
    if event["type"] != "result":
        return Heard()
    usage = event["usage"]
    read = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Heard(
        words=event.get("result") or "; ".join(event.get("errors", ())),
        input_tokens=sum(usage.get(kind) or 0 for kind in read),
        output_tokens=usage["output_tokens"],
        cost=event.get("total_cost_usd"),
    )


PROGRAM = Program(
    headless=Headless("claude", _launch, _hear),
    files=_files,
    manual_steps=_STEPS,
    trust_faults=_trust_faults,
    instruction_files=_instruction_files,
    has_mcp_guard=True,
)
