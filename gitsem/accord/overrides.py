"""Overrides: what each one lifts."""

import re
import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsem import text
from gitsem.accord import paperwork
from gitsem.accord.paperwork import Papers
from gitsem.git import log
from gitsem.git.log import Commit
from gitsem.git.run import Git, Oid
from gitsem.store.landings import Landing

MOST_RANGES = 20
_RANGE = r"[0-9a-f]{7,64}(?:\.\.[0-9a-f]{7,64})?"
_TRAILER = (
    rf"(?im)^Override:[ \t]*(\S.{{0,200}}?)(?: \(({_RANGE}(?: {_RANGE})*)\))?"
    r"(?: ?\u2014| \u2013| --?|:) ?(\S.*)"
)


class Override(NamedTuple):
    id: str
    by: str
    to: str
    text: str
    upto: Sequence[Oid]  # it covers what these commits contain...
    until: float = 0  # ...and what had landed by this time
    declared: float = 0
    paths: Collection[str] | None = None  # a revert: only what the reverted commit changed
    commits: Collection[Oid] | None = None  # a trailer that names them: these, whoever made them

    def covers(self, git: Git, landing: Landing, path: str | None = None) -> bool:
        if self.commits is not None:
            return landing.commit in self.commits
        if not paperwork.same_name(self.to, landing.agent):
            return False
        if self.paths is not None:
            return landing.commit in self.upto and (path is None or path in self.paths)
        if landing.via == "carried" and not landing.gate:  # in this very candidate
            return landing.at <= max(self.declared, self.until)
        return landing.at <= self.until or any(git.contains(x, landing.commit) for x in self.upto)


def declared(
    git: Git, agent: str, found: Papers, branch: str, tip: Oid, base: Oid
) -> list[Override]:
    records = [m for m in found.messages if m["kind"] == "override"]
    dated = [
        paperwork.when_declared(git, m, branch, tip, base) if "file" in m else m for m in records
    ]
    return [
        Override(
            m["id"], agent, m["to"], m["text"], m.get("upto", []), m.get("until", 0), m.get("at", 0)
        )
        for m in dated
    ]


def trailer(to: str, covers: Sequence[str], words: str) -> str:
    """A clone with no notes knows landings only by their commits, so `covers` names those."""
    ranges = f" ({' '.join(covers)})" if covers else ""
    return f"Override: {to}{ranges} -- {words}"


def trailer_lines(message: str) -> list[str]:
    """The overrides in a commit's message, as they are written."""
    return [match[0].strip() for match in re.finditer(_TRAILER, message)]


def span(landing: Landing) -> str:
    return f"{landing.base[:12]}..{landing.commit[:12]}"


def by_trailer(
    git: Git, agent: str, commits: Sequence[Commit], known: Sequence[Override] = ()
) -> list[Override]:
    """Those in the commits' messages, apart from copies of the `known` ones."""
    seen, found = {(o.to.lower(), o.text) for o in known}, []
    for commit in commits:
        for name, ranges, words in re.findall(_TRAILER, commit.message):
            to, words = text.clean(name).strip("`")[:200], text.clean(words)[: text.MAX_TEXT]
            if to and words and (to.lower(), words) not in seen:
                seen.add((to.lower(), words))
                id_ = f"trailer-{zlib.crc32(ascii((to, words)).encode()):08x}"
                named = {c for one in ranges.split()[:MOST_RANGES] for c in _commits_in(git, one)}
                at = commit.authored + 1  # git counts whole seconds
                # A rebase would widen "what this commit contains", so it goes by its date.
                found.append(Override(id_, agent, to, words, [], at, at, None, named or None))
    return found


def _commits_in(git: Git, spelled: str) -> list[Oid]:
    alone = [] if ".." in spelled else ["-1"]
    return list(map(Oid, git.text("rev-list", *alone, spelled, "--", ok=(0, 128)).split()))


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
