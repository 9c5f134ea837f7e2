"""For hooks, which never wait for the network: a process that sends and fetches behind them."""

import contextlib
import sys
import time

from gitsem.app import background
from gitsem.errors import GitsemError
from gitsem.store.session import Session

_NAME = "courier"
_REST_SECONDS = 1
_PUSH_SECONDS = 60
_FETCH_SECONDS = 10  # between two fetches, if there is nothing to send


def request(session: Session) -> None:
    background.request(session, _NAME, __name__)


def _round(session: Session) -> float:
    from gitsem.app.housekeeping import hear_of_landings, tidy
    from gitsem.landing import queue
    from gitsem.remote import sync

    db = tidy(session).db  # completes a push that has arrived
    try:
        sync.send(session, time.time() - _FETCH_SECONDS, patient=True)
    except GitsemError:  # `git sem doctor` meets the same, and says so
        return _FETCH_SECONDS
    hear_of_landings(session)
    if queue.is_push_awaited(db, time.time() - _PUSH_SECONDS - session.config.gate_timeout):
        request(session)
    return _REST_SECONDS


if __name__ == "__main__":
    background.lower_priority(5)
    with contextlib.suppress(GitsemError, OSError):
        background.serve(Session(sys.argv[1], in_hook=True), _NAME, _round)
