"""The write guard's entry. It runs before every write, under `python -I -S`: keep imports few."""

from __future__ import annotations

import os
import sys

from gitsem.guard import dialects, paths, payloads
from gitsem.guard.paths import WorktreePaths
from gitsem.guard.payloads import Call

TYPE_CHECKING = False  # 12 ms less than importing typing
if TYPE_CHECKING:
    from typing import NoReturn

    from gitsem.claims.scopes import Scope


def script(program: str) -> NoReturn:
    """Be `gitsem-hook PROGRAM before`. Whatever goes wrong, the write is allowed."""
    reply = dialects.PROGRAMS.get(program, dialects.Dialect()).consent()
    try:
        reply = answer(Call(program, payloads.loads(sys.stdin.buffer.read())))
    except Exception as error:
        paths.leave_trace(".", f"{program} before, reading the payload", error)
    if reply:
        print(payloads.dumps(reply), flush=True)
    os._exit(0)


def answer(call: Call) -> dict[str, object]:
    """What to tell the agent's program before it runs a tool."""
    if call.is_repeat():
        return call.dialect.consent()
    if call.tool.startswith("mcp__gitsem__"):
        return _with_worktree(call)
    lines: list[str] = []
    is_denied = False
    written = call.shell_writes() if call.is_shell else call.paths()
    for root, files in paths.by_worktree(written).items():
        try:
            worktree = WorktreePaths(root)
            if (scopes := _in_doubt(worktree, files, call)) is not None:
                from gitsem.guard import slow_path

                ruling = slow_path.rule(worktree, scopes, call)
                is_denied = is_denied or ruling.is_denied
                lines += ruling.lines
        except Exception as error:
            paths.leave_trace(root, f"{call.program} before", error)
    if is_denied:
        return call.denial(lines)
    return call.dialect.consent() | call.context("PreToolUse", lines)


def _with_worktree(call: Call) -> dict[str, object]:
    """Add the caller's folder to an MCP call: Claude Code's one server also serves subagents."""
    folder = call.input.get("worktree") or paths.root_of(call.cwd) or call.cwd
    located = call.input | {"worktree": folder}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": located}}


def _in_doubt(worktree: WorktreePaths, files: list[str], call: Call) -> list[Scope] | None:
    """The scopes that the slow path must rule on. None if the write is plainly harmless."""
    from gitsem.claims.scopes import Scope  # most shell commands do not get this far
    from gitsem.guard import fast_path

    whole = [Scope(path) for path in files]
    if not os.path.exists(worktree.database) or fast_path.is_quiet(worktree, whole):
        return None
    if not (divided := fast_path.with_symbol_claims(worktree, whole)):
        return whole
    from gitsem.guard import edits

    scopes = []
    for file in whole:
        scopes += edits.scopes(worktree, file.text, call) if file in divided else [file]
    return None if fast_path.is_quiet(worktree, scopes) else scopes
