"""refs/notes/gitsem/landings: a note on each landed tip, one JSON record to a line."""

import heapq
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gitsem import text
from gitsem.git.log import LOG
from gitsem.git.refs import RefUpdate
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid
from gitsem.store import ledger, shapes
from gitsem.store.ledger import Record
from gitsem.store.shapes import flag, name, oid, words

REF = f"{ledger.PREFIX}landings"
UNNOTED = "commit"

_MODE = shapes.among("100644", "100755", "120000", "160000")
_SHAPE: shapes.Shape = {
    "commit": oid,
    "base": oid,
    "source": oid,
    "agent": name,
    "branch": name,
    "intent": words,
    "target?": name,
    "via?": name,
    "at?": shapes.number,
    "gate?": {},
    "plan?": shapes.PLAN,
    "reasons?": [words],
    "pins?": [
        lambda pin: (
            shapes.fits(pin, {"path": words, "acceptance": flag})
            and ("blob" not in pin or shapes.fits(pin, {"blob": oid, "mode": _MODE}))
        )
    ],
    "ended_pins?": [{"path": words, "agent": name}],
    "agreements?": [
        {"id": name, "kind": shapes.among("note", "agreement"), "to": name, "text": words}
    ],
    "overrides?": [{"id": name, "to": name, "text": words}],
}


class Landing(NamedTuple):
    commit: Oid  # the landed tip
    base: Oid  # where the target stood before
    source: Oid  # the tip of the branch, before any rebase
    agent: str
    branch: str
    intent: str
    target: str = ""
    via: str = UNNOTED  # land, push, pr or carried; UNNOTED for a commit that gitsem did not land
    at: float = 0
    gate: Mapping[str, Any] = {}
    plan: Record | None = None
    reasons: Sequence[str] = ()  # the commits' Why: lines
    pins: Sequence[Record] = ()  # {path, blob, acceptance}; no blob if the file was deleted
    ended_pins: Sequence[Record] = ()  # {path, agent}
    agreements: Sequence[Record] = ()  # {id, kind, to, text}
    overrides: Sequence[Record] = ()  # {id, to, text, lifted, covers}
    signed: bool | None = None  # None: signatures were not required

    @property
    def goal(self) -> str:
        return str(self.plan["goal"]) if self.plan else self.intent

    def as_record(self) -> Record:
        return {"v": ledger.FORMAT, **self._asdict(), "range": f"{self.base}..{self.commit}"}


class Logged(NamedTuple):
    """A commit of the target, as a landing: the one in its note, or else itself."""

    landing: Landing
    committed: int


def from_record(record: Record) -> Landing:
    return Landing(**{name: record[name] for name in Landing._fields if name in record})


def parse(note: str, where: str) -> list[Landing]:
    found = (record for record in ledger.parse(note, where) if shapes.fits(record, _SHAPE))
    return [from_record({k: v for k, v in record.items() if v is not None}) for record in found]


def log(git: Git, *revisions: str) -> dict[Oid, Logged]:
    """Every commit that `git log REVISIONS` lists, newest first."""
    options = (f"--notes={REF}", "--format=%H %P%n%ct%n%an%n%s%n%N")
    found, parents = {}, {}
    for field in git.fields(*LOG, *options, *revisions, "--"):
        ids, committed, author, subject, note = field.split("\n", 4)
        commit, *older = map(Oid, ids.split())
        parents[commit], base = older, older[0] if older else Oid("")
        landing = Landing(commit, base, commit, text.clean(author), "", subject, at=int(committed))
        for noted in parse(note, f"the landing note of {commit[:12]}") if note else []:
            # A note that a rebase copied along speaks of another commit.
            if noted.commit == commit:
                landing = noted
        found[commit] = Logged(landing, int(committed))
    return {commit: found[commit] for commit in _children_first(parents)}


def _children_first(parents: Mapping[Oid, Sequence[Oid]]) -> Iterator[Oid]:
    """In their order, but none before its children. Git's --date-order reads all of history."""
    commits = list(parents)
    place = {commit: at for at, commit in enumerate(commits)}
    children = Counter(parent for older in parents.values() for parent in older)
    ready = [place[commit] for commit in commits if not children[commit]]
    while ready:
        commit = commits[heapq.heappop(ready)]
        yield commit
        for parent in parents[commit]:
            children[parent] -= 1
            if not children[parent] and parent in place:
                heapq.heappush(ready, place[parent])


def count(git: Git) -> int:
    """How many commits have a note, on the target or not."""
    return len(git.fields("ls-tree", "-r", "-z", "--name-only", REF, ok=(0, 128)))


def among(git: Git, *revisions: str) -> list[Landing]:
    """The noted landings among those commits, newest first."""
    return [x.landing for x in log(git, *revisions).values() if x.landing.via != UNNOTED]


def mentioning(git: Git, json_text: str) -> list[Landing]:
    """The landings of any age whose notes hold this, newest first."""
    search = ("grep", "-h", "--no-color", "--no-line-number", "--no-column", "-F", "-e", json_text)
    lines = os.fsdecode(git.raw(*search, REF, "--", ok=(0, 1, 128)))  # 128: no notes yet
    return sorted(parse(lines, REF), key=lambda x: -x.at)


def noted_between(git: Git, old: Oid | None, new: Oid) -> list[Landing]:
    """What one commit of the notes ref has and an earlier had not, oldest first."""
    before = old or git.text("hash-object", "-t", "tree", os.devnull)
    listing = git.fields("diff-tree", "-r", "-z", "--diff-filter=AM", "--no-renames", before, new)
    notes = git.blobs([about.split()[3] for about in listing[::2]])
    found = (x for note in notes for x in parse(os.fsdecode(note or b""), REF))
    return sorted(found, key=lambda x: x.at)


def noting(repo: Repo, landed: Sequence[Landing]) -> RefUpdate:
    """The update that would add these notes."""
    from gitsem.git.notes import commit_files

    files = {
        f"{x.commit[:2]}/{x.commit[2:]}": json.dumps(x.as_record()).encode() + b"\n" for x in landed
    }
    old = repo.git.resolve(REF)
    return RefUpdate(REF, commit_files(repo, old, files, "Record a landing"), old)
