"""Which symbols a piece of work has changed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsem.claims import touched
from gitsem.claims.scopes import Scope
from gitsem.git.repo import Repo
from gitsem.git.run import Oid

_MOST_STEPS = 20  # for one file


class Step(NamedTuple):
    """A commit, or a landing."""

    old: Oid | None
    new: Oid
    paths: Collection[str]


class ChangedSymbols:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._seen: dict[tuple[Oid | None, Oid, str], list[Scope]] = {}

    def changed(self, steps: Sequence[Step], paths: Sequence[str]) -> dict[str, list[Scope]]:
        """For each path. A file that the work made, or that it deleted, counts whole."""
        readable = touched.outlined(paths)[: touched.MOST_UNASKED]
        by_path = {p: [(x.old, x.new, p) for x in steps if p in x.paths] for p in readable}
        by_path = {p: keys for p, keys in by_path.items() if 0 < len(keys) <= _MOST_STEPS}
        if new := [key for keys in by_path.values() for key in keys if key not in self._seen]:
            from gitsem.symbols.cache import SymbolCache

            library = SymbolCache(self._repo.state_dir)
            blobs = self._repo.git.blobs([f"{c}:{key[2]}" for key in new for c in key[:2]])
            for key, before, after in zip(new, blobs[::2], blobs[1::2], strict=True):
                self._seen[key] = Scope.parts(key[2], library.touched(key[2], before, after))
        found = {p: [x for key in keys for x in self._seen[key]] for p, keys in by_path.items()}
        return {path: found.get(path, [Scope(path)]) for path in paths}
