"""git sem install"""

from argparse import Namespace

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli import man_pages
from gitsem.cli.parser import Parser
from gitsem.errors import UsageError
from gitsem.install import git_hooks, server
from gitsem.install.agents import settings
from gitsem.install.agents.model import Options
from gitsem.install.agents.programs import PROGRAMS
from gitsem.store import audit
from gitsem.store.session import Session

CHOICES = ("git", *PROGRAMS, "server", "man")


def add_options(p: Parser) -> None:
    p.add_argument(
        "program",
        choices=CHOICES,
        type=str.lower,
        help="server: a bare repository's pre-receive hook",
    )
    for option, words in (
        ("--allow-land", "also pre-approve landing, which runs the project's code"),
        ("--mcp-guard", "claude only: ask the running MCP server before each write"),
    ):
        p.add_argument(option, action="store_true", help=words)


def run(args: Namespace) -> Reply:
    program = PROGRAMS.get(args.program)
    if args.mcp_guard and not (program and program.has_mcp_guard):
        raise UsageError("--mcp-guard is for claude")
    if args.allow_land and not (program and program.has_allow_list):
        raise UsageError(f"{args.program} has no allow-list for --allow-land to add to")
    return apply(args.program, Options(allow_land=args.allow_land, mcp_guard=args.mcp_guard))


def apply(name: str, options: Options | None) -> Reply:
    """Install into the named program with these options; with none, uninstall."""
    if name == "man":
        return _done(man_pages.install() if options else man_pages.uninstall())
    session = Session()
    repo = session.repo
    if name == "git":
        housekeeping.before_command(session)
        reply = _done(git_hooks.install(repo) if options else git_hooks.uninstall(repo))
    elif name == "server":
        reply = _done(server.install(repo) if options else server.uninstall(repo))
    else:
        reply = _agent(session, name, options)
    session.record_worktrees()
    audit.record(session.db, session.agent, "install" if options else "uninstall", name)
    return reply._replace(session=session)


def _done(lines: list[str]) -> Reply:
    return Reply({"done": lines}, lines)


def _agent(session: Session, name: str, options: Options | None) -> Reply:
    here, program = session.repo.here, PROGRAMS[name]
    if here.bare:
        raise UsageError(f"{name}'s settings lie in a worktree; run this in one")
    if options:
        files = settings.install(here.path, program, options)
        done = [f"wrote {file}" for file in files]
        unchanged = f"{name} is already set up here"
        steps = [*program.manual_steps, "check it all with `git sem doctor`"]
    else:
        files = settings.uninstall(here.path, program)
        done = [f"took gitsem out of {file}" for file in files]
        unchanged = f"{name} is not set up here"
        steps = []
    housekeeping.before_command(session)
    if files:
        steps.insert(0, f"commit {text.listed(files)}, so that every worktree has the same")
    lines = list(done) or [unchanged]
    if steps:
        lines += ["left for you to do:", *(f"  - {step}" for step in steps)]
    return Reply({"done": done, "files": files, "steps": steps}, lines)
