"""Which changes were made under a lease, so that they can land after it has changed hands.

A change is known by its file's blob, and by the lines it adds and removes: a rebase alters the
first and keeps the second. In a file with symbols, it is also known symbol by symbol.
"""

import json
import os
from collections.abc import Sequence

from gitsem.claims import touched
from gitsem.claims.leases import Lease
from gitsem.claims.scopes import Scope
from gitsem.git import diff
from gitsem.store.session import Session
from gitsem.store.sidecar import Sidecar

_GONE = "gone"


def record(session: Session, released: Sequence[Lease]) -> None:
    """Note the state of the caller's changes, committed or not, in the released scopes."""
    target, here = session.repo.target_if_any, session.repo.here
    if not released or not target or not here.head or here.bare:
        return
    git, ignore_case = here.git, session.repo.ignore_case
    base = git.merge_base(target.tip, here.head) or here.head
    changed = {*diff.changed_paths(git, base, here.head), *here.dirty_paths()}
    covered = {x.id: [p for p in changed if x.scope.covers(p, ignore_case)] for x in released}
    paths = sorted({path for group in covered.values() for path in group})
    if not paths:
        return
    known: dict[str, set[str]] = {path: set() for path in paths}
    for new in (here.head, None):
        for patch in diff.patches(git, base, new, paths):
            known.get(patch.path, set()).update(fingerprints(patch))
    for path, blob in diff.hash_files(here, paths).items():
        known[path].add(blob)
    for path in paths:
        if not os.path.lexists(os.path.join(here.path, path)):
            known[path].add(_GONE)
    marks: dict[str, dict[Scope, set[str]]] = {path: {} for path in paths}
    readable = touched.outlined(paths)[: touched.MOST_UNASKED]
    for reader in (touched.at(git, here.head), touched.on_disk(here.path)):
        found = symbol_marks(session.repo.state_dir, readable, touched.at(git, base), reader)
        for scope, mark in found.items():
            marks[scope.path].setdefault(scope, set()).add(mark)
    with session.db.transaction():
        for lease in released:
            state = {path: sorted(known[path]) for path in covered[lease.id]}
            for path in state:
                within = (x for x in marks[path] if lease.scope.contains(x, ignore_case))
                state[path] += [mark for scope in within for mark in marks[path][scope]]
            update = "UPDATE leases SET handed_over = ? WHERE id = ?"
            session.db.run(update, json.dumps(state), lease.id)


def symbol_marks(
    state_dir: str, paths: Sequence[str], old: touched.Reader, new: touched.Reader
) -> dict[Scope, str]:
    """A fingerprint for each changed symbol of those files."""
    if not paths:
        return {}
    from gitsem.symbols.cache import SymbolCache

    library, marks = SymbolCache(state_dir), {}
    for path, before, after in zip(paths, old(paths), new(paths), strict=True):
        for name in library.touched(path, before or b"", after) or ():
            symbols = library.outline(path, after or b"").symbols
            own = [name.removesuffix(".")]
            own += [x for x in symbols if x.startswith(f"{name}.")]
            digests = " ".join(str(symbols[x][1]) for x in own if x in symbols)
            marks[Scope(f"{path}::{name}")] = f"::{name} {digests}"
    return marks


def recorded(db: Sidecar, lease: Lease) -> dict[str, list[str]]:
    state: dict[str, list[str]] = json.loads(
        db.value("SELECT handed_over FROM leases WHERE id = ?", lease.id) or "{}"
    )
    return state


def fingerprints(patch: diff.FilePatch) -> set[str]:
    import hashlib

    found = {patch.blob or _GONE}
    if patch.hunks:
        lines = [(hunk.removed, hunk.added) for hunk in patch.hunks]
        found.add(hashlib.sha256(json.dumps(lines).encode()).hexdigest())
    return found
