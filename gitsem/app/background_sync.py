"""The job that sends to other clones and fetches from them, as hooks never wait for the network."""

import contextlib
import sys
import time

from gitsem.app import background, housekeeping
from gitsem.errors import GitsemError
from gitsem.landing import queue
from gitsem.remote import sync
from gitsem.store.session import Session

_REST_SECONDS = 1
_PUSH_SECONDS = 60
_FETCH_SECONDS = 10  # between two fetches, if there is nothing to send


def _round(session: Session) -> float:
    housekeeping.before_command(session)  # completes a push that has arrived
    try:
        sync.send(session, time.time() - _FETCH_SECONDS, patient=True)
    except GitsemError:  # `git sem doctor` meets the same, and says so
        return _FETCH_SECONDS
    housekeeping.hear_of_landings(session)
    if queue.is_push_awaited(session.db, time.time() - _PUSH_SECONDS - session.config.gate_timeout):
        background.request_sync(session)
    return _REST_SECONDS


if __name__ == "__main__":
    background.lower_priority(5)
    with contextlib.suppress(GitsemError, OSError):
        background.serve(Session(sys.argv[1], in_hook=True), background.SYNC_LOCK, _round)
