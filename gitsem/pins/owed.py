"""Pinned tests: which of the landed tests a candidate owes a pass, in their owners' versions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from gitsem.config import Config
from gitsem.git.run import Oid
from gitsem.git.trees import Entry
from gitsem.history import file_kinds
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record


class Pin(NamedTuple):
    landing: Landing  # whose it is
    path: str
    entry: Entry
    runs: bool  # False for a helper or a data file that the tests read
    baseline: Oid  # a pin that fails here already is not the candidate's fault
    owed_by: str = ""  # the agent whose carried commits owe it, if not the lander


def to_record(
    config: Config, changes: Mapping[str, Entry | None], acceptance: Mapping[str, Entry]
) -> list[Record]:
    """The pins of a landing that makes these changes."""
    tests = {
        p: e
        for p, e in changes.items()
        if file_kinds.is_test(config, p) or file_kinds.in_test_folder(p)
    }
    return [
        {"path": path, "acceptance": path in acceptance} | (entry._asdict() if entry else {})
        for path, entry in {**tests, **acceptance}.items()
    ]


def owed(
    config: Config,
    landings: Sequence[Landing],
    concurrent: Collection[Oid],
    is_anothers: Callable[[Landing], bool],
    baseline: Callable[[Landing], Oid],
) -> list[Pin]:
    """`landings`, newest first, are the concurrent ones and those of the `protect` period."""
    ended: set[tuple[str, str]] = set()
    newest: dict[tuple[str, str], tuple[Landing, Record]] = {}
    due: dict[tuple[str, str], Pin] = {}
    taken: set[str] = set()
    for landing in landings:
        accepted = any(pin["acceptance"] for pin in landing.pins)
        for pin in landing.pins:
            key = (landing.agent, path := pin["path"])
            if key in ended:
                continue
            latest, version = newest.setdefault(key, (landing, pin))
            # Of a file that several changed, the last version holds all their tests.
            wanted = pin["acceptance"] or (landing.commit in concurrent and path not in taken)
            runs = pin["acceptance"] or file_kinds.is_test(config, path)
            wanted |= accepted and not runs  # what the acceptance test reads, or compares with
            if wanted and is_anothers(landing):
                taken.add(path)
                if "blob" in version:
                    entry = Entry(version["mode"], version["blob"])
                    due[key] = Pin(latest, path, entry, runs, baseline(latest))
        ended.update((pin["agent"], pin["path"]) for pin in landing.ended_pins)
    return list(due.values())
