"""git claim: take, check, extend and release leases."""

import argparse
import time
from collections.abc import Callable, Sequence
from enum import StrEnum

from gitsem import config, identity, text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply, say, table
from gitsem.claims import aliases, grant, holding, leases
from gitsem.claims.arguments import claim_command, read_scopes
from gitsem.claims.grant import Answer, Request
from gitsem.claims.leases import Lease, Mode, Origin
from gitsem.claims.scopes import Scope
from gitsem.cli.parser import Parser
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.history import work_start
from gitsem.store.session import Session

_EXAMPLES = """examples:
  git claim src/api/ -m "add rate limits"     take a lease, and say why
  git claim api.py::Api.get -m "cache it"     one symbol; others may write the rest
  git claim 'docs/**/*.md' -m "fix links" --mode shared --ttl 2h
  git claim                                   list all live claims
  git claim --check src/api/auth.py           may I write there?
  git claim --release                         give up all of mine"""


class Action(StrEnum):
    """What `git claim` is asked to do. All but CLAIM are flags."""

    CLAIM = "claim"  # with no scopes: list the claims
    CHECK = "check"
    EXTEND = "extend"
    RELEASE = "release"
    CATCH_UP = "catch-up"


# The options that each action takes, beyond scopes.
_OPTIONS = {
    Action.CLAIM: ("intent", "ttl", "mode", "steal", "wait", "timeout"),
    Action.CHECK: (),
    Action.EXTEND: ("ttl",),
    Action.RELEASE: ("intent",),
    Action.CATCH_UP: (),
}


def parser() -> Parser:
    p = Parser("git claim", description="Lease files before you write them.", epilog=_EXAMPLES)
    p.add_argument(
        "scopes", nargs="*", metavar="SCOPE", help="a file, a directory, a glob or FILE::Symbol"
    )
    p.add_argument("-m", "-i", "--intent", help="what you are about to do; others will read it")
    p.add_argument("--ttl", help="how long the lease outlasts your last activity (default 30m)")
    p.add_argument("--mode", choices=config.MODES, type=str.lower, help="default: exclusive")
    how = p.add_mutually_exclusive_group()
    how.add_argument("--steal", action="store_true", help="take it from its holder; people only")
    how.add_argument(
        "--wait", action="store_true", help="stand in line, then catch up with its holder"
    )
    p.add_argument("--timeout", help="stop waiting after this long, and keep the place in line")
    p.add_actions(
        (Action.CHECK, "exit 3 if another agent's claim blocks writing there"),
        (Action.EXTEND, "renew these claims, or all of yours"),
        (Action.RELEASE, "give up these claims, or all of yours"),
        (Action.CATCH_UP, "bring this worktree onto the target, or onto the named agent's commits"),
    )
    p.add_argument(
        "--resolve",
        action="store_true",
        help="with --catch-up: stop inside the merge, with only the true conflicts marked",
    )
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    action = args.action or Action.CLAIM
    _require_consistent(action, args)
    ttl = None if args.ttl is None else text.parse_duration(args.ttl)
    session = Session()
    if action is Action.CATCH_UP:
        from gitsem.cli import catch_up

        reply = catch_up.on_demand(session, args.scopes, resolve=args.resolve)
        return reply._replace(session=session)
    scopes = aliases.with_targets(session.repo, read_scopes(session.repo, args.scopes))
    notes = Reply()
    if action in (Action.CLAIM, Action.CHECK) and any("::" in word for word in args.scopes):
        scopes, notes = _with_symbols(session, scopes, args.scopes)

    if action is Action.CLAIM and scopes:
        scopes += aliases.tracked_names(session.repo, scopes)
        reply = _claim(session, scopes, ttl, args)
    else:
        housekeeping.before_command(session, must_be_current=action is Action.EXTEND)
        if action is Action.CLAIM:
            reply = _list(session)
        elif action is Action.CHECK:
            reply = _check(session, scopes)
        else:
            reply = _extend_or_release(session, action, scopes, ttl)
    data, remarks = {**reply.data, **notes.data}, [*notes.remarks, *reply.remarks]
    return reply._replace(data=data, remarks=remarks, session=session)


