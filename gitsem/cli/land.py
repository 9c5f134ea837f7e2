"""git land: queue branches, wait for their results, and manage the queue."""

import argparse
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from enum import StrEnum

from gitsem import config, identity, text
from gitsem.app import housekeeping
from gitsem.app.landing_report import Progress, place, refusal
from gitsem.app.reply import Reply, say
from gitsem.cli import land_listings, land_pull_request
from gitsem.cli.parser import Parser
from gitsem.errors import GitsemError, Hint, Refusal, UsageError, together
from gitsem.git.run import Oid
from gitsem.landing import client, codec, head_start, own_rules, queue
from gitsem.landing.model import Kind, Outcome, Request, State
from gitsem.store.landing_note import GateStatus
from gitsem.store.locks import locked
from gitsem.store.session import Session

_EXAMPLES = """examples:
  git land                    test this branch on top of the target, and move the target
  git land --timeout 90s      stop waiting after 90s; run it again to pick up the result
  git land --check            every check and the gate, moving nothing
  git land --queue            what is waiting
  git land --undo agent/bo    land a revert of that branch's last landing
  git land --retry            queue again what bounced off a red target
  git land --sync             take in what colleagues have pushed
  git land --publish --pr     give them all that has landed, as one pull request"""


class Action(StrEnum):
    """What `git land` can be asked to do in place of landing. Each is a flag."""

    CHECK = "check"
    QUEUE = "queue"
    LOG = "log"
    CANCEL = "cancel"
    UNDO = "undo"
    PROMOTE = "promote"
    SERVE = "serve"
    RETRY = "retry"
    SYNC = "sync"
    PUBLISH = "publish"


def parser() -> Parser:
    p = Parser("git land", description="Land branches through the test gate.", epilog=_EXAMPLES)
    p.add_argument("branches", nargs="*", metavar="BRANCH", help="default: the current branch")
    waiting = p.add_mutually_exclusive_group()
    waiting.add_argument("--no-wait", action="store_true", help="queue it and return")
    waiting.add_argument("--timeout", help="stop waiting after this long, and keep the place")
    p.add_actions(
        (Action.CHECK, "run everything, move nothing"),
        (Action.QUEUE, "list what is waiting"),
        (Action.LOG, "list the latest results"),
        (Action.CANCEL, "take the branch out of the queue"),
        (Action.UNDO, "revert a branch's last landing, or a commit's, through the gate"),
        (Action.RETRY, "queue again each branch that bounced through no fault of its own"),
        (Action.PROMOTE, "gate the staging branch against the target, and move the target"),
        (Action.SYNC, "fetch, and take the upstream into the target"),
        (Action.PUBLISH, "sync, then push the target to its upstream; people only"),
        (Action.SERVE, "be the worker, also for sandboxed agents, until Ctrl-C; people only"),
    )
    p.add_argument(
        "--pr", action="store_true", help="with --publish: open one pull request instead"
    )
    p.add_argument("--first", action="store_true", help="go to the front of the queue; people only")
    p.add_argument(
        "--new-gate",
        action="store_true",
        help="while the target is red, judge the branch by its own [gate]; people only",
    )
    p.add_argument("--base", metavar="REF", help="with --check: judge against this commit")
    p.add_argument(
        "--annotate", action="store_true", help="with --check: mark the lines, in GitHub Actions"
    )
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    action = args.action
    _require_sense(args)
    session = Session()
    if action is Action.QUEUE:
        reply = land_listings.show_queue(session)
    elif action is Action.LOG:
        reply = land_listings.show_log(session)
    elif action is Action.SERVE:
        reply = _serve(session)
    elif action is Action.CANCEL:
        reply = _cancel(session, args.branches)
    elif action in (Action.SYNC, Action.PUBLISH):
        reply = _with_upstream(session, args)
    else:
        reply = _land(session, args)
    return reply._replace(session=session)


def _with_upstream(session: Session, args: argparse.Namespace) -> Reply:
    from gitsem.cli import land_upstream

    if args.action is Action.PUBLISH:
        return land_upstream.run_publish(session, as_pull_request=args.pr)
    timeout = None if args.timeout is None else text.parse_duration(args.timeout)
    return land_upstream.run_sync(session, timeout, waits=not args.no_wait)


