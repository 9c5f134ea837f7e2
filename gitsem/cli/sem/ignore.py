"""git sem ignore"""

import os
from argparse import Namespace

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.errors import Hint, UsageError
from gitsem.store import audit
from gitsem.store.session import Session


def add_options(p: Parser) -> None:
    p.add_argument("worktree", nargs="?", help="its agent, branch or folder; default: this one")
    p.add_argument("--undo", action="store_true", help="take it into the radar again")


def run(args: Namespace) -> Reply:
    session = Session()
    housekeeping.before_command(session)
    member = session.me
    if (named := args.worktree) is not None:
        matches = [m for m in session.members if named in (m.agent, m.worktree.branch)] or [
            m
            for m in session.members
            if os.path.realpath(named) == os.path.realpath(m.worktree.path)
        ]
        if not matches or not matches[0].id:
            hint = Hint("see the worktrees:", "git sem status")
            raise UsageError(f"there is no worktree or agent {text.quoted(named)}", [hint])
        member = matches[0]
    with session.db.transaction():
        session.db.run("UPDATE worktrees SET ignored = ? WHERE id = ?", not args.undo, member.id)
        audit.record(session.db, session.agent, "unignore" if args.undo else "ignore", member.agent)
    undo = text.command("git", "sem", "ignore", "--undo", "--", member.agent)
    line = f"the radar leaves {member.agent} out; to undo that: {undo}"
    if args.undo:
        line = f"the radar compares {member.agent} again"
    return Reply({"agent": member.agent, "ignored": not args.undo}, [line], session=session)
