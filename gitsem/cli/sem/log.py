"""git sem log"""

import time
from argparse import Namespace

from gitsem import text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply, table
from gitsem.cli.parser import Parser
from gitsem.errors import UsageError
from gitsem.store import attempts, audit
from gitsem.store.attempts import Attempt
from gitsem.store.session import Session
from gitsem.tasks import names


def add_options(p: Parser) -> None:
    p.add_argument("name", nargs="?", metavar="NAME", help="show this task's attempts instead")
    p.add_argument("-n", type=int, default=200, metavar="COUNT", help="how many (default 200)")


def run(args: Namespace) -> Reply:
    if args.n < 1:
        raise UsageError("-n must be at least 1")
    session = Session()
    housekeeping.before_command(session)
    if args.name is not None:
        return _attempts(session, args.name, args.n)
    events = audit.latest(session.db, min(args.n, audit.KEPT))
    rows = [(_clock(e.at), e.agent, e.event, e.detail) for e in events]
    data = {"events": [event._asdict() for event in events]}
    return Reply(data, table(rows) or ["nothing has happened yet"], session=session)


def _attempts(session: Session, name: str, most: int) -> Reply:
    found = attempts.history(session.db, name)[-most:]
    if not found:
        names.require_known(session, name)
    lines = [line for attempt in found for line in _describe(attempt)]
    data = {"attempts": [attempt.as_json() for attempt in found]}
    return Reply(data, lines or [f"no run has made an attempt at {name}"], session=session)


def _describe(attempt: Attempt) -> list[str]:
    took = text.duration((attempt.ended or time.time()) - attempt.started)
    facts = [attempt.outcome or attempt.ending or "under way", took]
    if attempt.exit_code:
        facts.append(f"exit code {attempt.exit_code}")
    if attempt.forgiven:
        facts.append("not counted")
    if attempt.input_tokens is not None:
        facts.append(f"{attempt.input_tokens} tokens in and {attempt.output_tokens} out")
    if attempt.cost is not None:
        facts.append(f"${attempt.cost:.2f}")
    return [
        f"attempt {attempt.number}, {_clock(attempt.started)}: {', '.join(facts)}",
        *(f"  | {line}" for line in attempt.last_words.splitlines()[-5:]),
        f"  log: {attempt.log}",
    ]


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
