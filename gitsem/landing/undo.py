"""git land --undo: a request to land the revert of a landing."""

import time
from collections.abc import Collection

from gitsem import text
from gitsem.config import Config
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.git import drivers, log
from gitsem.git.merge import Merge, commit_tree, merge, tree_in_favour_of_ours
from gitsem.git.replay import Committer
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid
from gitsem.history import arrival, landed, upstream
from gitsem.history.undone import in_force
from gitsem.landing import client, queue, worker_control
from gitsem.landing.model import Kind, Request
from gitsem.settle import merges
from gitsem.store import landings
from gitsem.store.landing_note import UNDO_PREFIX, Landing, Via
from gitsem.store.session import Session


def find(repo: Repo, typed: str) -> Landing:
    """The latest landing of that branch, else the landing that brought that commit."""
    branch, noted = typed.removeprefix("refs/heads/"), _noted(repo)
    found = next((x for x in noted if x.branch == branch), None)
    if found is None and not repo.tip(branch) and (commit := repo.here.git.resolve(typed)):
        found = _landing_of(repo, noted, commit)
    if found is None:
        hint = Hint("see what has landed:", "git land --log")
        raise UsageError(f"{text.quoted(branch)} has not landed on {repo.destination.name}", [hint])
    return found


def _noted(repo: Repo) -> list[Landing]:
    return landed.recent(repo.git, repo.destination.tip, time.time() - text.MAX_DURATION)


def _landing_of(repo: Repo, noted: list[Landing], commit: Oid) -> Landing | None:
    """A commit that gitsem did not land is a landing by itself."""
    git, tip = repo.git, repo.destination.tip
    own = landings.log(git, "-1", commit)[commit].landing
    # By its source, a landing is found again after the target has been rebased.
    if same := next((x for x in noted if x.source == own.source), None):
        return same
    if not git.contains(tip, commit):
        return None
    since = {commit, *log.descendants(git, commit, [tip])}
    around = [x for x in noted if x.commit in since and x.base not in since]
    if around:
        return around[-1]
    return own._replace(branch=commit[:12]) if own.base else None


def request_for(
    session: Session, landing: Landing, *, by_person: bool, winner: str | None = None
) -> Request:
    """A request to take the landing back. It is not yet in the queue.

    `winner` is the agent or colleague for whom a person has decided a dispute with that landing.
    """
    name = UNDO_PREFIX + landing.branch
    restored = _undone_by(session.repo, landing)  # work that is brought back is its owner's again
    unseen = [x for x in queue.of_branch(session.db, name) if x.is_active or not x.reported]
    if earlier := [x for x in unseen if x.undoes in (None, landing.source)]:
        # The same commit again, so that its place or its result is picked up.
        request = earlier[-1]._replace(id=0, sandbox=worker_control.this_sandbox())
    else:
        own = landing._replace(base=_without_it(session, landing, winner))
        kind = Kind.PROPOSE_UNDO if session.config.land_via == "pr" else Kind.UNDO
        request = client.draft(session, name, _revert(session.repo, session.config, own), kind)
        intent = restored.goal if restored else f"undo {landing.branch}"
        request = request._replace(agent=session.agent, intent=intent)
    owner = restored.agent if restored else None
    return request._replace(undoes=landing.source, by_person=by_person, restores=owner)


def undo_later_work(repo: Repo, undoes: Oid, paths: Collection[str]) -> list[Hint]:
    """How to clear the way for an undo: take back what has landed on those paths since.

    With no paths, as after a failed gate, any later landing may depend on it.
    """
    undone = next((x for x in _noted(repo) if x.source == undoes), None)
    base = undone.commit if undone else undoes
    later = in_force(landed.between(repo.git, base, repo.destination.tip))
    later = [landing for landing in later if landing.via is not Via.SYNC]
    changes = log.changes_between(repo.git, [(x.base, x.commit) for x in later])
    needed = set(paths)
    in_the_way: list[Landing] = []
    for landing, changed in zip(reversed(later), reversed(changes), strict=True):
        if not paths or not needed.isdisjoint(changed):
            needed.update(changed)  # and so what was built on that one
            in_the_way.insert(0, landing)
    if paths and any(landing.via is Via.UPSTREAM for landing in in_the_way):
        return []  # nobody is advised to revert a colleague's commit
    in_the_way = [landing for landing in in_the_way if landing.via is not Via.UPSTREAM]
    if not in_the_way:
        return []
    names = text.listed([landing.branch or landing.commit[:12] for landing in in_the_way])
    commands = (text.command("git", "land", "--undo", x.commit[:12]) for x in in_the_way)
    return [Hint(f"first undo what has landed on top of it ({names}):", " && ".join(commands))]


