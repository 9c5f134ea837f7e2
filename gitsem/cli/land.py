"""git land"""

import argparse
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack

from gitsem import config, identity, text
from gitsem.app.housekeeping import connected, tidy
from gitsem.app.landing_report import Progress, place, queue_listing, refusal
from gitsem.app.reply import Reply, say, table
from gitsem.cli import land_request
from gitsem.cli.parser import Parser
from gitsem.errors import GitsemError, Hint, Refusal, UsageError
from gitsem.landing import client, queue, worker_control
from gitsem.landing.queue import Entry
from gitsem.store import landings
from gitsem.store.locks import locked
from gitsem.store.session import Session

_EXAMPLES = """examples:
  git land                    test this branch on top of the target, and move the target
  git land --timeout 90s      stop waiting after 90s; run it again to pick up the result
  git land --check            every check and the gate, moving nothing
  git land --queue            what is waiting
  git land --undo agent/bo    land a revert of that branch's last landing"""
_LOG_LENGTH = 50


def parser() -> Parser:
    p = Parser("git land", description="Land branches through the test gate.", epilog=_EXAMPLES)
    p.add_argument("branches", nargs="*", metavar="BRANCH", help="default: the current branch")
    waiting = p.add_mutually_exclusive_group()
    waiting.add_argument("--no-wait", action="store_true", help="queue it and return")
    waiting.add_argument("--timeout", help="stop waiting after this long, and keep the place")
    actions = p.add_mutually_exclusive_group()
    for action, words in (
        ("check", "run everything, move nothing"),
        ("queue", "list what is waiting"),
        ("log", "list the latest results"),
        ("cancel", "take the branch out of the queue"),
        ("undo", "revert the branch's last landing, through the gate"),
        ("promote", "gate the staging branch against the target, and move the target"),
        ("serve", "be the worker, also for sandboxed agents, until Ctrl-C; people only"),
    ):
        actions.add_argument(
            f"--{action}", dest="action", action="store_const", const=action, help=words
        )
    p.add_argument("--base", metavar="REF", help="with --check: judge against this commit")
    p.add_argument(
        "--annotate", action="store_true", help="with --check: mark the lines, in GitHub Actions"
    )
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    action = args.action
    if (args.base is not None or args.annotate) and action != "check":
        raise UsageError(f"--{'annotate' if args.annotate else 'base'} needs --check")
    if action in ("queue", "log", "promote", "serve") and args.branches:
        raise UsageError(f"--{action} takes no branch")
    if action in ("queue", "log", "cancel", "serve") and (args.no_wait or args.timeout):
        raise UsageError(f"--{action} does not wait")
    if action == "undo" and len(args.branches) != 1:
        raise UsageError("name one branch: git land --undo BRANCH")
    session = Session()
    if action in ("queue", "log", "serve"):
        reply = {"queue": _queue, "log": _log, "serve": _serve}[action](session)
    elif action == "cancel":
        reply = _cancel(session, args.branches)
    else:
        reply = _land(session, args)
    return reply._replace(session=session)


def _data(found: Sequence[Entry]) -> dict[str, object]:
    return {"landings": [entry.as_json() for entry in found]}


def _land(session: Session, args: argparse.Namespace) -> Reply:
    timeout = None if args.timeout is None else text.parse_duration(args.timeout)
    with ExitStack() as arriving:
        if os.path.isdir(session.repo.state_dir):  # bad input must not create it
            arriving.enter_context(
                locked(session.repo.state_dir, worker_control.ARRIVING_LOCK, shared=True)
            )
        found = [client.enqueue(session, entry) for entry in _drafts(session, args)]
    if not args.no_wait:
        found = client.follow(session, found, timeout, Progress(session))

    again = ["git", "land", *([f"--{args.action}"] if args.action else [])]
    again += [f"--base={args.base}"] if args.base else []
    again += [f"--timeout={args.timeout}"] if timeout else []
    lines: list[str] = []
    errors: list[GitsemError] = []
    for entry in found:
        retry = text.command(*again, *([entry.branch] if len(found) > 1 else args.branches[:1]))
        if entry.active and args.no_wait:
            lines += [
                f"queued {entry.branch}: {place(session, entry)}",
                f"  for the result: {retry}",
            ]
        elif entry.active:
            message = f"timed out waiting for {entry.branch}: {place(session, entry)}"
            hint = Hint("it keeps its place; pick up the result with:", retry)
            errors.append(Refusal(message, [hint], reason="timeout"))
        else:
            client.acknowledge(session, entry)
            lines += land_request.annotations(entry) if args.annotate else []
            if entry.state in ("landed", "passed", "proposed"):
                lines += _success(session, entry)
            else:
                errors.append(refusal(session, entry, retry))
    return Reply(_data(found), lines, error=_together(errors))


