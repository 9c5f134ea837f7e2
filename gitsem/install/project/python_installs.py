"""Installed copies of the project that the gate's import hook cannot turn to the candidate."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gitsem import text
from gitsem.install.project.gates.folder import Folder, table


def faults(commands: str, root: Folder, checkouts: Sequence[str]) -> Iterator[str]:
    name = _project_name(root)
    for site in _sites(commands):
        for installed in distributions(path=[str(site)]):
            with suppress(OSError, ValueError, TypeError):  # damaged metadata
                if fault := _fault(installed, name, checkouts):
                    yield f"{text.clean(installed.name)} in {text.shown(str(site))} {fault}"


def _fault(installed: Distribution, project: str, checkouts: Sequence[str]) -> str:
    origin = _origin(installed)
    if any(origin and origin.is_relative_to(checkout) for checkout in checkouts):
        launchers = {entry.name for entry in installed.entry_points}
        copied = [
            file.name
            for file in installed.files or ()
            if file.suffix == ".so" or (file.match("../bin/*") and file.name not in launchers)
        ]
        return f"has {text.listed(copied)} from a checkout, not the candidate" if copied else ""
    if project and _canonical(installed.name or "") == project:
        return "was installed from none of the checkouts, so the gate may import it as it is"
    return ""


def _origin(installed: Distribution) -> Path | None:
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    url = urlsplit(str(record.get("url", "")) if isinstance(record, dict) else "")
    return Path(unquote(url.path)).resolve() if url.scheme == "file" else None


def _sites(commands: str) -> list[Path]:
    """The site-packages of the programs that the commands name, and of the Python on PATH."""
    words = re.findall(r"[^\s;&|()'\"=]+", commands)
    named = [word for word in words if word.startswith(("/", "~")) or "/" not in word]
    programs = filter(None, (shutil.which(os.path.expanduser(w)) for w in [*named, "python3"]))
    prefixes = {Path(program).parent.parent for program in programs}
    return sorted({site.resolve() for p in prefixes for site in p.glob("lib/py*/*-packages")})


def _project_name(root: Folder) -> str:
    pyproject = root.toml("pyproject.toml")
    for about in (table(pyproject, "project"), table(pyproject, "tool", "poetry")):
        if name := about.get("name"):
            return _canonical(str(name))
    for file in ("setup.cfg", "setup.py"):
        if stated := re.search(r"\bname\s*=\s*['\"]?([\w.-]+)", root.text(file)):
            return _canonical(stated[1])
    return ""


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
