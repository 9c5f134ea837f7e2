"""git sem init"""

import contextlib
import os
import subprocess
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gitsem import config, identity, text
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.config import Config
from gitsem.errors import UsageError
from gitsem.files import add_line
from gitsem.git import refs, settings
from gitsem.git.repo import Target
from gitsem.git.run import Git
from gitsem.git.working_tree import index, untracked
from gitsem.install import git_hooks
from gitsem.install.agents import settings as agent_settings
from gitsem.install.agents.programs import PROGRAMS
from gitsem.install.project import agents_md, config_file, landing_mode, lock_files, remote_setup
from gitsem.install.project.gates import proposal
from gitsem.store import audit
from gitsem.store.session import Session


def add_options(p: Parser) -> None:
    p.add_argument("--gate", metavar="CMD", help="the tests that every landing must pass")
    p.add_argument("--target", metavar="BRANCH", help="the branch that work lands on")
    p.add_argument("--staging", metavar="BRANCH", help="land there; `git land --promote` follows")
    p.add_argument(
        "--via", choices=["ref", "pr"], help="land by moving the target, or by pull request"
    )
    p.add_argument("--remote", metavar="REMOTE", help="work with other clones through this remote")
    p.add_argument("--no-hooks", action="store_true", help="install no git hooks")
    p.add_argument("--local", action="store_true", help="change no tracked file")


class _ConfigFile(NamedTuple):
    """.gitsem.toml: as it was found, and as it is to be."""

    path: Path
    committed: bytes | None  # on the target
    before: bytes | None
    after: bytes
    settings: Config  # what `after` says
    is_in_checkout: bool  # as opposed to a bare repository
    is_tracked: bool

    @property
    def changes(self) -> bool:
        return self.after != self.before


def run(args: Namespace) -> Reply:
    session = Session()
    repo = session.repo
    if args.gate is not None and not args.gate.strip():
        raise UsageError("--gate is empty")
    if args.remote is not None:
        remote_setup.prepare(session, args.remote, args.target)
    elif args.target is not None:
        _assume_target(session, args.target)
    via, remarks = landing_mode.choose(session, args.via, may_ask=not args.json)
    target = repo.target_if_any
    if args.staging is not None:
        _require_valid_staging(session, args.staging, via)
    proposed = proposal.propose(proposal.files_of(repo.here), args.gate)
    file = _plan_config_file(session, proposed.keys, args.gate, via)
    if not file.settings.gate_run:
        remarks += proposed.remarks
    if args.local and file.changes and (file.is_tracked or file.committed is not None):
        raise UsageError(f"{config.FILE} is tracked, so --local cannot change it")

    session.record_worktrees()
    audit.record(session.db, session.agent, "init", text.quoted(file.settings.gate_run))
    lines = [] if args.no_hooks else git_hooks.install(repo)
    name = target.name if target else args.target or repo.here.branch
    if name:  # from now on it no longer depends on what the main checkout has checked out
        settings.put(repo.git, "gitsem.target", name)
        lines.append(f"target: {name}")
    if args.staging:
        _set_up_staging(session, args.staging)
        lines.append(f"staging: {args.staging}")
    if args.remote is not None:
        settings.put(repo.git, "gitsem.remote", args.remote)
        lines.append(f"remote: {args.remote}, which now gets every worktree's commits")
    lines += _write_config_file(file)
    if args.local and not file.is_tracked:
        add_line(os.path.join(repo.common_dir, "info", "exclude"), f"/{config.FILE}")
    if file.is_in_checkout and not args.local:
        lines += _share_with_team(file, target, name)
    if file.settings.gate_run:
        lines.append("next, try the gate on the target: git sem doctor --gate")
    data = {
        "config": str(file.path),
        "target": name,
        "gate": file.settings.gate_run or None,
        "setup": file.settings.gate_setup or None,
        "hooks": not args.no_hooks,
        "via": file.settings.land_via,
        "remote": repo.shared or None,
    }
    may_ask = not args.json and identity.is_at_a_terminal()
    then = _offer_to_try_gate if may_ask and target and _has_untried_gate(file) else None
    return Reply(data, lines, remarks, session=session, then=then)


def _has_untried_gate(file: _ConfigFile) -> bool:
    """A change to a committed file is not in force until that is committed too."""
    return bool(file.settings.gate_run) and file.changes and file.committed is None


def _offer_to_try_gate() -> None:
    """Its result is not that of `init`, whose work is done either way."""
    with contextlib.suppress(KeyboardInterrupt):
        if identity.ask("Try it now? That runs the setup and the tests.", by_default=True):
            subprocess.run(["git", "sem", "doctor", "--gate"], check=False)


def _assume_target(session: Session, branch: str) -> None:
    """Make it the target for this process. Nothing is stored yet."""
    repo = session.repo
    if not repo.as_target(branch) and not repo.checkouts(branch):
        raise UsageError(f"--target: there is no branch {text.quoted(branch)}")
    repo.settings["gitsem.target"] = branch
    session.refresh()


