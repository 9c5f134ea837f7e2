"""The morning's page: each task in one of five lists."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import takewhile
from typing import NamedTuple

from gitsem import text
from gitsem.accord import bypass, parking
from gitsem.accord.review import ReviewItem, ReviewKind
from gitsem.app import abandoned, decisions, landing_report
from gitsem.git import readable_diff
from gitsem.git.readable_diff import FileSize
from gitsem.history import upstream
from gitsem.history.standing import Stage, TargetHistory
from gitsem.landing import queue
from gitsem.landing.model import SYNC_AGENT, Cause, Reason, Request, State
from gitsem.landing.pull_request import mergeable
from gitsem.radar import parallel
from gitsem.store import attempts
from gitsem.store.intents import intent_of
from gitsem.store.landing_note import UNDO_PREFIX, Landing, Via
from gitsem.store.session import Session
from gitsem.tasks import activity, backlog, checkout, names, presence, progress
from gitsem.tasks.activity import Activity
from gitsem.tasks.readiness import Readiness, in_words
from gitsem.tasks.without_landing import answer_command

_MOST_REASONS = 3
_USUAL_SECONDS = 12 * 3600


class Entry(NamedTuple):
    agent: str
    goal: str
    text: str
    next: Sequence[str] = ()
    landing: Landing | None = None
    files: Sequence[FileSize] = ()  # of that landing
    item: ReviewItem | None = None

    def as_json(self) -> dict[str, object]:
        return {"agent": self.agent, "goal": self.goal, "text": self.text, "next": self.next}

    def size_as_json(self) -> dict[str, object]:
        """What a row under `landed` adds. A task that needed no commit has no range."""
        landing = self.landing
        return {
            "range": f"{landing.base}..{landing.commit}" if landing else None,
            "files": len(self.files),
            "added": sum(file.added for file in self.files),
            "removed": sum(file.removed for file in self.files),
            "adapted": [file.to_json() for file in landing.adapted] if landing else [],
        }


class Report(NamedTuple):
    landed: list[Entry]
    decide: list[Entry]
    stuck: list[Entry]
    working: list[Entry]
    waiting: list[Entry]
    every_landing: list[Entry]  # also those under review, and those of unfinished tasks

    @property
    def lists(self) -> dict[str, list[Entry]]:
        """Each task is in one."""
        return {name: getattr(self, name) for name in self._fields[:-1]}


def default_seconds(session: Session) -> float:
    """Twelve hours, or back to the oldest landing that has not been published."""
    git, link = session.repo.git, upstream.outward(session.repo)
    waiting = []
    if link:
        link = link._replace(ours=session.repo.destination)
        waiting = upstream.unpublished(git, link, upstream.outgoing(git, link))
    return max([_USUAL_SECONDS, *(time.time() - x.at + 60 for x in waiting if x.is_noted)])


def since(session: Session, moment: float) -> Report:
    """A task goes in the first list that fits: decide, stuck, working, landed."""
    bypass.scan(session)
    history = activity.history_for(session, moment)
    items = [x for x in decisions.waiting(session) if x.kind != ReviewKind.ABANDONED]
    report = Report([], [_to_decide(x) for x in items], [], [], _waiting(session), [])
    to_decide = {item.agent for item in items}

    unfinished = _Unfinished(session)
    for seen in activity.of_everyone(session, history):
        if seen.member.agent not in to_decide and not seen.member.ignored:
            unfinished.place(seen, report)
    report.stuck.extend(x for x in unfinished.without_worktree() if x.agent not in to_decide)

    for entries in (report.decide, report.stuck, report.working, report.waiting):
        entries[:] = [_with_last_try(session, entry) for entry in entries]

    under_review = {item.commit for item in items}
    ours = [
        landing
        for landing in reversed(history.landings)
        if landing.at >= moment and landing.via is not Via.UPSTREAM and landing.agent != SYNC_AGENT
    ]
    spans = [(landing.base, landing.commit) for landing in ours]
    sizes = parallel.in_batches(partial(readable_diff.sizes, session.repo.git), spans)
    for landing, files in zip(ours, sizes, strict=True):
        report.every_landing.append(_landed(history, landing, files))
        if landing.commit not in under_review:
            _place_landing(report.every_landing[-1], report)
    unfinished_names = {entry.agent for entry in (*report.decide, *report.stuck, *report.working)}
    for task in backlog.read(session.repo).values():
        if task.done and task.done.at >= moment and task.name not in unfinished_names:
            words = (
                f"done {_ago(task.done.at)}, with no commit: {text.quoted(task.done.result, 400)}"
            )
            report.landed.append(Entry(task.name, text.clean(task.goal), words))
    return report


def _waiting(session: Session) -> list[Entry]:
    readiness, entries = Readiness(session, backlog.read(session.repo)), []
    for task in readiness.unstarted:
        waits = readiness.waits(task)
        words = f"waits for {in_words(waits)}" if waits else "it is ready, and has not been started"
        if waits:
            command = text.command("git", "sem", "log", waits[0].task)
        else:
            command = text.command("git", "sem", "start", task.name)
        entries.append(Entry(task.name, text.clean(task.goal), words, [command]))
    return entries


def _with_last_try(session: Session, entry: Entry) -> Entry:
    """Add the task's last bounce, unless it is the entry's subject, and its agent's last words."""
    parts = [entry.text]
    offers = queue.offers_of(session.db, entry.agent, 0)
    since_landing = takewhile(lambda offer: offer.state is not State.LANDED, reversed(offers))
    bounce = next((x for x in since_landing if x.state in (State.BOUNCED, State.FAILED)), None)
    if bounce and landing_report.in_short(bounce) not in entry.text:
        parts.append(f"last {_about_bounce(bounce)}")
    ended = [x for x in attempts.history(session.db, entry.agent) if x.is_current and x.last_words]
    if ended:
        parts.append(f"its agent's last words: {text.quoted(ended[-1].last_words[-400:], 400)}")
    return entry._replace(text="; ".join(parts))