def _undone_by(repo: Repo, landing: Landing) -> Landing | None:
    if not landing.is_undo:
        return None
    original = landing.branch.removeprefix(UNDO_PREFIX)
    return next((x for x in _noted(repo) if x.branch == original), None)


def _without_it(session: Session, landing: Landing, winner: str | None) -> Oid:
    """The target as it would be without the landing. Colleagues' commits that it took in stay.

    Reverted, they would still count as merged, and the next publishing would remove their work.
    """
    git, base, theirs = session.repo.here.git, landing.base, landing.took_in
    if theirs is None or not git.resolve(theirs) or git.contains(base, theirs):
        return base
    originals = [x for x in upstream.copied(git, theirs) if git.contains(base, x)]
    ours, other = base, arrival.with_originals(git, theirs, originals)
    if any(x.agent == winner for x in landed.between(git, base, theirs)):
        ours, other = other, ours
    merged = merges.Rules(session.config).apply(git, merge(git, ours, other))
    tree = merged.tree
    if winner and not merged.clean:
        tree = tree_in_favour_of_ours(git, ours, merged)
    elif not merged.clean or (landing.via is Via.SYNC and tree == git.tree(landing.commit)):
        message = f"{landing.branch} took in colleagues' commits, and an undo would revert them"
        read = text.command("git", "log", "--remerge-diff", f"{base[:12]}..{landing.commit[:12]}")
        hint = Hint("change what is wrong on a new branch, and land that. To read it:", read)
        raise Refusal(message, [hint], reason="conflict")
    return commit_tree(git, tree, [base, theirs])


def _revert(repo: Repo, settings: Config, landing: Landing) -> Oid:
    """A commit that takes the landing back; the target's tip if nothing is left of it."""
    git, onto = repo.here.git, repo.destination
    brought = log.commits(git, [landing.commit, f"^{landing.base}"])
    undone = [commit.id for commit in brought if len(commit.parents) == 1]
    if landing.took_in and not undone:
        undone = [landing.commit]  # all that it did, it did in merging
    merged = merge(git, onto.tip, landing.base, landing.commit)
    not_undone = drivers.dropped_changes(
        git, base=landing.commit, onto=onto.tip, side=landing.base, merged=merged.tree
    )
    if not_undone:  # as with merge=union, which never takes a line out of a conflict
        as_text = git.using(config=drivers.as_text_merges(not_undone))
        merged = merge(as_text, onto.tip, landing.base, landing.commit)
    tree, parent = merged.tree, onto.tip
    if not merged.clean and _may_settle(git, settings, merged):
        # Made right on the landing, it goes down the same steps as any branch that is behind.
        tree, parent = git.tree(landing.base), landing.commit
    elif not merged.clean:
        by_hand = text.command(*drivers.without_drivers(not_undone), "revert", "--no-edit", *undone)
        raise Refusal(
            f"undoing {landing.branch} conflicts with later work in {text.listed(merged.paths)}",
            [
                *undo_later_work(repo, landing.source, merged.paths),
                Hint(f"or, on a new branch from {onto.name}, revert it and land that:", by_hand),
            ],
            reason="conflict",
        )
    elif tree == git.tree(onto.tip):
        return onto.tip
    named = "\n".join(f"This reverts commit {commit}." for commit in undone)
    message = f'Revert "{text.clean(landing.goal)[:200]}"\n\n{named}'
    committer = Committer(git, sign=repo.enabled("commit.gpgsign"))
    return committer.commit(tree, [parent], like=None, message=message)


def _may_settle(git: Git, settings: Config, merged: Merge) -> bool:
    if merged.structural or not settings.settles_conflicts:
        return False
    left = set(merged.paths) - set(merges.would_settle(git, merged, settings))
    return (
        bool(settings.land_format or settings.land_resolve)
        or not left - settings.regenerators(left).keys()
    )
