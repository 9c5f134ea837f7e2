"""The gate on work that is not in the queue, in a scratch tree and under a lock of its own."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from gitsem.gate.run import Gate, Verdict
from gitsem.gate.worktree import Scratch
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid
from gitsem.store.locks import locked
from gitsem.store.session import Session

LANE = "radar"
FAILURE_SECONDS = 3600  # a failure may have been the machine's
_KEPT_LOGS = 100
_POLL_SECONDS = 0.1


class Rehearsal(Gate):
    """Its passes count for a landing of the same tree, and the other way round."""

    def __init__(self, session: Session, source: Git, interrupt: Callable[[], None]) -> None:
        """`source` can read the commits, which are not in the repository's own store."""
        repo = session.repo
        super().__init__(session, Scratch(repo, LANE), session.config, repo.target.tip, interrupt)
        self.git = source
        self._folder = os.path.join(repo.state_dir, "rehearsals")
        self.runs = 0

    def failure(self, commit: Oid, announce: Callable[[], None]) -> Sequence[str]:
        """What goes wrong, if anything. `announce` is called unless the answer is known."""
        key = self.key(self.git.tree(commit), self.settings.gate_run)
        memo = os.path.join(self._folder, f"{key[:32]}.json")
        if (known := self._known(key, memo)) is not None:
            return known
        announce()
        with self._turn():
            if (known := self._known(key, memo)) is not None:  # from whoever had the turn before
                return known
            self.runs += 1
            self._bring_in(commit)
            self._ready = None
            verdict = self.run(commit)
            if verdict.failure and verdict.ran:
                with open(memo, "w") as file:
                    json.dump(verdict.failure, file)
        return verdict.failure

    def try_afresh(self, commit: Oid) -> Verdict:
        """Run the gate on a commit of the repository, whatever is remembered of it."""
        with self._turn():
            return self.run(commit, since=time.time())

    def _known(self, key: str, memo: str) -> Sequence[str] | None:
        if self._session.db.value("SELECT 1 FROM passes WHERE key = ?", key):
            return ()
        with contextlib.suppress(OSError, ValueError), open(memo) as file:
            if time.time() - os.stat(memo).st_mtime < FAILURE_SECONDS:
                return list(json.load(file))
        return None

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        while True:
            with locked(self._session.db.folder, "rehearsal", wait=False) as mine:
                if mine:
                    # Another radar may have made the scratch tree meanwhile.
                    repo = Repo(self._session.repo.common_dir, is_common_dir=True)
                    self._scratch = Scratch(repo, LANE)
                    yield
                    return
            self._interrupt()
            time.sleep(_POLL_SECONDS)

    def _bring_in(self, commit: Oid) -> None:
        """A worktree whose HEAD the repository cannot read would break `git gc` and `git fsck`."""
        request = f"{commit}\n^{self._base}\n".encode()
        pack = self.git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=request)
        self._session.repo.git.raw("unpack-objects", "-q", stdin=pack)

    @contextlib.contextmanager
    def _log(self) -> Iterator[BinaryIO]:
        os.makedirs(self._folder, exist_ok=True)
        by_age = sorted(os.scandir(self._folder), key=lambda entry: entry.stat().st_mtime)
        for old in by_age[: -2 * _KEPT_LOGS]:
            os.unlink(old.path)
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}.log"
        with open(os.path.join(self._folder, name), "wb") as log:
            yield log
