"""refs/notes/gitsem/claims on the remote: the one state that all clones compare and swap.

Each version is a commit with no parent, so its history never grows. Its records stay dicts, so
that fields from a newer gitsem pass through this one unharmed.
"""

import json
import os
import re
from typing import Any, NamedTuple

from gitsem import config, text
from gitsem.errors import Hint, Refusal
from gitsem.git.notes import commit_files
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store import ledger, shapes
from gitsem.store.ledger import Record
from gitsem.store.shapes import among, flag, name, number, whole

REF = f"{ledger.PREFIX}claims"

_LONGEST_PATH, _MOST_STARS = 8192, 256

LeaseKey = tuple[str, int, str]  # of a lease: its clone, epoch and scope


def _id(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{16}", value))


def _scope(value: Any) -> bool:
    return (
        shapes.words(value) and 0 < len(value) <= _LONGEST_PATH and value.count("*") <= _MOST_STARS
    )


_MODE = among(*config.MODES)
_TURN = {"clone": _id, "beat": number}  # the beat changes while that clone is alive
# A worktree. Its name is the one that was derived for it, whatever GITSEM_AGENT says.
_MEMBER = {"id": _id, "name": name, "agent": name, "branch?": name}
_WAITER = {
    "id": whole,
    "ticket": whole,  # the version of the board at which it began to wait
    "agent": name,
    "mode": _MODE,
    "seen": number,
    "intent": shapes.words,
    "scopes": [{"scope": _scope, "glob": flag}],
}
_SHAPES: dict[str, shapes.Shape] = {
    "board": {"epoch": whole, "serial": whole, "line": [_TURN]},
    # What one clone says of itself. No other clone changes it. clone.py explains the token.
    "clone": {"id": _id, "token": _id, "at": number, "members": [_MEMBER], "waiters": [_WAITER]},
    # The fields are those of claims.leases.Lease. Its home is the clone that granted it.
    "lease": {
        "home": _id,
        "epoch": whole,
        "scope": _scope,
        "glob": flag,
        "mode": _MODE,
        "agent": name,
        "granted_to": name,
        "intent": shapes.words,
        "branch?": name,
        "worktree": _id,
        "origin": among("asked", "auto", "hot", "plan"),
        "ttl": number,
        "granted": number,
        "expires": number,
        "ended_epoch?": whole,
        "ending?": among("released", "landed", "replaced", "expired", "stolen", "dead"),
    },
}


class Board(NamedTuple):
    """One version of the shared state: every clone's leases, worktrees and waiters."""

    epoch: int = 0
    serial: int = 0  # counts the versions
    line: list[Record] = []  # noqa: RUF012 - the clones that wait to land, in order
    clones: dict[str, Record] = {}  # noqa: RUF012
    leases: dict[LeaseKey, Record] = {}  # noqa: RUF012


def read(repo: Repo, commit: Oid | None) -> Board:
    """The board in a commit. Malformed records are passed over, and go with the next version."""
    found: dict[str, list[Record]] = {kind: [] for kind in _SHAPES}
    [content] = repo.git.blobs([ledger.note_in(repo, commit)]) if commit else [None]
    if len(content or b"") > ledger.MAX_BYTES:
        raise _too_large()
    for record in ledger.parse(os.fsdecode(content or b""), REF):
        kind = record.get("kind")
        if isinstance(kind, str) and kind in _SHAPES and shapes.fits(record, _SHAPES[kind]):
            found[kind].append(record)
    head: Record = next(iter(found["board"]), {"epoch": 0, "serial": 0, "line": []})
    return Board(
        epoch=max([head["epoch"], *(lease["epoch"] for lease in found["lease"])]),
        serial=head["serial"],
        line=head["line"],
        clones={clone["id"]: clone for clone in found["clone"]},
        leases={(x["home"], x["epoch"], x["scope"]): x for x in found["lease"]},
    )


def write(repo: Repo, board: Board) -> Oid:
    """Store the board as a commit, which the caller pushes."""
    head = {
        "v": ledger.FORMAT,
        "kind": "board",
        "epoch": board.epoch,
        "serial": board.serial,
        "line": board.line,
    }
    records = [head, *board.clones.values(), *board.leases.values()]
    if odd := next((x for x in records if not shapes.fits(x, _SHAPES[x["kind"]])), None):
        shown = text.quoted(str(odd.get("scope") or odd["kind"]))
        raise Refusal(f"other clones could not read the record for {shown}", reason="too-large")
    content = "".join(f"{json.dumps(x, separators=(',', ':'))}\n" for x in records).encode()
    if len(content) > ledger.MAX_BYTES:
        raise _too_large()
    return commit_files(repo, None, {ledger.note_in(repo, "")[1:]: content}, "Claims")


def _too_large() -> Refusal:
    message = f"the claims of all clones together take over {ledger.MAX_BYTES >> 20} MiB"
    advice = "claim folders in place of their files, and give up the rest:"
    return Refusal(message, [Hint(advice, "git claim --release")], reason="too-large")