def _drafts(session: Session, args: argparse.Namespace) -> list[Entry]:
    repo, kind = session.repo, "check"
    base = land_request.base_of(session, args.base) if args.base is not None else None
    if args.action != "check":
        kind = "propose" if land_request.by_pull_request(session) else "land"
    typed = [] if args.action in ("undo", "promote") else args.branches or [None]
    named = dict(client.identify(session, name, kind) for name in typed)
    target = None if base else repo.target
    if kind != "check" and (trunk := next(filter(repo.is_trunk, named), None)):
        if target and trunk != target.branch:
            raise UsageError(f"{trunk} is the staging branch", [Hint("", "git land --promote")])
        hint = Hint("see the branches:", "git branch")
        raise UsageError(f"{trunk} is the target itself; name the branch to land on it", [hint])
    settings = session.config_at(base, args.base) if base else session.config
    if base or repo.target.remote:  # then much has landed that this clone did not see
        from gitsem.lost_work import without_notes

        for tip in named.values():
            without_notes.require_history(
                repo, base or repo.target.tip, tip, settings.accord_protect
            )
    config.require_gate(settings)
    if kind == "propose":
        land_request.require_branches(named)
        land_request.fetch(session)
    (tidy if kind == "check" else connected)(session)
    if not named:
        from gitsem.landing import commands

        if args.action == "promote":
            return [commands.promotion(session)]
        return [commands.undoing(session, args.branches[0].removeprefix("refs/heads/"), kind)]
    drafts = [client.draft(session, branch, tip, kind, base) for branch, tip in named.items()]
    if any(d.worktree == session.me.id for d in drafts) and (dirty := repo.here.dirty_paths()):
        say([f"note: only commits land; not committed here: {text.listed(dirty)}"])
    return drafts


def _cancel(session: Session, typed: Sequence[str]) -> Reply:
    from gitsem.landing import commands

    known = {entry.branch for entry in queue.select(session.db, queue.ACTIVE)}
    names = [n if n in known else client.identify(session, n, "land")[0] for n in typed]
    names = names or [client.identify(session, None, "land")[0]]
    found = [entry for name in names for entry in commands.cancel(session, name)]
    lines = [f"took {entry.branch} out of the queue" for entry in found]
    if missed := [name for name in names if name not in {e.branch for e in found}]:
        message = f"{text.listed(missed)} is not in the queue, or has just landed"
        error = Refusal(message, [Hint("see its result:", "git land --log")], reason="not-queued")
        return Reply(_data(found), lines, error=error)
    return Reply(_data(found), lines)


def _serve(session: Session) -> Reply:
    from gitsem.landing import worker

    config.require_gate(session.config)
    if not identity.person_confirms("Run agents' code with your rights, outside their sandboxes?"):
        message = "only a person serves the queue: it runs agents' code outside their sandboxes"
        raise Refusal(
            message, [Hint("land your own branch with:", "git land")], reason="not-a-person"
        )
    say(["serving the queue; Ctrl-C stops"])
    worker.serve(
        session, lambda e: say([f"{e.branch}: {e.state} {e.result.reason or ''}".rstrip()])
    )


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
    for record in result.records[-1:]:
        remarks += [f"  warning: {words}" for words in record["gate"].get("warnings", [])]
    if entry.state == "proposed":
        return [f"proposed {entry.branch} at {commit}", *remarks]
    if entry.state != "landed":
        gated = all(record["gate"]["result"] == "pass" for record in result.records)
        return [
            f"{entry.branch} passed every check{' and the gate' * gated}, as {commit}",
            *remarks,
            *(f"  to review: {land_request.summary(item)}" for item in result.review),
        ]
    repo = session.repo
    onto = (repo.target if entry.kind == "promote" else repo.destination).name
    moved = result.commit != result.base
    opening = f"landed {entry.branch} on {onto} at {commit}" if moved else "nothing to land"
    owned = entry.worktree and result.commit != entry.source
    if owned and not client.bring_up_to_date(session, entry):
        remarks.append(f"  {entry.branch} was left as it is; to move it: git claim --catch-up")
    return [opening, *remarks]


def _queue(session: Session) -> Reply:
    db = tidy(session).db
    found = queue.bound_for_the_target(db) + queue.select(db, "state = 'held' ORDER BY id")
    return Reply(_data(found), queue_listing(found) or ["the queue is empty"])


def _log(session: Session) -> Reply:
    """Bounces are known to the sidecar alone; landings also to the notes, which outlive it."""
    finished = (
        "kind != 'check' AND state IN ('landed', 'proposed', 'bounced', 'failed') ORDER BY id DESC"
    )
    found = queue.select(tidy(session).db, f"{finished} LIMIT ?", _LOG_LENGTH)
    found = [e for e in found if e.state != "landed" or e.result.commit != e.result.base]
    results = [entry.as_json() | {"at": entry.created} for entry in found]
    if (target := session.repo.target_if_any) and len(found) < _LOG_LENGTH:
        known = {entry.result.commit for entry in found}
        fields = ("branch", "agent", "commit", "source", "intent", "at")
        results += [
            {name: getattr(x, name) for name in fields}
            | {"state": "landed", "reason": None, "cause": None, "paths": []}
            for x in landings.among(
                session.repo.git, "-2000", target.tip, session.repo.destination.tip
            )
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
