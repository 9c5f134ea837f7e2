"""git land"""

import argparse
import time
from collections.abc import Callable, Sequence

from gitsem import text
from gitsem.cli.parser import Parser
from gitsem.cli.reply import Reply, say, table
from gitsem.cli.start import tidy
from gitsem.errors import GitsemError, Hint, Refusal, UsageError
from gitsem.landing import entries, gate, submit
from gitsem.landing.entries import REASONS, Entry
from gitsem.store import landings
from gitsem.store.session import Session

_EXAMPLES = """examples:
  git land                    test this branch on top of the target, and move the target
  git land --timeout 90s      stop waiting after 90s; run it again to pick up the result
  git land --check            every check and the gate, moving nothing
  git land --queue            what is waiting"""
_LOG_LENGTH = 50


def parser() -> Parser:
    p = Parser("git land", description="Land branches through the test gate.", epilog=_EXAMPLES)
    p.add_argument("branches", nargs="*", metavar="BRANCH", help="default: the current branch")
    waiting = p.add_mutually_exclusive_group()
    waiting.add_argument("--no-wait", action="store_true", help="queue it and return")
    waiting.add_argument("--timeout", help="stop waiting after this long, and keep the place")
    action = p.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="run everything, move nothing")
    action.add_argument("--queue", action="store_true", help="list what is waiting")
    action.add_argument("--log", action="store_true", help="list the latest results")
    p.add_argument("--base", metavar="REF", help="with --check: judge against this commit")
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    if args.base is not None and not args.check:
        raise UsageError("--base needs --check")
    if (args.queue or args.log) and (args.branches or args.no_wait or args.timeout):
        raise UsageError("--queue and --log take no branch, and do not wait")
    session = Session()
    if args.queue:
        reply = _queue(tidy(session))
    elif args.log:
        reply = _log(tidy(session))
    else:
        reply = _land(session, args)
    return reply._replace(session=session)


def _data(found: Sequence[Entry]) -> dict[str, object]:
    return {"landings": [entry.as_json() for entry in found]}


def _land(session: Session, args: argparse.Namespace) -> Reply:
    repo, kind = session.repo, "check" if args.check else "land"
    timeout = None if args.timeout is None else text.parse_duration(args.timeout)
    base = repo.here.git.resolve(args.base) if args.base is not None else None
    if args.base is not None and base is None:
        raise UsageError(f"--base: there is no commit {text.quoted(args.base)}")
    named = dict(submit.identify(session, typed, kind) for typed in args.branches or [None])
    if kind == "land" and repo.target.name in named:
        raise UsageError(
            f"{repo.target.name} is the target itself; name the branch to land on it",
            [Hint("see the branches:", "git branch")],
        )
    gate.require(session.config_at(base or repo.target.tip, args.base or repo.target.name))
    tidy(session)

    drafts = [submit.draft(session, branch, tip, kind, base) for branch, tip in named.items()]
    if any(d.worktree == session.me.id for d in drafts) and (dirty := repo.here.dirty_paths()):
        say([f"note: only commits land; not committed here: {text.listed(dirty)}"])
    found = [submit.enqueue(session, entry) for entry in drafts]
    if not args.no_wait:
        found = submit.follow(session, found, timeout, progress(session))

    again = ["git", "land", *(["--check"] if args.check else [])]
    again += [f"--base={args.base}"] if base else []
    again += [f"--timeout={args.timeout}"] if timeout else []
    lines: list[str] = []
    errors: list[GitsemError] = []
    for entry in found:
        retry = text.command(*again, *([entry.branch] if args.branches else []))
        if entry.active:
            place = _place(session, entry)
            if args.no_wait:
                lines += [f"queued {entry.branch}: {place}", f"  for the result: {retry}"]
            else:
                message = f"timed out waiting for {entry.branch}: {place}"
                hint = Hint("it keeps its place; pick up the result with:", retry)
                errors.append(Refusal(message, [hint], reason="timeout"))
            continue
        submit.acknowledge(session, entry)
        if entry.state in ("bounced", "failed"):
            errors.append(refusal(session, entry, retry))
        else:
            lines += _success(session, entry)
    return Reply(_data(found), lines, error=_together(errors))


def _together(errors: list[GitsemError]) -> GitsemError | None:
    if len(errors) < 2:
        return errors[0] if errors else None
    worst = min(errors, key=lambda error: (error.exit_code, error.reason == "timeout"))
    worst.hints = list(dict.fromkeys(hint for error in errors for hint in error.hints))
    worst.message = "\n".join(error.message for error in errors)
    return worst


