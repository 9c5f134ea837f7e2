"""pre-push: a push to the target meets the checks of `git land`; another branch's is warned."""

import os
import sys
from collections.abc import Sequence

from gitsem import config, text
from gitsem.app import background, housekeeping, landing_report
from gitsem.app.reply import Reply, explain
from gitsem.errors import Hint, Refusal, describe
from gitsem.git import naming
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.landing import client
from gitsem.landing.model import (
    Kind,
    Result,
    State,
)
from gitsem.landing.pull_request import offered, preview
from gitsem.lost_work import without_notes
from gitsem.store import landings
from gitsem.store.session import Session

_MOST_GLANCES = 3


def run(session: Session, args: Sequence[str]) -> Reply:
    if session.repo.shared:  # a server's hook knows the pusher by what is sent here
        housekeeping.before_command(session)
        housekeeping.after_command(session)
    housekeeping.follow_target(session)
    target = session.repo.target_if_any
    updates = [line.rsplit(" ", 3) for line in os.fsdecode(sys.stdin.buffer.read()).splitlines()]
    updates = [update for update in updates if update[1].strip("0")]  # not the deletions
    for local_ref, tip, remote_ref, remote_tip in updates:
        if target and remote_ref == f"refs/heads/{target.branch}":
            try:
                housekeeping.before_command(session)
                _judge(session, target, args[0], local_ref, Oid(tip), Oid(remote_tip))
            except Exception as error:  # what cannot be judged must not reach the target
                known = explain(error)
                opening = "" if isinstance(known, Refusal) else "push refused: "
                return Reply(
                    error=Refusal(opening + known.message, known.hints, reason=known.reason)
                )
            return Reply(session=session)
    if not (target and target.remote) or (session.repo.shared and session.config.land_via != "pr"):
        return Reply()
    branches = [(ref, Oid(tip)) for ref, tip, to, _ in updates if to.startswith("refs/heads/")]
    housekeeping.before_command(session)
    for _, pushed in branches:
        offered.note_push(session, pushed)
    warnings = [
        line for ref, tip in branches[:_MOST_GLANCES] for line in _glance(session, ref, tip)
    ]
    return Reply(remarks=warnings, session=session)


def _glance(session: Session, local_ref: str, tip: Oid) -> list[str]:
    """The checks that need no test run. The pull request is where they count."""
    request = client.draft(session, _branch(session, local_ref, tip), tip, Kind.PROPOSE)
    request = request._replace(result=Result(problems=preview.problems(session, request)))
    if not request.result.problems:
        return []
    opening = f"gitsem warning: {request.branch} is pushed, but would not land as it is"
    return describe(
        landing_report.problems(session, request, f"{opening} ({request.result.reason})")
    )


def _branch(session: Session, local_ref: str, tip: Oid) -> str:
    here = session.repo.here
    if local_ref.startswith("refs/heads/"):
        return local_ref.removeprefix("refs/heads/")
    return here.branch if here.branch and here.head == tip else tip


def _judge(
    session: Session, target: Target, remote: str, local_ref: str, tip: Oid, remote_tip: Oid
) -> None:
    git, upstream = session.repo.git, session.repo.upstream
    if upstream and upstream.remote != remote and git.contains(upstream.tip, tip):
        return  # a fork or a mirror is brought up to date
    if not remote_tip.strip("0"):  # the remote has no target yet
        remote_tip = git.merge_base(target.tip, tip) or tip
    if not git.contains(tip, remote_tip):
        pull = text.command("git", "pull", "--rebase", remote, naming.on_remote(git, target.branch))
        raise Refusal(
            f"push refused (conflict): {text.clean(remote)} has commits on {target.branch} "
            "that this push would drop",
            [Hint("take them in, then push again:", pull)],
            reason="conflict",
        )
    noted = landings.among(git, f"{remote_tip}..{tip}", "--ancestry-path")
    base = noted[0].commit if noted else remote_tip
    if base == tip:
        return

    config.require_gate(session.config_at(base, f"{text.clean(remote)}'s {target.branch}"))
    if target.remote:
        without_notes.require_history(session.repo, base, tip, session.config.accord_protect)
    here, branch = session.repo.here, _branch(session, local_ref, tip)
    request = client.draft(session, branch, tip, Kind.PUSH, base)
    request = client.run_to_the_end(session, request, landing_report.Progress(session))
    if request.state is not State.PUSHING:
        pushed = "HEAD" if here.head == tip else naming.unambiguous(git, branch)
        retry = text.command(
            "git", "push", remote, f"{pushed}:{naming.on_remote(git, target.branch)}"
        )
        raise landing_report.refusal(session, request, retry, "push refused")
    if session.repo.shared:  # this sandbox may never run another command
        background.request_sync(session)
