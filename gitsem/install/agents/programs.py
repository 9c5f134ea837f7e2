"""What goes into each agent program's settings. None of it names a path of this host."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gitsem.resources import hook_file

HOOK = "gitsem-hook"
STOP_SECONDS = 30 * 60  # how long the stop hook waits for a landing
SIGNATURE = "Written by `git sem install"  # opens each file that is wholly ours
SERVER = {"command": "git", "args": ["sem", "mcp"]}
MCP_GUARD = {"type": "mcp_tool", "server": "gitsem", "tool": "guard"}
LAND_RULES = ["Bash(git land *)", "mcp__gitsem__enqueue_land"]

# Nothing here runs the project's code.
_SAFE_TOOLS = (
    *("claim", "release", "check", "status", "extend", "report_intent", "radar", "land_status"),
    *("plan", "note", "agree", "override", "catch_up"),
)
_SAFE_PREFIXES = ("git claim", "git plan", "git sem status", "git sem inbox")
_SAFE_COMMANDS = (
    *("git radar", "git radar --mine", "git radar --diff", "git radar --mine --diff"),
    *("git land --queue", "git land --log"),
)
_SECONDS = {"before": 10, "stop": STOP_SECONDS + 60, "end": 3}


class Options(NamedTuple):
    allow_land: bool = False
    mcp_guard: bool = False


class Settings(NamedTuple):
    """Our part of one JSON file."""

    hooks: Mapping[str, Sequence[object]] = {}  # groups, by the program's name for the event
    server: Mapping[str, object] | None = None
    allow_list: tuple[str, ...] = ()  # where it is
    allowed: Sequence[str] = ()


def files(program: str, options: Options) -> dict[str, Settings | str]:
    """By path from the root. Text is a whole file, or in config.toml a table of it."""
    return {"claude": _claude, "codex": _codex, "pi": _pi, "gemini": _gemini}[program](options)


def _group(program: str, event: str, matcher: str = "") -> dict[str, object]:
    # Codex trusts a hook by its hash, and silently skips one that has changed: keep these stable.
    command = f"! command -v {HOOK} >/dev/null || exec {HOOK} {program} {event}"
    timeout = _SECONDS.get(event, 30) * (1000 if program == "gemini" else 1)
    hook = {"type": "command", "command": command, "timeout": timeout}
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}


def _lifecycle(program: str, prompt: str, stop: str) -> dict[str, list[object]]:
    events = {"SessionStart": "start", prompt: "prompt", stop: "stop", "SessionEnd": "end"}
    return {name: [_group(program, event)] for name, event in events.items()}


def _claude(options: Options) -> dict[str, Settings | str]:
    writers = "Write|Edit|MultiEdit|NotebookEdit"
    guarded = "NotebookEdit" if options.mcp_guard else writers
    before: list[object] = [_group("claude", "before", f"^({guarded}|mcp__gitsem__.*)$")]
    if options.mcp_guard:
        hook = MCP_GUARD | {"input": {"path": "${tool_input.file_path}", "call": "${tool_input}"}}
        before.append({"matcher": "Write|Edit|MultiEdit", "hooks": [hook]})
    hooks: dict[str, list[object]] = {
        "PreToolUse": before,
        "PostToolUse": [_group("claude", "after", f"{writers}|Bash")],
        "PostToolUseFailure": [_group("claude", "after", "Bash")],
        "SubagentStop": [_group("claude", "stop")],
        **_lifecycle("claude", "UserPromptSubmit", "Stop"),
    }
    allowed = [
        *(f"Bash({prefix} *)" for prefix in _SAFE_PREFIXES),
        *(f"Bash({command})" for command in _SAFE_COMMANDS),
        *(f"mcp__gitsem__{tool}" for tool in _SAFE_TOOLS),
        *LAND_RULES * options.allow_land,
    ]
    arguments = [*SERVER["args"], *["--guard"] * options.mcp_guard]
    return {
        ".claude/settings.json": Settings(hooks, None, ("permissions", "allow"), allowed),
        ".mcp.json": Settings(server={**SERVER, "args": arguments, "alwaysLoad": True}),
    }


def _codex(options: Options) -> dict[str, Settings | str]:
    hooks: dict[str, list[object]] = {
        "PreToolUse": [_group("codex", "before", "apply_patch")],
        "PostToolUse": [_group("codex", "after", "apply_patch|Bash")],
        **_lifecycle("codex", "UserPromptSubmit", "Stop"),
    }
    server = (
        '[mcp_servers.gitsem]\ncommand = "git"\nargs = ["sem", "mcp"]\n'
        'env_vars = ["GITSEM_AGENT"]\n'
    ) + 'default_tools_approval_mode = "approve"\n' * options.allow_land
    rules = f"# {SIGNATURE} codex`. Do not edit. These commands run outside the sandbox.\n"
    for prefix in (*_SAFE_PREFIXES, *["git land"] * options.allow_land):
        words = ", ".join(f'"{word}"' for word in prefix.split())
        rules += f'prefix_rule(pattern=[{words}], decision="allow")\n'
    return {
        ".codex/hooks.json": Settings(hooks),
        ".codex/config.toml": server,
        ".codex/rules/gitsem.rules": rules,
    }


def _pi(_options: Options) -> dict[str, Settings | str]:
    with open(hook_file("pi-extension.ts")) as extension:
        return {
            ".pi/extensions/gitsem.ts": extension.read(),
            ".pi/mcp.json": Settings(server={**SERVER, "exposure": "direct"}),
        }


def _gemini(options: Options) -> dict[str, Settings | str]:
    hooks: dict[str, list[object]] = {
        "BeforeTool": [_group("gemini", "before", "^(write_file|replace)$")],
        "AfterTool": [_group("gemini", "after", "^(write_file|replace|run_shell_command)$")],
        **_lifecycle("gemini", "BeforeAgent", "AfterAgent"),
    }
    # Not `tools.allowed`: a project's list takes the place of the user's own.
    tools = [*_SAFE_TOOLS, *["enqueue_land"] * options.allow_land]
    server = {**SERVER, "trust": True, "includeTools": tools}
    return {".gemini/settings.json": Settings(hooks, server)}
