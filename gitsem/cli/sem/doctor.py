"""git sem doctor"""

import json
import os
import re
import shutil
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gitsem import config, text
from gitsem.app.reply import Reply, explain, say
from gitsem.cli import VERBS, land_pull_request, man_pages
from gitsem.cli.parser import Parser
from gitsem.errors import GitsemError, Hint, Refusal
from gitsem.gate import location
from gitsem.gate.on_demand import OnDemandGate
from gitsem.guard import paths
from gitsem.history import file_kinds
from gitsem.install import git_hooks
from gitsem.install.agents import model, programs, settings
from gitsem.install.project import broken_tests, gate_risks, lock_files
from gitsem.install.project.gates import proposal
from gitsem.landing import red
from gitsem.lost_work import without_notes
from gitsem.remote import sync
from gitsem.store import sidecar
from gitsem.store.session import Session


class Finding(NamedTuple):
    text: str
    fix: Hint | None = None  # None: all is well


def add_options(p: Parser) -> None:
    p.add_argument(
        "--gate", action="store_true", help="also see that the gate passes, and can fail"
    )


def run(args: Namespace) -> Reply:
    session = Session()
    found: list[tuple[str, Finding]] = []
    wanted = _CHECKS | {"gate run": _gate_run} if args.gate else _CHECKS
    for name, check in wanted.items():
        try:
            found += [(name, finding) for finding in check(session)]
        except (GitsemError, OSError) as error:
            known = explain(error)
            if not any(finding.text == known.message for _, finding in found):
                advice = known.hints[0] if known.hints else Hint("put right what it names")
                found.append((name, Finding(known.message, advice)))
    lines, checks = [], []
    for name, (words, fix) in found:
        lines += f"{'FAIL' if fix else 'ok':<5}{name}: {words}".split("\n")
        remedy = " ".join(filter(None, fix)) if fix else None
        lines += [f"       fix: {remedy}"] if remedy else []
        checks.append({"name": name, "ok": not fix, "message": words, "fix": remedy})
    fixes = [finding.fix for _, finding in found if finding.fix]
    message = f"{text.counted(len(fixes), 'check')} failed"
    failure = Refusal(message, [Hint("", f.command) for f in fixes], reason="unhealthy")
    return Reply({"checks": checks}, lines, error=failure if fixes else None)


def _programs(session: Session) -> Iterator[Finding]:
    if missing := [verb for verb in VERBS if not shutil.which(f"git-{verb}")]:
        fix = Hint("put the folder that gitsem's commands were installed to on PATH")
        yield Finding(f"git cannot find git-{', git-'.join(missing)}", fix)
    else:
        yield Finding(f"git {'.'.join(map(str, session.repo.version))} finds every verb")
    if man_pages.are_found() is False:  # no fault: everything works without them
        yield Finding("`git claim --help` finds no man page; to link them: git sem install man")


def _sidecar(session: Session) -> Iterator[Finding]:
    try:
        session.db.put("checked", os.getpid())
        if session.db.value("PRAGMA quick_check") != "ok":
            raise sidecar.Damaged(session.db.path)
        session.record_worktrees()
        yield Finding(f"{text.shown(session.db.path)} is sound and writable")
    except sidecar.Damaged:
        kept = sidecar.set_aside(session.repo.state_dir)
        session.db = sidecar.Sidecar(session.repo.state_dir)
        session.refresh()
        session.record_worktrees()
        yield Finding(
            f"it was damaged, and has been rebuilt; the old one is {text.shown(kept)}. Plans, pins "
            "and overrides are whole. Agents must claim again, and queued branches land again"
        )


def _target(session: Session) -> Iterator[Finding]:
    by_request = land_pull_request.by_pull_request(session)
    how = ", by pull request" if by_request else ""
    yield Finding(f"work lands on {session.repo.target.name}{how}")
    if (target := session.repo.target).remote:
        protect = session.config.accord_protect
        without_notes.require_history(session.repo, target.tip, target.tip, protect)
    if by_request and not session.config.land_propose:
        fault = "land.propose is not set, so `git land` pushes a branch and opens nothing"
        yield Finding(fault, Hint("have a command proposed:", "git sem init --via pr"))


def _remote(session: Session) -> Iterator[Finding]:
    if not session.repo.shared:
        return
    faults = sync.diagnose(session)
    yield from (Finding(fault, Hint(remedy)) for fault, remedy in faults)
    if not faults:
        others = text.counted(len({p.id.partition("/")[0] for p in session.peers}), "other clone")
        yield Finding(f"{session.repo.shared} answers and takes pushes; {others}")


