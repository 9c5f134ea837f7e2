"""Scopes as people type them, and as hints must spell them."""

import os
import re
from collections.abc import Sequence

from gitsem import text
from gitsem.claims.scopes import Scope
from gitsem.errors import UsageError
from gitsem.git.repo import Repo

MAX_SCOPES = 5000
MAX_LENGTH = 1024
MAX_WILDCARDS = 32

_FROM_ROOT = ":/"


def read_scopes(repo: Repo, typed: Sequence[str]) -> list[Scope]:
    """Each is relative to the current folder, absolute, or `:/` and a path from the root."""
    if len(typed) > MAX_SCOPES:
        raise UsageError(
            f"{len(typed)} scopes in one call; the limit is {MAX_SCOPES}. Name their directories"
        )
    return list(dict.fromkeys(_read_scope(repo, word) for word in typed))


def _read_scope(repo: Repo, typed: str) -> Scope:
    if len(typed) > MAX_LENGTH:
        raise UsageError(f"a scope has {len(typed)} characters; the limit is {MAX_LENGTH}")
    root = os.path.realpath(repo.here.path)
    folder = root if typed.startswith(_FROM_ROOT) else os.path.join(root, repo.prefix)
    word = typed.removeprefix(_FROM_ROOT) or ("." if typed else "")
    exists = "\0" not in word and os.path.lexists(os.path.join(folder, word))
    if not exists and "::" in word:
        file, _, symbol = typed.partition("::")
        return _with_symbol(_read_scope(repo, file), symbol)
    if not exists:
        word = word if word.isprintable() else text.clean(word)
    if not word.strip():
        raise UsageError("a scope is empty")

    # Git knows a file by its real place, so links on the way to it are followed.
    parent, name = os.path.split(os.path.join(folder, word))
    full = os.path.normpath(os.path.join(os.path.realpath(parent), name))
    if not f"{full}/".startswith(root.rstrip("/") + "/"):
        raise UsageError(f"{text.shown(typed)} is outside the repository at {text.shown(root)}")
    path = full[len(root) :].lstrip("/")
    if ".git" in path.lower().split("/"):
        raise UsageError(f"{text.shown(typed)} is inside a git directory")

    is_folder = word.endswith("/") or (os.path.isdir(full) and not os.path.islink(full))
    path += "/" if is_folder else ""
    if exists and path != "/":
        return Scope(path)
    if path.count("*") + path.count("?") > MAX_WILDCARDS:
        raise UsageError(f"{text.shown(typed)} has more than {MAX_WILDCARDS} wildcards")
    return Scope.of_pattern(path)


def _with_symbol(file: Scope, typed: str) -> Scope:
    """`Api.get`, `Api::get`, `Api#get` and `Api.get()` are one. Only some files have symbols."""
    from gitsem.symbols import languages

    symbol = text.clean(typed).removesuffix("()").replace("::", ".").replace("#", ".")
    symbol = symbol.replace("..", ".#")  # a private member in JavaScript
    symbol = re.sub(r"^(module\.)?exports\.|(?<=\.)prototype\.", "", symbol)
    if not symbol or not file.is_file or not languages.of(file.text):
        return file
    if not re.fullmatch(r"(#?[\w$~]+\.)*(#?[\w$~]+[?!=]?|operator[^\w\s./]+|[][<=>+-]+)", symbol):
        raise UsageError(
            f"{text.quoted(typed)} is not the name of a symbol; write it as "
            f"{text.shown(file.text)}::function or {text.shown(file.text)}::Class.method"
        )
    return Scope(f"{file.text}::{symbol}")


def is_within_limits(pattern: str) -> bool:
    """For a scope from a file or another clone, where nobody can be told to type it again."""
    return len(pattern) <= MAX_LENGTH and pattern.count("*") + pattern.count("?") <= MAX_WILDCARDS


def spell(scope: Scope, prefix: str | None) -> str:
    """The word for `scope` in the folder `prefix`; None if the reader's folder is unknown."""
    if prefix is not None and scope.text.startswith(prefix):
        word = scope.text[len(prefix) :] or "."
        return f"./{word}" if word.startswith(("-", ":")) else word
    return _FROM_ROOT + scope.text


def claim_command(scopes: Sequence[Scope], prefix: str | None, *options: str) -> str:
    return text.command("git", "claim", *(spell(scope, prefix) for scope in scopes), *options)
