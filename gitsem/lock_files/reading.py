"""Which version of each package a lock file holds."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

VERSION = re.compile(r"(?<![\w.])v?\d+(?:\.\d+)+(?:[-+]?[A-Za-z0-9][\w.+-]*)?")
_LOCK_NAME = re.compile(r".*[.-]lock(\.\w+)?|pylock\..*toml|npm-shrinkwrap\.json|go\.sum")


class Entry(NamedTuple):
    package: str
    version: str
    place: str = ""  # where or for whom it is installed, if the format says


class Lock(NamedTuple):
    entries: frozenset[Entry]
    is_by_package: bool  # False if the format is unknown, and the entries are only lines


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_NAME.fullmatch(posixpath.basename(path)))


def read(path: str, content: bytes | None) -> Lock:
    source = (content or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
    reader = _READERS.get(posixpath.basename(path), _toml if path.endswith(".toml") else None)
    try:
        entries = frozenset(reader(source) if reader else ())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        entries = frozenset()
    if entries or not VERSION.search(source):
        return Lock(entries, is_by_package=reader is not None)
    return Lock(frozenset(_lines(source)), is_by_package=False)


def _npm(source: str) -> Iterator[Entry]:
    lock = json.loads(source)
    if "packages" not in lock:
        yield from _npm_tree(lock, "")
    for place, about in lock.get("packages", {}).items():
        if "node_modules/" in place and "version" in about:
            version = about["version"] + _commit_in(about.get("resolved", ""))
            yield Entry(place.rpartition("node_modules/")[2], version, place)


def _npm_tree(parent: Mapping[str, Any], path: str) -> Iterator[Entry]:
    for name, about in parent.get("dependencies", {}).items():
        yield Entry(name, about["version"], f"{path}node_modules/{name}")
        yield from _npm_tree(about, f"{path}node_modules/{name}/")


def _pnpm(source: str) -> Iterator[Entry]:
    packages = source.partition("\npackages:\n")[2]
    key = r"""(?m)^  ['"]?/?((?:@[^/\s]+/)?[^@/\s]+)[@/]([^\s(_'"]+?)(?:[(_].*)?['"]?:"""
    for name, version in re.findall(key + r"(?: \{\})?$", packages):
        yield Entry(name, version)


def _yarn(source: str) -> Iterator[Entry]:
    for header, body in re.findall(r"(?m)^([^\s#].*):\n((?:[ \t].*\n?)+)", source):
        version = re.search(r'(?m)^  version:? "?([^"\n]+)', body)
        for descriptor in re.split(r",\s*", header.replace('"', "")):
            if version and "@" in descriptor[1:] and "@workspace:" not in descriptor:
                yield Entry(descriptor[: descriptor.index("@", 1)], version[1], descriptor)


def _toml(source: str) -> Iterator[Entry]:
    import tomllib  # every landing loads this module, and few change a lock file

    lock = tomllib.loads(source)
    for about in lock.get("package") or lock.get("packages") or ():
        origin = about.get("source", "")
        is_own = isinstance(origin, dict) and {"editable", "virtual"} & origin.keys()
        if "version" in about and not is_own:
            yield Entry(about["name"], about["version"] + _commit_in(str(origin)))


def _composer(source: str) -> Iterator[Entry]:
    lock = json.loads(source)
    for about in (*lock["packages"], *lock.get("packages-dev", ())):
        yield Entry(about["name"], about["version"])


def _pipfile(source: str) -> Iterator[Entry]:
    for group, packages in json.loads(source).items():
        for name, about in packages.items() if group != "_meta" else ():
            yield Entry(name, about.get("version", "").lstrip("=") or f"#{about.get('ref')}")


def _by_pattern(pattern: str) -> Callable[[str], Iterator[Entry]]:
    return lambda source: (Entry(*found) for found in re.findall(pattern, source, re.MULTILINE))


def _commit_in(origin: str) -> str:
    """A package from a git repository keeps its version from one commit to the next."""
    found = re.search(r"git.*\b([0-9a-f]{40})\b", origin)
    return f"#{found[1][:12]}" if found else ""


def _lines(source: str) -> Iterator[Entry]:
    """A version goes by the words before it or, if those repeat, also by an earlier line."""
    found, heading = [], ""
    for line in source.splitlines():
        if version := VERSION.search(line[:1000]):
            found.append((heading, line[: version.start()].strip(" \t=:@\"'"), version[0]))
        elif re.search(r"\w", line):
            heading = line.strip()[:200]
    counts = Counter(words for _, words, _ in found)
    for heading, words, number in found:
        is_a_name = counts[words] == 1 and words.lower() not in ("", "version")
        yield Entry(words if is_a_name else f"{heading} {words}".strip(), number)


_READERS: dict[str, Callable[[str], Iterator[Entry]]] = {
    "package-lock.json": _npm,
    "npm-shrinkwrap.json": _npm,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "uv.lock": _toml,
    "poetry.lock": _toml,
    "pdm.lock": _toml,
    "Cargo.lock": _toml,
    "composer.lock": _composer,
    "Pipfile.lock": _pipfile,
    "Gemfile.lock": _by_pattern(r"^    (\S+) \((\d[^)]*)\)$"),
    "go.sum": _by_pattern(r"^(\S+) (v[^\s/]+) h1:"),
}
