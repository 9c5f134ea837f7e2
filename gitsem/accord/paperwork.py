"""An agent's paperwork, from its records and from the files under .agents/ on its branch."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitsem import identity, text
from gitsem.errors import UsageError
from gitsem.git.run import Git, Oid
from gitsem.history import file_kinds
from gitsem.store.ledger import Record
from gitsem.store.session import Session

if TYPE_CHECKING:
    from gitsem.accord.signing import Trust

DIRECTION = f"{file_kinds.PAPERS}direction.md"
MESSAGES = ("note", "agreement", "override")


class Papers(NamedTuple):
    plan: Record | None = None  # {goal, touches, depends, tests, next}
    messages: Sequence[Record] = ()  # {id, kind, to, text}; with `file` if it came from one
    faults: Sequence[str] = ()  # why a file could not be read
    unsigned: Sequence[str] = ()  # what was left out for want of a good signature

    @property
    def goal(self) -> str:
        return str(self.plan["goal"]) if self.plan else ""

    def to(self, agent: str, *kinds: str) -> list[Record]:
        return [m for m in self.messages if m["kind"] in kinds and same_name(m["to"], agent)]

    def joined(self, other: Papers) -> Papers:
        """`self`'s goal wins; lists are added together."""
        plan = self.plan or other.plan
        if self.plan and other.plan:
            lists = ("touches", "depends", "tests")
            plan = self.plan | {k: list(dict.fromkeys(self.plan[k] + other.plan[k])) for k in lists}
        return Papers(
            plan,
            [*self.messages, *other.messages],
            [*self.faults, *other.faults],
            [*self.unsigned, *other.unsigned],
        )


def same_name(written: str, agent: str) -> bool:
    return written.lower().removeprefix(identity.AGENT_BRANCH) == agent.lower()


def trust_of(session: Session, tip: Oid | None, signed: bool) -> Trust | None:
    """None where no signatures are required."""
    if not (signed and tip):
        return None
    from gitsem.accord.signing import Trust

    return Trust(session, tip)


def from_records(
    agent: str, records: Sequence[Record], trust: Trust | None, as_of: float | None = None
) -> Papers:
    """`as_of` picks the plan that was in force then: a later one is for the agent's next task."""
    plans = [r for r in records if r["kind"] == "plan"]
    earlier = [r for r in plans if as_of is None or r["at"] <= as_of]
    used = [*(earlier or plans)[-1:], *(r for r in records if r["kind"] in MESSAGES)]
    good = [r for r in used if trust is None or trust.wrote(agent, r)]
    return Papers(
        plan=next((r for r in good if r["kind"] == "plan"), None),
        messages=[r for r in good if r["kind"] in MESSAGES],
        unsigned=[f"{agent}'s {r['kind']}" for r in used if r not in good],
    )


def is_personal(path: str) -> bool:
    """A plan or a note, as opposed to a file that all agents share."""
    return path.lower().startswith((f"{file_kinds.PAPERS}plans/", f"{file_kinds.PAPERS}notes/"))


def is_written_by(agent: str, path: str) -> bool:
    lowered, name = path.lower(), agent.lower()
    is_note = lowered.startswith(f"{file_kinds.PAPERS}notes/{name}-to-") and lowered.endswith(".md")
    return is_note or lowered == f"{file_kinds.PAPERS}plans/{name}.md"


def from_files(git: Git, agent: str, changed: Collection[str], tip: str, base: Oid) -> Papers:
    """What the agent's files say at `tip` (empty: in the index) and did not yet say at `base`.

    A file that has landed stays in the tree, but its plan is closed and its overrides are spent.
    """
    paths = sorted(path for path in changed if is_written_by(agent, path))
    blobs = git.blobs([f"{commit}:{path}" for path in paths for commit in (tip, base)])
    found = Papers()
    for path, new, old in zip(paths, blobs[::2], blobs[1::2], strict=True):
        if new is not None and new != old:
            try:
                found = found.joined(_read(agent, path, new, old or b""))
            except UsageError as error:
                found = found.joined(Papers(faults=[error.message]))
    return found


def _read(agent: str, path: str, new: bytes, old: bytes) -> Papers:
    from gitsem.accord import planfile

    def message(kind: str, to: str, words: str) -> Record:
        id_ = f"{zlib.crc32(ascii((agent, kind, to, words)).encode()):08x}"
        return {"id": id_, "kind": kind, "to": to, "text": words, "file": path}

    now, before = planfile.decode(new, path), old.decode("utf-8-sig", "replace")
    if "/notes/" in path.lower():
        to = path[len(f"{file_kinds.PAPERS}notes/{agent}-to-") : -len(".md")]
        fresh = [line for line in now.splitlines() if line not in before.splitlines()]
        words = text.clean(" ".join(fresh))[: text.MAX_TEXT]
        return Papers(messages=[message("note", to, words)] if words else [])

    plan, closed = planfile.parse(now), planfile.parse(before[: planfile.MAX_BYTES])
    messages = [
        *(message("agreement", *pair) for pair in plan.agreements if pair not in closed.agreements),
        *(message("override", *pair) for pair in plan.overrides if pair not in closed.overrides),
    ]
    if not plan.goal:
        return Papers(None, messages, [f"{text.shown(path)} has no text under a Goal heading"])
    fields = ("goal", "touches", "depends", "tests", "next")
    return Papers({name: getattr(plan, name) for name in fields} | {"file": path}, messages)


def when_declared(git: Git, override: Record, branch: str, tip: Oid, base: Oid) -> Record:
    """Date an override from a file by the first commit that had it, before any rebase."""
    from gitsem.accord import planfile

    path = override["file"]
    newest = ("rev-list", "-n", "200", "--timestamp")
    reflog = git.text(*newest, "--walk-reflogs", f"refs/heads/{branch}", "--", ok=(0, 128))
    history = git.text("--literal-pathspecs", *newest, tip, f"^{base}", "--", path)
    dated = sorted(
        (int(at), commit)
        for at, commit in map(str.split, [*reflog.splitlines(), *history.splitlines()])
    )
    blobs = git.blobs([f"{commit}:{path}" for _, commit in dated])
    for (at, commit), blob in zip(dated, blobs, strict=True):
        written = (blob or b"")[: planfile.MAX_BYTES].decode("utf-8-sig", "replace")
        if (override["to"], override["text"]) in planfile.parse(written).overrides:
            return override | {"upto": [commit], "until": at + 1}  # git counts whole seconds
    return override | {"upto": [tip]}
