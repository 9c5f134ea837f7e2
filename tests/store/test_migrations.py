"""A sidecar of an earlier format opens whole, whenever its migration is killed."""

import contextlib
import itertools
import json
import os
import signal
import sqlite3
from pathlib import Path

import pytest

from gitsem.errors import RepositoryError
from gitsem.store import sidecar
from gitsem.store.sidecar import Sidecar

FIRST = Path(sidecar.__file__).with_name("migrations") / "1.sql"
EXTRAS = {"first": True, "new_gate": False, "undoes": "b" * 40, "by_person": True, "restores": None}


def of_format_one(folder):
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / sidecar.FILE)) as db, db:
        db.executescript(f"{FIRST.read_text()}; PRAGMA user_version = 1")
        db.execute(
            "INSERT INTO queue (id, kind, branch, agent, source, intent, realm, renews, created, "
            "followed, state) VALUES (7, 'land', 'undo/x', 'ann', 'a', 'undo', '', 0, 1, 1, 'held')"
        )
        meta = {"extras 7": json.dumps(EXTRAS), "goal ann": "limits", "task ann": "a task"}
        db.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
        told = [("ann", "handed 3 abc"), ("ann", "settled abc a b.py"), ("", "def"), ("bo", "x")]
        db.executemany("INSERT INTO told (agent, what, at) VALUES (?, ?, 1)", told)
    return str(folder)


def assert_whole(folder):
    with contextlib.closing(Sidecar(folder)) as db:
        undos = db.rows("SELECT kind, goes_first, undoes, by_person FROM queue")
        assert undos == [("undo", 1, "b" * 40, 1)]
        assert db.rows("SELECT * FROM goals") == [("ann", "limits", "a task")]
        assert db.rows("SELECT * FROM hand_overs") == [(3, "abc")]
        assert db.rows("SELECT * FROM settled_paths") == [("ann", "abc", "a b.py")]
        assert db.rows("SELECT * FROM pushed_tips") == [("def",)]
        assert db.rows("SELECT agent, what FROM told") == [("bo", "x")]


def is_killed_at(folder, step):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == signal.SIGKILL
    steps, run = itertools.count(1), Sidecar.run

    def dying(db, sql, *values):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return run(db, sql, *values)

    Sidecar.run = dying
    try:
        Sidecar(folder)
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_before_any_statement_loses_nothing(tmp_path):
    for step in itertools.count(1):
        folder = of_format_one(tmp_path / str(step))
        was_killed = is_killed_at(folder, step)
        assert_whole(folder)
        if not was_killed:
            break
    assert step > 20


@pytest.mark.parametrize(
    ("kind", "intent", "becomes"),
    [("land", "undo x", "undo"), ("propose", "undo x", "propose-undo"), ("land", "mine", "land")],
)
def test_an_undo_that_does_not_say_what_it_undoes_is_known_as_one(tmp_path, kind, intent, becomes):
    folder = of_format_one(tmp_path / "state")
    with contextlib.closing(sqlite3.connect(Path(folder, sidecar.FILE))) as db, db:
        db.execute("DELETE FROM meta WHERE key = 'extras 7'")
        db.execute("UPDATE queue SET kind = ?, intent = ?", (kind, intent))
    with contextlib.closing(Sidecar(folder)) as db:
        assert db.rows("SELECT kind, undoes FROM queue") == [(becomes, None)]


def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / sidecar.FILE)) as db:
        db.execute(f"PRAGMA user_version = {sidecar.FORMAT + 1}")
    before = (tmp_path / sidecar.FILE).read_bytes()
    with pytest.raises(RepositoryError, match="Upgrade gitsem"):
        Sidecar(str(tmp_path))
    assert (tmp_path / sidecar.FILE).read_bytes() == before
