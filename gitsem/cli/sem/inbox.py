"""git sem inbox"""

import contextlib
from collections.abc import Sequence

from gitsem.accord import news
from gitsem.accord import start as work_start
from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply
from gitsem.cli.sem import subparser
from gitsem.cli.start import start
from gitsem.errors import ConfigError
from gitsem.store import notices


def parser() -> Parser:
    return subparser("inbox")


def run(argv: Sequence[str]) -> Reply:
    parser().parse(argv)
    session = start()
    if session.repo.target_if_any:  # notes in committed files come to nobody by themselves
        with contextlib.suppress(ConfigError):
            others = news.others_work(session, news.survey(session), work_start.noted(session))
            news.collect_messages(session, others)
    found = notices.take(session.db, session.agent)
    lines = [f"{notice.kind}: {notice.text}" for notice in found]
    data = {"notices": [notice.as_json() for notice in found]}
    return Reply(data, lines or ["no notices"], session=session)
