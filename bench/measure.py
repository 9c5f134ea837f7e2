"""What the benchmarks share: a throwaway place to run in, baselines, timing and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# queue.py in this folder must not stand in for the standard library's module.
sys.path.sort(key=lambda entry: entry == str(Path(__file__).parent))

BASELINE = (sys.executable, "-I", "-S", "-c", "import json, sqlite3")

# A child's peak includes what it inherits at the fork, so a small process does the starting.
_PEAK = """\
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
print(os.wait4(child, 0)[2].ru_maxrss)
"""


class Sandbox:
    """A folder, and an environment with none of the user's git settings in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        home = folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.invalid\n"
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def run(
        self, cwd: Path, *argv: str | Path, ok: Collection[int] = (0,), stdin: bytes = b""
    ) -> "subprocess.CompletedProcess[bytes]":
        done = subprocess.run(argv, cwd=cwd, env=self.env, input=stdin, capture_output=True)
        if done.returncode not in ok:
            said = os.fsdecode(done.stderr + done.stdout)[-2000:]
            raise SystemExit(f"{' '.join(map(str, argv))} exited {done.returncode}:\n{said}")
        return done

    def git(
        self, cwd: Path, *args: str | Path, ok: Collection[int] = (0,), stdin: bytes = b""
    ) -> str:
        return os.fsdecode(self.run(cwd, "git", *args, ok=ok, stdin=stdin).stdout).rstrip("\n")

    def start_up(self) -> None:
        """The start-up baseline: the least that a Python verb with a sidecar can cost."""
        self.run(self.folder, *BASELINE)

    def peak_megabytes(self, cwd: Path, *argv: str) -> float:
        """The peak resident size of the largest process among a command and its children."""
        peak = int(self.run(cwd, sys.executable, "-I", "-S", "-c", _PEAK, *argv).stdout)
        return peak * (1 if sys.platform == "darwin" else 1024) / 1e6

    def repository(self, name: str, files: int) -> Path:
        """A checkout of one packed commit on main, holding `file_name(0)` and onwards."""
        path = self.folder / name
        self.git(self.folder, "init", "-qb", "main", path)
        stream = ["commit refs/heads/main\ncommitter B <b@example.invalid> 0 +0000\ndata 0\n"]
        for number in range(files):
            content = file_content(number)
            stream.append(f"M 100644 inline {file_name(number)}\ndata {len(content)}\n{content}\n")
        self.git(path, "fast-import", "--quiet", stdin="".join(stream).encode())
        self.git(path, "reset", "-q", "--hard")
        return path

    def worktree(self, repository: Path, agent: str, start: str = "main") -> Path:
        path = repository.with_name(f"{repository.name}-{agent}")
        self.git(repository, "worktree", "add", "-qb", f"agent/{agent}", path, start)
        return path


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="gitsem-bench-") as folder:
        yield Sandbox(Path(folder).resolve())


def file_name(number: int) -> str:
    return f"src/package{number // 500}/module{number // 25 % 20}/file{number}.py"


def file_content(number: int) -> str:
    return "".join(f"value_{line} = {number}\n" for line in range(80))


def medians(
    subjects: Mapping[str, Callable[[], object]],
    rounds: int,
    before_round: Callable[[], object] | None = None,
) -> dict[str, float]:
    """Seconds for each subject. They take turns, so that other load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for _ in range(rounds):
        if before_round:
            before_round()
        for name, subject in subjects.items():
            started = time.perf_counter()
            subject()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken) for name, taken in times.items()}
