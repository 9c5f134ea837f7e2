"""Files that an installer copied out of a user's checkout, and their sources in the candidate."""

from __future__ import annotations

import os

from _gitsem_trees import in_candidate

_NOT_SOURCES = {"build", "dist", "test", "tests", "doc", "docs", "example", "examples"}


class _Install:
    """A distribution that was installed from a checkout."""

    def __init__(self, *, record: str, origin: str, project: str, is_all_copies: bool) -> None:
        self.record = record  # the text of its RECORD, which lists its files
        self.origin = origin  # the folder or archive that it came from
        self.project = project  # the project's folder in the checkout
        self.is_all_copies = is_all_copies


class Copy:
    """One top-level package or module of a distribution that was installed from a checkout."""

    def __init__(self, site: str, install: _Install, files: set[str]) -> None:
        self.site = site
        self.origin = install.origin
        self.files = files
        project = install.project
        self.root = _source_root(in_candidate(project) or project, files)
        # A wheel kept in a checkout may be a dependency, and an editable install adds its own shim.
        self.is_the_projects = install.is_all_copies or bool(
            self.root or _source_root(project, files)
        )

    def has(self, stem: str) -> bool:
        return any(file.startswith((f"{stem}.", f"{stem}/")) for file in self.files)

    def complaint(self, name: str) -> str:
        # A bounce shows only the start of a long line.
        return (
            f"gitsem: {name} is a copy installed from a checkout, and its source was not found in "
            "the candidate. Have gate.setup install the candidate into an environment of its own."
            f"\ncopied from {self.origin}\nto {self.site}"
        )


_sites: dict[str, list[_Install]] = {}
_copies: dict[tuple[str, str], list[Copy]] = {}


def in_site(site: str, top: str) -> list[Copy]:
    """The copies under one top-level name. A namespace package can have several."""
    if site not in _sites:
        _sites[site] = _installs(site)
    if not _sites[site]:
        return []
    if (site, top) not in _copies:
        found = []
        for install in _sites[site]:
            rows = (line.rsplit(",", 2)[0].strip('"') for line in install.record.splitlines())
            files = {f for f in rows if f.startswith((f"{top}/", f"{top}.")) and _is_module(f)}
            if files:
                found.append(Copy(site, install, files))
        _copies[site, top] = [copy for copy in found if copy.is_the_projects]
    return _copies[site, top]


def met(top: str) -> list[Copy]:
    """The copies under that name which imports have led to so far."""
    return [copy for site in list(_sites) for copy in _copies.get((site, top), ())]


def _is_module(file: str) -> bool:
    return file.endswith((".py", ".so", ".pyc")) and "__pycache__" not in file


def _installs(site: str) -> list[_Install]:
    """The distributions in a site-packages folder that came from a checkout."""
    try:
        infos = [f"{site}/{name}" for name in os.listdir(site) if name.endswith(".dist-info")]
    except OSError:
        return []
    found = []
    for info in infos:
        # Importing json would double the start-up time. A URL holds no quotes.
        words = _read(f"{info}/direct_url.json").split('"')
        url = _value(words, "url").replace("\\/", "/")
        if not url.startswith("file://"):
            continue
        origin = _unquoted("/" + url[len("file://") :].partition("/")[2])
        if not in_candidate(origin):
            continue
        if "archive_info" in words:
            project = _project_above(origin)
            is_all_copies = False
        else:
            project = os.path.join(origin, _value(words, "subdirectory"))
            is_all_copies = '"editable":true' not in "".join('"'.join(words).split())
        found.append(
            _Install(
                record=_read(f"{info}/RECORD"),
                origin=origin,
                project=project,
                is_all_copies=is_all_copies,
            )
        )
    return found


def _project_above(archive: str) -> str:
    folder = os.path.dirname(archive)
    while in_candidate(os.path.dirname(folder)) and not any(
        os.path.exists(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py")
    ):
        folder = os.path.dirname(folder)
    return folder


def _source_root(project: str, files: set[str]) -> str | None:
    """The project's folder, or the one in it, that has more of these files than any other."""
    try:
        inner = [n for n in os.listdir(project) if n not in _NOT_SOURCES and n[0] != "."]
    except OSError:
        return None
    tops = {file.partition("/")[0] for file in files}
    counts = {
        root: sum(os.path.exists(f"{root}/{file}") for file in files)
        for root in (project, *(os.path.join(project, name) for name in inner))
        if any(os.path.exists(f"{root}/{top}") for top in tops)
        and (root == project or not os.path.exists(f"{root}/__init__.py"))
    }
    most = max(counts.values(), default=0)
    best = {os.path.realpath(root) for root, count in counts.items() if count == most}
    return best.pop() if most and len(best) == 1 else None


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "surrogateescape")
    except OSError:
        return ""


def _value(words: list[str], key: str) -> str:
    return words[words.index(key) + 2] if key in words[:-2] else ""


def _unquoted(path: str) -> str:
    plain, *escaped = os.fsencode(path).split(b"%")
    try:
        return os.fsdecode(plain + b"".join(bytes([int(e[:2], 16)]) + e[2:] for e in escaped))
    except ValueError:
        return path