def _success(session: Session, entry: Entry) -> list[str]:
    result = entry.result
    commit, remarks = (result.commit or "")[:12], [f"  {line}" for line in result.remarks]
    if entry.state != "landed":
        return [f"{entry.branch} passed every check and the gate, as {commit}", *remarks]
    target = session.repo.target.name
    opening = (
        f"landed {entry.branch} on {target} at {commit}" if result.record else "nothing to land"
    )
    if not submit.bring_up_to_date(session, entry) and result.commit != entry.source:
        remarks.append(f"  {entry.branch} itself was left as it is")
    return [opening, *remarks]


def refusal(session: Session, entry: Entry, retry: str, opening: str = "") -> GitsemError:
    if entry.result.error:
        code, reason, message = entry.result.error
        kind = UsageError if code == UsageError.exit_code else GitsemError
        return kind(f"{entry.branch} could not be judged: {message}", reason=reason)
    problems = sorted(entry.result.problems, key=lambda p: REASONS.index(p.reason))
    opening = opening or f"{entry.branch} {'bounced' if entry.kind == 'land' else 'would bounce'}"
    lines = [f"{opening} ({entry.result.reason}); nothing was changed"]
    for problem in problems:
        lines += [f"{problem.reason}: {problem.lines[0]}", *problem.lines[1:]]
    hints = [hint for problem in problems for hint in problem.hints]
    return Refusal(
        "\n".join(lines),
        [*_in_its_worktree(session, entry, hints), Hint("then try again:", retry)],
        reason=entry.result.reason or "",
    )


def _in_its_worktree(session: Session, entry: Entry, hints: list[Hint]) -> list[Hint]:
    owner = session.member(entry.worktree)
    if owner and owner.worktree.git_dir == session.repo.git_dir:
        return hints
    if owner:
        go = text.command("cd", owner.worktree.path)
        return [Hint(h.text, h.command and f"({go} && {h.command})") for h in hints]
    detach = [] if session.repo.tip(entry.branch) else ["--detach"]
    return [Hint("go to the branch:", text.command("git", "switch", *detach, entry.branch)), *hints]


def _place(session: Session, entry: Entry) -> str:
    waiting = entries.active(session.db, entry.lane)
    if entry.state == "running":
        return "it is being tested"
    ahead = [other for other in waiting if other.id < entry.id]
    testing = [other.branch for other in ahead if other.state == "running"]
    return f"place {len(ahead) + 1} in the queue" + (
        f", while {text.listed(testing)} is tested" if testing else ""
    )


def progress(session: Session) -> Callable[[Entry], None]:
    """Says where an entry stands, whenever that changes."""
    last = ""

    def report(entry: Entry) -> None:
        nonlocal last
        if (line := f"{entry.branch}: {_place(session, entry)}") != last:
            say([line])
            last = line

    return report


def queue_listing(found: Sequence[Entry], indent: str = "") -> list[str]:
    rows = [
        (
            f"{place}.",
            entry.branch,
            entry.agent,
            "testing" if entry.state == "running" else "waiting",
            text.duration(time.time() - entry.created),
            text.quoted(entry.intent, 80),
        )
        for place, entry in enumerate(found, 1)
    ]
    return table(rows, indent)


def _queue(session: Session) -> Reply:
    found = entries.active(session.db)
    return Reply(_data(found), queue_listing(found) or ["the queue is empty"])


def _log(session: Session) -> Reply:
    """Bounces are known to the sidecar alone; landings also to the notes, which outlive it."""
    finished = "kind != 'check' AND state IN ('landed', 'bounced', 'failed') ORDER BY id DESC"
    found = entries.select(session.db, f"{finished} LIMIT ?", _LOG_LENGTH)
    results = [entry.as_json() | {"at": entry.created} for entry in found]
    if (target := session.repo.target_if_any) and len(found) < _LOG_LENGTH:
        known = {entry.result.commit for entry in found}
        fields = ("branch", "agent", "commit", "source", "intent", "at")
        results += [
            {name: getattr(x, name) for name in fields}
            | {"state": "landed", "reason": None, "paths": []}
            for x in landings.among(session.repo.git, "-2000", target.tip)
            if x.commit not in known
        ][: _LOG_LENGTH - len(found)]
    rows = [
        (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(float(str(r["at"])))),
            f"{r['state']} ({r['reason']})" if r["reason"] else str(r["state"]),
            str(r["commit"])[:12],
            str(r["branch"]),
            text.quoted(str(r["intent"]), 80),
        )
        for r in results
    ]
    return Reply({"landings": results}, table(rows) or ["nothing has been landed yet"])
