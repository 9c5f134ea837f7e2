"""Pinned tests: which of the landed tests a candidate owes a pass, in their owners' versions."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from gitsem.accord import rules
from gitsem.config import Config
from gitsem.git import diff, trees
from gitsem.git.run import Git, Oid
from gitsem.git.trees import Entry
from gitsem.store.landings import Landing
from gitsem.store.ledger import Record

# These exist to choose tests.
_RUNNER_CONFIG = (
    r"(^|/)(\.?pytest\.(ini|toml)|(jest|vitest|playwright|karma|ava)\.conf[\w.]*|\.mocharc\.\w+"
    r"|\.rspec|phpunit\.xml[\w.]*|nextest\.toml)$"
)
# These have other jobs too, so they count only if the change speaks of tests.
_BUILD_FILE = (
    r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|package\.json|vite\.config\.\w+"
    r"|Cargo\.toml|pom\.xml|build\.gradle[\w.]*|(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile)$"
)
_CHOOSES = (
    r"(?i)skip|xfail|deselect|ignore|exclude|collect|pytest_|load_tests|exit|addopts|autouse"
    r"|monkeypatch|sys\.modules|\s-[km]\s"
)


class Pin(NamedTuple):
    landing: Landing  # whose it is
    path: str
    entry: Entry
    runs: bool  # False for a helper or a data file that the tests read
    baseline: Oid  # a pin that fails here already is not the candidate's fault


def to_record(
    config: Config, changes: Mapping[str, Entry | None], acceptance: Mapping[str, Entry]
) -> list[Record]:
    """The pins of a landing that makes these changes."""
    tests = {
        p: e for p, e in changes.items() if rules.is_test(config, p) or rules.in_test_folder(p)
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
        for pin in landing.pins:
            key = (landing.agent, path := pin["path"])
            if key in ended:
                continue
            latest, version = newest.setdefault(key, (landing, pin))
            # Of a file that several changed, the last version holds all their tests.
            wanted = pin["acceptance"] or (landing.commit in concurrent and path not in taken)
            if wanted and is_anothers(landing):
                taken.add(path)
                if "blob" in version:
                    entry = Entry(version["mode"], version["blob"])
                    runs = pin["acceptance"] or rules.is_test(config, path)
                    due[key] = Pin(latest, path, entry, runs, baseline(latest))
        ended.update((pin["agent"], pin["path"]) for pin in landing.ended_pins)
    return list(due.values())


def harness(git: Git, config: Config, base: Oid, commit: Oid) -> dict[str, Entry | None]:
    """The files by which `commit` could deselect a test, as they are at `base`."""
    named = set(re.findall(r"[\w./-]+", f"{config.gate_test or config.gate_run}"))
    sure, unsure = [], []
    for path in diff.changed_paths(git, base, commit):
        support = path.endswith("conftest.py") or (
            rules.in_test_folder(path) and not rules.is_test(config, path)
        )
        if re.search(_RUNNER_CONFIG, path) or not named.isdisjoint((path, f"./{path}")):
            sure.append(path)
        elif support or re.search(_BUILD_FILE, path):
            unsure.append(path)
    for patch in diff.patches(git, base, commit, unsure):
        telling = f"{_CHOOSES}|test" if re.search(_BUILD_FILE, patch.path) else _CHOOSES
        if any(re.search(telling, line) for h in patch.hunks for line in h.added + h.removed):
            sure.append(patch.path)
    before = trees.entries(git, base, sure)
    return {path: before.get(path) for path in sure}