def _require_consistent(action: Action, args: argparse.Namespace) -> None:
    if args.resolve and action is not Action.CATCH_UP:
        raise UsageError("--resolve needs --catch-up")
    given = [name for name in _OPTIONS[Action.CLAIM] if getattr(args, name) not in (None, False)]
    for option in given:
        if option not in _OPTIONS[action]:
            raise UsageError(f"--{option} does not go with --{action}")
    if given and action is Action.CLAIM and not args.scopes:
        raise UsageError("name what to claim: git claim SCOPE... -m INTENT")
    if args.timeout is not None and not args.wait:
        raise UsageError("--timeout needs --wait")
    if action is Action.CHECK and not args.scopes:
        raise UsageError("name what to check: git claim --check PATH...")


def _with_symbols(
    session: Session, scopes: list[Scope], typed: Sequence[str]
) -> tuple[list[Scope], Reply]:
    from gitsem.claims import naming

    checked = naming.check(session.repo, scopes)
    for scope in read_scopes(session.repo, [word for word in typed if word.partition("::")[2]]):
        if "::" not in scope.text:
            why = "its language has no outlines" if scope.is_file else "it is not one file"
            checked.whole[scope.text] = why
    near = {scope.text: [x.text for x in found] for scope, found in checked.absent.items() if found}
    data = {"whole": checked.whole, "suggestions": near}
    return checked.scopes, Reply(data, remarks=naming.remarks(checked))


def _data(found: Sequence[Lease]) -> dict[str, object]:
    return {"claims": [lease.as_json() for lease in found]}


def listing(found: Sequence[Lease], indent: str = "") -> list[str]:
    """An intent is shown once, on the first of the rows that share it."""
    now, rows, last = time.time(), [], None
    for x in sorted(found, key=lambda lease: (lease.agent, lease.intent)):
        said = "" if last == (x.agent, x.intent) else text.quoted(x.intent, 100)
        left = f"{text.duration(x.expires - now)} left"
        rows.append((text.shown(x.scope.text), x.agent, x.mode, left, said))
        last = (x.agent, x.intent)
    return table(rows, indent)


def _list(session: Session) -> Reply:
    found = leases.live(session.db)
    return Reply(_data(found), listing(found) or ["no live claims"])


def _claim(
    session: Session, scopes: list[Scope], ttl: float | None, args: argparse.Namespace
) -> Reply:
    if args.intent is None:
        raise UsageError('a claim needs an intent: add -m "what you are about to do"')
    intent = text.accept(args.intent, "intent")
    request = Request(scopes, intent, mode=Mode(args.mode or Mode.EXCLUSIVE), ttl=ttl)
    timeout = None if args.timeout is None else text.parse_duration(args.timeout)
    session.require_valid_config()  # a broken file is refused before anything is written
    attempt: Callable[..., Answer] = grant.claim
    housekeeping.before_command(session, must_be_current=True)
    if session.repo.shared:
        from gitsem.remote import claims

        attempt = claims.claim

    def tell(first: Answer) -> None:
        say(_blocked("waiting:", first))

    if args.wait:
        answer = grant.wait(
            session, request, timeout, tell, lambda: housekeeping.before_command(session), attempt
        )
        session.refresh()  # the holder may have landed meanwhile
    else:
        answer = attempt(session, request)
    if args.steal and not answer.granted:
        if not identity.switched_on("GITSEM_HUMAN"):
            say(_blocked("in the way:", answer))
        if identity.person_confirms("Take it from them?"):
            answer = attempt(session, request, steal=answer.in_the_way)
    if not answer.granted:
        return Reply(_data(answer.in_the_way), error=_refusal(session, request, answer, args))
    return _granted(session, answer, catch_up_now=args.wait)


def _granted(session: Session, answer: Answer, *, catch_up_now: bool) -> Reply:
    """Report a grant, and take in or point out the work of those who held it last."""
    first = answer.granted[0]
    lines = [f"{first.agent} claimed {leases.scopes_of(answer.granted)} ({first.terms()})"]
    if classes := [x for x in answer.granted if x.origin is Origin.HOT]:
        lines.append(f"  this takes in a whole hot class: {leases.scopes_of(classes)}")
    lines += [f"  taken from {name}" for name in dict.fromkeys(x.agent for x in answer.in_the_way)]
    nearby = {"nearby": [lease.as_json() for lease in answer.nearby]}
    reply = Reply(_data(answer.granted) | nearby, lines, leases.describe(answer.nearby))
    work_start.sight(session)
    held = [x.scope for x in answer.granted if x.mode is not Mode.INTENT]
    if before := leases.last_held(session.db, held, session.agent, session.repo.ignore_case):
        from gitsem.cli import catch_up

        return catch_up.after_grant(session, reply, answer.granted, before, act=catch_up_now)
    return reply