def _require_sense(args: argparse.Namespace) -> None:
    """Refuse options that do not go together."""
    action = args.action
    if (args.base is not None or args.annotate) and action is not Action.CHECK:
        raise UsageError(f"--{'annotate' if args.annotate else 'base'} needs --check")
    if action not in (None, Action.CHECK, Action.CANCEL, Action.UNDO) and args.branches:
        raise UsageError(f"--{action} takes no branch")
    if action in (Action.QUEUE, Action.LOG, Action.CANCEL, Action.SERVE) and (
        args.no_wait or args.timeout
    ):
        raise UsageError(f"--{action} does not wait")
    if action is Action.PUBLISH and (args.no_wait or args.timeout):
        raise UsageError("--publish always waits")
    if args.pr and action is not Action.PUBLISH:
        raise UsageError("--pr needs --publish")
    if action is Action.UNDO and len(args.branches) != 1:
        raise UsageError("name one branch or commit: git land --undo BRANCH")
    if args.first and action not in (None, Action.UNDO):
        raise UsageError(f"--first does not go with --{action}")
    if args.new_gate and (action or len(args.branches) > 1):
        raise UsageError("--new-gate is for landing one branch: git land --new-gate BRANCH")


def _data(found: Sequence[Request]) -> dict[str, object]:
    return {"landings": [codec.as_json(request) for request in found]}


def _land(session: Session, args: argparse.Namespace) -> Reply:
    timeout = None if args.timeout is None else text.parse_duration(args.timeout)
    state_dir = session.repo.state_dir
    with ExitStack() as arriving:
        arriving.enter_context(head_start.arriving)
        if os.path.isdir(state_dir):  # bad input must not create it
            arriving.enter_context(locked(state_dir, head_start.ARRIVING_LOCK, shared=True))
        found = [client.enqueue(session, request) for request in _drafts(session, args)]
    if args.action in (None, Action.CHECK):
        _mention_uncommitted_work(session, found)  # while the worker is at it
    if args.action is Action.RETRY and not found:
        return Reply(_data([]), ["no branch waits for another try"])
    if not args.no_wait:
        found = client.follow(session, found, timeout, Progress(session))

    lines: list[str] = []
    errors: list[GitsemError] = []
    for request in found:
        is_one_of_many = len(found) > 1 or args.action is Action.RETRY
        retry = _same_command(args, [request.branch] if is_one_of_many else args.branches[:1])
        if request.is_active and args.no_wait:
            lines.append(f"queued {request.branch}: {place(session, request)}")
            lines.append(f"  for the result: {retry}")
        elif request.is_active:
            message = f"timed out waiting for {request.branch}: {place(session, request)}"
            hint = Hint("it keeps its place; pick up the result with:", retry)
            errors.append(Refusal(message, [hint], reason="timeout"))
        else:
            client.acknowledge(session, request)
            if args.annotate:
                lines += land_pull_request.annotations(request)
            if request.state in (State.LANDED, State.PASSED, State.PROPOSED):
                lines += _success(session, request)
            else:
                errors.append(refusal(session, request, retry))
    return Reply(_data(found), lines, error=together(errors))


def _same_command(args: argparse.Namespace, branches: Sequence[str]) -> str:
    """The caller's command again, for these branches."""
    words = ["git", "land"]
    if args.action not in (None, Action.RETRY):
        words.append(f"--{args.action}")
    if args.new_gate:
        words.append("--new-gate")
    if args.base:
        words.append(f"--base={args.base}")
    if args.timeout:
        words.append(f"--timeout={args.timeout}")
    return text.command(*words, *branches)


def _drafts(session: Session, args: argparse.Namespace) -> list[Request]:
    """The requests that the arguments ask for. Bad input is refused before anything is written."""
    base = land_pull_request.base_of(session, args.base) if args.base is not None else None
    kind = _kind(session, args)
    tips: dict[str, Oid] = {}
    if args.action not in (Action.UNDO, Action.PROMOTE, Action.RETRY):
        typed = args.branches or [None]
        tips = dict(client.identify(session, x, keep_name=kind is Kind.CHECK) for x in typed)
    if kind is not Kind.CHECK:
        _require_no_trunk(session, tips)
    _require_ready(session, tips, base, args.base)
    _confirm_a_persons_wishes(session, args, tips)
    if kind is Kind.PROPOSE:
        land_pull_request.require_branches(tips)
        land_pull_request.fetch(session)
    housekeeping.before_command(session, must_be_current=kind is not Kind.CHECK)

    if not tips:
        from gitsem.landing import commands

        if args.action is Action.PROMOTE:
            return [commands.promotion(session)]
        if args.action is Action.RETRY:
            return commands.retries(session, kind)
        return [_undoing(session, args.branches[0])._replace(goes_first=args.first)]
    drafts = (client.draft(session, branch, tip, kind, base) for branch, tip in tips.items())
    drafts = (x._replace(goes_first=args.first, new_gate=args.new_gate) for x in drafts)
    return [own_rules.vouched_for(session, draft) for draft in drafts]


def _mention_uncommitted_work(session: Session, requests: Sequence[Request]) -> None:
    is_own_branch = any(request.worktree == session.me.id for request in requests)
    if is_own_branch and (dirty := session.repo.here.dirty_paths()):
        say([f"note: only commits land; not committed here: {text.listed(dirty)}"])


