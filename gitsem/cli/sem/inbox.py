"""git sem inbox"""

import contextlib
from argparse import Namespace

from gitsem.accord import overlap_notices
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.errors import ConfigError
from gitsem.history import work_start
from gitsem.store import notices
from gitsem.store.session import Session


def run(_args: Namespace) -> Reply:
    session = Session()
    housekeeping.before_command(session)
    if session.repo.target_if_any:  # notes in committed files come to nobody by themselves
        with contextlib.suppress(ConfigError):
            others = overlap_notices.others_work(
                session, overlap_notices.survey(session), work_start.noted(session)
            )
            overlap_notices.collect_messages(session, others)
    found = notices.take(session.db, session.agent)
    lines = [f"{notice.kind}: {notice.text}" for notice in found]
    data = {"notices": [notice.as_json() for notice in found]}
    return Reply(data, lines or ["no notices"], session=session)
