"""git sem init"""

import os
from collections.abc import Sequence
from pathlib import Path

from gitsem import config, text
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.cli.sem import subparser
from gitsem.errors import UsageError
from gitsem.git.run import Git
from gitsem.install import git_hooks
from gitsem.install.project import (
    agents_md,
    config_file,
    detect_gate,
    landing_mode,
    lock_files,
    remote_setup,
)
from gitsem.store import audit
from gitsem.store.session import Session


def parser() -> Parser:
    p = subparser("init")
    p.add_argument("--gate", metavar="CMD", help="the tests that every landing must pass")
    p.add_argument("--target", metavar="BRANCH", help="the branch that work lands on")
    p.add_argument("--staging", metavar="BRANCH", help="land there; `git land --promote` follows")
    p.add_argument(
        "--via", choices=["ref", "pr"], help="land by moving the target, or by pull request"
    )
    p.add_argument("--remote", metavar="REMOTE", help="work with other clones through this remote")
    p.add_argument("--no-hooks", action="store_true", help="install no git hooks")
    p.add_argument("--local", action="store_true", help="change no tracked file")
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    session = Session()
    repo = session.repo
    if args.gate is not None and not args.gate.strip():
        raise UsageError("--gate is empty")
    if args.target is not None and args.remote is None:
        if not repo.as_target(args.target) and not repo.checkouts(args.target):
            raise UsageError(f"--target: there is no branch {text.quoted(args.target)}")
        repo.settings["gitsem.target"] = args.target
        session.refresh()

    if args.remote is not None:
        remote_setup.prepare(session, args.remote, args.target)

    via, asides = landing_mode.choose(session, args.via, may_ask=not args.json)
    if args.staging is not None and via == "pr":
        raise UsageError("--staging is for landing here; pull requests have no use for it")
    path, target = Path(session.config_path), repo.target_if_any
    [committed] = repo.git.blobs([f"{target.tip}:{config.FILE}"]) if target else [None]
    if args.staging is not None:
        valid = repo.git.succeeds("check-ref-format", f"refs/heads/{args.staging}")
        if (
            not (valid and target)
            or args.staging in (target.branch, "HEAD")
            or args.staging[0] == "-"
        ):
            raise UsageError(f"--staging: {text.quoted(args.staging)} cannot be the staging branch")
    before = path.read_bytes() if path.exists() else committed
    after = landing_mode.written(session, _content(session, before, args.gate), via)
    settings = config.from_tables(config.parse(after, str(path)), str(path))
    in_checkout = str(path.parent) != repo.common_dir
    tracked = in_checkout and bool(Git(str(path.parent)).raw("ls-files", "--", config.FILE))
    if args.local and after != before and (tracked or committed is not None):
        raise UsageError(f"{config.FILE} is tracked, so --local cannot change it")

    session.record_worktrees()
    audit.record(session.db, session.agent, "init", text.quoted(settings.gate_run))
    lines = [] if args.no_hooks else git_hooks.install(repo)
    name = target.name if target else args.target or repo.here.branch
    if name:  # from now on it no longer depends on what the main checkout has checked out
        repo.git.raw("config", "gitsem.target", name)
        lines.append(f"target: {name}")
    if args.staging and target:
        if repo.shared:
            remote_setup.create_staging(session, args.staging)
        elif not repo.tip(args.staging):
            repo.git.raw("branch", "--no-track", args.staging, target.tip)
        repo.git.raw("config", "gitsem.staging", args.staging)
        lines.append(f"staging: {args.staging}")
    if args.remote is not None:
        repo.git.raw("config", "gitsem.remote", args.remote)
        lines.append(f"remote: {args.remote}, which now gets every worktree's commits")
    if after != before:
        path.write_bytes(after)
    lines.append(f"{'kept' if after == before else 'wrote'} {text.shown(str(path))}")
    lines += [f"  setup: {settings.gate_setup}"] if settings.gate_setup else []
    lacking = (
        "left to the host"
        if settings.land_via == "pr"
        else "none, so nothing can land; pass --gate CMD"
    )
    lines.append(f"  gate: {settings.gate_run or lacking}")
    lines += [f"  propose: {settings.land_propose}"] if settings.land_via == "pr" else []
    lines += [f"  regenerate {name}: {command}" for name, command in settings.regenerate]
    uncommitted = [] if after == committed else [config.FILE]
    if args.local and not tracked:
        _exclude(repo.common_dir)
    elif in_checkout and not args.local and agents_md.write(path.parent):
        lines.append(f"added the agents' protocol to {agents_md.FILE}")
        uncommitted += _changed_by_writing(path.parent, agents_md.FILE)
    if uncommitted and in_checkout and not args.local:
        git = "git" if path.parent == Path.cwd() else text.command("git", "-C", str(path.parent))
        files = text.command(*uncommitted)
        where = f"on {name}"
        if target and target.remote:
            where = (
                "and merge it like any change"
                if settings.land_via == "pr"
                else "(and then push it)"
            )
        lines.append(
            f"commit this {where}: {git} add {files} && {git} commit -m 'Set up gitsem' {files}"
        )
    if settings.gate_run:
        lines.append("next, try the gate on the target: git sem doctor --gate")
    data = {
        "config": str(path),
        "target": name,
        "gate": settings.gate_run or None,
        "setup": settings.gate_setup or None,
        "hooks": not args.no_hooks,
        "via": settings.land_via,
        "remote": repo.shared or None,
    }
    return Reply(data, lines, asides, session=session)


def _changed_by_writing(root: Path, name: str) -> list[str]:
    """What to commit after writing to `name`, which may be a link, even out of the repository."""
    if not (root / name).is_symlink():
        return [name]
    real, root = (root / name).resolve(), root.resolve()
    if not real.is_relative_to(root):
        return []
    return [name, f"./{real.relative_to(root)}"]


def _content(session: Session, before: bytes | None, gate: str | None) -> bytes:
    here, source = session.repo.here, session.config_path
    proposed: dict[str, object] = dict(detect_gate.propose(Path(here.path)))
    if gate is not None and gate != proposed.get("run"):
        # A setup proposed for one tool has no business running before another.
        same_tool = str(proposed.get("setup", "")).split()[:1] == gate.split()[:1]
        proposed = {"run": gate} | ({"setup": proposed["setup"]} if same_tool else {})
    if before is None:
        dot_env = os.path.join(os.path.dirname(source), ".env")
        if os.path.isfile(dot_env) and here.git.succeeds("check-ignore", "-q", ".env"):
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


def _exclude(common_dir: str) -> None:
    path = Path(common_dir, "info", "exclude")
    path.parent.mkdir(exist_ok=True)
    content = path.read_bytes() if path.exists() else b""
    line = f"/{config.FILE}".encode()
    if line not in content.splitlines():
        path.write_bytes(content + (b"\n" if content[-1:] not in b"\n" else b"") + line + b"\n")
