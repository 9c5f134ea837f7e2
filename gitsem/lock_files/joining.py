"""A lock file with both sides' entries, from which the project's own tool makes the real one."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from gitsem.lock_files.reading import VERSION
from gitsem.lock_files.versions import is_higher

_MISSING = object()


def joined(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the file has no entries that can be told apart."""
    sides = [x.decode("utf-8", "surrogateescape") for x in (base, ours, theirs)]
    if sides[1].lstrip("\ufeff \r\n").startswith("{"):
        merged = _as_json(sides)
    elif "[[package" in sides[1]:
        merged = _in_blocks(sides, r"(?m)^(?=\[\[packages?\]\]|\[metadata\])", _package_name)
    elif posixpath.basename(path) == "yarn.lock":
        merged = _in_blocks(sides, r"(?m)^(?=[^\s#].*:\r?$)", lambda x: x.partition("\n")[0])
    elif posixpath.basename(path) == "go.sum":
        merged = _in_blocks(sides, r"(?m)^", str.strip)
    elif not re.search(r"(?m)^[ \t]+[^\s#]", sides[1]):  # then each line stands by itself
        merged = _in_blocks(sides, r"(?m)^(?=\S)", lambda x: VERSION.split(x[:1000])[0].strip())
    else:
        merged = None
    return merged.encode("utf-8", "surrogateescape") if merged else None


def _as_json(sides: list[str]) -> str | None:
    try:
        merged = _merged(*(json.loads(side.lstrip("\ufeff") or "{}") for side in sides))
    except (ValueError, RecursionError):
        return None
    indent = re.search(r"\n([ \t]+)", sides[1])
    written = json.dumps(merged, indent=indent[1] if indent else None, ensure_ascii=False) + "\n"
    return written.replace("\n", "\r\n") if "\r\n" in sides[1] else written


def _in_blocks(sides: list[str], boundary: str, name_of: Callable[[str], str]) -> str:
    gap = "\n\n" if re.search(r"\n\r?\n", sides[1]) else "\n"
    split = [[x.rstrip() + gap for x in re.split(boundary, side) if x.strip()] for side in sides]
    repeated = {x for blocks in split for x, n in Counter(map(name_of, blocks)).items() if n > 1}

    def key(block: str) -> str:
        name = name_of(block)
        return f"{name} {_version(block)}" if name in repeated else name

    merged = _merged_tables(*({key(block): block for block in blocks} for blocks in split))
    return "".join(merged.values())


def _package_name(block: str) -> str:
    if block.startswith("[metadata]"):
        return "[metadata]"
    found = re.search(r'(?m)^name = "(.*)"', block) if block.startswith("[[") else None
    return found[1] if found else ""


def _merged(base: Any, ours: Any, theirs: Any) -> Any:
    """Of two changed entries, that with the higher version is taken whole."""
    if theirs in (base, ours):
        return ours
    if ours == base or ours is _MISSING:
        return theirs
    if theirs is _MISSING:
        return ours
    if _version(ours) != _version(theirs):
        is_theirs = _version(ours) == _version(base) or is_higher(_version(theirs), _version(ours))
        return theirs if is_theirs and _version(theirs) != _version(base) else ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return _merged_tables(base if isinstance(base, dict) else {}, ours, theirs)
    return ours


def _merged_tables(
    base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> dict[str, Any]:
    merged = {
        key: _merged(*(side.get(key, _MISSING) for side in (base, ours, theirs)))
        for key in {**ours, **theirs}
    }
    return {key: value for key, value in merged.items() if value is not _MISSING}


def _version(entry: Any) -> str:
    if isinstance(entry, dict):
        version, is_whole_file = entry.get("version"), "lockfileVersion" in entry
        return version if isinstance(version, str) and not is_whole_file else ""
    if not isinstance(entry, str):
        return ""
    if stated := re.search(r'(?m)^ *version\b[ =:"]*([^"\s]+)', entry):
        return stated[1]
    found = VERSION.search(entry[:1000])
    return found[0] if found else ""