def _to_decide(item: ReviewItem) -> Entry:
    is_question = item.kind == ReviewKind.QUESTION
    if is_question:
        parts = [f"asks: {text.quoted(item.text, text.MAX_TEXT)}"]
        commands = [answer_command(item)]
    else:
        against = f" against {item.against}" if item.against else ""
        state = "is held" if item.held_branch else "has landed"
        parts = [f"{item.kind}{against}, which {state}: {text.quoted(item.text, 400)}"]
        commands = [decisions.accept_command(item), decisions.reject_command(item, "WHY")]
    if item.their_goal:
        parts.append(f"{item.against}'s goal: {text.quoted(item.their_goal)}")
    if item.paths and not is_question:
        parts.append(f"in {text.listed(item.paths)}")
    return Entry(item.agent, text.clean(item.goal or ""), "; ".join(parts), commands, item=item)


def _place_landing(landed: Entry, report: Report) -> None:
    """A task that has landed something and is not yet done stays in its other list."""
    for entries in (report.decide, report.stuck, report.working):
        for place, entry in enumerate(entries):
            if entry.agent == landed.agent:
                earlier = f"{entry.text}. Earlier, {text.quoted(landed.goal, 100)}: {landed.text}"
                entries[place] = entry._replace(text=earlier)
                return
    report.landed.append(landed)


def _landed(history: TargetHistory, landing: Landing, files: Sequence[FileSize]) -> Entry:
    commands = [text.command("git", "diff", landing.base[:12], landing.commit[:12])]
    if landing.commit not in history.undone and landing.via is not Via.SYNC:
        commands.append(text.command("git", "land", "--undo", landing.commit[:12]))
    words = _about_landing(history, landing, files)
    return Entry(landing.agent, text.clean(landing.goal), words, commands, landing, files)


def size_in_words(files: Sequence[FileSize]) -> str:
    added, removed = sum(x.added for x in files), sum(x.removed for x in files)
    return f"{text.counted(len(files), 'file')}, +{added} -{removed}"


