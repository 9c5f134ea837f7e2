"""git sem clean"""

from argparse import Namespace
from collections.abc import Sequence

from gitsem import identity, text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.cli.parser import Parser
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.history.standing import TargetHistory
from gitsem.store.locks import locked
from gitsem.store.session import Session
from gitsem.tasks import clean, names, removal, start, trash
from gitsem.tasks.clean import Kept, Reason, Removed, Task

_BEYOND_FORCE = (Reason.LOCKED, Reason.GONE, Reason.IN_USE, Reason.UNREADABLE)


def add_options(p: Parser) -> None:
    p.add_argument("names", nargs="*", metavar="NAME", help="default: every task")
    p.add_argument("--dry-run", action="store_true", help="say what would go, and change nothing")
    p.add_argument(
        "--force",
        action="store_true",
        help="save the named tasks' work under a ref, then remove them; people only",
    )


def run(args: Namespace) -> Reply:
    if args.force and not args.names:
        raise UsageError("--force needs the name of a task: git sem clean --force NAME")
    session = Session()
    housekeeping.before_command(session)
    with locked(session.db.folder, "clean"):
        removed = [] if args.dry_run else removal.finish_interrupted(session.repo)
        session.refresh()
        history = TargetHistory(session)
        left = [name for name in args.names if name not in removed]
        tasks = clean.tasks(session, history, left) if left or not args.names else []
        if args.force and tasks and not args.dry_run:
            _require_a_person(tasks)
        kept: dict[Task, Kept] = {}
        gone: dict[str, Removed] = {}
        for task in tasks:
            outcome = _clean(session, history, task, args)
            if isinstance(outcome, Kept):
                kept[task] = outcome
            else:
                removed.append(task.name)
                gone[task.name] = outcome
        if not args.dry_run:
            trash.empty_old(session.repo)
    if removed and not args.dry_run:
        removal.remove_if_empty(names.home_folder(session))

    lines = [f"saved {name}'s work as {ref}" for name, x in gone.items() for ref in x.refs]
    if removed:
        lines.append(f"{'would remove' if args.dry_run else 'removed'} {text.listed(removed, 100)}")
    lines += [line for name, x in gone.items() for line in _what_is_left(name, x, args.dry_run)]
    lines += [f"kept {task.name}: {why.words}" for task, why in kept.items()]
    data = {
        "removed": removed,
        "kept": [
            {"agent": x.name, "reason": why.reason, "text": why.words} for x, why in kept.items()
        ],
        "saved": [{"agent": name, "ref": ref} for name, x in gone.items() for ref in x.refs],
        "trash": [
            {"agent": name, "folder": x.trash, "paths": x.trashed}
            for name, x in gone.items()
            if x.trashed
        ],
    }
    error = _refusal(kept) if args.names and kept and not args.dry_run else None
    return Reply(data, lines or ["there is nothing to clean"], error=error, session=session)


def _what_is_left(name: str, left: Removed, dry_run: bool) -> list[str]:
    lines = []
    if left.trashed:
        verb, paths = "would move" if dry_run else "moved", text.listed(left.trashed, 20)
        lines.append(f"{verb} {name}'s {paths} to {text.shown(left.trash)}, for {trash.DAYS} days")
    if left.children:
        children = text.listed(left.children, 20)
        lines.append(f"built on {name}'s commits, which will not land with them: {children}")
    return lines


def _require_a_person(tasks: Sequence[Task]) -> None:
    listed = text.listed([task.name for task in tasks])
    if not identity.person_confirms(f"Save the work of {listed} under a ref, and remove it?"):
        hint = Hint(
            "tell the person you work for; they can see what is kept with:", "git sem report"
        )
        raise Refusal("only a person removes work with --force", [hint], reason="not-a-person")


def _clean(session: Session, history: TargetHistory, task: Task, args: Namespace) -> Kept | Removed:
    force = args.force
    with start.turn(session, task.name, wait=False) as is_free:
        if not is_free:
            return Kept(Reason.IN_USE, "it is being started")
        verdict = clean.judge(session, history, task, force=force)
        if verdict.kept:
            return verdict.kept
        if not args.names and not clean.is_known_task(session, history, task):
            command = text.command("git", "sem", "clean", task.name)
            return Kept(Reason.NOT_A_TASK, f"it is not known to be a task; to remove it: {command}")
        if args.dry_run:
            return clean.preview(session, verdict)
        try:
            return clean.remove(session, verdict, force=force)
        except Refusal as refusal:
            reason = Reason.TEARDOWN if refusal.reason == Reason.TEARDOWN else Reason.IN_USE
            return Kept(reason, refusal.message, refusal.hints)


def _refusal(kept: dict[Task, Kept]) -> Refusal:
    hints = [hint for why in kept.values() for hint in why.remedies]
    if forcible := [task.name for task, why in kept.items() if why.reason not in _BEYOND_FORCE]:
        force = text.command("git", "sem", "clean", "--force", *forcible)
        hints.append(Hint(f"a person can save its work under a ref and remove it: {force}"))
    return Refusal(
        f"not removed: {text.listed([task.name for task in kept])}", hints, reason="kept"
    )
