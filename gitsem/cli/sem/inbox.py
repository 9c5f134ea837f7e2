"""git sem inbox"""

from collections.abc import Sequence

from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply
from gitsem.cli.sem import subparser
from gitsem.cli.start import start
from gitsem.store import notices


def parser() -> Parser:
    return subparser("inbox")


def run(argv: Sequence[str]) -> Reply:
    parser().parse(argv)
    session = start()
    found = notices.take(session.db, session.agent)
    lines = [f"{notice.kind}: {notice.text}" for notice in found]
    return Reply({"notices": [notice.as_json() for notice in found]}, lines or ["no notices"])
