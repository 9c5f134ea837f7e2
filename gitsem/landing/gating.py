"""Telling the gate for which requests it runs."""

from collections.abc import Sequence

from gitsem.gate.run import Caller
from gitsem.landing import caller_environment, progress, queue
from gitsem.landing.model import Request, StartOver
from gitsem.store.sidecar import Sidecar


def caller_for(db: Sidecar, requests: Sequence[Request], *, is_shown: bool = True) -> Caller:
    """The gate runs in their environments, and stops if one of them is cancelled.

    With `is_shown`, its log is the one that those who wait are told of.
    """

    def stop_if_cancelled() -> None:
        if queue.any_cancelled(db, [request.id for request in requests]):
            raise StartOver

    return Caller(
        environments=[caller_environment.kept(db.folder, request) for request in requests],
        open_log=lambda: progress.testing(db, requests) if is_shown else progress.new_log(db),
        interrupt=stop_if_cancelled,
    )
