"""git sem install"""

from collections.abc import Sequence

from gitsem.adapters import hook_install
from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply
from gitsem.cli.sem import subparser
from gitsem.cli.start import start
from gitsem.store import audit


def parser(verb: str = "install") -> Parser:
    p = subparser(verb)
    p.add_argument("program", choices=["git"], type=str.lower)
    return p


def run(argv: Sequence[str], verb: str = "install") -> Reply:
    args = parser(verb).parse(argv)
    session = start()
    done = (hook_install.install if verb == "install" else hook_install.uninstall)(session.repo)
    audit.record(session.db, session.agent, verb, args.program)
    return Reply({"done": done}, done, session=session)
