"""Fetching the upstream, and knowing the target's own work in it."""

import contextlib
import time

from gitsem import text
from gitsem.app import housekeeping
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.git import log, transport
from gitsem.git.refs import Overtaken
from gitsem.git.repo import Repo, Target
from gitsem.git.run import Oid
from gitsem.git.working_tree import checkout
from gitsem.history import arrival, upstream
from gitsem.history.upstream import Link
from gitsem.landing.model import SYNC_AGENT
from gitsem.store import landings, upstreams
from gitsem.store.landing_note import Landing, Via
from gitsem.store.session import Session

_FETCH_SECONDS = 300


def followed(repo: Repo) -> Target | None:
    """The remote's branch that is fetched. Its tip is empty if it never has been."""
    if repo.upstream or "origin" not in repo.remotes:
        return repo.upstream
    return Target(f"origin/{repo.target.name}", Oid(""), "origin")


def fetch(session: Session, branch: Target) -> None:
    """Raises Offline."""
    spec = f"+refs/heads/{branch.branch}:{branch.ref}"
    if branch.tip and upstreams.last_fetch(session.db, branch) is None:
        upstreams.note_fetch(session.db, branch)  # a bare repository keeps no reflog of it
    try:
        transport.fetch(session.repo, branch.remote, [spec], _FETCH_SECONDS)
    except transport.NoSuchRef:
        push = text.command("git", "push", "--set-upstream", branch.remote, branch.branch)
        hints = [Hint("if it is to have one, a person pushes it once:", push)]
        raise UsageError(f"{branch.remote} has no branch {branch.branch}", hints) from None
    session.refresh()
    housekeeping.before_command(session, must_be_current=True)


def require_no_rewrite(session: Session, link: Link) -> None:
    """Refuse if a forced push has taken away commits that the target has from the upstream."""
    git, ours, theirs = session.repo.git, link.ours.name, link.theirs.name
    if not (dropped := upstream.dropped(session, link)):
        return
    lines = [
        f"{theirs} was force-pushed, so nothing was changed. It no longer has, and {ours} has:"
    ]
    for commit in log.commits(git, [f"{dropped[0]}^!"]):
        lines.append(f"  {commit.id[:12]} {text.quoted(commit.subject)}")
    if len(dropped) > 1:
        lines.append(f"  and {text.counted(len(dropped) - 1, 'commit')} before it")
    drop = ("git", "rebase", "--rebase-merges=rebase-cousins", "--onto", theirs, dropped[0], ours)
    hints = [
        Hint(
            "a person asks their colleagues why. If those commits are to go:", text.command(*drop)
        ),
        Hint(f"if they are to stay, merge {theirs} into {ours} by hand, and push that"),
    ]
    raise Refusal("\n".join(lines), hints, reason="force-pushed")


def published_note(link: Link, *, source: Oid, base: Oid, commit: Oid) -> Landing:
    """The note that says: `base..commit` of the upstream is the target up to `source`."""
    name = link.ours.name
    return Landing(
        commit, base, source, SYNC_AGENT, name, f"publish {name}", name, Via.PUBLISH, time.time()
    )


def note_merged_pull_request(session: Session, link: Link) -> str | None:
    """Record it, if the host has merged the one that was published. Returns its branch then."""
    repo, git = session.repo, session.repo.git
    for pushed in upstreams.publications(session.db, link.theirs):
        copy = git.resolve(pushed.tip) and arrival.of_whole(git, pushed.tip, link.theirs.tip)
        if not copy:
            continue
        if copy.commit != pushed.source:
            base = copy.base
            if base == copy.commit:  # it was fast-forwarded
                base = git.merge_base(link.ours.tip, base) or base
            note = published_note(link, source=pushed.source, base=base, commit=copy.commit)
            landings.add(repo, [note], "gitsem: a pull request was merged")
        upstreams.forget_publications(session.db, link.theirs)
        return pushed.branch
    return None


def follow_own_push(session: Session, link: Link) -> None:
    """Move the target to the merge that `--publish` has pushed for it. It has the same tree."""
    repo, git, ours = session.repo, session.repo.git, link.ours
    if ours.remote or ours.tip == link.theirs.tip or not git.contains(link.theirs.tip, ours.tip):
        return
    for note in landings.among(git, link.theirs.tip, f"^{ours.tip}"):
        is_for_it = note.via is Via.PUBLISH and note.base == ours.tip
        if is_for_it and git.tree(note.commit) == git.tree(ours.tip):
            with contextlib.suppress(checkout.Blocked, Overtaken):  # then a sync merges it
                checkout.move_branch(repo, ours.name, ours.tip, note.commit, "gitsem: published")
            session.refresh()
