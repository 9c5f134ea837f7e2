"""What the benchmarks share: a throwaway place to run in, baselines, timing and memory."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

# queue.py in this folder must not stand in for the standard library's module.
sys.path.sort(key=lambda entry: entry == str(Path(__file__).parent))

DEEP_HISTORY = 20_000  # commits under a generated tree: a single one hides every walk of history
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

    def __init__(self, folder: Path, clone: Path | None = None) -> None:
        """With `clone`, each `repository` is a copy of that, instead of a generated one."""
        self.folder, self.clone = folder, clone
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

    def repository(self, name: str, files: int, commits: int = DEEP_HISTORY) -> Path:
        """A checkout of main, holding `file(0)` and onwards. It is packed, with no commit-graph."""
        path = self.folder / name
        if self.clone:
            self._copy_clone(path)
            return path
        self.git(self.folder, "init", "-qb", "main", path)
        newest = int(time.time()) - 30 * 86400
        first, *later = (
            f"commit refs/heads/main\ncommitter B <b@example.invalid> {newest - age * 7200} +0000\n"
            "data 7\nChange\n"
            for age in reversed(range(commits))
        )
        stream = [first]
        for number in range(files):
            content = file_content(number)
            stream.append(f"M 100644 inline {file_name(number)}\ndata {len(content)}\n{content}\n")
        self.git(path, "fast-import", "--quiet", stdin="".join([*stream, *later]).encode())
        self.git(path, "reset", "-q", "--hard")
        return path

    def _copy_clone(self, path: Path) -> None:
        """Without its remote and its submodules, so that nothing needs the network."""
        self.git(self.folder, "clone", "-q", str(self.clone), path)
        self.git(path, "remote", "remove", "origin")
        self.git(path, "branch", "-M", "main")
        staged = (row.split(None, 3) for row in self.git(path, "ls-files", "--stage").splitlines())
        if submodules := [name for mode, _, _, name in staged if mode == "160000"]:
            self.git(path, "rm", "-qf", ".gitmodules")
            self.git(path, "update-index", "--force-remove", *submodules)
            self.git(path, "commit", "-qm", "Drop the submodules")

    @cached_property
    def real_files(self) -> list[str]:
        """The clone's text files of 80 lines or more."""
        counts = self.git(self.clone, "grep", "-Ic", "", "HEAD").splitlines()
        rows = (row.removeprefix("HEAD:").rpartition(":") for row in counts)
        return [name for name, _, lines in rows if int(lines) >= 80 and name[0] not in '."']

    def file(self, number: int) -> str:
        """The name of a text file that has at least 80 lines."""
        return self.real_files[number % len(self.real_files)] if self.clone else file_name(number)

    def edit(self, worktree: Path, number: int, line: int, words: str) -> None:
        """Change one line of a file, in a way that leaves it parsing."""
        path = worktree / self.file(number)
        lines = path.read_bytes().splitlines(keepends=True)
        if self.clone:
            kept = lines[line].rstrip().partition(b" // changed")[0]
            lines[line] = kept + f" // changed by {words}\n".encode()
        else:
            lines[line] = f"changed_{line} = '{words}'\n".encode()
        path.write_bytes(b"".join(lines))

    def let_age(self, *worktrees: Path) -> None:
        """Git reads every file that is as new as the index, which is so after a checkout."""
        time.sleep(1.1)
        for worktree in worktrees:
            self.git(worktree, "status")

    def worktree(self, repository: Path, agent: str, start: str = "main") -> Path:
        path = repository.with_name(f"{repository.name}-{agent}")
        self.git(repository, "worktree", "add", "-qb", f"agent/{agent}", path, start)
        return path


@contextmanager
def sandbox(clone: Path | None = None) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="gitsem-bench-") as folder:
        yield Sandbox(Path(folder).resolve(), clone and clone.resolve())


def parser(description: str) -> argparse.ArgumentParser:
    """For a benchmark that runs on a generated tree or on a real repository."""
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("--clone", type=Path, help="use copies of this repository")
    return made


def within(title: str, ratio: float, limit: float, detail: str) -> bool:
    """Print a result, and return whether it keeps its limit."""
    verdict = "" if ratio <= limit else "  OVER THE LIMIT"
    print(f"{title}: {ratio:.2f}x (limit {limit}x); {detail}{verdict}", flush=True)
    return ratio <= limit


def in_ms(seconds: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {taken * 1000:.0f} ms" for name, taken in seconds.items())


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
