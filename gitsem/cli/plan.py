"""git plan"""

import argparse
import json
from collections.abc import Sequence

from gitsem import text
from gitsem.accord import edit_plan, overlap_notices, paperwork, records
from gitsem.accord.paperwork import Papers
from gitsem.accord.work import Survey, Work
from gitsem.app.housekeeping import tidy
from gitsem.app.reply import Reply
from gitsem.claims import aliases
from gitsem.claims.arguments import read_scopes
from gitsem.claims.scopes import Scope
from gitsem.cli.parser import Parser
from gitsem.errors import UsageError
from gitsem.history import work_start
from gitsem.store import landings
from gitsem.store.ledger import Record
from gitsem.store.session import Session

_EXAMPLES = """examples:
  git plan -m "add rate limits" --touches src/api/ --test tests/test_limits.py
  git plan --all                                 everybody's plans, and the direction
  git plan --agree bo -m "I keep your retry loop and wrap it"
  git plan --override bo -m "the default must be descending"
  git plan --review                              what waits for a person"""
_MESSAGES = {"note": "note", "agree": "agreement", "override": "override"}
_LISTS = {"touches": "touches", "depends": "depends", "tests": "test"}
_UNSIGNED = "nobody is shown this: it is not signed with a registered key. See `git sem enroll -h`"


def parser() -> Parser:
    p = Parser("git plan", description="Say what your work is for.", epilog=_EXAMPLES)
    p.add_argument("agent", nargs="?", metavar="AGENT", help="show this agent's plan")
    p.add_argument("-m", "--message", metavar="TEXT", help="the goal, or the text of a message")
    for option, metavar, words in (
        ("touches", "SCOPE", "what you will change"),
        ("depends", "SCOPE", "what you rely on"),
        ("test", "PATH", "an acceptance test: it stays pinned after you land"),
    ):
        p.add_argument(f"--{option}", metavar=metavar, nargs="+", action="extend", help=words)
    p.add_argument("--next", metavar="TEXT", help="your next steps")
    action = p.add_mutually_exclusive_group()
    action.add_argument("--all", action="store_true", help="show all plans")
    action.add_argument("--note", metavar="AGENT", help="leave that agent a note")
    action.add_argument("--agree", metavar="AGENT", help="record how your work and theirs fit")
    action.add_argument("--override", metavar="AGENT", help="declare that you replace their work")
    action.add_argument("--direction", action="store_true", help="set the shared direction")
    action.add_argument("--review", action="store_true", help="list what waits for a person")
    p.add_argument("--accept", metavar="ID|all", nargs="+", help="accept review items; people only")
    p.add_argument("--timeout", help="with --accept: how long to wait for held work to land")
    return p


def run(argv: Sequence[str]) -> Reply:
    args = parser().parse(argv)
    kind = next((option for option in _MESSAGES if getattr(args, option) is not None), None)
    plans = args.next is not None or any(getattr(args, option) for option in _LISTS.values())
    reviews, shows = args.review or args.accept, args.all or args.agent is not None
    speaks = kind or args.direction
    writes = plans or speaks or args.message is not None
    if sum(map(bool, (reviews, shows, writes))) > 1 or (plans and speaks):
        raise UsageError("write a plan, send a message, show or review: one at a time")
    if speaks and args.message is None:
        raise UsageError(f'--{kind or "direction"} needs its text: add -m "..."')
    words = (
        None if args.message is None else text.accept(args.message, "text" if speaks else "goal")
    )
    session = Session()
    if reviews:
        from gitsem.cli import review

        reply = review.run(session, args.accept, args.timeout)
    elif words and speaks:
        reply = _speak(session, kind, args, words)
    elif writes:
        reply = _write(session, args, words)
    else:
        reply = _show(tidy(session), args)
    return reply._replace(session=session)


def _speak(session: Session, option: str | None, args: argparse.Namespace, words: str) -> Reply:
    if option is None:
        record, shown = edit_plan.direction(tidy(session), words)
        return Reply({"direction": words}, ["the direction is set"], [_UNSIGNED] * (not shown))
    kind, to = _MESSAGES[option], _recipient(session, getattr(args, option))
    record, shown = edit_plan.message(tidy(session), kind, to, words)
    line = f"recorded your {kind} for {to}"
    if kind == "override":
        line += "; it covers what they have landed so far, and a person will review it"
    return Reply({kind: _message_json(record)}, [line], [_UNSIGNED] * (not shown))


def _recipient(session: Session, typed: str) -> str:
    """One in another clone may be new. Otherwise a bad name must find nothing written."""
    return edit_plan.recipient(tidy(session) if session.repo.shared else session, typed)


