"""git sem install man, for installers such as uv that leave a tool's man pages out of reach."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from gitsem import text
from gitsem.cli import manual
from gitsem.errors import UsageError


def _folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")


def _pages() -> dict[str, str]:
    return {name: page for name, page in manual.files().items() if name.startswith("man/")}


def _is_ours(path: Path) -> bool:
    return not path.exists() or b'"gitsem manual"' in path.read_bytes()


def are_found() -> bool | None:
    """Whether `man` finds the pages. None if there is no `man`."""
    if not shutil.which("man"):
        return None
    return subprocess.run(["man", "-w", "git-claim"], capture_output=True).returncode == 0


def install() -> list[str]:
    """Put the pages in the user's own folder, as links if possible: those follow upgrades."""
    pages = _pages()
    if foreign := [str(path) for name in pages if not _is_ours(path := _folder() / name)]:
        raise UsageError(f"{text.listed(foreign)} is not gitsem's; move it aside")
    for name, page in pages.items():
        place, shipped = _folder() / name, Path(sysconfig.get_path("data"), "share", name)
        place.parent.mkdir(parents=True, exist_ok=True)
        if place != shipped:
            place.unlink(missing_ok=True)
        if not shipped.exists():
            place.write_text(page)
        elif place != shipped:
            place.symlink_to(shipped)
    folder = text.command(str(_folder() / "man"))
    lines = [f"the man pages are in {text.shown(folder)}"]
    if are_found() is False:
        lines.append(f"`man` does not look there yet: export MANPATH={folder}:")
    return lines


def uninstall() -> list[str]:
    places = [_folder() / name for name in _pages()]
    for place in filter(_is_ours, places):
        place.unlink(missing_ok=True)
    return [f"the man pages are no longer in {text.shown(str(_folder() / 'man'))}"]
