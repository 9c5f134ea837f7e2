"""Running several git processes at a time.

This is ThreadPoolExecutor.map, without the 11 ms that its import would add to every scan.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min((os.cpu_count() or 1) + 1, 6)


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `work` on each item, and return the results in order. An exception stops the rest."""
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
    """As `each`, for work that takes many items in one process, whose memory grows with them."""
    size = min(max(math.ceil(len(items) / THREADS), 8), 200)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    return [result for batch in each(work, batches) for result in batch]
