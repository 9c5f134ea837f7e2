"""Which agent works in which worktree."""

import os
from typing import NamedTuple

from gitsem import identity
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.git.worktrees import Worktree
from gitsem.store import renames
from gitsem.store.sidecar import Sidecar

_TABLES_WITH_AGENT = ("leases", "waiters", "queue", "notices", "told", "open_work")


class Member(NamedTuple):
    id: str
    agent: str  # what others call it
    derived: str  # its name when GITSEM_AGENT is not set
    ignored: bool
    worktree: Worktree
    snapshot: Oid | None = None  # of one in another clone that shares its uncommitted work

    @property
    def is_peer(self) -> bool:
        """Whether it is in another clone."""
        return "/" in self.id


class Peer(NamedTuple):
    """A worktree of another clone, as it is stored."""

    id: str  # CLONE/WORKTREE
    agent: str
    branch: str | None
    tip: Oid | None
    snapshot: Oid | None

    def as_member(self) -> Member:
        nowhere = Worktree(os.devnull, self.id, self.tip, self.branch, detached=not self.branch)
        return Member(self.id, self.agent, self.agent, False, nowhere, self.snapshot)


class _Row(NamedTuple):
    id: str
    stamp: str
    wanted: str
    name: str
    stated: str | None
    branch: str | None
    ignored: int


def roll_call(repo: Repo, db: Sidecar) -> list[Member]:
    """Name new worktrees, follow renamed ones and forget removed ones.

    A worktree whose folder is gone is still returned, with an empty id: it holds nothing.
    """
    listed = [w for w in repo.worktrees if not w.is_scratch or w.git_dir == repo.git_dir]
    alive = {s: w for w in listed if (s := _stamp(repo, w.git_dir)) and _in_use(repo, w)}
    rows = _rows(db)
    if rows.keys() != alive.keys() or any(_outdated(rows[s], w) for s, w in alive.items()):
        with db.transaction():
            _reconcile(repo, db, listed, alive)
            rows = _rows(db)
    if db.folder == repo.state_dir:  # the write guard works on a copy, and changes nothing
        renames.move_records(repo, db, [row.name for row in rows.values()])

    by_dir = {w.git_dir: rows[stamp] for stamp, w in alive.items()}
    taken = {row.name for row in by_dir.values()}
    members = []
    for worktree in listed:
        if row := by_dir.get(worktree.git_dir):
            agent = row.stated if row.stated and row.stated not in taken else row.name
            taken.add(agent)
            members.append(Member(row.id, agent, row.name, bool(row.ignored), worktree))
        else:
            name = _wanted(worktree, None)
            members.append(Member("", name, name, False, worktree))
    return members


def _in_use(repo: Repo, worktree: Worktree) -> bool:
    if worktree.git_dir in (repo.common_dir, repo.git_dir) or worktree.locked:
        return True
    return worktree.present() or not repo.sees_other_folders


def _rows(db: Sidecar) -> dict[str, _Row]:
    return {row[1]: _Row(*row) for row in db.rows("SELECT * FROM worktrees")}


def _stamp(repo: Repo, git_dir: str) -> str | None:
    """Git reuses a pruned worktree's name, but writes `commondir` only once for each."""
    if git_dir == repo.common_dir:
        return "."
    try:
        made = os.stat(os.path.join(git_dir, "commondir")).st_mtime_ns
    except FileNotFoundError:
        return None
    return f"{os.path.basename(git_dir)}/{made}"


def _wanted(worktree: Worktree, row: _Row | None) -> str:
    if worktree.branch is None and row:
        return row.wanted
    return identity.name_in_branch(worktree.branch) or identity.name_of_folder(worktree.path)


def _outdated(row: _Row, worktree: Worktree) -> bool:
    return worktree.branch not in (None, row.branch)


def _reconcile(repo: Repo, db: Sidecar, listed: list[Worktree], alive: dict[str, Worktree]) -> None:
    rows = _rows(db)
    listed_dirs = {w.git_dir for w in listed}
    for stamp in rows.keys() - alive.keys():
        git_dir = os.path.join(repo.common_dir, "worktrees", stamp.partition("/")[0])
        added_since_listing = git_dir not in listed_dirs and _stamp(repo, git_dir) == stamp
        if not added_since_listing:
            db.run("DELETE FROM worktrees WHERE id = ?", rows.pop(stamp).id)

    changed = {s: w for s, w in alive.items() if s not in rows or _outdated(rows[s], w)}
    keeps = {s for s in rows if s not in changed or _wanted(changed[s], rows[s]) == rows[s].wanted}
    taken = {rows[stamp].name for stamp in keeps}
    renamed = {}
    # A branch agent/NAME has a better right to NAME than a folder does, and the caller than others.
    for stamp, worktree in sorted(
        changed.items(),
        key=lambda item: (not identity.name_in_branch(item[1].branch), item[1] != repo.here),
    ):
        old = rows.get(stamp)
        id_, wanted = old.id if old else os.urandom(8).hex(), _wanted(worktree, old)
        name = f"{wanted}-{id_[:4]}" if wanted in taken else wanted
        if old and stamp in keeps:
            name = old.name
        elif old and old.name != name:
            renamed[old.name] = name
        taken.add(name)
        stated, ignored = (old.stated, old.ignored) if old else (None, 0)
        new = _Row(id_, stamp, wanted, name, stated, worktree.branch, ignored)
        db.run("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?, ?, ?, ?, ?)", *new)
        db.run(
            "UPDATE leases SET branch = ? WHERE worktree = ? AND ending IS NULL", new.branch, id_
        )
        if old and old.branch and new.branch and renames.was_renamed(repo, old.branch, new.branch):
            renames.move_rows(db, renames.Rename(old.branch, new.branch, old.name, name))
            if stated:  # GITSEM_AGENT stays, but its proposals name the branch
                renames.move_rows(db, renames.Rename(old.branch, new.branch, stated, stated))
    _follow(db, renamed)


def rename(db: Sidecar, member: Member, name: str) -> None:
    with db.transaction():
        db.run("UPDATE worktrees SET name = ? WHERE id = ?", name, member.id)
        db.run(
            "UPDATE leases SET granted_to = ? WHERE granted_to = ? AND home IS NULL",
            name,
            member.derived,
        )
        _follow(db, {member.derived: name})


def _follow(db: Sidecar, renamed: dict[str, str]) -> None:
    """All at once, since two worktrees can trade names."""
    if not renamed:
        return
    cases = " ".join("WHEN ? THEN ?" for _ in renamed)
    pairs = [name for pair in renamed.items() for name in pair]
    for table in _TABLES_WITH_AGENT:
        here = "WHERE home IS NULL" if table in ("leases", "waiters") else ""
        renaming = f"SET agent = CASE agent {cases} ELSE agent END"
        db.run(f"UPDATE OR REPLACE {table} {renaming} {here}", *pairs)
