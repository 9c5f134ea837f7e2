"""The files by which a candidate could deselect a pinned test without touching it."""

import re
from collections.abc import Mapping, Sequence

from gitsem.config import Config
from gitsem.git import diff, log
from gitsem.git.run import Git, Oid
from gitsem.git.trees import TreeEntry
from gitsem.history import file_kinds

Files = Mapping[str, TreeEntry | None]

# These exist to choose tests.
_RUNNER_CONFIG = (
    r"(^|/)(\.?pytest\.(ini|toml)|(jest|vitest|playwright|karma|ava)\.conf[\w.]*|\.mocharc\.\w+"
    r"|\.rspec|phpunit\.xml[\w.]*|nextest\.toml)$"
)
# So do these, if the gate names them. It may just as well name the code under test.
_RUNNER_SCRIPT = r"(?i)test|check|gate|verify|(^|/)\.?(ci|scripts?)[/.]|(^|/)run(\.sh)?$"
# These have other jobs too, so they count only if the change speaks of tests.
_BUILD_FILE = (
    r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|package\.json|vite\.config\.\w+"
    r"|Cargo\.toml|pom\.xml|build\.gradle[\w.]*|(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile)$"
)
_CHOOSES = (
    r"(?i)skip|xfail|deselect|ignore|exclude|collect|pytest_|load_tests|exit|addopts|autouse"
    r"|monkeypatch|sys\.modules|\s-[km]\s"
)
_MOST_FILES = 500


def as_at(git: Git, config: Config, bases: Sequence[Oid], commit: Oid) -> dict[Oid, Files]:
    """For each base (newest first), those that `commit` has changed, as the base has them."""
    named = set(re.findall(r"[\w./-]+", f"{config.gate_test} {config.gate_run}"))

    def is_sure(path: str) -> bool:
        script = named & {path, f"./{path}"} and re.search(_RUNNER_SCRIPT, path)
        return bool(script or re.search(_RUNNER_CONFIG, path))

    def is_possible(path: str) -> bool:
        support = file_kinds.in_test_folder(path) and not file_kinds.is_test(config, path)
        return support or path.endswith("conftest.py") or bool(re.search(_BUILD_FILE, path))

    ends = [(base, commit) for base in {*bases[:1], *bases[-1:]}]
    changed = {path for changes in log.changes_between(git, ends) for path in changes}
    paths = [path for path in changed if is_sure(path) or is_possible(path)]
    if not paths:
        return {base: {} for base in bases}
    # Data files can be many, and come last.
    paths.sort(key=lambda path: (not is_sure(path), not path.endswith("conftest.py"), len(path)))
    then = log.changes_between(git, [(commit, base) for base in bases], paths[:_MOST_FILES])
    known: dict[frozenset[object], Files] = {}
    for base, files in zip(bases, then, strict=True):
        if (key := frozenset(files.items())) not in known:
            patches = diff.patches(git, base, commit, [path for path in files if not is_sure(path)])
            telling = {patch.path for patch in patches if _speaks_of_tests(patch)}
            known[key] = {p: entry for p, entry in files.items() if is_sure(p) or p in telling}
    return {base: known[frozenset(files.items())] for base, files in zip(bases, then, strict=True)}


def _speaks_of_tests(patch: diff.FilePatch) -> bool:
    telling = f"{_CHOOSES}|test" if re.search(_BUILD_FILE, patch.path) else _CHOOSES
    return any(re.search(telling, line) for h in patch.hunks for line in h.added + h.removed)
