"""Agents' commits that reached the local target around both `git land` and pre-push."""

from gitsem import text
from gitsem.accord import review
from gitsem.accord.review import ReviewKind
from gitsem.git import log, refs
from gitsem.git.log import Commit
from gitsem.git.run import Oid
from gitsem.history import authorship, landed
from gitsem.store.landing_note import Landing
from gitsem.store.session import Session

_FIRST_LOOK = 200


def scan(session: Session) -> None:
    """List for review those that came since the last scan."""
    repo, db, target = session.repo, session.db, session.repo.target_if_any
    if target is None or target.remote or (last := db.get("bypass scan")) == target.tip:
        return
    git = repo.git
    if last and git.resolve(last):
        recent = landed.between(git, last, target.tip)
    else:
        oldest = log.ids(git, [target.tip], most=_FIRST_LOOK, first_parent=True)[-1]
        recent = landed.between(git, oldest, target.tip)
    unnoted = [x for x in recent if not x.is_noted]
    if unnoted:
        fetched = [f"^{tip}" for tip in refs.listed(git, f"refs/remotes/*/{target.name}").values()]
        found = log.commits(git, [unnoted[0].commit, f"^{unnoted[-1].base}", *fetched])
        known = {commit.id: commit for commit in found}
        around = {id_ for x in unnoted for id_ in _brought(known, x)}
        # A merge can also bring in what did go through the gate.
        around -= {id_ for x in recent if x.is_noted for id_ in _brought(known, x)}
        _list(session, [commit for commit in found if commit.id in around])
    db.put("bypass scan", target.tip)


def _brought(known: dict[Oid, Commit], landing: Landing) -> set[Oid]:
    commit = known.get(landing.commit)
    if commit is None or commit.parents == (landing.base,):
        return {commit.id} if commit else set()
    return log.reachable(known, commit.id).keys() - log.reachable(known, landing.base).keys()


def _list(session: Session, commits: list[Commit]) -> None:
    """One item for each commit, so that an item means the same at any later scan."""
    authors = authorship.authors(session, commits, None)
    items = []
    for commit in reversed(commits):
        author = authors.get(commit.id)
        if not (author and author.is_agent and commit.parents):
            continue
        subject = text.clean(commit.subject)[:200]
        item = review.new_item(
            ReviewKind.BYPASS,
            agent=author.agent,
            words=f"reached {session.repo.target.name} unchecked: {subject}",
            key=commit.id,
            paths=commit.paths,
        )
        items.append(item._replace(base=commit.parents[0], commit=commit.id))
    review.add(session.repo, items)
