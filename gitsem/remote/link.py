"""Talking to the remote: fetch, decide, push with the expected old values, and retry if beaten."""

import json
import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from gitsem import text
from gitsem.errors import Hint, Refusal
from gitsem.git import transport
from gitsem.git.refs import RefUpdate
from gitsem.git.run import Oid
from gitsem.git.transport import Offline, Raced
from gitsem.remote import clone, mirror, report
from gitsem.remote import shared_claims as boards
from gitsem.remote.shared_claims import Board
from gitsem.store import ledger
from gitsem.store.locks import locked
from gitsem.store.session import Session

COPIES = "refs/gitsem/remote/"  # the remote's refs/notes/gitsem/, as last seen

_PATIENCE_SECONDS = 60
_FOR_COMMITS = 15  # times the usual time limit
_T = TypeVar("_T")


class Link:
    """Only one process of a clone has one at a time."""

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
            db.put("offline", json.dumps([began, time.time(), error.said]))
            raise
        db.put("fetched", began)
        self.read()

    def list_refs(self) -> None:
        listing = ("for-each-ref", "--format=%(refname) %(objectname)", ledger.PREFIX, COPIES)
        refs = {r: Oid(tip) for r, tip in map(str.split, self.repo.git.text(*listing).splitlines())}
        self.ours = {ref: tip for ref, tip in refs.items() if ref.startswith(ledger.PREFIX)}
        self.theirs = {
            ledger.PREFIX + ref[len(COPIES) :]: refs[ref] for ref in refs.keys() - self.ours.keys()
        }

    def read(self, *, on_server: bool = False) -> None:
        """What the last fetch or push left, also if the process that made it has died since."""
        self.list_refs()
        self.theirs = self.ours if on_server else self.theirs
        self.board = boards.read(self.repo, self.theirs.get(boards.REF))
        self.repo.forget_branches()
        if (own := self.board.clones.get(self.me.id)) and own["token"] not in self.me.tokens:
            mirror.disown(self.session.db, self.me.id)
            self.me = clone.renew(self.repo)
        mirror.yield_names(self.session, self.board, self.me.id)
        self.mirror()

    def mirror(self, *, again: bool = False) -> None:
        db, version = self.session.db, f"{self.me.id} {self.theirs.get(boards.REF)}"
        # A hook's claim is checked against the mirror, so the same board has nothing to add.
        if again or db.get("mirrored") != version:
            _ = self.repo.target
            with db.transaction():
                mirror.take_in(self.session, self.board, self.me.id)
                db.put("mirrored", version)

    def next_board(self) -> Board:
        return report.updated(self.session, self.board, self.me.id)

    def push(self, board: Board | None, updates: Sequence[RefUpdate] = ()) -> None:
        """Raises Raced, Declined, or Offline, after which it may have gone through."""
        if board:
            standing = self.board.clones.get(self.me.id, {}).get("token")
            self.me = clone.with_new_token(self.repo, self.me, standing)
            own = board.clones[self.me.id] | {"token": self.me.tokens[-1], "at": time.time()}
            board = board._replace(serial=board.serial + 1, clones=board.clones | {self.me.id: own})
            commit = boards.write(self.repo, board)
            updates = [*updates, RefUpdate(boards.REF, commit, self.theirs.get(boards.REF))]
        if not updates:
            return
        try:
            lands = any(not update.ref.startswith(ledger.PREFIX) for update in updates)
            seconds = self.seconds * (_FOR_COMMITS if lands else 1)
            transport.push(self.repo, self.repo.shared, updates, seconds)
        except Offline:
            self.fetch()  # the answer may have been lost, and not the push
            if not self._arrived(board, updates):
                raise
            return
        self._note(updates)
        self.board = board or self.board

    def upload(self, updates: Sequence[RefUpdate], *, patient: bool) -> None:
        """For refs that no other clone moves. It needs no lock, and looks nothing up."""
        seconds = self.seconds * (_FOR_COMMITS if patient else 1)
        transport.push(self.repo, self.repo.shared, updates, seconds)
        self._note(updates)

    def _arrived(self, board: Board | None, updates: Sequence[RefUpdate]) -> bool:
        if board:  # others may have pushed since, but nobody else changes our token
            return self.board.clones.get(self.me.id, {}).get("token") == self.me.tokens[-1]
        return all(self.theirs.get(update.ref, "") == update.new for update in updates)

    def _note(self, updates: Sequence[RefUpdate]) -> None:
        commands = []
        for ref, new, _ in updates:
            if ref.startswith(ledger.PREFIX):
                copy = COPIES + ref.removeprefix(ledger.PREFIX)
                self.theirs = {k: v for k, v in (self.theirs | {ref: new}).items() if v}
            else:
                copy = f"refs/remotes/{self.repo.shared}/{ref.removeprefix('refs/heads/')}"
                self.repo.forget_branches()
            commands.append(f"update {copy} {new}\n" if new else f"delete {copy}\n")
        self.repo.git.raw("update-ref", "--stdin", stdin=os.fsencode("".join(commands)))


def exchange(
    session: Session,
    step: Callable[[Link], _T],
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
        link, deadline = Link(session), time.monotonic() + _PATIENCE_SECONDS
        _, failed, said = json.loads(db.get("offline") or '[0, -1, ""]')
        if (db.get("fetched") or -1) >= since:
            link.read()
        elif failed >= since > 0:  # those who waited for this lock need not each time out in turn
            raise Offline(session.repo.shared, said)
        else:
            link.fetch()
        pause = 0.01
        while True:
            began = time.monotonic()
            try:
                result = step(link)
            except Raced as error:
                if began > deadline:
                    message = f"{session.repo.shared} is too busy, or has a stale lock: {error}"
                    raise Refusal(message, [Hint("try again")], reason="timeout") from None
                pause = min(max(pause * 1.5, time.monotonic() - began), 2)
                time.sleep(pause * os.urandom(1)[0] / 128)
                link.fetch()
                continue
            link.mirror()
            return result
