"""Each worktree's last commit, for other clones to see: refs/notes/gitsem/tips/CLONE/WORKTREE."""

import json
import time

from gitsem.git import log, settings
from gitsem.git.merge import commit_tree
from gitsem.git.refs import RefUpdate
from gitsem.git.run import Oid
from gitsem.git.working_tree import index
from gitsem.git.worktrees import Worktree
from gitsem.remote.exchange import RemoteView
from gitsem.store import ledger
from gitsem.store.roster import Peer

_TIPS = f"{ledger.PREFIX}tips/"
_SNAPSHOTS = f"{ledger.PREFIX}snapshots/"
_MOST_COMMITS = 500


def outgoing(remote: RemoteView) -> list[RefUpdate]:
    """The updates that publish this clone's tips, and remove those that are nobody's now."""
    repo, wanted = remote.repo, dict[str, Oid]()
    # Asked each time, since a worker or a waiter may have started before it was switched.
    shares_uncommitted = settings.is_on(repo.git, "gitsem.shareUncommitted")
    for member in remote.session.members:
        worktree = member.worktree
        if not member.id or member.ignored or worktree.bare or not worktree.head:
            continue
        rebasing = worktree.branch if worktree.detached else None  # then HEAD is half-way
        tip = (rebasing and repo.tip(rebasing)) or worktree.head
        name = f"{remote.me.id}/{member.id}"
        if repo.is_trunk(worktree.branch):
            continue
        wanted[_TIPS + name] = tip
        may_share = shares_uncommitted and worktree.present()
        if may_share and not worktree.operation() and worktree.dirty_paths():
            wanted[_SNAPSHOTS + name] = _snapshot(worktree, tip)
    others = remote.board.clones.keys() - {remote.me.id}
    for ref in remote.theirs:
        if ref.startswith((_TIPS, _SNAPSHOTS)) and ref.split("/")[4] not in others:
            wanted.setdefault(ref, Oid(""))
    return [
        RefUpdate(ref, tip, remote.theirs.get(ref))
        for ref, tip in wanted.items()
        if tip != remote.theirs.get(ref)
    ]


def _snapshot(worktree: Worktree, tip: Oid) -> Oid:
    with index.temporary(worktree.git, copy_of=worktree.git_dir) as git:
        return commit_tree(git, index.tree_with_everything(git), [tip])


def take_in(remote: RemoteView) -> None:
    """Note the other clones' worktrees, and who made their commits."""
    session, git = remote.session, remote.repo.git
    peers = [
        Peer(
            id=name,
            agent=m["agent"],
            branch=m.get("branch"),
            tip=remote.theirs.get(_TIPS + name),
            snapshot=remote.theirs.get(_SNAPSHOTS + name),
        )
        for home, clone in remote.board.clones.items()
        for m in clone["members"]
        if home != remote.me.id and (name := f"{home}/{m['id']}")
    ]
    if (listed := json.dumps(peers)) == (before := session.db.get("peers")):
        return
    known = {Peer(*stored).tip for stored in json.loads(before or "[]")}
    moved = [peer for peer in peers if peer.tip and peer.tip not in known]
    own = [f"^{tip}" for tip in remote.repo.branches().values()] if moved else []
    unlanded = [*(str(p.tip) for p in moved), *own, *(f"^{x}" for x in remote.repo.landed_tips)]
    commits = {c.id: c for c in log.commits(git, unlanded)} if moved else {}
    # A commit that several have is taken for the work of the one who has least besides.
    histories = sorted(((log.reachable(commits, p.tip), p) for p in moved), key=lambda x: len(x[0]))
    with session.db.transaction():
        for history, peer in histories:
            for commit in list(history.values())[:_MOST_COMMITS]:
                if not session.db.value("SELECT 1 FROM commits WHERE mark = ?", commit.mark):
                    row = (commit.id, commit.mark, peer.agent, peer.branch, time.time(), peer.id)
                    session.db.run(
                        "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, 1, ?, ?)", *row
                    )
        session.db.put("peers", listed)
    session.__dict__.pop("peers", None)
