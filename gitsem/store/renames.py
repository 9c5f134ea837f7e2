"""After `git branch -m`: what was stored under the old names moves to the new ones."""

import json
from collections.abc import Collection
from typing import NamedTuple

from gitsem.git import log
from gitsem.git.repo import Repo
from gitsem.store import ledger
from gitsem.store.ledger import Record
from gitsem.store.sidecar import Sidecar

_UNFINISHED = "unfinished renames"


class Rename(NamedTuple):
    old_branch: str
    new_branch: str
    old_agent: str
    new_agent: str  # the same as `old_agent` if the name does not come from the branch

    def agent_for(self, name: object) -> object:
        """The new name of whoever acted on the branch. One from GITSEM_AGENT stays."""
        return self.new_agent if name == self.old_agent else name


def was_renamed(repo: Repo, old: str, new: str) -> bool:
    """Whether branch `new` is `old` under another name, as opposed to one that was switched to."""
    if repo.tip(old) or not repo.tip(new):
        return False
    moves = [how for _, how in log.reflog(repo.git, f"refs/heads/{new}")]
    if not moves:  # reflogs are off, so the old branch's absence must do
        return True
    return any(move.startswith(f"Branch: renamed refs/heads/{old} to ") for move in moves)


def move_rows(db: Sidecar, rename: Rename) -> None:
    """Update the sidecar, in the caller's transaction. `move_records` is due after that."""
    branches = (rename.new_branch, rename.old_branch)
    agents = (rename.new_agent, rename.old_agent)
    db.run("UPDATE OR REPLACE starts SET work = ? WHERE work = ?", *branches)
    db.run("UPDATE queue SET branch = ? WHERE branch = ?", *branches)
    for table, column in (("leases", "granted_to"), ("commits", "agent")):
        db.run(f"UPDATE {table} SET branch = ? WHERE branch = ? AND home IS NULL", *branches)
        db.run(
            f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND branch = ? AND home IS NULL",
            *agents,
            rename.new_branch,
        )
    db.run("UPDATE open_work SET holder = ? WHERE holder = ?", *agents)
    db.run("UPDATE OR REPLACE goals SET agent = ? WHERE agent = ?", *agents)
    db.run("UPDATE OR REPLACE given_up SET branch = ? WHERE branch = ?", *branches)
    db.put(_UNFINISHED, json.dumps([*_unfinished(db), rename]))


def move_records(repo: Repo, db: Sidecar, local_agents: Collection[str]) -> None:
    """Update the notes refs. If this is interrupted, the next command finishes it.

    It stays outside the sidecar's transaction, because moving a ref runs the user's hooks.
    """
    for rename in _unfinished(db):
        _move_own(repo, rename)
        _move_held(repo, rename)
        if rename.new_agent != rename.old_agent:
            _readdress(repo, rename, local_agents)
        with db.transaction():
            db.put(_UNFINISHED, json.dumps([x for x in _unfinished(db) if x != rename]))


def _unfinished(db: Sidecar) -> list[Rename]:
    return [Rename(*fields) for fields in json.loads(db.get(_UNFINISHED) or "[]")]


def _move_own(repo: Repo, rename: Rename) -> None:
    old_ref, new_ref = ledger.agent_ref(rename.old_agent), ledger.agent_ref(rename.new_agent)
    [stored] = ledger.read(repo, [old_ref])
    moved = [_renamed(record, rename) for record in stored if _goes_along(record, rename)]
    ids = [record.get("id") for record in moved]

    def without_moved(records: list[Record]) -> list[Record]:
        return [record for record in records if record.get("id") not in ids]

    changes: dict[str, ledger.RecordsEdit] = {old_ref: without_moved}
    changes[new_ref] = lambda records: [*without_moved(records), *moved]
    ledger.update(repo, changes, "Follow a renamed branch")


def _goes_along(record: Record, rename: Rename) -> bool:
    """What the agent has landed or proposed from its other branches stays behind."""
    is_about_a_branch = record.get("kind") in ("landed", "proposed")
    return not is_about_a_branch or record.get("branch") == rename.old_branch


def _renamed(record: Record, rename: Rename) -> Record:
    if "sig" in record:  # only its signer can change it
        return record
    return record | {"agent": rename.new_agent, "branch": rename.new_branch}


def _move_held(repo: Repo, rename: Rename) -> None:
    """Update the review items that hold the branch back."""

    def moved(item: Record) -> Record:
        if not item.get("held") or item.get("branch") != rename.old_branch:
            return item
        return item | {"agent": rename.agent_for(item.get("agent")), "branch": rename.new_branch}

    changes = {ledger.REVIEW: lambda items: [moved(item) for item in items]}
    ledger.update(repo, changes, "Follow a renamed branch")


def _readdress(repo: Repo, rename: Rename, writers: Collection[str]) -> None:
    """Copy others' notes and agreements to the new name.

    The originals stay, since work that has landed keeps the name that it landed under.
    """

    def with_copies(records: list[Record]) -> list[Record]:
        copies = [
            record | {"to": rename.new_agent, "id": f"{record.get('id')}r"}
            for record in records
            if record.get("kind") in ("note", "agreement")
            and record.get("to") == rename.old_agent
            and "sig" not in record
        ]
        return [*records, *(copy for copy in copies if copy not in records)]

    changes = {ledger.agent_ref(writer): with_copies for writer in writers}
    ledger.update(repo, changes, "Follow a renamed agent")
