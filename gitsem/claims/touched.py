"""The scopes that a change really touches. A file is parsed only if the answer can matter."""

import os
from collections.abc import Callable, Sequence

from gitsem.claims import leases
from gitsem.claims.scopes import Scope
from gitsem.git.run import Git
from gitsem.store.session import Session

MOST_UNASKED = 20  # files that are parsed only to keep a claim or an overlap narrow

# The content of each of some files; None where there is none.
Reader = Callable[[Sequence[str]], Sequence[bytes | None]]


def at(git: Git, revision: str) -> Reader:
    """A reader of that revision's files. `:0` is the index."""
    return lambda paths: git.blobs([f"{revision}:{path}" for path in paths])


def on_disk(root: str) -> Reader:
    from gitsem.symbols.outline import read_file

    return lambda paths: [read_file(os.path.join(root, path)) for path in paths]


def outlined(paths: Sequence[str]) -> list[str]:
    """Those in a language that has symbols."""
    if not paths:
        return []
    from gitsem.symbols import languages

    return [path for path in paths if languages.of(path) and Scope(path).symbol is None]


def within(
    state_dir: str, paths: Sequence[str], old: Reader, new: Reader
) -> dict[str, list[Scope]]:
    """What changed in each file. One that is gone or does not parse counts whole."""
    found = {path: [Scope(path)] for path in paths}
    if readable := outlined(paths):
        from gitsem.symbols.cache import SymbolCache

        library = SymbolCache(state_dir)
        for path, before, after in zip(readable, old(readable), new(readable), strict=True):
            found[path] = Scope.parts(path, library.touched(path, before or b"", after))
    return found


def by_writer(
    session: Session, paths: Sequence[str], parents: Sequence[Reader], new: Reader
) -> tuple[list[Scope], list[Scope]]:
    """The scopes to judge the caller's change by, and those to claim for it.

    With two parents, what differs from only one of them came from the other.
    """
    db, agent, ignore_case = session.db, session.agent, session.repo.ignore_case
    contested, unclaimed, entered = [], [], set()
    for path in outlined(paths):
        met = leases.near(db, scope := Scope(path), ignore_case)
        mine = [x for x in met if x.agent == agent]
        if mine:
            entered.add(path)
        if any(x.scope.symbol is not None for x in met):
            contested.append(path)
        elif len(paths) <= MOST_UNASKED and not any(x.scope.contains(scope) for x in mine):
            unclaimed.append(path)
    if not parents or not (wanted := contested + unclaimed):
        return [Scope(path) for path in paths], [Scope(path) for path in paths]

    olds = dict(zip(wanted, parents[0](wanted), strict=True))
    # A new file is claimed whole.
    wanted = [p for p in wanted if p in contested or olds[p] is not None]
    readers: list[Reader] = [lambda some: [olds[path] for path in some], *parents[1:]]
    first, *others = (within(session.repo.state_dir, wanted, old, new) for old in readers)
    judged, claimed = [], []
    for path in paths:
        scopes = first.get(path, [Scope(path)])
        for other in (x[path] for x in others if path in x):
            scopes = [scope for scope in scopes if any(map(scope.meets, other))]
        judged += scopes if path in contested else [Scope(path)]
        named = [scope for scope in scopes if scope == scope.claimable]
        if named:
            claimed += named
        elif path not in entered:  # otherwise an import more would be a reason to take the file
            claimed += [scope.claimable for scope in scopes]
    return judged, claimed