def _require_valid_staging(session: Session, branch: str, via: str | None) -> None:
    if via == "pr":
        raise UsageError("--staging is for landing here; pull requests have no use for it")
    target = session.repo.target_if_any
    is_valid = refs.is_valid(session.repo.git, f"refs/heads/{branch}")
    if not is_valid or not target or branch in (target.branch, "HEAD") or branch.startswith("-"):
        raise UsageError(f"--staging: {text.quoted(branch)} cannot be the staging branch")


def _set_up_staging(session: Session, branch: str) -> None:
    repo = session.repo
    if repo.shared:
        remote_setup.create_staging(session, branch)
    elif not repo.tip(branch):
        creation = refs.RefUpdate(f"refs/heads/{branch}", repo.target.tip, None)
        refs.update_refs(repo.git, [creation], "gitsem: staging")
    settings.put(repo.git, "gitsem.staging", branch)


def _plan_config_file(
    session: Session, proposed: Mapping[str, str], gate: str | None, via: str | None
) -> _ConfigFile:
    repo, path = session.repo, Path(session.config_path)
    committed = None
    if target := repo.target_if_any:
        [committed] = repo.git.blobs([f"{target.tip}:{config.FILE}"])
    before = path.read_bytes() if path.exists() else committed
    after = landing_mode.written(session, _content(session, before, proposed, gate), via)
    is_in_checkout = str(path.parent) != repo.common_dir
    return _ConfigFile(
        path=path,
        committed=committed,
        before=before,
        after=after,
        settings=config.load(after, str(path)),
        is_in_checkout=is_in_checkout,
        is_tracked=is_in_checkout and index.has(Git(str(path.parent)), config.FILE),
    )


def _write_config_file(file: _ConfigFile) -> list[str]:
    """Write it if it changes, and say what it holds."""
    if file.changes:
        file.path.write_bytes(file.after)
    settings = file.settings
    lines = [f"{'wrote' if file.changes else 'kept'} {text.shown(str(file.path))}"]
    if settings.gate_setup:
        lines.append(f"  setup: {settings.gate_setup}")
    if settings.land_via == "pr":
        lines.append(f"  gate: {settings.gate_run or 'left to the host'}")
        lines.append(f"  propose: {settings.land_propose}")
    else:
        lines.append(f"  gate: {settings.gate_run or 'none, so nothing can land; pass --gate CMD'}")
    if settings.gate_test:
        lines.append(f"  single tests: {settings.gate_test}")
    lines += [f"  regenerate {name}: {command}" for name, command in settings.regenerate]
    return lines


def _share_with_team(file: _ConfigFile, target: Target | None, name: str | None) -> list[str]:
    """Add the protocol to AGENTS.md, and say what is left to commit."""
    root, lines, uncommitted = file.path.parent, [], []
    if file.after != file.committed:
        uncommitted.append(config.FILE)
    if agents_md.write(root):
        lines.append(f"added the agents' protocol to {agents_md.FILE}")
        uncommitted += _changed_by_writing(root, agents_md.FILE)
    elif untracked.not_ignored(Git(str(root)), agents_md.FILE):
        uncommitted.append(agents_md.FILE)  # an earlier call wrote it
    for program in PROGRAMS.values():
        for importing in agent_settings.show_protocol(str(root), program):
            lines.append(f"imported {agents_md.FILE} into {importing}")
            uncommitted += _changed_by_writing(root, importing)
    if not uncommitted:
        return lines
    if not (target and target.remote):
        where = f"on {name}"
    elif file.settings.land_via == "pr":
        where = "and merge it like any change"
    else:
        where = "(and then push it)"
    git = "git" if root == Path.cwd() else text.command("git", "-C", str(root))
    files = text.command(*uncommitted)
    commit = f"{git} add {files} && {git} commit -m 'Set up gitsem' {files}"
    return [*lines, f"commit this {where}: {commit}"]


def _changed_by_writing(root: Path, name: str) -> list[str]:
    """What to commit after writing to `name`, which may be a link, even out of the repository."""
    if not (root / name).is_symlink():
        return [name]
    real, root = (root / name).resolve(), root.resolve()
    if not real.is_relative_to(root):
        return []
    return [name, f"./{real.relative_to(root)}"]


def _content(
    session: Session, before: bytes | None, keys: Mapping[str, str], gate: str | None
) -> bytes:
    """The file with its [gate] filled in: by the proposed `keys`. Only `gate` replaces one."""
    here, source = session.repo.here, session.config_path
    proposed: dict[str, object] = dict(keys)
    if before is None:
        dot_env = os.path.join(os.path.dirname(source), ".env")
        if os.path.isfile(dot_env) and untracked.ignored_among(here.git, [".env"]):
            proposed["copy"] = [".env"]
        return config_file.new(proposed, lock_files.propose(here))
    tables = config.parse(before, source)
    current = config.from_tables(tables, source).gate_run
    changes = (
        {} if current else {k: v for k, v in proposed.items() if k not in tables.get("gate", {})}
    )
    if gate not in (None, current):
        changes["run"] = gate
    return config_file.edited(before, "gate", changes) if changes else before