def _configuration(session: Session) -> Iterator[Finding]:
    settings, path = session.config, Path(session.config_path)
    on_disk = path.read_bytes() if path.exists() else None
    source = text.shown(str(path))
    on_target = session.repo.worktrees[0].branch == session.repo.target.name
    if on_target and on_disk and config.load(on_disk, source) != settings:
        commit = ("git", "-C", str(path.parent), "commit", "-m", "Configure gitsem", config.FILE)
        fault = f"{source} has changes that are not in force"
        yield Finding(fault, Hint("commit them:", text.command(*commit)))
    else:
        yield Finding("valid")


def _gate(session: Session) -> Iterator[Finding]:
    settings, root = session.config, Path(session.config_path).parent
    config.require_gate(settings)
    first = settings.gate_setup or settings.gate_run  # setup may install what the gate runs
    program = re.match(r"[\w+-][\w.+-]*(?=\s|$)", first)
    builtin = ("cd", "if", "for", "set", "export", "exit", "exec", "test", "while", "case", "unset")
    if program and program[0] not in builtin and not shutil.which(program[0]):
        yield Finding(f"{program[0]} is not on PATH", Hint(f"install it, or edit {config.FILE}"))
    else:
        yield Finding(text.quoted(settings.gate_run) if settings.gate_run else "left to the host")
    for path in settings.gate_copy:
        if not (root / path).is_file():
            fault = (
                f"gate.copy names {text.shown(path)}, which is no file in {text.shown(str(root))}"
            )
            yield Finding(fault, Hint("create it, or take it off the list"))


def _settling(session: Session) -> Iterator[Finding]:
    """Only suggestions: a configuration without these keys is sound."""
    settings = session.config
    if settings.land_settle:
        yield Finding("conflicts that have a mechanical answer are settled")
    else:
        advice = f"set `settle = true` under [land] in {config.FILE}"
        yield Finding(f"off. To settle two changelog entries or two imports, {advice}")
    proposed = lock_files.propose(session.repo.here)
    for path in sorted(proposed.keys() - settings.regenerators(proposed).keys()):
        line = f"{json.dumps(path)} = {json.dumps(proposed[path])}"
        yield Finding(f"a conflict in {path} bounces. To settle it, add to [regenerate]: {line}")
    if not settings.land_format and not settings.land_resolve:
        yield Finding("for more, see land.format (formatter sweeps) and land.resolve (the rest)")


def _gate_run(session: Session) -> Iterator[Finding]:
    """Run the gate on the target, in a scratch worktree, as a landing would."""
    config.require_gate(session.config._replace(land_via="ref"))
    target = session.repo.target
    say([f"running the gate on {target.name}"])
    result = OnDemandGate(session, session.repo.git, lambda: None).try_afresh(target.tip)
    if result.passed and target == session.repo.destination:
        red.note_pass(session)
    elif result.answered and not result.passed:
        red.note_failure(session, target.tip)
    if result.record is None:
        advice = f"repair {target.name}, or [gate] in {config.FILE}, and commit. Then:"
        if not result.answered:
            advice = f"install what is missing, or put [gate] in {config.FILE} right. Then:"
        fault = "\n".join([f"on {target.name}, {result.failure[0]}", *result.failure[1:]])
        yield Finding(fault, Hint(advice, "git sem doctor --gate"))
        return
    yield Finding(f"it passes on {target.name}, in {text.duration(result.record.seconds)}")
    for warning in result.record.warnings:
        yield Finding(f"warning: {warning}")
    yield from _gate_can_fail(session)


def _gate_can_fail(session: Session) -> Iterator[Finding]:
    """Run the gate on the target with its tests broken, one language at a time."""
    git = session.repo.git
    unnoticed, noticed = [], []
    for broken in broken_tests.copies(git, session.repo.target.tip, session.config):
        which = text.listed(broken.paths, 2)
        say([f"running it again, with {which} broken in the scratch worktree"])
        result = OnDemandGate(session, git, lambda: None).try_afresh(broken.commit)
        if result.passed:
            unnoticed.append(which)
        elif broken_tests.SIGN in result.output:
            noticed.append(f"it fails when a test is broken ({which})")
        else:
            noticed.append(f"it fails when a test is broken ({which}), perhaps before it runs any")
    yield from map(Finding, noticed)
    for which in unnoticed:
        if noticed:
            yield Finding(f"warning: it still passes with {which} broken")
        else:
            advice = f"have gate.run in {config.FILE} run the tests and fail with them. Then:"
            fix = Hint(advice, "git sem doctor --gate")
            yield Finding(f"it still passes with {which} broken, so broken code can land", fix)
    if not noticed and not unnoticed:
        yield Finding("warning: there is no test to break, so it was not seen to fail")


