"""git sem install"""

from collections.abc import Sequence

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser
from gitsem.errors import UsageError
from gitsem.guard import payloads
from gitsem.install import git_hooks
from gitsem.install.agents import settings, trust
from gitsem.install.agents.programs import Options
from gitsem.store import audit
from gitsem.store.session import Session


def parser(verb: str = "install") -> Parser:
    p = subparser(verb)
    p.add_argument(
        "program",
        choices=["git", *payloads.PROGRAMS, "server", "man"],
        type=str.lower,
        help="server: a bare repository's pre-receive hook",
    )
    if verb == "install":
        for option, words in (
            ("--allow-land", "also pre-approve landing, which runs the project's code"),
            ("--mcp-guard", "claude only: ask the running MCP server before each write"),
        ):
            p.add_argument(option, action="store_true", help=words)
    return p


def run(argv: Sequence[str], verb: str = "install") -> Reply:
    args = parser(verb).parse(argv)
    options = Options(args.allow_land, args.mcp_guard) if verb == "install" else None
    if options and options.mcp_guard and args.program != "claude":
        raise UsageError("--mcp-guard is for claude")
    if options and options.allow_land and args.program in ("git", "pi", "server", "man"):
        raise UsageError(f"{args.program} has no allow-list for --allow-land to add to")
    if args.program == "man":
        from gitsem.cli import man_pages

        done = man_pages.install() if options else man_pages.uninstall()
        return Reply({"done": done}, done)
    if args.program == "git":
        session = Session()
        housekeeping.before_command(session)
        done = (git_hooks.install if options else git_hooks.uninstall)(session.repo)
        reply = Reply({"done": done}, done)
    elif args.program == "server":
        from gitsem.install import server

        session = Session()
        done = (server.install if options else server.uninstall)(session.repo)
        reply = Reply({"done": done}, done)
    else:
        session = Session()
        reply = _agent(session, args.program, options)
    session.record_worktrees()
    audit.record(session.db, session.agent, verb, args.program)
    return reply._replace(session=session)


def _agent(session: Session, program: str, options: Options | None) -> Reply:
    here = session.repo.here
    if here.bare:
        raise UsageError(f"{program}'s settings lie in a worktree; run this in one")
    if options:
        files = settings.install(here.path, program, options)
    else:
        files = settings.uninstall(here.path, program)
    housekeeping.before_command(session)
    done = [f"{'wrote' if options else 'took gitsem out of'} {name}" for name in files]
    steps = [f"commit {text.listed(files)}, so that every worktree has the same"] * bool(files)
    steps += [*trust.STEPS[program], "check it all with `git sem doctor`"] if options else []
    lines = done or [f"{program} is {'already' if options else 'not'} set up here"]
    todo = ["left for you to do:", *(f"  - {step}" for step in steps)] if steps else []
    return Reply({"done": done, "files": files, "steps": steps}, [*lines, *todo])
