"""git sem enroll"""

import os
import re
from argparse import Namespace
from pathlib import Path

from gitsem import identity, text
from gitsem.accord import signing
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.errors import GitsemError, UsageError
from gitsem.files import add_line
from gitsem.git.repo import Repo
from gitsem.git.settings import put
from gitsem.store import audit
from gitsem.store.session import Session


def add_options(p: Parser) -> None:
    p.add_argument(
        "--env",
        action="store_true",
        help='sign in one process, not the worktree: eval "$(git sem enroll --env)"',
    )


def run(args: Namespace) -> Reply:
    session = Session()
    housekeeping.before_command(session)
    repo, agent = session.repo, session.agent
    if repo.here.bare:
        raise UsageError("run this in the agent's worktree")
    key = _key(repo, agent)
    kind, public = Path(f"{key}.pub").read_text().split()[:2]
    line = f"{signing.principal(agent)} {kind} {public}"
    settings = {"gpg.format": "ssh", "user.signingKey": str(key), "commit.gpgSign": "true"}
    exports = _exports(settings) if args.env else _configure_worktree(repo, settings)

    signers = Path(repo.here.path, signing.SIGNERS)
    add_line(str(signers), line)
    # Agents enrol side by side, and each adds a line.
    add_line(str(signers.with_name(".gitattributes")), f"/{signers.name} merge=union")
    vouched = identity.person_confirms(f"Trust this key as {agent} in this clone, from now on?")
    if vouched:
        add_line(signing.vouched_path(repo), line)
    audit.record(
        session.db, agent, "enroll", "vouched for by a person" if vouched else "registered"
    )

    lines = [
        f"{agent} signs with {text.shown(str(key))}",
        f"its key is in {signing.SIGNERS}; commit that file",
        "it is trusted in this clone at once"
        if vouched
        else "it is trusted once that has landed, or once a person runs `git sem enroll` here",
    ]
    data = {"agent": agent, "key": str(key), "signer": line, "trusted": vouched, "env": exports}
    shell = [text.command("export", f"{name}={value}") for name, value in exports.items()]
    return Reply(data, shell or lines, lines if shell else [], session=session)


def _key(repo: Repo, agent: str) -> Path:
    folder = Path(repo.common_dir, signing.KEYS)
    folder.mkdir(mode=0o700, exist_ok=True)
    key = folder / f"{signing.principal(agent).replace('/', '%2f;')}.key"
    if not key.exists():
        made = signing.keygen("-q", "-t", "ed25519", "-N", "", "-C", agent, "-f", str(key))
        if made.returncode:
            raise GitsemError(f"ssh-keygen failed: {text.clean(os.fsdecode(made.stderr))}")
    return key


def _configure_worktree(repo: Repo, settings: dict[str, str]) -> dict[str, str]:
    """Not `--worktree`: `git worktree add` would copy that, and the key with it, to others."""
    included = os.path.join(repo.git_dir, "gitsem-signing")
    for name, value in settings.items():
        put(repo.git, name, value, file=included)
    pattern = re.sub(r"([\[\]*?\\])", r"\\\1", repo.git_dir)
    put(repo.git, f"includeIf.gitdir:{pattern}.path", included)
    return {}


def _exports(settings: dict[str, str]) -> dict[str, str]:
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    exports = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings.items(), first):
        exports |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return exports
