"""refs/notes/gitsem/landings: a note on each landed tip, one JSON record to a line."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitsem.errors import RepositoryError
from gitsem.git.checkout import RefUpdate
from gitsem.git.repo import Repo
from gitsem.git.run import Git, Oid

REF = "refs/notes/gitsem/landings"
FORMAT = 1


class Landing(NamedTuple):
    commit: Oid  # the landed tip
    base: Oid  # where the target stood before
    source: Oid  # the tip of the branch, before any rebase
    agent: str
    branch: str
    intent: str
    target: str
    via: str  # land or push
    at: float
    gate: dict[str, Any]

    def as_record(self) -> dict[str, Any]:
        return {"v": FORMAT, **self._asdict(), "range": f"{self.base}..{self.commit}"}


def from_record(record: dict[str, Any]) -> Landing:
    return Landing(**{name: record[name] for name in Landing._fields if name in record})


def records(lines: str, where: str) -> list[dict[str, Any]]:
    """The records in a note. Other lines, such as a person's remarks, are passed over."""
    found = []
    for line in lines.split("\n"):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict) and isinstance(record.get("v"), int):
            if record["v"] > FORMAT:
                raise RepositoryError(
                    f"{where} has format {record['v']}, from a newer gitsem; "
                    f"this one reads format {FORMAT}. Upgrade gitsem."
                )
            found.append(record)
    return found


def among(git: Git, *revisions: str) -> list[Landing]:
    """The landings on the commits that `git log REVISIONS` lists, newest first."""
    fields = git.fields(
        *("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--no-notes", f"--notes={REF}"),
        *("--format=%H %N", "--date-order", *revisions, "--"),
    )
    found = []
    for commit, _, note in (field.partition(" ") for field in fields):
        for record in records(note, f"the landing note of {commit[:12]}") if note else []:
            # A note that a rebase copied along speaks of another commit.
            if record.get("commit") == commit:
                found.append(from_record(record))
    return found


def noting(repo: Repo, landed: Sequence[Landing]) -> RefUpdate:
    """The update that would add these notes."""
    from gitsem.git.notes import commit_files

    files = {
        f"{x.commit[:2]}/{x.commit[2:]}": json.dumps(x.as_record()).encode() + b"\n" for x in landed
    }
    old = repo.git.resolve(REF)
    return RefUpdate(REF, commit_files(repo, old, files, "Record a landing"), old)