def _isolation(session: Session) -> Iterator[Finding]:
    checkouts = [m.worktree.path for m in session.members if not m.worktree.bare]
    risks = gate_risks.risks(session.config, proposal.files_of(session.repo.here), checkouts)
    for fault, remedy in risks:
        yield Finding(fault, Hint(remedy))
    if not risks:
        yield Finding(
            f"the gate runs under {text.shown(location.home(session.repo))}, "
            "with Python installs of a checkout turned to the candidate"
        )


def _hooks(session: Session) -> Iterator[Finding]:
    faults = git_hooks.faults(session.repo)
    yield from (Finding(fault, Hint("", "git sem install git")) for fault in faults)
    if not faults:
        yield Finding("installed for every worktree")


def _agents(session: Session) -> Iterator[Finding]:
    repo = session.repo
    roots = [m.worktree.path for m in session.members if m.id and not m.worktree.bare]
    for name, program in programs.PROGRAMS.items():
        having = [root for root in roots if settings.is_installed(root, program)]
        if not having:
            continue
        # Nothing needs to be trusted on a machine that lacks the program.
        find_faults = program.trust_faults if shutil.which(name) else None
        faults = list(find_faults(repo)) if find_faults else []
        if not shutil.which(model.HOOK):
            fix = Hint("put the folder that gitsem's commands were installed to on PATH")
            faults.append((f"{model.HOOK} is not on PATH, so {name}'s hooks do nothing", fix))
        is_behind = repo.here.path in having and not settings.is_current(repo.here.path, program)
        if is_behind and settings.hears_every_event(repo.here.path, program):
            yield Finding(f"{name}'s hooks work; to add the newer ones: git sem install {name}")
        elif is_behind:
            fix = Hint("", f"git sem install {name}")
            faults.append((f"{name}'s settings are incomplete or out of date", fix))
        if lacking := [root for root in roots if root not in having]:
            fix = Hint("commit the settings on the target, then run `git claim --catch-up` there")
            faults.append((f"{name} has no hooks in {text.listed(lacking)}", fix))
        yield from (Finding(*fault) for fault in faults)
        if not faults:
            yield Finding(f"{name} is set up in every worktree")


def _guard(session: Session) -> Iterator[Finding]:
    log = Path(session.repo.state_dir, "guard", paths.FAULTS)
    traces = re.findall(r"^(\d+) (.*)", log.read_text() if log.exists() else "", re.MULTILINE)
    if recent := [what for at, what in traces if int(at) > time.time() - 86400]:
        fault = f"agents' hooks failed open {text.counted(len(recent), 'time')} in the last day"
        fix = Hint("put right what it names, then clear the record:", text.command("rm", str(log)))
        yield Finding(f"{fault}; the last: {recent[-1]}", fix)


def _worktrees(session: Session) -> Iterator[Finding]:
    if gone := [member.worktree.path for member in session.members if not member.id]:
        advice = "run `git worktree repair` inside each that was moved; then forget the rest:"
        yield Finding(f"folder gone: {text.listed(gone)}", Hint(advice, "git worktree prune"))
    else:
        yield Finding(text.listed([member.agent for member in session.members], 8))


def _paperwork(session: Session) -> Iterator[Finding]:
    """No fault either way: it is for the reader to see whether the patterns fit the launcher."""
    settings = session.config
    owing: list[str] = []
    free: list[str] = []
    for member in session.members:
        branch = member.worktree.branch
        if member.id and not member.worktree.bare and not session.repo.is_trunk(branch):
            group = owing if file_kinds.required(settings, branch) else free
            group.append(member.agent)
    if owing:
        yield Finding(f"{', '.join(settings.accord_require)}: owed by {text.listed(owing, 64)}")
    if free:
        advice = 'To ask it of every branch, set `branches = ["*"]` under [accord]'
        yield Finding(f"none is owed by {text.listed(free, 64)}. {advice}")


_CHECKS: dict[str, Callable[[Session], Iterator[Finding]]] = {
    "programs": _programs,
    "sidecar": _sidecar,
    "target": _target,
    "remote": _remote,
    "configuration": _configuration,
    "gate": _gate,
    "settling": _settling,
    "isolation": _isolation,
    "hooks": _hooks,
    "agents": _agents,
    "guard": _guard,
    "worktrees": _worktrees,
    "paperwork": _paperwork,
}