def _confirm_a_persons_wishes(
    session: Session, args: argparse.Namespace, tips: Mapping[str, Oid]
) -> None:
    """Refuse --first and --new-gate, unless a person confirms them."""
    if args.new_gate:
        from gitsem.landing import new_gate

        [(branch, tip)] = tips.items()
        command = new_gate.settings_for(session.repo.git, session.config, branch, tip).gate_run
        question = f"Judge {branch} by its own gate, {text.quoted(command)}?"
        _require_a_person(args, "--new-gate", question)
    elif args.first:
        _require_a_person(args, "--first", "Go ahead of everybody in the queue?")


def _require_a_person(args: argparse.Namespace, flag: str, question: str) -> None:
    if not identity.person_confirms(question):
        usual = ["git", "land", *(["--undo"] if args.action else []), *args.branches]
        hint = Hint("ask the person you work for, or land in the usual way:", text.command(*usual))
        raise Refusal(f"only a person uses {flag}", [hint], reason="not-a-person")


def _undoing(session: Session, typed: str) -> Request:
    from gitsem.landing import undo

    landing = undo.find(session.repo, typed)
    question = f"Undo {landing.branch} as your own decision, with no review afterwards?"
    return undo.request_for(session, landing, by_person=identity.person_confirms(question))


def _kind(session: Session, args: argparse.Namespace) -> Kind:
    if args.action is Action.CHECK:
        return Kind.CHECK
    return Kind.PROPOSE if land_pull_request.by_pull_request(session) else Kind.LAND


def _require_no_trunk(session: Session, branches: Iterable[str]) -> None:
    target = session.repo.target
    for branch in filter(session.repo.is_trunk, branches):
        if branch != target.branch:
            raise UsageError(f"{branch} is the staging branch", [Hint("", "git land --promote")])
        hint = Hint("see the branches:", "git branch")
        raise UsageError(f"{branch} is the target itself; name the branch to land on it", [hint])


def _require_ready(
    session: Session, tips: Mapping[str, Oid], base: Oid | None, base_name: str
) -> None:
    """Refuse unless there is a gate, and as much history as the checks read."""
    repo = session.repo
    settings = session.config_at(base, base_name) if base else session.config
    if base or repo.target.remote:  # then much has landed that this clone did not see
        from gitsem.lost_work import without_notes

        for tip in tips.values():
            against = base or repo.target.tip
            without_notes.require_history(repo, against, tip, settings.accord_protect)
    config.require_gate(settings)


def _cancel(session: Session, typed: Sequence[str]) -> Reply:
    from gitsem.landing import commands

    session.record_worktrees()
    held = queue.in_state(session.db, State.HELD)
    queued = {request.branch for request in (*queue.active(session.db), *held)}
    names = [name if name in queued else client.identify(session, name)[0] for name in typed]
    names = names or [client.identify(session, None)[0]]
    found = [request for name in names for request in commands.cancel(session, name)]
    lines = [f"took {request.branch} out of the queue" for request in found]
    cancelled = {request.branch for request in found}
    if missed := [name for name in names if name not in cancelled]:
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
    session.record_worktrees()
    say(["serving the queue; Ctrl-C stops"])
    worker.serve(session, _say_outcome)


def _say_outcome(outcome: Outcome) -> None:
    say([f"{outcome.request.branch}: {outcome.state} {outcome.result.reason or ''}".rstrip()])


def _catch_up(session: Session, request: Request) -> str:
    """The command for the branch's worktree, which need not be the caller's."""
    owner = session.member(request.worktree)
    if owner and owner.worktree.git_dir != session.repo.git_dir:
        return text.command("git", "-C", owner.worktree.path, "claim", "--catch-up")
    return "git claim --catch-up"


def _success(session: Session, request: Request) -> list[str]:
    repo, result, branch = session.repo, request.result, request.branch
    commit = (result.commit or "")[:12]
    remarks = [f"  {line}" for line in result.remarks]
    if request.state is State.PROPOSED:
        if result.settled and not client.bring_up_to_date(session, request):
            remarks.append(f"  the host has the settled commits, and {branch} was left as it is")
        return [f"proposed {branch} at {commit}", *remarks]
    if request.state is State.PASSED:
        was_gated = all(x.gate and x.gate.status == GateStatus.PASSED for x in result.landings)
        what = "every check and the gate" if was_gated else "every check"
        to_review = [f"  to review: {land_pull_request.summary(item)}" for item in result.review]
        return [f"{branch} passed {what}, as {commit}", *remarks, *to_review]

    is_behind = request.worktree and result.commit != request.source
    if is_behind and not client.bring_up_to_date(session, request):
        remarks.append(f"  {branch} was left as it is; to move it: {_catch_up(session, request)}")
    if result.commit == result.base:
        return ["nothing to land", *remarks]
    onto = repo.target if request.mode.skips_staging else repo.destination
    return [f"landed {branch} on {onto.name} at {commit}", *remarks]
