"""This clone's work that a host may have merged: each branch's commits, and its proposal."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from gitsem.accord import records
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.history import authorship, file_kinds
from gitsem.history.authorship import Author
from gitsem.store import landings, notices
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_HOST = ""  # no agent has this name


class Offer(NamedTuple):
    branch: str
    commits: Mapping[Oid, Commit]  # newest first, with what it took in from others
    own: Collection[Oid]  # those that were made on it
    pushed: list[Oid]  # its tips on remotes that have commits from elsewhere, such as a reviewer's
    proposal: Record | None
    sent: Collection[Oid]  # the tips that a host is known to have been given


def note_push(session: Session, tip: Oid) -> None:
    """The remote-tracking branch may be pruned by the very fetch that brings the merge."""
    notices.first_time(session.db, _HOST, tip)


def proposals(session: Session) -> dict[str, Record]:
    """The open ones, by branch. Another clone looks after its own."""
    abroad = {peer.agent for peer in session.peers} - {member.agent for member in session.members}
    everyone = records.read(session.repo, set(records.writers(session.repo)) - abroad).values()
    return {r["branch"]: r for found in everyone for r in found if r["kind"] == "proposed"}


def since(
    session: Session, last: Oid, reflogs: Callable[[str | None], list[tuple[str, Author]]]
) -> Iterator[Offer]:
    """The work that had not landed when the target stood at `last`."""
    repo, git, proposed = session.repo, session.repo.git, proposals(session)
    listing = git.text(
        "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes"
    )
    refs = {ref: Oid(tip) for ref, tip in (line.split(" ") for line in listing.splitlines())}
    # By the time that a merge is seen, the branch may have been reset or deleted.
    newest = "SELECT branch, id, max(at) FROM commits WHERE branch NOT NULL AND home IS NULL"
    tips = {branch: {commit} for branch, commit, _ in session.db.rows(f"{newest} GROUP BY branch")}
    for branch, record in proposed.items():
        tips.setdefault(branch, set()).add(record["source"])
    used = {member.worktree.branch for member in session.members} | tips.keys()
    for ref, tip in refs.items():
        branch = ref.removeprefix("refs/heads/")
        if branch != ref and (
            branch in used or file_kinds.is_accord_branch(session.config, branch)
        ):
            tips.setdefault(branch, set()).add(tip)
    remotes = repo.remotes
    pushed = {
        b: [refs[r] for name in remotes if (r := f"refs/remotes/{name}/{b}") in refs] for b in tips
    }
    landed = [f"^{x.source}" for x in landings.among(git, "-2000", repo.target.tip)]
    roots = [tip for branch in tips for tip in (*tips[branch], *pushed[branch])]
    known = {c.id: c for c in log.commits(git, [*roots, f"^{last}", *landed])} if roots else {}

    for branch in (branch for branch in tips if not repo.is_trunk(branch)):
        local = {id_ for tip in tips[branch] for id_ in log.reachable(known, tip)}
        further = [tip for tip in pushed[branch] if tip in known and tip not in local]
        within = local.union(*(log.reachable(known, tip) for tip in further))
        commits = {id_: commit for id_, commit in known.items() if id_ in within}
        authors = authorship.authors(session, [commits[id_] for id_ in local], branch, reflogs)
        own = {id_ for id_, author in authors.items() if author.branch == branch}
        sent = {*pushed[branch], *(c for c in local if notices.was_told(session.db, _HOST, c))}
        if proposal := proposed.get(branch):
            sent.add(proposal["source"])
            own |= log.reachable(known, proposal["source"]).keys() - authors.keys()
        if own:
            yield Offer(branch, commits, own, further, proposal, sent)
