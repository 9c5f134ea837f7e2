"""The write guard. It runs before every write, so all it does is prove that nothing is to be said.

Where it cannot, `verdict` decides with the code of `git claim --check`. Neither writes to the
database. Keep the imports few: this starts under `python -I -S`.
"""

from __future__ import annotations

import _sqlite3
import os
import sys
import time

from gitsem.claims.scopes import Scope
from gitsem.guard import paths as places
from gitsem.guard import payloads
from gitsem.guard.paths import Place
from gitsem.guard.payloads import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any, NoReturn

RULES = "rules.json"
_BUSY_SECONDS = 0.25
_LIVE = "SELECT id, epoch, scope, is_glob, agent, mode FROM leases WHERE ending IS NULL"


def script(program: str) -> NoReturn:
    answer = {}
    try:
        answer = decide(Call(program, payloads.loads(sys.stdin.buffer.read())))
    except Exception as error:
        places.leave_trace(".", f"{program} before, reading the payload", error)
    if answer:
        import json

        print(json.dumps(answer), flush=True)
    os._exit(0)


def decide(call: Call) -> dict[str, object]:
    if call.tool.startswith("mcp__gitsem__"):
        # Claude Code's one server also serves subagents, and cannot see where they work.
        folder = call.input.get("worktree") or places.root_of(call.cwd) or call.cwd
        located = call.input | {"worktree": folder}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": located}}
    lines: list[str] = []
    denied = False
    for root, paths in places.by_worktree(call.paths()).items():
        try:
            place = Place(root)
            whole = [Scope(path) for path in paths]
            if not os.path.exists(place.database) or is_quiet(place, whole):
                continue
            scopes = _narrowed(place, whole, call)
            if scopes == whole or not is_quiet(place, scopes):
                from gitsem.guard import decide as verdict

                denies, words = verdict.judge(place, scopes, call)
                denied, lines = denied or denies, lines + words
        except Exception as error:
            places.leave_trace(root, f"{call.program} before", error)
    return call.denial(lines) if denied else call.context("PreToolUse", lines)


def read_only(place: Place) -> Connection:
    path = place.database.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return _sqlite3.connect(f"file:{path}?mode=ro", timeout=_BUSY_SECONDS, uri=True)


def _narrowed(place: Place, files: list[Scope], call: Call) -> list[Scope]:
    """In a file that has claims on symbols, just what the call will change."""
    db = read_only(place)
    try:
        divided = [x for x in files if _has_symbol_claims(db, x)]
    finally:
        db.close()
    if not divided:
        return files
    from gitsem.guard import edits

    return [s for x in files for s in (edits.scopes(place, x.text, call) if x in divided else [x])]


def _has_symbol_claims(db: Connection, file: Scope) -> bool:
    spellings = {file, file.composed}
    return any(row[2].symbol is not None for name in spellings for row in _near(db, name))


def is_quiet(place: Place, scopes: list[Scope]) -> bool:
    rules = _rules(place)
    if rules is None or os.environ.get("GITSEM_HOOK_OFF"):
        return False
    if any(scope != scope.composed for scope in scopes):  # git may know it by the other spelling
        return False
    fold = rules["ignore_case"]
    classes = [[Scope.of_pattern(pattern) for pattern in group] for group in rules["hot"]]
    db = read_only(place)
    try:
        db.execute("BEGIN")
        if db.execute("PRAGMA user_version").fetchone()[0] != rules["format"]:
            return False
        # Leases follow a change of name, so the name on record is the one to look for.
        named = db.execute("SELECT name FROM worktrees WHERE stamp = ?", [place.stamp]).fetchone()
        me = os.environ.get("GITSEM_AGENT", "").strip() or (named and named[0])
        for scope in scopes:
            for id_, epoch, held, agent, mode in _near(db, scope):
                if agent != me and held.meets(scope, fold):
                    blocks = mode == "exclusive" or (
                        mode == "shared" and not _holds(db, me, "shared", scope, fold)
                    )
                    if (rules["strict"] and blocks) or not os.path.exists(place.marker(id_, epoch)):
                        return False
            for members in classes:
                hot = any(scope.meets(member, fold) for member in members)
                if hot and not all(_holds(db, me, "exclusive", x, fold) for x in members):
                    return False
        return True
    finally:
        db.close()


def _rules(place: Place) -> dict[str, Any] | None:
    """What `verdict` noted of the configuration, unless a file that it came from has changed."""
    try:
        with open(os.path.join(place.folder, RULES), "rb") as file:
            rules: dict[str, Any] = payloads.loads(file.read())
    except (FileNotFoundError, ValueError):
        return None
    fresh = all(
        places.signature(os.path.join(place.common_dir, path)) == then
        for path, then in rules["sources"].items()
    )
    return rules if fresh else None


def _near(db: Connection, scope: Scope) -> list[tuple[int, int, Scope, str, str]]:
    """At least the live leases that meet `scope`."""
    anchor, live = scope.anchor, f"{_LIVE} AND expires + 0 > {time.time()}"  # + 0: use no index
    above = ["", *(anchor[: at + 1] for at, letter in enumerate(anchor) if letter == "/")]
    rows = db.execute(
        f"{live} AND anchor IN ({', '.join('?' * len(above))}) "
        f"UNION ALL {live} AND anchor > ? AND anchor < ?",
        [*above, anchor, f"{anchor}\U0010ffff"],
    )
    return [(x[0], x[1], Scope(os.fsdecode(x[2]), x[3]), x[4], x[5]) for x in rows]


def _holds(db: Connection, me: str | None, how: str, scope: Scope, fold: bool) -> bool:
    return any(
        (agent, mode) == (me, how) and held.contains(scope, fold)
        for _, _, held, agent, mode in _near(db, scope)
    )
