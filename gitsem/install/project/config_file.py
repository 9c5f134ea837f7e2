"""Writing .gitsem.toml: with comments when new, and with the user's own when edited."""

from collections.abc import Mapping

import tomlkit

from gitsem import config

_BOM = b"\xef\xbb\xbf"
_GATE = {
    "run": ("make test", "must pass before anything lands; run by sh in the candidate tree"),
    "test": ("pytest -q {paths}", "runs the named test files"),
    "setup": ("uv sync", "before the gate: install dependencies into the scratch tree"),
    "timeout": ("20m", "for setup and gate together"),
    "copy": ([".env"], "ignored files to copy in from the main checkout"),
}
_HEAD = "# gitsem reads this file from the tip of the target branch.\n\n[gate]\n"
_REST = """
[claims]
# ttl = "30m"       # how long a lease outlasts its holder's last activity
# enforce = "warn"  # warn: refuse a commit into a held scope once. strict: always
# auto = "intent"   # the mode of the claims that hooks take by themselves

[accord]
# branches = ["agent/*"]  # where the paperwork is required; other branches need none
# require = ["plan", "why", "test", "agreement"]
# protect = "7d"          # how long landed work stays pinned
# overrides = "flag"      # flag: lands and waits for review. hold: lands once accepted

[hot]
# Files that are written only under an exclusive claim on their whole class.
# migrations = ["db/migrations/"]
"""


def new(gate: Mapping[str, object]) -> bytes:
    lines = [
        f"{'' if key in gate else '# '}{key} = "
        f"{tomlkit.item(gate.get(key, example)).as_string()}  # {comment}\n"
        for key, (example, comment) in _GATE.items()
    ]
    return (_HEAD + "".join(lines) + _REST).encode()


def edited(content: bytes, name: str, changes: Mapping[str, object]) -> bytes:
    """With these keys set in the table `name`."""
    written = config.decode(content, config.FILE)
    document = tomlkit.parse(written.replace("\r\n", "\n"))
    table = document.setdefault(name, tomlkit.table())
    for key, value in changes.items():
        table[key] = value
    result = document.as_string().replace("\n", "\r\n" if "\r\n" in written else "\n")
    return (_BOM if content.startswith(_BOM) else b"") + result.encode()
