"""pre-commit: refuse held scopes and unclaimed hot classes, and claim what is committed."""

import os
from collections.abc import Sequence

from gitsem import identity, text
from gitsem.claims import leases, writes
from gitsem.claims.arguments import claim_command
from gitsem.claims.scopes import Scope
from gitsem.cli.claim import held_refusal, own_intent
from gitsem.cli.reply import Reply
from gitsem.cli.start import tidy
from gitsem.errors import Hint, Refusal
from gitsem.git.run import Git
from gitsem.store import audit, notices
from gitsem.store.session import Session


def run(session: Session, _args: Sequence[str]) -> Reply:
    db, agent, settings = tidy(session).db, session.agent, session.config
    paths = staged_paths(session)
    found = writes.obstacles(session, [Scope(path) for path in paths])
    with db.transaction():
        unwarned = [x for x in found.held if notices.first_time(db, agent, f"held {x.id}")]
        news = [x for x in found.nearby if notices.first_time(db, agent, f"near {x.id}")]

    refusals = []
    if found.held and (unwarned or settings.claims_enforce == "strict"):
        refusals.append(held_refusal(session, "commit refused:", found.held))
        if settings.claims_enforce == "warn" and not found.unclaimed_hot:
            words = "if you must, commit again; it cannot land while they hold it exclusively"
            refusals[0].hints.append(Hint(words))
    refusals += [_hot(session, *item) for item in found.unclaimed_hot.items()]
    remarks = [f"gitsem: {line}" for line in leases.describe(news, 3)]
    error = None
    if refusals:
        message = "\n".join(refusal.message for refusal in refusals)
        hints = [hint for refusal in refusals for hint in refusal.hints]
        error = Refusal(message, hints, reason=refusals[0].reason)
        audit.record(db, agent, "commit-refused", message.split("\n")[0])
    elif found.held:
        audit.record(db, agent, "commit-into-held", leases.scopes_of(list(found.held)))

    target = session.repo.target_if_any
    on_target = target is None or session.repo.here.branch == target.name
    if not error or identity.switched_on("GITSEM_OVERRIDE"):
        writes.claim_written(session, [] if on_target else paths, own_intent(session))
    return Reply(remarks=remarks, error=error, session=session)


def staging(session: Session) -> Git:
    """Git, reading the index of this commit: `commit -a` and `commit PATH` use a temporary one."""
    index = os.environ.get("GIT_INDEX_FILE")
    return session.repo.here.git.using({"GIT_INDEX_FILE": os.path.abspath(index)} if index else {})


def staged_paths(session: Session) -> list[str]:
    """The committer's own changes. What a merge takes from its other side is not among them."""
    git, here = staging(session), session.repo.here
    if here.head is None:
        return git.fields("ls-files", "-z")
    listing = (
        "diff-index",
        "--cached",
        "-z",
        "--name-only",
        "--no-renames",
        "--ignore-submodules=none",
    )
    paths = git.fields(*listing, here.head, "--")
    if here.operation() == "merge":
        own = set(git.fields(*listing, "MERGE_HEAD", "--"))
        return [path for path in paths if path in own]
    return paths


def _hot(session: Session, name: str, scopes: list[Scope]) -> Refusal:
    message = (
        f"commit refused: {text.listed([scope.text for scope in scopes])} is in the hot class "
        f"{text.shown(name)}, which is written only under an exclusive claim"
    )
    command = claim_command(scopes[:1], session.repo.prefix, "-m", own_intent(session), "--wait")
    return Refusal(message, [Hint("claim the class, then commit again:", command)], reason="hot")
