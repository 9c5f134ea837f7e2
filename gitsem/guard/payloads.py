"""What agent programs send to a hook, and what they accept back. On the guard's fast path."""

from __future__ import annotations

import os
from _json import make_scanner  # 9 ms less than importing json

TYPE_CHECKING = False  # 12 ms less than importing typing
if TYPE_CHECKING:
    from typing import Any


class Dialect:
    """How an agent program's hook protocol differs from Claude Code's."""

    def __init__(
        self,
        *,
        shell_tool: str = "Bash",
        refusal_word: str = "block",  # the `decision` that keeps it from stopping
        denies_by_decision: bool = False,  # a write too is refused so, not by permissionDecision
        shows_context_before_tool: bool = True,
        expands_paths: bool = False,  # its tools accept ~/FILE and @FILE
    ) -> None:
        self.shell_tool = shell_tool
        self.refusal_word = refusal_word
        self.denies_by_decision = denies_by_decision
        self.shows_context_before_tool = shows_context_before_tool
        self.expands_paths = expands_paths


# A new agent program needs a row here, and a module that install/agents/programs.py lists.
PROGRAMS = {
    "claude": Dialect(),
    "codex": Dialect(),
    "pi": Dialect(shell_tool="bash", expands_paths=True),
    "gemini": Dialect(
        shell_tool="run_shell_command",
        refusal_word="deny",
        denies_by_decision=True,
        shows_context_before_tool=False,
    ),
}
MAX_CONTEXT = 7000  # Claude Code and Codex cut what is over about 9,500 characters

_KINDS = {"cwd": str, "tool_name": str, "hook_event_name": str, "tool_input": dict}
_SHELLS = {dialect.shell_tool for dialect in PROGRAMS.values()}
_PATCH_LINES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class _Grammar:
    """The attributes that the scanner reads from a json.JSONDecoder. It fails if one is missing."""

    strict = False
    object_hook = None
    object_pairs_hook = None
    array_hook = None  # since Python 3.15
    parse_int = int
    parse_float = float
    parse_constant = float


def loads(raw: bytes) -> Any:
    """As json.loads, whose module takes longer to import than the guard takes to run."""
    source = raw.decode(errors="surrogateescape").lstrip("\ufeff \t\r\n")
    try:
        return make_scanner(_Grammar)(source, 0)[0]  # type: ignore[arg-type]
    except (StopIteration, SystemError, ValueError, RecursionError):
        raise ValueError("it is not JSON") from None


class Call:
    """One hook call."""

    def __init__(self, program: str, fields: object) -> None:
        if not isinstance(fields, dict):
            raise ValueError("it is not a JSON object")
        for name, kind in _KINDS.items():
            if not isinstance(fields.get(name) or kind(), kind):
                raise ValueError(f"its {name} has the wrong type")
        self.program = program
        self.dialect = PROGRAMS.get(program) or Dialect()
        self.fields: dict[str, Any] = fields
        self.cwd: str = os.path.abspath(fields.get("cwd") or ".")
        self.tool: str = fields.get("tool_name") or ""
        self.input: dict[str, Any] = fields.get("tool_input") or {}

    @property
    def is_shell(self) -> bool:
        return self.tool in _SHELLS

    def paths(self) -> list[str]:
        """The real paths of the files that the tool names."""
        if self.tool == "apply_patch":
            lines = (line.strip() for line in str(self.input.get("command")).split("\n"))
            named = [line.partition(": ")[2] for line in lines if line.startswith(_PATCH_LINES)]
        else:
            keys = ("file_path", "notebook_path", "path")
            named = [str(self.input[key]) for key in keys if self.input.get(key)]
        if self.dialect.expands_paths:
            named = [os.path.expanduser(name.removeprefix("@")) for name in named]
        return list(dict.fromkeys(os.path.realpath(os.path.join(self.cwd, n)) for n in named))

    def denial(self, lines: list[str]) -> dict[str, object]:
        """The answer that stops a tool, and tells the model why."""
        if self.dialect.denies_by_decision:
            return self.resumption(lines)
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": _bounded(lines)}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **refusal}}

    def context(self, usual_event: str, lines: list[str]) -> dict[str, object]:
        """The answer that only tells the model something."""
        if not lines:
            return {}
        event = self.fields.get("hook_event_name") or usual_event
        said = {"hookEventName": event, "additionalContext": _bounded(lines)}
        return {"hookSpecificOutput": said}

    def resumption(self, lines: list[str]) -> dict[str, object]:
        """The answer that keeps the agent from stopping; nothing if there are no lines."""
        return {"decision": self.dialect.refusal_word, "reason": _bounded(lines)} if lines else {}


def _bounded(lines: list[str]) -> str:
    """The lines as one text that fits. The middle goes, since the commands to run come last."""
    from gitsem import text

    words, half = "\n".join(map(text.shown, lines)), MAX_CONTEXT // 2
    if len(words) <= MAX_CONTEXT:
        return words
    return "\n".join([words[:half].rpartition("\n")[0], "...", words[-half:].partition("\n")[2]])
