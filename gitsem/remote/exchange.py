"""Talking to the remote: fetch, decide, push with the expected old values, and retry if beaten."""

import json
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from gitsem import text
from gitsem.errors import Hint, Refusal
from gitsem.git import transport
from gitsem.git.refs import RefUpdate, listed, overwrite
from gitsem.git.run import Oid
from gitsem.git.transport import Offline, Raced
from gitsem.remote import clone, mirror, next_board
from gitsem.remote import shared_claims as boards
from gitsem.remote.shared_claims import Board
from gitsem.store import ledger
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

COPIES = "refs/gitsem/remote/"  # the remote's refs/notes/gitsem/, as last seen

_PATIENCE_SECONDS = 60
_FOR_COMMITS = 15  # times the usual time limit
_T = TypeVar("_T")


class FailedFetch(NamedTuple):
    """A fetch that did not reach the remote. The sidecar keeps the last, as a JSON list."""

    began: float
    ended: float
    said: str


def last_failed_fetch(db: Sidecar) -> FailedFetch | None:
    stored = db.get("offline")
    return FailedFetch(*json.loads(stored)) if stored else None


class RemoteView:
    """The remote's refs and board as last seen, and the means to fetch and push them.

    Only one process of a clone uses one at a time; `exchange` sees to that.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.repo = session, session.repo
        self.me = clone.load(self.repo)
        self.seconds = text.parse_duration(self.repo.settings.get("gitsem.timeout", "20s"))
        self.theirs: dict[str, Oid] = {}  # by their names on the remote
        self.ours: dict[str, Oid] = {}
        self.board = Board()

    def fetch(self) -> None:
        repo, db, began = self.repo, self.session.db, time.time()
        trunks = {x for x in (repo.target, repo.destination) if x.remote == repo.shared}
        specs = [
            f"+{ledger.PREFIX}*:{COPIES}*",
            *(f"+refs/heads/{x.branch}:{x.ref}" for x in trunks),
        ]
        try:
            transport.fetch(repo, repo.shared, specs, self.seconds)
        except Offline as error:
            db.put("offline", json.dumps(FailedFetch(began, time.time(), error.said)))
            raise
        db.put("fetched", began)
        self.read()

    def list_refs(self) -> None:
        refs = listed(self.repo.git, ledger.PREFIX, COPIES)
        self.ours = {ref: tip for ref, tip in refs.items() if ref.startswith(ledger.PREFIX)}
        self.theirs = {
            ledger.PREFIX + ref[len(COPIES) :]: refs[ref] for ref in refs.keys() - self.ours.keys()
        }

    def read(self, *, on_server: bool = False) -> None:
        """Load what the last fetch or push left, also if its process has died since."""
        self.list_refs()
        if on_server:
            self.theirs = self.ours
        self.board = boards.read(self.repo, self.theirs.get(boards.REF))
        self.repo.forget_branches()
        if (own := self.board.clones.get(self.me.id)) and own["token"] not in self.me.tokens:
            mirror.disown(self.session.db, self.me.id)
            self.me = clone.renew(self.repo)
        mirror.yield_names(self.session, self.board, self.me.id)
        self.mirror()

    def mirror(self, *, again: bool = False) -> None:
        """Copy the board into the sidecar, unless this version is there already."""
        db, version = self.session.db, f"{self.me.id} {self.theirs.get(boards.REF)}"
        # A hook's claim is checked against the mirror, so the same board has nothing to add.
        if again or db.get("mirrored") != version:
            _ = self.repo.target
            with db.transaction():
                mirror.take_in(self.session, self.board, self.me.id)
                db.put("mirrored", version)

    def next_board(self) -> Board:
        return next_board.updated(self.session, self.board, self.me.id)

    def push(self, board: Board | None, updates: Sequence[RefUpdate] = ()) -> None:
        """Push the board and these refs, all or none.

        Raises Raced, Declined, or Offline, after which it may have gone through.
        """
        if board:
            standing = self._token_on_board()
            self.me = clone.with_new_token(self.repo, self.me, standing)
            own = board.clones[self.me.id] | {"token": self.me.tokens[-1], "at": time.time()}
            board = board._replace(serial=board.serial + 1, clones=board.clones | {self.me.id: own})
            commit = boards.write(self.repo, board)
            updates = [*updates, RefUpdate(boards.REF, commit, self.theirs.get(boards.REF))]
        if not updates:
            return
        lands = any(not update.ref.startswith(ledger.PREFIX) for update in updates)
        try:
            self.send(updates, patient=lands)
        except Offline:
            self.fetch()  # the answer may have been lost, and not the push
            if not self._arrived(board, updates):
                raise
            return
        self.board = board or self.board

    def send(self, updates: Sequence[RefUpdate], *, patient: bool) -> None:
        """Push, and look nothing up. For refs that no other clone moves, this needs no lock."""
        seconds = self.seconds * _FOR_COMMITS if patient else self.seconds
        transport.push(self.repo, self.repo.shared, updates, seconds)
        self._record_pushed(updates)

    def _token_on_board(self) -> str | None:
        own = self.board.clones.get(self.me.id)
        return own["token"] if own else None

    def _arrived(self, board: Board | None, updates: Sequence[RefUpdate]) -> bool:
        """Whether a push whose answer was lost has gone through."""
        if board:  # others may have pushed since, but nobody else changes our token
            return self._token_on_board() == self.me.tokens[-1]
        return all(self.theirs.get(update.ref, "") == update.new for update in updates)

    def _record_pushed(self, updates: Sequence[RefUpdate]) -> None:
        """Update this clone's copies of the remote's refs."""
        copies = {}
        for ref, new, _ in updates:
            if ref.startswith(ledger.PREFIX):
                copy = COPIES + ref.removeprefix(ledger.PREFIX)
                self.theirs = {k: v for k, v in (self.theirs | {ref: new}).items() if v}
            else:
                copy = f"refs/remotes/{self.repo.shared}/{ref.removeprefix('refs/heads/')}"
                self.repo.forget_branches()
            copies[copy] = new or None
        overwrite(self.repo.git, copies)


def exchange(
    session: Session,
    step: Callable[[RemoteView], _T],
    since: float | None = None,
    patience: float | None = None,
) -> _T:
    """Run `step` on what the remote has, again whenever it loses a race.

    A fetch that began after `since`, by default now, is as good as one of its own. `patience`
    is how long to wait for this clone's other processes.
    """
    db, since = session.db, time.time() if since is None else since
    with locked(db.folder, "remote", wait=patience or _PATIENCE_SECONDS) as ours:
        if not ours:
            raise Offline(session.repo.shared, "another command here is still waiting for it")
        remote, deadline = RemoteView(session), time.monotonic() + _PATIENCE_SECONDS
        failure = last_failed_fetch(db)
        if (db.get("fetched") or -1) >= since:
            remote.read()
        elif failure and failure.ended >= since > 0:
            # Those who waited for this lock need not each time out in turn.
            raise Offline(session.repo.shared, failure.said)
        else:
            remote.fetch()
        pause = 0.01
        while True:
            began = time.monotonic()
            try:
                result = step(remote)
            except Raced as error:
                if began > deadline:
                    message = f"{session.repo.shared} is too busy, or has a stale lock: {error}"
                    raise Refusal(message, [Hint("try again")], reason="timeout") from None
                pause = min(max(pause * 1.5, time.monotonic() - began), 2)
                time.sleep(pause * os.urandom(1)[0] / 128)
                remote.fetch()
                continue
            remote.mirror()
            return result
