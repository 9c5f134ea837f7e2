"""Editing gitsem's table in Codex's config.toml: every byte outside it stays as it was.

tomlkit is given only that table. Given the whole file, it regroups arrays of tables, and deletes
with a table the comments above the next one.
"""

import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

_BOM = "\ufeff"
_OUR_KEYS = ("command", "args", "env_vars", "default_tools_approval_mode")


def with_table(before: str, table: str) -> str:
    """The file with `table` as its [mcp_servers.gitsem], or without that if `table` is empty."""
    theirs, present = _apart(before)
    is_the_users = present and not (isinstance(present, dict) and present.get("command") == "git")
    if is_the_users and not table:
        return before
    if is_the_users:
        raise ValueError("take your own mcp_servers.gitsem out of it first")
    bom = _BOM if before.startswith(_BOM) else ""
    with suppress(tomllib.TOMLDecodeError, TOMLKitError):
        after = bom + _edited(before.removeprefix(_BOM), table)
        kept, server = _apart(after)
        if kept == theirs and bool(server) == bool(table):
            return after
    raise ValueError("take your own mcp_servers.gitsem, or inline mcp_servers, out of it first")


def _edited(source: str, table: str) -> str:
    newline = "\r\n" if "\r\n" in source else "\n"
    above, ours, below = _split_at_our_table(source)
    if not ours:
        gap = newline if source and table else ""
        return source + gap + table.replace("\n", newline)
    if table:
        updated = _with_our_keys(ours.replace("\r\n", "\n"), table)
        return above + updated.replace("\n", newline) + below
    below = "".join(line for line in _lines(ours) if _is_comment(line)) + below
    if not below or below[0] in "\r\n":  # the line break that installing put before the table
        above = above.removesuffix("\n").removesuffix("\r")
    return above + below


def _split_at_our_table(source: str) -> tuple[str, str, str]:
    """What stands above our table, the table up to its last key, and what stands below."""
    lines = _lines(source)
    start = next((at for at, line in enumerate(lines) if _is_our_heading(line)), len(lines))
    end = start + 1
    for at, line in enumerate(lines[end:], end):
        if line.lstrip().startswith("["):
            break
        if line.strip() and not _is_comment(line):
            end = at + 1
    return "".join(lines[:start]), "".join(lines[start:end]), "".join(lines[end:])


def _with_our_keys(current: str, wanted: str) -> str:
    """The table `current` with our keys as in `wanted`. The user's keys and comments stay."""
    document: Any = tomlkit.parse(current)
    server = document["mcp_servers"]["gitsem"]
    values = tomllib.loads(wanted)["mcp_servers"]["gitsem"]
    for key in _OUR_KEYS:
        if key not in values:
            server.pop(key, None)
        elif server.get(key) != values[key]:
            server[key] = values[key]
    return tomlkit.dumps(document)


def _lines(source: str) -> list[str]:
    """With their endings. Unlike a string, bytes are not split at Unicode's other separators."""
    return [line.decode() for line in source.encode().splitlines(keepends=True)]


def _is_our_heading(line: str) -> bool:
    with suppress(tomllib.TOMLDecodeError):
        is_heading = line.lstrip().startswith("[")
        return is_heading and tomllib.loads(line) == {"mcp_servers": {"gitsem": {}}}
    return False


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _apart(source: str) -> tuple[dict[str, Any], object]:
    """The user's settings, and our server's."""
    settings = tomllib.loads(source.removeprefix(_BOM))
    if not isinstance(servers := settings.setdefault("mcp_servers", {}), dict):
        raise ValueError("mcp_servers is not a table")
    return settings, servers.pop("gitsem", None)
