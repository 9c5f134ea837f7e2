"""COMMON_DIR/gitsem/state.db: whatever may be lost without losing anybody's work."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gitsem import text
from gitsem.errors import GitsemError, Hint, RepositoryError

FORMAT = 3  # migrations/N.sql takes a sidecar from format N - 1 to format N
FILE = "state.db"

BUSY_SECONDS = 60
_EPOCH_ZERO = 1_767_225_600  # 2026-01-01


class Damaged(RepositoryError):
    def __init__(self, path: str) -> None:
        fix = Hint(
            "rebuild it; only leases, the queue and unread notices are lost:", "git sem doctor"
        )
        super().__init__(f"{text.shown(path)} is damaged", [fix])


def set_aside(state_dir: str) -> str:
    """Move a damaged database out of the way with its journal, and return its new path."""
    path = os.path.join(state_dir, FILE)
    for suffix in ("-journal", ""):
        with suppress(FileNotFoundError):
            os.replace(path + suffix, f"{path}.damaged{suffix}")
    return f"{path}.damaged"


class Sidecar:
    """One connection. Reads stand alone; writes that belong together go in `transaction`."""

    def __init__(self, state_dir: str, busy_seconds: float = BUSY_SECONDS) -> None:
        """`busy_seconds` is how long it waits for another's lock."""
        self.folder = state_dir
        self.path = os.path.join(state_dir, FILE)
        try:
            os.makedirs(state_dir, exist_ok=True)
        except OSError as error:
            raise self._unwritable(error.strerror) from None
        with self._explained():
            # The rollback journal stays: a sandbox or a network file system cannot read WAL.
            self._db = sqlite3.connect(self.path, timeout=busy_seconds, isolation_level=None)
        self._db.row_factory = _row
        self.run("PRAGMA synchronous = NORMAL")
        if self.value("PRAGMA user_version") != FORMAT:
            self._migrate()

    def close(self) -> None:
        self._db.close()

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        with self._explained():
            return self._db.execute(sql, [_storable(value) for value in values])

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        with self._explained():
            return self.run(sql, *values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def get(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def put(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def append(self, table: str, *values: object, kept: int) -> None:
        """Add a row to a table whose first column is a growing id, and keep only the newest."""
        slots = ", ".join("?" for _ in values)
        with self.transaction():
            added = self.run(f"INSERT OR REPLACE INTO {table} VALUES (NULL, {slots})", *values)
            self.run(f"DELETE FROM {table} WHERE id <= ? - ?", added.lastrowid, kept)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, and commit at the end. It nests. Never run a subprocess in one."""
        if self._db.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._db.rollback()

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A transaction that is always rolled back, to learn what would be."""
        self.run("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            self._db.rollback()

    def next_epoch(self) -> int:
        """A number above every one that this clone has given out or seen."""
        with self.transaction():
            self.put("epoch", epoch := int(self.get("epoch")) + 1)
        return epoch

    def _migrate(self) -> None:
        """Bring it to today's format in one transaction, so that a kill leaves it as it was."""
        with self.transaction():
            found = self.value("PRAGMA user_version")
            if found > FORMAT:
                raise RepositoryError(
                    f"{text.shown(self.path)} has format {found}, from a newer gitsem; "
                    f"this one reads format {FORMAT}. Upgrade gitsem."
                )
            for number in range(found + 1, FORMAT + 1):
                script = os.path.join(os.path.dirname(__file__), "migrations", f"{number}.sql")
                with open(script) as file:
                    for statement in _statements(file):
                        self.run(statement)
            if found == 0:
                # Counting starts at the time in milliseconds, and a grant takes longer than one.
                # So a sidecar that replaces a deleted one starts above every epoch given before.
                self.put("epoch", max(int((time.time() - _EPOCH_ZERO) * 1000), 0))
            self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn SQLite's errors into ours, with what to do about them."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED":
                message = f"{text.shown(self.path)} was deleted meanwhile; run the command again"
                raise GitsemError(message) from None
            if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
                raise self._unwritable(str(error)) from None
            incomplete = str(error).startswith(("no such table", "malformed"))
            if incomplete or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise Damaged(self.path) from None
            raise GitsemError(f"{text.shown(self.path)}: {error}") from error

    def _unwritable(self, cause: str | None) -> RepositoryError:
        return RepositoryError(
            f"cannot write to {text.shown(self.folder)}: the git directory is read-only ({cause})",
            [Hint("make it writable; in a sandbox, add the git directory to the writable roots")],
        )


def _statements(lines: Iterable[str]) -> Iterator[str]:
    """One at a time, since `executescript` would commit the transaction first."""
    statement = ""
    for line in lines:
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def _storable(value: object) -> object:
    """A value as SQLite can keep it: a path that is not UTF-8 becomes a blob."""
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return os.fsencode(value)
    return value


def _row(_: sqlite3.Cursor, row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple([os.fsdecode(value) if type(value) is bytes else value for value in row])
