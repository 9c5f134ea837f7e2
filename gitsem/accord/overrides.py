"""Overrides: what each one lifts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import papers
from gitsem.accord.papers import Papers
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Git, Oid
from gitsem.store.landings import Landing


class Override(NamedTuple):
    id: str
    by: str
    to: str
    text: str
    upto: Sequence[Oid]  # it covers what these commits contain...
    until: float = 0  # ...and what had landed by this time
    declared: float = 0
    paths: Collection[str] | None = None  # a revert: only what the reverted commit changed

    def covers(self, git: Git, landing: Landing, path: str | None = None) -> bool:
        if not papers.same_name(self.to, landing.agent):
            return False
        if self.paths is not None:
            return landing.commit in self.upto and (path is None or path in self.paths)
        if landing.via == "carried" and not landing.gate:  # in this very candidate
            return landing.at <= max(self.declared, self.until)
        return landing.at <= self.until or any(git.contains(x, landing.commit) for x in self.upto)


def declared(git: Git, agent: str, found: Papers, branch: str, tip: Oid) -> list[Override]:
    records = [m for m in found.messages if m["kind"] == "override"]
    dated = [papers.when_declared(git, m, branch, tip) if "file" in m else m for m in records]
    return [
        Override(
            m["id"], agent, m["to"], m["text"], m.get("upto", []), m.get("until", 0), m.get("at", 0)
        )
        for m in dated
    ]


def by_revert(
    git: Git, agent: str, commits: Sequence[Commit], others: Sequence[Landing]
) -> list[Override]:
    """A revert counts as an override of the landing that brought the commit it names."""
    reverts = {name: commit for commit in commits for name in log.reverted(commit)}
    found: dict[Oid, Override] = {}
    for name, revert in reverts.items():
        target = git.resolve(name)
        undone = log.commits(git, [target, f"^{target}^"]) if target else []
        landing = _bringer(git, target, others) if target else None
        if landing:
            earlier = found.get(landing.commit)
            paths = log.paths_of(undone).union((earlier and earlier.paths) or ())
            words = text.clean(revert.subject)[:200]
            found[landing.commit] = Override(
                f"revert-{landing.commit[:12]}",
                agent,
                landing.agent,
                words,
                [landing.commit],
                paths=paths,
            )
    return list(found.values())


def _bringer(git: Git, commit: Oid, landings: Sequence[Landing]) -> Landing | None:
    """Also if the revert names the commit as it was before its rebase."""
    tips = "".join(f"{tip}\n" for x in landings for tip in (x.commit, x.source)).encode()
    descent = ("rev-list", "--ignore-missing", "--ancestry-path", "--stdin", f"^{commit}")
    after = {commit, *git.text(*descent, stdin=tips).split()}
    brought = [x for x in landings if x.base not in after and after & {x.commit, x.source}]
    return brought[-1] if brought else None
