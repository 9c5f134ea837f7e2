"""The hook after a write to a file that the agent has already claimed, with few imports and no git.

All that is due then is to note the file, renew the agent's leases and have the radar look. In any
doubt this changes nothing and leaves the write to after_write.py, which takes three times as long.
tests/handlers/test_routine_write.py checks that the two leave the same behind.
"""

from __future__ import annotations

import os
import sys
import time
from _json import encode_basestring_ascii

from gitsem.claims.scopes import Scope
from gitsem.guard import fast_path, paths, payloads
from gitsem.guard.paths import WorktreePaths
from gitsem.guard.payloads import Call
from gitsem.store.locks import is_held

TYPE_CHECKING = False  # 12 ms less than importing typing
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import NoReturn

    from gitsem.guard.fast_path import Rules

# A row if there is something to tell the agent, or to do for it.
_NEWS = """
    SELECT 1 FROM notices WHERE agent = :agent
    UNION ALL SELECT 1 FROM open_work WHERE agent = :agent
    UNION ALL SELECT 1 FROM queue WHERE state IN ('queued', 'running', 'pushing', 'resolving')
        AND agent = :agent
    UNION ALL SELECT 1 FROM leases WHERE agent = :agent AND ending IS NULL AND expires <= :now
"""


def script(program: str) -> NoReturn:
    """Be `gitsem-hook PROGRAM after`, under `python -I -S`."""
    payload = sys.stdin.buffer.read()
    try:
        is_done = take_care_of(Call(program, payloads.loads(payload)))
    except Exception:  # the full hook takes over, and logs any fault that it meets too
        is_done = False
    if is_done:
        os._exit(0)

    import site

    site.main()  # the libraries may be elsewhere than gitsem
    from gitsem.handlers.agent import events

    events.script(program, "after", payload)


def take_care_of(call: Call) -> bool:
    """Do all that is due after this call, if it is routine. Returns whether it was."""
    if call.is_shell or os.environ.keys() & {"GITSEM_HOOK_OFF", "GIT_DIR", "GIT_INDEX_FILE"}:
        return False
    written = paths.by_worktree(call.paths())
    if len(written) != 1:
        return False
    [(root, files)] = written.items()
    worktree, scopes = WorktreePaths(root), [Scope(path) for path in files]
    rules = fast_path.current_rules(worktree)
    if rules is None or not fast_path.is_quiet(worktree, scopes):
        return False
    db = fast_path.connect(worktree, "rw")
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("BEGIN IMMEDIATE")
        writer = _writer_at_work(db, worktree)
        if writer is None or not _is_routine(db, rules, writer[1], scopes):
            return False
        worktree_id, agent = writer
        _note_as_dirty(db, worktree_id, root, files)
        renewal = "UPDATE leases SET expires = ? + ttl WHERE agent = ? AND ending IS NULL"
        db.execute(f"{renewal} AND home IS NULL", [time.time(), agent])
        db.commit()
    finally:
        db.close()
    _request_radar(worktree, worktree_id)
    return True


def _writer_at_work(db: Connection, worktree: WorktreePaths) -> tuple[str, str] | None:
    """The worktree's id and its agent, if the sidecar is up to date on both and on their start."""
    query = "SELECT id, name, stated, branch FROM worktrees WHERE stamp = ?"
    if (row := db.execute(query, [worktree.stamp]).fetchone()) is None:
        return None
    worktree_id, name, stated, branch = row
    with open(os.path.join(worktree.git_dir, "HEAD"), "rb") as file:
        head = os.fsdecode(file.read()).rstrip("\n")
    is_detached = not head.startswith("ref:")
    if not is_detached and head != f"ref: refs/heads/{branch}":  # always so under reftable
        return None
    if stated != (os.environ.get("GITSEM_AGENT") or None):
        return None
    begun = "SELECT 1 FROM starts WHERE work = ? AND worktree = ? AND begun"
    if not db.execute(begun, [worktree_id if is_detached else branch, worktree_id]).fetchone():
        return None
    return worktree_id, stated or name


def _is_routine(db: Connection, rules: Rules, agent: str, scopes: list[Scope]) -> bool:
    if not (target := rules["local_target"]):
        return False
    ref, tip = target
    is_seen = db.execute("SELECT 1 FROM meta WHERE key = ? AND value = ?", [f"seen {ref}", tip])
    if not is_seen.fetchone() or db.execute(_NEWS, {"agent": agent, "now": time.time()}).fetchone():
        return False
    return all(_needs_no_claim(db, rules, agent, scope) for scope in scopes)


def _needs_no_claim(db: Connection, rules: Rules, agent: str, file: Scope) -> bool:
    """Whether the agent has claimed all of the file, and others have at most an intent there."""
    ignore_case = rules["ignore_case"]
    met = [x for x in fast_path.leases_near(db, file) if x.scope.meets(file, ignore_case)]
    if any(x.scope.symbol is not None or (x.agent != agent and x.mode != "intent") for x in met):
        return False
    own = (x for x in met if x.agent == agent and x.scope.contains(file, ignore_case))
    return any(x.origin == "asked" or rules["auto"] in (x.mode, "intent") for x in own)


def _note_as_dirty(db: Connection, worktree_id: str, root: str, files: list[str]) -> None:
    """So that the next shell command is not taken for their writer."""
    key = f"dirty {worktree_id}"
    stored = db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    known = payloads.loads(stored[0].encode()) if stored else {}
    known |= {path: paths.signature(os.path.join(root, path)) for path in files}
    members = (f"{encode_basestring_ascii(path)}: {numbers}" for path, numbers in known.items())
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, "{" + ", ".join(members) + "}"])


def _request_radar(worktree: WorktreePaths, worktree_id: str) -> None:
    """As app/background.py does, without waiting the 10 ms that importing subprocess takes."""
    folder, lock = os.path.dirname(worktree.database), f"radar-{worktree_id}"
    with open(os.path.join(folder, f"{lock}.wanted"), "w"):
        if is_held(folder, lock):
            return  # the one that is running will pick it up
    # Not posix_spawn: on Pythons built for older systems, such as conda's, it has no setsid.
    if os.fork() == 0:
        _start_radar(worktree)


def _start_radar(worktree: WorktreePaths) -> NoReturn:
    """In a fork, which first lets go of the streams that the agent's program is waiting on."""
    try:
        os.setsid()
        silence = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(silence, stream)
        from gitsem import detached
        from gitsem.git.run import neutral_environment

        argv = [sys.executable, "-P", "-m", "gitsem.app.background_radar", worktree.root]
        detached.start(argv, cwd=worktree.common_dir, env=neutral_environment())
    except Exception as error:
        paths.leave_trace(worktree.root, "starting the background radar", error)
    finally:
        os._exit(0)
