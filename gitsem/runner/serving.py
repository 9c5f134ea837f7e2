"""Seeing that the landings of a run's tasks have a worker."""

from gitsem.landing import queue, worker_control
from gitsem.landing.model import Lane
from gitsem.runner.model import Night, Status
from gitsem.store.session import Session


class Workers:
    def __init__(self, session: Session) -> None:
        self._session, self._sandbox = session, worker_control.this_sandbox()
        self._started: dict[Lane, set[int]] = {}  # for which requests

    def see_to(self, night: Night) -> None:
        for lane, waiting in self._waiting(night).items():
            has_been_started = not waiting.isdisjoint(self._started.get(lane, ()))
            if has_been_started or worker_control.is_worker_running(self._session.db, lane):
                worker_control.ensure_worker(self._session, lane)  # it says why, if none can start
            else:
                worker_control.revive(self._session)  # it does not keep the run waiting
            self._started[lane] = waiting

    def _waiting(self, night: Night) -> dict[Lane, set[int]]:
        """The ids of the requests that are gated in the run's own sandbox."""
        db, found = self._session.db, dict[Lane, set[int]]()
        for request in queue.active(db):
            if request.sandbox != self._sandbox:
                facts = night.tasks.get(request.agent)
                is_left_to_us = facts and facts.is_ours and facts.work is Status.QUEUED
                if not is_left_to_us or worker_control.is_worker_running(db, request.lane):
                    continue
                queue.move_to_sandbox(db, request, self._sandbox)  # as after a reboot
            found.setdefault(request.lane, set()).add(request.id)
        return found
