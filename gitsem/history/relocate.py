"""Landing notes follow their commits when the target is rebased, as by `git pull --rebase`."""

from collections.abc import Sequence

from gitsem.git import log
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store import landings
from gitsem.store.landing_note import Landing


def notes(repo: Repo, tip: Oid, dropped: Sequence[str]) -> None:
    """Copy the notes of `dropped`, which the target has had and `tip` lacks, to their copies."""
    git = repo.git
    if not (orphans := landings.among(git, *dropped[:200], f"^{tip}")):
        return
    old = {c.id: c for c in log.commits(git, [*(x.commit for x in orphans), f"^{tip}"])}
    oldest = [f"^{parent}" for c in old.values() for parent in c.parents if parent not in old]
    copies = {c.mark: c for c in log.commits(git, [tip, *oldest])}
    noted = {x.commit for x in landings.among(git, tip, *oldest)}
    moved: dict[Oid, Landing] = {}
    for landing in orphans:
        within = log.reachable(old, landing.commit).keys() - log.reachable(old, landing.base).keys()
        marks = {old[id_].mark for id_ in within}
        # A rebase drops a merge, and any commit that upstream had already.
        found = [copy for key, copy in copies.items() if key in marks and copy.parents]
        if found and found[0].id not in noted:
            new = landing._replace(commit=found[0].id, base=found[-1].parents[0])
            moved.setdefault(new.commit, new)
    if moved:
        landings.add(repo, list(moved.values()), "gitsem: follow a rebase")
