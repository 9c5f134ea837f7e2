"""What `git sem run` does around the run itself: checking its input, and summing up."""

import argparse
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence

from gitsem import config, text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply, say, table
from gitsem.cli import land_pull_request, run_view
from gitsem.cli.sem import report, start
from gitsem.errors import GitsemError, Hint, Refusal, UsageError
from gitsem.gate.on_demand import OnDemandGate
from gitsem.landing import notify, red
from gitsem.runner import agent as agents
from gitsem.runner.agent import Agent
from gitsem.runner.job import open_session
from gitsem.runner.loop import End, Loop
from gitsem.runner.model import FINISHED, Run
from gitsem.runner.syncing import Syncs
from gitsem.store import attempts, runs
from gitsem.store.session import Session
from gitsem.tasks import backlog, names

_MOST_JOBS = 256


def _keep_house(session: Session) -> None:
    start.hear_the_news(session)
    housekeeping.after_command(session)


def run(args: argparse.Namespace) -> Reply:
    wanted, agent = _wanted(args), _agent(args.agent, args.command)
    sync_every = None if args.sync_every == "never" else text.parse_duration(args.sync_every)
    caller = Session()
    config.require_gate(caller.config)
    land_pull_request.by_pull_request(caller)  # it refuses a set-up in which nothing could land
    wanted = wanted._replace(names=_tasks_named(caller, args.names))
    if runs.VARIABLE in os.environ or attempts.under_way(caller.db, caller.agent):
        hint = Hint("finish your own task. To leave one for later: git plan --add NAME -m GOAL")
        raise Refusal("an agent of a run cannot start another run", [hint], reason="nested")

    session = open_session(caller.repo.common_dir)
    say(["note: the gate runs the agents' code with your rights, outside any sandbox"])
    if args.agent is not None:
        _announce(session, agent)
        _try_the_gate(session, wanted)
    syncs = Syncs(session, sync_every)
    with run_view.opened(sys.stderr if args.json else sys.stdout) as view:
        ended = Loop(session, wanted, agent, view, _keep_house, syncs).run()
    notify.send(session, "run-ended", "gitsem", f"the run has ended: {_summary(ended)}")
    return _reply(session, wanted, ended, as_json=args.json)


def _wanted(args: argparse.Namespace) -> Run:
    if not 1 <= args.jobs <= _MOST_JOBS:
        raise UsageError(f"-j must be from 1 to {_MOST_JOBS}")
    if args.attempts < 1:
        raise UsageError("--attempts must be at least 1")
    now = time.time()
    return Run(
        id=os.urandom(6).hex(),
        began=now,
        jobs=args.jobs,
        attempts=args.attempts,
        task_timeout=text.parse_duration(args.task_timeout),
        until=None if args.duration is None else now + text.parse_duration(args.duration),
    )


def _agent(program: str | None, command: Sequence[str]) -> Agent:
    if (program is None) == (not command):
        raise UsageError("name the agent in one way: --agent PROGRAM, or -- COMMAND")
    return agents.from_command(command) if program is None else agents.from_program(program)


def _announce(session: Session, agent: Agent) -> None:
    launch = agent.launch(session, os.path.join(session.repo.common_dir, "worktrees", "NAME"))
    variables = [f"{name}={text.command(value)}" for name, value in launch.env.items()]
    say([f"each attempt runs: {' '.join([*variables, text.command(*launch.argv)])}"])
    if launch.caveat:
        say([f"note: {launch.caveat}"])


def _try_the_gate(session: Session, wanted: Run) -> None:
    """No model is paid for work that cannot land. A task that is named may be the repair."""
    start.hear_the_news(session)
    target = session.repo.destination
    has_work = wanted.names or any(not x.finished for x in backlog.read(session.repo).values())
    if not (session.config.gate_run and has_work):
        return
    say([f"running the gate on {target.name}"])
    result = OnDemandGate(session, session.repo.git, lambda: None).try_afresh(target.tip)
    if result.passed:
        red.note_pass(session)
        return
    if result.answered:
        red.note_failure(session, target.tip)
    if wanted.names:
        say([f"warning: {target.name} fails its gate, so only a repair can land"])
        return
    hints = [
        Hint("repair it, or name the task that does: git sem run NAME --agent PROGRAM"),
        Hint("to try the gate again:", "git sem doctor --gate"),
    ]
    opening = f"{target.name} fails its gate, so nothing could land; no task was started"
    raise Refusal("\n".join([opening, *result.failure]), hints, reason="gate")


def _tasks_named(session: Session, typed: Sequence[str]) -> list[str]:
    """A task that is not in the backlog goes by its agent's name."""
    tasks, found = backlog.read(session.repo), []
    for name in typed:
        names.require_known(session, name)
        member = names.worktree_of(session, name)
        found.append(member.derived if member and name not in tasks else name)
    return list(dict.fromkeys(found))


def _summary(ended: End) -> str:
    counts = Counter(task.state for task in ended.tasks)
    words = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    broken = "; the agent is broken" if ended.last_words is not None else ""
    return (words or "there was nothing to do") + broken


def _reply(session: Session, wanted: Run, ended: End, *, as_json: bool) -> Reply:
    data = {"tasks": [task._asdict() for task in ended.tasks]}
    lines: list[str] = []
    if not as_json and ended.tasks and not ended.signal:
        seconds = time.time() - wanted.began + 1
        lines = ["", *report.page(session, seconds, as_json=False).lines, ""]
    elif ended.signal:
        lines = table([(x.name, x.state, x.text) for x in ended.tasks if x.attempts])
    return Reply(data, [*lines, _summary(ended)], error=_error(ended), session=session)


def _error(ended: End) -> GitsemError | None:
    if ended.signal:
        hint = Hint("run the same command again to go on")
        name = signal.Signals(ended.signal).name
        error = Refusal(f"stopped by {name}", [hint], reason="interrupted")
        error.exit_code = 128 + ended.signal
        return error
    if ended.last_words is not None:
        last = next(task.name for task in reversed(ended.tasks) if task.log)
        said = text.quoted(ended.last_words[-400:], 400)
        message = (
            "the agent is broken: on three tasks in a row it made no edit, commit or question, so "
            f"those attempts do not count. Its last words: {said}"
        )
        hint = Hint("is it logged in, within its quota, and allowed its tools? See its output:")
        log = text.command("git", "sem", "log", last)
        return Refusal(message, [hint._replace(command=log)], reason="agent-broken")
    if unfinished := [task.name for task in ended.tasks if task.state not in FINISHED]:
        hint = Hint("see why, and what to do:", "git sem report")
        return Refusal(f"not finished: {text.listed(unfinished)}", [hint], reason="unfinished")
    return None
