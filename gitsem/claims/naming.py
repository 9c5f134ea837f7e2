"""Checking the symbols that somebody has named against the files that they are in."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from gitsem import text
from gitsem.claims.scopes import Scope
from gitsem.git.repo import Repo
from gitsem.symbols.cache import SymbolCache
from gitsem.symbols.outline import read_file

_MOST_LOOKED_UP = 20


class CheckedScopes(NamedTuple):
    scopes: list[Scope]
    whole: dict[str, str]  # the files that are taken whole, and why
    absent: dict[Scope, list[Scope]]  # the symbols that do not exist yet, with near misses
    mentioned: dict[Scope, int]  # those of them whose name is in the file, and on which line


def check(repo: Repo, scopes: Sequence[Scope]) -> CheckedScopes:
    library, found = (
        SymbolCache(repo.state_dir),
        CheckedScopes(scopes=[], whole={}, absent={}, mentioned={}),
    )

    def content(path: str) -> bytes:
        return read_file(os.path.join(repo.here.path, path)) or b""

    paths = {scope.path for scope in scopes if scope.symbol}
    outlines = {path: library.outline(path, content(path)) for path in paths}
    for scope in scopes:
        outline = outlines[scope.path] if scope.symbol else None
        if outline and outline.fault:
            found.whole[scope.path] = outline.fault
            scope = Scope(scope.path)
        elif outline and scope.symbol and len(found.absent) < _MOST_LOOKED_UP:
            if (near := _near(scope.symbol, outline.names)) is not None:
                found.absent[scope] = Scope.parts(scope.path, near)
            if near == [] and (line := _line_naming(scope.symbol, content(scope.path))):
                found.mentioned[scope] = line
        found.scopes.append(scope)
    return found._replace(scopes=list(dict.fromkeys(found.scopes)))


def _line_naming(symbol: str, content: bytes) -> int | None:
    word = re.escape(symbol.rpartition(".")[2].encode())
    match = re.search(rb"(?<!\w)%s(?!\w)" % word, content)
    return content.count(b"\n", 0, match.start()) + 1 if match else None


def _near(symbol: str, names: Sequence[str]) -> list[str] | None:
    """`get` for `Api.get`, another case, or a slip of the finger. None if it is there."""
    if any(f"{name}.".startswith(f"{symbol}.") for name in names):
        return None
    typed = f".{symbol.lower()}"
    by_end = [
        x for x in names if f".{x.lower()}".endswith(typed) or typed.endswith(f".{x.lower()}")
    ]
    owner, _, last = symbol.rpartition(".")
    # A long class name must not make all of its methods alike.
    members = {x.rpartition(".")[2]: x for x in names if x.rpartition(".")[0] == owner}
    pool, word = (members, last) if members and owner else ({x: x for x in names}, symbol)
    close = [pool[x] for x in get_close_matches(word, pool, 3, 0.66)]
    if not close and not owner:
        pool = {x.rpartition(".")[2]: x for x in names}
        close = [pool[x] for x in get_close_matches(word, pool, 3, 0.75)]
    return (sorted(by_end, key=len, reverse=True) or close)[:3]


def remarks(checked: CheckedScopes) -> list[str]:
    lines = [f"{path} counts as a whole file: {why}" for path, why in checked.whole.items()]
    for scope, near in checked.absent.items():
        guess = f"; did you mean {' or '.join(x.text for x in near)}?" if near else ""
        said = f"{scope.path} has no {scope.symbol} yet{guess}"
        if line := checked.mentioned.get(scope):
            said = (
                f"{scope.symbol} is no symbol of {scope.path}, so this claim does not cover line "
                f"{line}; to cover it, claim the function or class around it, or the file"
            )
        lines.append(text.shown(said))
    return lines
