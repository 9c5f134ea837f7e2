"""Running several gates at once, each in a thread and a scratch worktree of its own."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from gitsem.gate.run import Gate, Stopped
from gitsem.git.run import Oid

T = TypeVar("T")


class Job(Generic[T]):
    """Work for one gate. `result` is None until it has finished, and if it was stopped."""

    def __init__(self, work: Callable[[Gate], T]) -> None:
        self.work = work
        self.result: T | None = None
        self.error: Exception | None = None
        self.is_stopped = False

    def stop(self) -> None:
        self.is_stopped = True


@contextmanager
def side_by_side(gate: Gate, jobs: Sequence[Job[T]], near: Oid) -> Iterator[Iterator[Job[T]]]:
    """Start them all, and give each as it ends. None outlives the block.

    A worktree that has to be made begins at the commit `near`.
    """
    if len(jobs) == 1:
        jobs[0].result = jobs[0].work(gate)
        yield iter(jobs)
        return

    ended: queue.Queue[Job[T]] = queue.Queue()
    threads = [_thread(gate, number, job, near, ended) for number, job in enumerate(jobs, 1)]
    for thread in threads:
        thread.start()
    try:
        yield (_checked(ended.get()) for _ in jobs)
    finally:
        for job in jobs:
            job.stop()
        for thread in threads:
            thread.join()


def _thread(
    gate: Gate, number: int, job: Job[T], near: Oid, ended: "queue.Queue[Job[T]]"
) -> threading.Thread:
    own = gate.for_job(number, lambda: job.is_stopped)
    own.scratch.register(near)

    def run() -> None:
        try:
            job.result = job.work(own)
        except Exception as error:
            job.error = error
        finally:
            ended.put(job)
            own.session.close()

    return threading.Thread(target=run, daemon=True)


def _checked(job: Job[T]) -> Job[T]:
    if job.error and not isinstance(job.error, Stopped):
        raise job.error
    return job
