"""Running several gates at once, each in a thread and a scratch worktree of its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Generic, TypeVar

from gitsem.gate.run import Gate, Stopped
from gitsem.git.run import Oid

T = TypeVar("T")


class Job(Generic[T]):
    """Work for one gate. `result` is None until it has finished, and if it was stopped."""

    def __init__(self, work: Callable[[Gate], T]) -> None:
        self.work = work
        self.result: T | None = None
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True

    def is_stopped(self) -> bool:
        return self._is_stopped


@contextmanager
def side_by_side(gate: Gate, jobs: Sequence[Job[T]], near: Oid) -> Iterator[Iterator[Job[T]]]:
    """Start them all, and give each as it ends. None outlives the block.

    A worktree that has to be made begins at the commit `near`.
    """
    if len(jobs) == 1:
        jobs[0].result = jobs[0].work(gate)
        yield iter(jobs)
        return

    from concurrent.futures import ThreadPoolExecutor, as_completed  # most landings have one job

    gates = [gate.for_job(number, job.is_stopped) for number, job in enumerate(jobs, 1)]
    for own in gates:
        own.scratch.register(near)
    with ThreadPoolExecutor(len(jobs)) as threads:
        try:
            running = [threads.submit(_run, job, own) for job, own in zip(jobs, gates, strict=True)]
            yield (ended.result() for ended in as_completed(running))
        finally:
            for job in jobs:
                job.stop()


def _run(job: Job[T], gate: Gate) -> Job[T]:
    with closing(gate.session), suppress(Stopped):
        job.result = job.work(gate)
    return job
