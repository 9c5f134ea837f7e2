"""Who may sign as whom. The verifying is done by git and ssh-keygen."""

import json
import os
import subprocess
from collections.abc import Sequence

from gitsem import files, text
from gitsem.errors import ConfigError
from gitsem.git import log, settings
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.store.ledger import Record
from gitsem.store.session import Session

SIGNERS = ".agents/allowed_signers"
KEYS = "gitsem-keys"  # in the git directory, but not in the folder that may be deleted

_NAMESPACE = "gitsem"


def principal(agent: str) -> str:
    """The agent's name, without what allowed_signers would read as a list or a pattern."""
    return "".join(
        c if c.isascii() and (c.isalnum() or c in "-_./@+") else f"%{ord(c):x};" for c in agent
    )


def vouched_path(repo: Repo) -> str:
    """The keys that a person enrolled in this clone."""
    return os.path.join(repo.common_dir, KEYS, "vouched")


def keygen(*args: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            ["ssh-keygen", *args], input=stdin, capture_output=True, start_new_session=True
        )
    except FileNotFoundError:
        raise ConfigError("signing needs ssh-keygen (OpenSSH), which is not on PATH") from None


def signed(repo: Repo, record: Record) -> Record:
    """The record with a signature by the caller's SSH signing key, if it has one."""
    git = repo.here.git
    key = settings.value(git, "user.signingkey", "path")
    if not os.path.isfile(key) or settings.value(git, "gpg.format") != "ssh":
        return record
    done = keygen("-Y", "sign", "-n", _NAMESPACE, "-f", key, stdin=_payload(record))
    if done.returncode:
        raise ConfigError(f"could not sign with {key}: {text.clean(os.fsdecode(done.stderr))}")
    return record | {"sig": done.stdout.decode()}


def _payload(record: Record) -> bytes:
    return json.dumps({k: v for k, v in record.items() if k != "sig"}, sort_keys=True).encode()


class Trust:
    """The keys registered on the target at `tip`, and those that a person vouched for here."""

    def __init__(self, session: Session, tip: Oid) -> None:
        import hashlib  # slow to import, like tempfile, and few projects sign

        self._session = session
        [registered] = session.repo.git.blobs([f"{tip}:{SIGNERS}"])
        lines = (registered or b"").decode("utf-8-sig", "replace").splitlines()
        if os.path.exists(vouched_path(session.repo)):
            with open(vouched_path(session.repo)) as file:
                lines += file.read().splitlines()
        content = "".join(f"{line.strip()}\n" for line in lines).encode()
        folder = os.path.join(session.db.folder, "signers")
        self._path = os.path.join(folder, hashlib.sha256(content).hexdigest()[:32])
        if not os.path.exists(self._path):
            os.makedirs(folder, exist_ok=True)
            files.write_atomically(self._path, content, mode=0o600)

    def wrote(self, agent: str, record: Record) -> bool:
        import tempfile

        if record.get("agent") != agent or not isinstance(record.get("sig"), str):
            return False
        with tempfile.NamedTemporaryFile("w") as signature:
            signature.write(record["sig"])
            signature.flush()
            verify = ("-Y", "verify", "-n", _NAMESPACE, "-f", self._path, "-s", signature.name)
            return keygen(*verify, "-I", principal(agent), stdin=_payload(record)).returncode == 0

    def signers(self, commits: Sequence[Oid]) -> dict[Oid, str]:
        """The principal behind each commit that has a good signature from a trusted key."""
        return log.ssh_signers(self._session.repo.git, commits, self._path) if commits else {}