def _write(session: Session, args: argparse.Namespace, goal: str | None) -> Reply:
    lists = {}
    for name, option in _LISTS.items():
        scopes = read_scopes(session.repo, getattr(args, option) or [])
        if name != "tests":  # a test is run by the name that it was given
            scopes = aliases.with_targets(session.repo, scopes)
        lists[name] = [scope.text for scope in scopes]
    lists["tests"] = list(dict.fromkeys(Scope(named).path for named in lists["tests"]))
    next_ = args.next and text.accept(args.next, "text of --next")
    _ = session.config  # a broken file is refused before anything is written
    record, shown = edit_plan.plan(tidy(session), goal, lists, next_)
    mine = Work(session.agent, session.repo.here.branch, (), Papers(record))
    remarks = [_UNSIGNED] * (not shown)
    if session.repo.target_if_any and not args.json:
        seen = overlap_notices.survey(session)
        others = overlap_notices.others_work(session, seen, work_start.noted(session))
        mine = seen.work(session.agent, mine.branch, session.repo.here.head) if shown else mine
        remarks += overlap_notices.tell_overlaps(
            session, mine, overlap_notices.overlaps(session, mine, others)
        )
    return Reply({"plans": [_json(mine)]}, [f"recorded {mine.agent}'s plan"], remarks)


def _show(session: Session, args: argparse.Namespace) -> Reply:
    repo = session.repo
    named = session.agent if args.agent is None else edit_plan.recipient(session, args.agent)
    names = [named]
    if args.all:
        names = list(dict.fromkeys([*(m.agent for m in session.everyone), *records.writers(repo)]))
    seen = overlap_notices.survey(session)
    seen.records |= records.read(repo, records.writers(repo))
    shown = [_work_of(session, seen, name) for name in names]
    if args.agent is not None and not shown[0].paperwork.plan:
        shown = _last_landed(session, named) or shown
    shown = [work for work in shown if work.paperwork.plan or work.paperwork.messages]
    direction = _direction(session, seen)
    lines = [f"direction: {text.quoted(direction, 1500)}"] if direction else []
    lines += [line for work in shown for line in _describe(work)]
    if not shown:
        lines.append("nobody has an open plan" if args.all else f"{named} has no open plan")
    return Reply({"plans": [_json(work) for work in shown], "direction": direction or None}, lines)


def _work_of(session: Session, seen: Survey, agent: str) -> Work:
    member = session.me if agent == session.agent else None
    member = member or next((m for m in session.everyone if m.agent == agent), None)
    branch, tip = (member.worktree.branch, member.worktree.head) if member else (None, None)
    return seen.work(agent, branch, tip)


def _last_landed(session: Session, agent: str) -> list[Work]:
    theirs = [
        x
        for x in landings.mentioning(session.repo.git, json.dumps(agent))
        if x.agent == agent and x.plan
    ]
    return [
        Work(agent, x.branch, (), Papers(x.plan, x.agreements), landed=True) for x in theirs[:1]
    ]


def _direction(session: Session, seen: Survey) -> str:
    """The target's file, then the latest that anybody set."""
    [file] = session.repo.git.blobs([f"{session.repo.front}:{paperwork.DIRECTION}"])
    stated = [
        record
        for agent, found in seen.records.items()
        for record in found
        if record["kind"] == "direction" and (seen.trust is None or seen.trust.wrote(agent, record))
    ]
    latest = [max(stated, key=lambda record: record["at"])["text"]] if stated else []
    written = (file or b"")[: text.MAX_TEXT].decode("utf-8-sig", "replace")
    return text.clean(" ".join([written, *latest]))


def _message_json(message: Record) -> dict[str, object]:
    return {"id": message["id"], "to": message["to"], "text": text.clean(message["text"])}


def _json(work: Work) -> dict[str, object]:
    plan = work.paperwork.plan or {}
    return {
        "agent": work.agent,
        "branch": work.branch,
        "landed": work.landed,
        "goal": text.clean(work.paperwork.goal) or None,
        **{name: plan.get(name, []) for name in _LISTS},
        "next": text.clean(plan.get("next", "")) or None,
        **{
            f"{kind}s": [_message_json(m) for m in work.paperwork.messages if m["kind"] == kind]
            for kind in paperwork.MESSAGES
        },
    }


def _describe(work: Work) -> list[str]:
    plan = work.paperwork.plan or {}
    where = "landed" if work.landed else work.branch or "no branch"
    lines = [
        f"{work.agent} ({where}): {text.quoted(work.paperwork.goal, 400) if plan else 'no plan'}"
    ]
    lines += [f"  {name}: {text.listed(plan[name], 12)}" for name in _LISTS if plan.get(name)]
    lines += [f"  next: {text.quoted(plan['next'], 400)}"] if plan.get("next") else []
    return lines + [
        f"  {m['kind']} for {text.clean(m['to'])[:60]}: {text.quoted(m['text'], 400)}"
        for m in work.paperwork.messages[-20:]
    ]
