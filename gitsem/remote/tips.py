"""Each worktree's last commit, for other clones to see: refs/notes/gitsem/tips/CLONE/WORKTREE."""

import json
import os
import time

from gitsem.git import log
from gitsem.git.merge import commit_tree
from gitsem.git.refs import RefUpdate
from gitsem.git.run import Oid
from gitsem.git.worktrees import Worktree
from gitsem.history import authorship
from gitsem.remote.link import Link
from gitsem.store import ledger
from gitsem.store.roster import Peer

_TIPS = f"{ledger.PREFIX}tips/"
_SNAPSHOTS = f"{ledger.PREFIX}snapshots/"
_MOST_COMMITS = 500


def outgoing(link: Link) -> list[RefUpdate]:
    """Ours as they stand, and the removal of those that belong to nobody any more."""
    repo, wanted = link.repo, dict[str, Oid]()
    for member in link.session.members:
        worktree = member.worktree
        if not member.id or member.ignored or worktree.bare or not worktree.head:
            continue
        rebasing = worktree.branch if worktree.detached else None  # then HEAD is half-way
        tip, name = (rebasing and repo.tip(rebasing)) or worktree.head, f"{link.me.id}/{member.id}"
        if repo.is_trunk(worktree.branch):
            continue
        wanted[_TIPS + name] = tip
        sharing = repo.enabled("gitsem.shareuncommitted") and worktree.present()
        if sharing and not worktree.operation() and worktree.dirty_paths():
            wanted[_SNAPSHOTS + name] = _snapshot(worktree, tip)
    others = link.board.clones.keys() - {link.me.id}
    for ref in link.theirs:
        if ref.startswith((_TIPS, _SNAPSHOTS)) and ref.split("/")[4] not in others:
            wanted.setdefault(ref, Oid(""))
    return [
        RefUpdate(ref, tip, link.theirs.get(ref))
        for ref, tip in wanted.items()
        if tip != link.theirs.get(ref)
    ]


def _snapshot(worktree: Worktree, tip: Oid) -> Oid:
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        index = shutil.copy2(os.path.join(worktree.git_dir, "index"), folder)
        git = worktree.git.using({"GIT_INDEX_FILE": index}, ["core.splitIndex=false"])
        git.raw("add", "-A")
        return commit_tree(git, git.text("write-tree"), [tip])


def take_in(link: Link) -> None:
    """Note the other clones' worktrees, and who made their commits."""
    session, git = link.session, link.repo.git
    peers = [
        Peer(
            name,
            m["agent"],
            m.get("branch"),
            *(link.theirs.get(p + name) for p in (_TIPS, _SNAPSHOTS)),
        )
        for home, clone in link.board.clones.items()
        for m in clone["members"]
        if home != link.me.id and (name := f"{home}/{m['id']}")
    ]
    if (listed := json.dumps(peers)) == (before := session.db.get("peers")):
        return
    known = {peer[3] for peer in json.loads(before or "[]")}
    moved = [peer for peer in peers if peer.tip and peer.tip not in known]
    own = git.text("for-each-ref", "--format=^%(objectname)", "refs/heads").split() if moved else []
    unlanded = [*(str(p.tip) for p in moved), *own, *(f"^{x}" for x in link.repo.landed_tips)]
    commits = {c.id: c for c in log.commits(git, unlanded)} if moved else {}
    # A commit that several have is taken for the work of the one who has least besides.
    histories = sorted(((log.reachable(commits, p.tip), p) for p in moved), key=lambda x: len(x[0]))
    with session.db.transaction():
        for history, peer in histories:
            for commit in list(history.values())[:_MOST_COMMITS]:
                mark = authorship.mark(commit.authored, commit.message)
                if not session.db.value("SELECT 1 FROM commits WHERE mark = ?", mark):
                    row = (commit.id, mark, peer.agent, peer.branch, time.time(), peer.id)
                    session.db.run(
                        "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, 1, ?, ?)", *row
                    )
        session.db.put("peers", listed)
    session.__dict__.pop("peers", None)
