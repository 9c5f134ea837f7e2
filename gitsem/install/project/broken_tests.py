"""Copies of a commit in which the tests are broken, to see that a gate can fail."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitsem.config import Config
from gitsem.git import trees
from gitsem.git.merge import commit_tree
from gitsem.git.run import Git, Oid
from gitsem.history import file_kinds

# The code below puts it together as it runs, so a linter that quotes the code does not print it.
SIGN = "broken-by-gitsem"

_PYTHON = b'raise AssertionError("broken-by-" + "gitsem")\n'
_JAVASCRIPT = b"""
/* eslint-disable */
// prettier-ignore
throw new Error('broken-by-'.concat('gitsem'));
"""
_GO = b'\nfunc init() { panic("broken-by-" + "gitsem") }\n'
_RUST = b'\n#[test]\nfn broken_on_purpose() {\n    panic!("broken-by-{}", "gitsem");\n}\n'
_MOST_FILES = 5000


class Broken(NamedTuple):
    language: str
    paths: list[str]
    commit: Oid


def _python(source: bytes) -> bytes:
    source = source.removeprefix(BOM_UTF8)
    futures = re.finditer(rb"(?m)^from __future__ .*\n", source)
    at = max((found.end() for found in futures), default=_after_shebang(source))
    return source[:at] + _PYTHON + source[at:]


def _shell(source: bytes) -> bytes:
    at = _after_shebang(source)
    return source[:at] + b"echo broken-by-'gitsem'; exit 1\n" + source[at:]


def _after_shebang(source: bytes) -> int:
    return source.find(b"\n") + 1 if source.startswith(b"#!") else 0


# For each language: its files, and how to break one so that it still parses.
_LANGUAGES: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
    "Python": (r"\.py$", _python),
    "JavaScript": (r"(?<!\.d)\.[cm]?[jt]sx?$", lambda source: source + _JAVASCRIPT),
    "Go": (r"_test\.go$", lambda source: source + _GO),
    "Rust": (r"\.rs$", lambda source: source + _RUST),
    "Ruby": (r"\.rb$", lambda source: source + b'\nraise "broken-by-" + "gitsem"\n'),
    "shell": (r"\.(ba)?sh$", _shell),
    "other": (r"\.(java|kt|cs|c|cc|cpp|swift|exs|lua|pl|t)$", lambda source: b")(\n" + source),
}


def copies(git: Git, commit: Oid, settings: Config) -> Iterator[Broken]:
    """One for each language that has tests. All are broken, since a gate may run only some."""
    entries = trees.files(git, commit)
    files = [path for path, entry in entries.items() if entry.is_file]
    for language, (pattern, broken) in _LANGUAGES.items():
        paths = [path for path in files if re.search(pattern, path)]
        if language != "Rust":  # whose tests stand beside the code
            paths = [path for path in paths if _is_test(settings, path)]
        paths = paths[:_MOST_FILES]
        sources = dict(zip(paths, git.blobs([entries[x].blob for x in paths]), strict=True))
        if language == "Rust":
            paths = [path for path in paths if re.search(rb"#\[(\w+::)?test", sources[path] or b"")]
        if paths:
            tree = trees.with_contents(git, commit, {x: broken(sources[x] or b"") for x in paths})
            yield Broken(language, paths, commit_tree(git, tree, [commit], "Break the tests"))


def _is_test(settings: Config, path: str) -> bool:
    return file_kinds.is_test(settings, path) or bool(re.search(r"(^|/)tests?\.\w+$", path))
