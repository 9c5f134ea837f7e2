"""Several git processes at a time. concurrent.futures would cost more start-up than it saves."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min((os.cpu_count() or 1) + 1, 6)


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. The first exception stops the rest, and is raised."""
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    pending = iter(list(enumerate(items)))

    def drain() -> None:
        try:
            for number, item in pending:
                if errors:
                    return
                results[number] = work(item)
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=drain) for _ in range(min(THREADS, len(items)) - 1)]
    for thread in threads:
        thread.start()
    drain()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(items))]


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]
) -> list[Result]:
    """For work that takes many items in one process, whose memory grows with their number."""
    size = min(max(-(-len(items) // THREADS), 8), 200)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    return [result for batch in each(work, batches) for result in batch]
