"""Reading an agent program's own files. One that is missing or broken says nothing."""

import os
import tomllib
from typing import Any

from gitsem.install.agents.json_file import JsonFile
from gitsem.install.file_changes import read


def read_json(path: str, *keys: str) -> Any:
    try:
        return JsonFile(read(os.path.expanduser(path)).decode(), comments=True).get(keys)
    except ValueError:
        return None


def read_toml(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read(os.path.expanduser(path)).decode("utf-8-sig"))
    except ValueError:
        return {}


def is_within(path: str, *folders: str) -> bool:
    """Whether it is, or lies in, any of these."""
    return any(f"{path}/".startswith(os.path.realpath(x).rstrip("/") + "/") for x in folders)