def _about_landing(history: TargetHistory, landing: Landing, files: Sequence[FileSize]) -> str:
    parts = [f"landed {_ago(landing.at)} as {landing.commit[:12]}", size_in_words(files)]
    if landing.is_undo:
        whose = ", as a person asked" if landing.by_person else ""
        parts.append(f"it undoes {landing.branch.removeprefix(UNDO_PREFIX)}{whose}")
    if landing.commit in history.undone:
        parts.append("since undone")
    parts += [f"why: {text.quoted(reason)}" for reason in landing.reasons[:_MOST_REASONS]]
    for step in dict.fromkeys(file.by for file in landing.settled):
        paths = [file.path for file in landing.settled if file.by == step]
        parts.append(f"settled by {step}: {text.listed(paths)}")
    for file in landing.adapted:
        lines = ", ".join(text.quoted(line.strip(), 100) for line in file.lines)
        parts.append(f"adapted {file.agent}'s lines in {text.shown(file.path)}: {lines}")
    if landing.new_gate:
        parts.append("judged by its own gate")
    return "; ".join(parts)


def _ago(moment: float) -> str:
    return f"{text.duration(time.time() - moment)} ago"


class _Unfinished:
    """Sorts the work that has not landed into stuck and working."""

    def __init__(self, session: Session) -> None:
        self._session, self._running = session, presence.processes()
        self._open = abandoned.tasks(session)
        self._bounces = {x.branch: x for x in queue.standing_bounces(session.db, None)}
        self._queued = {x.branch for x in queue.bound_for_the_target(session.db)}
        self._backlog, self._parked = backlog.read(session.repo), parking.parked(session.repo)
        self._proposed = {x.source for x in queue.in_state(session.db, State.PROPOSED)}

    def place(self, seen: Activity, report: Report) -> None:
        member, stage = seen.member, seen.standing.stage
        worktree = member.worktree
        is_task = names.is_task(self._session, member) or member.is_peer
        if self._session.repo.is_trunk(worktree.branch):
            return
        has_work = bool(seen.uncommitted) or stage is Stage.UNLANDED
        goal = intent_of(self._session, member.agent, worktree.head if has_work else None)
        was_started = bool(goal) or (is_task and progress.read(worktree.git_dir) is not None)
        if not has_work and (stage is Stage.LANDED or not (was_started or stage is Stage.UNDONE)):
            return
        task = self._backlog.get(member.agent)
        if not has_work and task and task.is_done_in(None if member.is_peer else worktree):
            return
        resume = [text.command("git", "sem", "start", member.derived)] if is_task else []
        last = attempts.latest(self._session.db, member.agent)
        work, bounce = self._in_words(seen), self._bounces.get(worktree.branch or "")
        if member.is_peer:
            report.working.append(Entry(member.agent, goal, f"in another clone; {work}"))
        elif worktree.branch in self._queued:
            report.working.append(Entry(member.agent, goal, "in the queue"))
        elif last and attempts.under_way(self._session.db, member.agent):
            words = f"attempt {last.number} began {_ago(last.started)}; {work}"
            report.working.append(Entry(member.agent, goal, words))
        elif last and (item := self._parked.get(member.agent)):
            commands = [last.again, answer_command(item)]
            report.stuck.append(Entry(member.agent, goal, f"{item.text}; {work}", commands))
        elif worktree.head in self._proposed and stage is Stage.UNLANDED:
            self._place_proposed(member.agent, goal, worktree.branch, resume, report)
        elif bounce and bounce.source == worktree.head:
            report.stuck.append(_bounced(bounce, resume))
        elif not member.id:
            report.stuck.append(_gone(seen, goal, resume))
        elif stage is Stage.UNDONE and not has_work:
            again = text.command("git", "land", "--undo", f"{UNDO_PREFIX}{worktree.branch}")
            words = f"its landing was undone. Redo it, or bring it back as it was with {again}"
            report.stuck.append(Entry(member.agent, goal, words, resume))
        elif why := self._why_idle(seen):
            is_ready = stage is Stage.UNLANDED and not seen.uncommitted and worktree.branch
            land = [text.command("git", "land", worktree.branch or "")] if is_ready else []
            report.stuck.append(Entry(member.agent, goal, f"{why}; {work}", resume + land))
        else:
            active = f"active {_ago(seen.last_active or time.time())}"
            report.working.append(Entry(member.agent, goal, f"{work}; {active}"))

    def _place_proposed(
        self, agent: str, goal: str, branch: str | None, resume: Sequence[str], report: Report
    ) -> None:
        target = self._session.repo.target
        bounce = self._bounces.get(branch or "")
        if branch not in self._conflicting:
            report.working.append(Entry(agent, goal, "its pull request is open"))
        elif bounce and bounce.result.base == target.tip:
            words = f"its pull request no longer merges, and {_about_bounce(bounce)}"
            report.stuck.append(Entry(agent, goal, words, resume or [bounce.command()]))
        else:
            words = f"its pull request conflicts with {target.name}"
            report.stuck.append(Entry(agent, goal, words, ["git land --sync"]))

    @cached_property
    def _conflicting(self) -> set[str]:
        return {proposal.branch for proposal in mergeable.conflicting(self._session)}

    def _why_idle(self, seen: Activity) -> str | None:
        worktree = seen.member.worktree
        is_empty = not presence.inside(self._running, worktree.path)
        done = progress.read(worktree.git_dir)
        if is_empty and done and not done.is_set_up:
            return "its set-up has not finished"
        if is_empty and presence.sessions(worktree.git_dir).have_died:
            return "its agent has exited"
        idle = time.time() - (seen.last_active or time.time())
        return f"idle for {text.duration(idle)}" if idle > self._session.config.claims_ttl else None

    def _in_words(self, seen: Activity) -> str:
        parts = []
        if commits := seen.standing.unlanded_commits:
            parts.append(text.counted(commits, "unlanded commit"))
        if seen.uncommitted:
            parts.append(f"uncommitted work in {text.listed(seen.uncommitted, 3)}")
        for task in self._open:
            if task.refusals and task.item.agent == seen.member.agent:
                parts.append(f"was refused {text.listed(task.item.paths, 3)}")
        return ", ".join(parts) or "nothing written yet"

    def without_worktree(self) -> list[Entry]:
        """The bounced branches that are checked out nowhere."""
        checked_out = {member.worktree.branch for member in self._session.members}
        entries = []
        for task in self._open:
            if task.bounce and task.bounce.branch not in checked_out:
                name = names.in_branch(self._session, task.bounce.branch)
                resume = task.command
                if name and self._session.repo.tip(task.bounce.branch):
                    resume = text.command("git", "sem", "start", name)
                entries.append(_bounced(task.bounce, [resume]))
        return entries


def _gone(seen: Activity, goal: str, resume: Sequence[str]) -> Entry:
    """Nothing is said about its files, which cannot be seen."""
    if_moved, if_deleted = checkout.hints_for_a_gone_folder(seen.member.worktree)
    parts = ["its folder is gone"]
    if commits := seen.standing.unlanded_commits:
        parts.append(text.counted(commits, "unlanded commit"))
    words = "; ".join([*parts, f"{if_moved.text} instead of these commands"])
    return Entry(seen.member.agent, goal, words, [if_deleted.command or "", *resume])


def _about_bounce(bounce: Request) -> str:
    return f"bounced {_ago(bounce.created)} {landing_report.in_short(bounce)}"


def _bounced(bounce: Request, resume: Sequence[str]) -> Entry:
    result, words = bounce.result, _about_bounce(bounce)
    is_blameless = result.reason is Reason.GATE and result.cause is not Cause.BRANCH
    if is_blameless and not bounce.mode.is_undo:  # --retry takes only branches
        return Entry(bounce.agent, bounce.purpose, words, ["git land --retry"])
    again = [bounce.command()]
    return Entry(bounce.agent, bounce.purpose, words, resume or again)
