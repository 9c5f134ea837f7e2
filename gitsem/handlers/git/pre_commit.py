"""pre-commit: refuse what would do harm, all at once, and claim what is committed."""

from collections.abc import Mapping, Sequence

from gitsem import identity, text
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.claims import automatic, leases, touched, write_policy
from gitsem.claims.leases import Origin
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import own_intent
from gitsem.errors import Hint, Refusal, together
from gitsem.git import markers
from gitsem.git.run import Oid
from gitsem.handlers.git import paperwork, staged
from gitsem.history import file_kinds, work_start
from gitsem.store import audit, notices
from gitsem.store.session import Session


def run(session: Session, _args: Sequence[str]) -> Reply:
    housekeeping.before_command(session)
    db, agent, settings = session.db, session.agent, session.config
    files = staged.files(session)
    judged, written = _scopes(session, files)
    found = write_policy.obstacles(session, judged)
    with db.transaction():
        unwarned = [x for x in found.held if notices.first_time(db, agent, f"held {x.id}")]
        # Of automatic claims and plans, post-commit has more to tell.
        asked = (x for x in found.nearby if x.origin is Origin.ASKED)
        news = [x for x in asked if notices.first_time(db, agent, f"near {x.id}")]

    refusals = []
    decision = write_policy.decide(found, settings, was_warned=not unwarned)
    if decision.is_refused:
        refusals.append(
            write_policy.refusal(session, decision, opening="commit refused:", retry="commit")
        )
    refusals += _markers(session, files)
    refusals += paperwork.before_the_message(session, can_wait=not refusals)
    error = together(refusals)
    if error:
        audit.record(db, agent, "commit-refused", error.message.split("\n")[0])
    elif found.held:
        audit.record(db, agent, "commit-into-held", leases.scopes_of(list(found.held)))

    if not error or identity.switched_on("GITSEM_OVERRIDE"):
        work_start.sight(session)
        is_on_target = session.repo.is_trunk(session.repo.here.branch)
        is_quiet = file_kinds.merges_by_itself(settings)
        claimed = [] if is_on_target else [x for x in written if not is_quiet(x.path)]
        automatic.claim_written(session, claimed, own_intent(session))
    remarks = [f"gitsem: {line}" for line in leases.describe(news, 3)]
    return Reply(remarks=remarks, error=error, session=session)


def _scopes(session: Session, files: Mapping[str, Oid]) -> tuple[list[Scope], list[Scope]]:
    git, here = session.repo.here.git, session.repo.here
    parents = [here.head, "MERGE_HEAD"] if here.operation() == "merge" else [here.head]
    readers = [touched.at(git, parent) for parent in parents if parent]
    return touched.by_writer(
        session, list(files), readers, lambda paths: git.blobs([files[path] for path in paths])
    )


def _markers(session: Session, files: Mapping[str, Oid]) -> list[Refusal]:
    git, head = staged.git(session), session.repo.here.head
    if not (head and markers.may_be_in(git, list(files.values()))):
        return []
    added = markers.added(git, head, None)
    found = {path: line for path, line in added.items() if path in files}
    if not found:
        return []
    places = text.listed([f"{path}:{line}" for path, line in found.items()])
    hint = Hint("finish resolving them. To see them:", markers.search_command(found))
    return [Refusal(f"commit refused: conflict markers at {places}", [hint], reason="markers")]
