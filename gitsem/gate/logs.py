"""The files that a gate's output goes to."""

import contextlib
import os
import time
from typing import BinaryIO

KEPT = 100
_LEAST_SECONDS = 600  # gates that run side by side make many logs before a bounce is read


def new_log(folder: str) -> BinaryIO:
    """Open a new log in the folder, and delete the oldest files there."""
    os.makedirs(folder, exist_ok=True)
    for old in sorted(os.listdir(folder))[:-KEPT]:
        path = os.path.join(folder, old)
        with contextlib.suppress(FileNotFoundError):  # another process was quicker
            if os.stat(path).st_mtime < time.time() - _LEAST_SECONDS:
                os.unlink(path)
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}.log"
    return open(os.path.join(folder, name), "wb")
