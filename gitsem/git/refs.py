"""Moving refs, each from a known old value."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsem.git.run import Git, GitError, Oid

PATIENCE_SECONDS = 3  # for a lock that somebody's git process holds


class RefUpdate(NamedTuple):
    ref: str
    new: Oid
    old: Oid | None  # None: the ref must not exist


class Overtaken(Exception):
    """A ref was not where it was expected."""


def update_refs(
    git: Git, updates: Sequence[RefUpdate], why: str, while_locked: Callable[[], None] | None = None
) -> None:
    """All or none. `while_locked` runs once nobody else can move the refs; raising aborts."""
    commands = "".join(f"update {u.ref} {u.new} {u.old or '0' * len(u.new)}\n" for u in updates)
    timeouts = ("core.filesRefLockTimeout", "reftable.lockTimeout")
    patient = git.using(config=[f"{key}={PATIENCE_SECONDS}000" for key in timeouts], hooks=True)
    with patient.start("update-ref", "-m", why, "--stdin") as process:
        assert process.stdin and process.stdout
        process.stdin.write(f"start\n{commands}prepare\n".encode(errors="surrogateescape"))
        process.stdin.flush()
        prepared = b"prepare: ok\n" in iter(process.stdout.readline, b"")
        if prepared and while_locked:
            while_locked()
        _, said = process.communicate(b"commit\n" if prepared else b"")
    if process.returncode:
        # A lost race and a leftover lock file have the same exit code.
        if any(git.resolve(u.ref) != u.old for u in updates):
            raise Overtaken
        raise GitError(["update-ref"], said)