def _blocked(opening: str, answer: Answer) -> list[str]:
    lines = leases.describe(answer.in_the_way)
    for waiter in answer.ahead[:3]:
        scopes = text.listed([scope.text for scope in waiter.scopes])
        lines.append(f"{waiter.agent} is ahead of you for {scopes}: {text.quoted(waiter.intent)}")
    return [f"{opening} {lines[0]}", *lines[1:]]


def _refusal(
    session: Session, request: Request, answer: Answer, args: argparse.Namespace
) -> Refusal:
    prefix = session.repo.prefix
    options = ["-m", request.intent]
    for option in ("mode", "ttl", "timeout"):
        if value := getattr(args, option):
            options += [f"--{option}", value]
    again = claim_command(request.scopes, prefix, *options, "--wait")
    lines = _blocked("claim refused:", answer)
    if answer.circle:
        lines.append("waiting would never end: " + " waits for ".join(answer.circle))
        hints = [
            Hint("commit what you have and give up your claims:", "git claim --release"),
            Hint("then wait your turn:", again),
        ]
        return Refusal("\n".join(lines), hints, reason="deadlock" if args.wait else "held")
    if answer.left:
        hints = [Hint("to stand in line again:", again)]
        return Refusal("stopped waiting: you have left the line", hints, reason="held")
    if args.wait:
        hints = [Hint("your place in line is kept; wait on with:", again)]
        return Refusal("\n".join(_blocked("timed out:", answer)), hints, reason="timeout")
    if args.steal:
        lines.append("only a person may steal from a live holder, by confirming at a terminal")
    hints = [
        Hint("wait for it and take over their result:", again),
        Hint("or work elsewhere first. Do not drop your task."),
    ]
    return Refusal("\n".join(lines), hints, reason="held")


def _check(session: Session, scopes: list[Scope]) -> Reply:
    from gitsem.claims import write_policy

    found = write_policy.obstacles(session, scopes)
    remarks = leases.describe(found.nearby) + [
        f"{text.listed([s.text for s in hot])} is in the hot class {text.shown(name)}: "
        "claim it before you write"
        for name, hot in found.unclaimed_hot.items()
    ]
    data = _data(list(found.held)) | {"nearby": [lease.as_json() for lease in found.nearby]}
    if not found.held:
        return Reply(data, ["no other agent's claim blocks writing there"], remarks)
    why = "to ask about a part of it, name that as FILE::Symbol"
    refusal = write_policy.held_refusal(session, "cannot write:", found.held, why)
    return Reply(data, remarks=remarks, error=refusal)


def _extend_or_release(
    session: Session, action: Action, scopes: list[Scope], ttl: float | None
) -> Reply:
    mine = {lease.scope for lease in leases.live(session.db, session.agent)}
    scopes = [*scopes, *(x for x in aliases.tracked_names(session.repo, scopes) if x in mine)]
    if action is Action.EXTEND:
        done, misses = holding.extend(session, scopes, ttl)
        lines = [f"extended {leases.scopes_of(done)} ({done[0].terms()})"] if done else []
    else:
        done, misses = holding.release(session, scopes)
        lines = [f"released {leases.scopes_of(done)}"] if done else []
    whys = [miss.why for miss in misses[:20]]
    hints = [miss.hint for miss in misses[:20] if miss.hint]
    # Releasing what one does not hold leaves things as they were asked to be.
    if misses and (action is Action.EXTEND or hints):
        hints = hints or [Hint("see who holds what:", "git claim")]
        message = f"cannot {action}: " + "\n".join(whys)
        return Reply(_data(done), lines, error=Refusal(message, hints, reason="not-held"))
    if done:
        return Reply(_data(done), lines, remarks=whys)
    message = "nothing released: " + "; ".join(whys)
    return Reply(_data(done) | {"message": message}, [message])
