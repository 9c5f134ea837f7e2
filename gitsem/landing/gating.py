"""Telling the gate for which requests it runs."""

from collections.abc import Sequence

from gitsem.gate.run import Caller
from gitsem.landing import caller_environment, progress, queue
from gitsem.landing.model import Request, StartOver
from gitsem.store.sidecar import Sidecar


def caller_for(db: Sidecar, requests: Sequence[Request]) -> Caller:
    """The gate runs in their environments, and stops if one of them is cancelled."""

    def stop_if_cancelled() -> None:
        if queue.any_cancelled(db, [request.id for request in requests]):
            raise StartOver

    return Caller(
        environments=[caller_environment.kept(db.folder, request) for request in requests],
        open_log=lambda: progress.testing(db, requests),
        interrupt=stop_if_cancelled,
    )
