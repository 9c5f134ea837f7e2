"""git sem log"""

import time
from collections.abc import Sequence

from gitsem.app import housekeeping
from gitsem.app.reply import Reply, table
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser
from gitsem.errors import UsageError
from gitsem.store import audit
from gitsem.store.session import Session


def parser() -> Parser:
    p = subparser("log")
    p.add_argument("-n", type=int, default=200, metavar="COUNT", help="how many (default 200)")
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    if args.n < 1:
        raise UsageError("-n must be at least 1")
    session = Session()
    housekeeping.before_command(session)
    events = audit.latest(session.db, min(args.n, audit.KEPT))
    rows = [
        (time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(e.at)), e.agent, e.event, e.detail)
        for e in events
    ]
    data = {"events": [event._asdict() for event in events]}
    return Reply(data, table(rows) or ["nothing has happened yet"], session=session)
