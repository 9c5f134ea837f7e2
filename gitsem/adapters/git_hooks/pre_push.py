"""pre-push: a push to the target meets the checks of `git land`, against the remote's tip."""

import os
import sys
from collections.abc import Sequence

from gitsem import config, text
from gitsem.cli import land_report
from gitsem.cli.main import explain
from gitsem.cli.reply import Reply
from gitsem.cli.start import tidy
from gitsem.errors import Hint, Refusal
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.landing import submit
from gitsem.store import landings
from gitsem.store.session import Session


def run(session: Session, args: Sequence[str]) -> Reply:
    target = session.repo.target_if_any
    for line in os.fsdecode(sys.stdin.buffer.read()).splitlines():
        local_ref, tip, remote_ref, remote_tip = line.rsplit(" ", 3)
        if target and remote_ref == target.ref and tip.strip("0"):
            try:
                _judge(tidy(session), target, args[0], local_ref, Oid(tip), Oid(remote_tip))
            except Exception as error:  # what cannot be judged must not reach the target
                known = explain(error)
                opening = "" if isinstance(known, Refusal) else "push refused: "
                return Reply(
                    error=Refusal(opening + known.message, known.hints, reason=known.reason)
                )
            return Reply(session=session)
    return Reply()


def _judge(
    session: Session, target: Target, remote: str, local_ref: str, tip: Oid, remote_tip: Oid
) -> None:
    git = session.repo.git
    if not remote_tip.strip("0"):  # the remote has no target yet
        remote_tip = git.merge_base(target.tip, tip) or tip
    if not git.contains(tip, remote_tip):
        pull = text.command("git", "pull", "--rebase", remote, target.name)
        raise Refusal(
            f"push refused (conflict): {text.clean(remote)} has commits on {target.name} "
            "that this push would drop",
            [Hint("take them in, then push again:", pull)],
            reason="conflict",
        )
    noted = landings.among(git, f"{remote_tip}..{tip}", "--ancestry-path")
    base = noted[0].commit if noted else remote_tip
    if base == tip:
        return

    config.require_gate(session.config_at(base, f"{text.clean(remote)}'s {target.name}"))
    here = session.repo.here
    branch = local_ref.removeprefix("refs/heads/")
    if not local_ref.startswith("refs/heads/"):
        branch = here.branch if here.branch and here.head == tip else tip
    entry = submit.enqueue(session, submit.draft(session, branch, tip, "push", base))
    [entry] = submit.follow(session, [entry], None, land_report.Progress(session))
    submit.acknowledge(session, entry)
    if entry.state != "pushing":
        pushed = "HEAD" if here.head == tip else branch
        retry = text.command("git", "push", remote, f"{pushed}:{target.name}")
        raise land_report.refusal(session, entry, retry, "push refused")
