"""`git-sem agent-hook PROGRAM EVENT`.

It exits 0 whatever happens, since to these programs 2 means "block". Only the hooks that make
and remove a worktree can fail.
"""

import json
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from gitsem import config, identity
from gitsem.app import housekeeping
from gitsem.app.reply import Reply, emit, reply_of
from gitsem.guard import dialects, hook, paths, payloads
from gitsem.guard.payloads import Call
from gitsem.install.agents.model import Event
from gitsem.store import notices
from gitsem.store.session import Session

_BUSY_SECONDS = 2
_NOTICE_CHARACTERS = 3000


def script(program: str, event: str, payload: bytes) -> NoReturn:
    """For a process that has read the payload already."""
    code = emit(reply_of(lambda: run([program, event], payload)), as_json=False)
    os._exit(code)


def run(argv: Sequence[str], payload: bytes | None = None) -> Reply:
    if len(argv) != 2 or argv[0] not in dialects.PROGRAMS or argv[1] not in list(Event):
        usage = f"usage: gitsem-hook {'|'.join(dialects.PROGRAMS)} {'|'.join(Event)} <PAYLOAD"
        return Reply(remarks=[usage])
    program, event = argv[0], Event(argv[1])
    payload = sys.stdin.buffer.read() if payload is None else payload
    if event in (Event.CREATE_WORKTREE, Event.REMOVE_WORKTREE):
        from gitsem.handlers.agent import worktrees

        act = worktrees.create if event is Event.CREATE_WORKTREE else worktrees.remove
        return act(Call(program, payloads.loads(payload)))
    near = "."
    try:
        call = Call(program, payloads.loads(payload))
        near = call.cwd
        answer = hook.answer(call) if event is Event.BEFORE else _answer(call, event)
    except Exception as error:
        paths.leave_trace(near, f"{program} {event}", error)
        return Reply()
    return Reply(lines=[json.dumps(answer)] if answer else [])


def _answer(call: Call, event: Event) -> dict[str, object]:
    if identity.switched_on("GITSEM_HOOK_OFF") or call.is_repeat():
        return {}
    if event is Event.PROMPT and not call.dialect.shows_context_at_prompt:
        return {}  # the notices wait for the next tool
    home = paths.root_of(os.path.realpath(call.cwd))
    if event is Event.AFTER:
        return call.context("PostToolUse", _after(call, home))
    if not home or not (event is Event.START or _takes_part(home)):
        return {}
    if event is Event.TIDY_WORKTREES:
        from gitsem.handlers.agent import worktrees

        worktrees.tidy(call)
        return {}
    session = _open(home)
    housekeeping.after_command(session)
    if event in (Event.STOP, Event.END):
        from gitsem.handlers.agent import stop

        if event is Event.STOP:
            return call.resumption(stop.reasons_to_go_on(session, call))
        from gitsem.tasks import presence

        presence.close_for_agent(session.repo.git_dir)
        stop.end(session)
        return {}
    if event is Event.PROMPT:
        return call.context("UserPromptSubmit", _notices(session))
    from gitsem.accord import duties
    from gitsem.handlers.agent import after_write
    from gitsem.tasks import presence

    presence.open_for_agent(session.repo.git_dir)
    after_write.take_stock(session)
    greeting = (
        f"gitsem: other agents work here too; you are {session.agent}. Finish with `git land`."
    )
    told = [f"gitsem: {line}" for line in duties.untold(session)]
    return call.context("SessionStart", [greeting, *told, *_notices(session)])


def _after(call: Call, home: str | None) -> list[str]:
    from gitsem.handlers.agent import after_write

    named = paths.by_worktree(call.paths())
    # An agent may start in the main checkout and work in a worktree. In a worktree, it is at home.
    settled = home is not None and paths.WorktreePaths(home).is_linked
    lines = []
    roots = list(named)
    if home and not roots:
        roots = [home]
    for root in filter(_takes_part, roots):
        session = _open(root)
        if named or call.is_shell:
            lines += after_write.account_for(session, named.get(root))
        housekeeping.after_command(session)
        if root == home or not settled:
            lines += _notices(session)
    return lines


def _takes_part(root: str) -> bool:
    """Whether that repository uses gitsem. An agent can wander into one that does not."""
    signs = (paths.WorktreePaths(root).database, os.path.join(root, config.FILE))
    return any(map(os.path.exists, signs))


def _open(root: str) -> Session:
    session = Session(root, in_hook=True, busy_seconds=_BUSY_SECONDS)
    housekeeping.before_command(session)
    return session


def _notices(session: Session) -> list[str]:
    taken = notices.take(session.db, session.agent, _NOTICE_CHARACTERS)
    return [f"gitsem notice: {notice.text}" for notice in taken]
