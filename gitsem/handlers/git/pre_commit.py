"""pre-commit: refuse what would do harm, all at once, and claim what is committed."""

import os
from collections.abc import Sequence

from gitsem import identity, text
from gitsem.accord import paperwork, records
from gitsem.app import housekeeping
from gitsem.app.reply import Reply
from gitsem.claims import automatic, leases, touched, write_policy
from gitsem.claims.arguments import spell
from gitsem.claims.leases import Origin
from gitsem.claims.scopes import Scope
from gitsem.claims.write_policy import own_intent
from gitsem.errors import Hint, Refusal, combined
from gitsem.git import markers
from gitsem.git.run import Git
from gitsem.history import file_kinds, work_start
from gitsem.store import audit, notices
from gitsem.store.session import Session


def run(session: Session, _args: Sequence[str]) -> Reply:
    housekeeping.before_command(session)
    db, agent, settings = session.db, session.agent, session.config
    paths = _staged_paths(session)
    judged, written = _scopes(session, paths)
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
    refusals += _markers(session, paths)
    refusals += _no_plan(session, paths)
    error = combined(refusals) if refusals else None
    if error:
        audit.record(db, agent, "commit-refused", error.message.split("\n")[0])
    elif found.held:
        audit.record(db, agent, "commit-into-held", leases.scopes_of(list(found.held)))

    if not error or identity.switched_on("GITSEM_OVERRIDE"):
        work_start.sight(session)
        is_on_target = session.repo.is_trunk(session.repo.here.branch)
        automatic.claim_written(session, [] if is_on_target else written, own_intent(session))
    remarks = [f"gitsem: {line}" for line in leases.describe(news, 3)]
    return Reply(remarks=remarks, error=error, session=session)


def _commit_index(session: Session) -> Git:
    """Git, reading the index of this commit: `commit -a` and `commit PATH` use a temporary one."""
    index = os.environ.get("GIT_INDEX_FILE")
    return session.repo.here.git.using({"GIT_INDEX_FILE": os.path.abspath(index)} if index else {})


def _staged_paths(session: Session) -> list[str]:
    """The committer's own changes. What a merge takes from its other side is not among them."""
    git, here = _commit_index(session), session.repo.here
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


def _scopes(session: Session, paths: Sequence[str]) -> tuple[list[Scope], list[Scope]]:
    git, here = _commit_index(session), session.repo.here
    parents = [here.head, "MERGE_HEAD"] if here.operation() == "merge" else [here.head]
    readers = [touched.at(git, parent) for parent in parents if parent]
    return touched.by_writer(session, paths, readers, touched.at(git, ":0"))


def _markers(session: Session, paths: Sequence[str]) -> list[Refusal]:
    head = session.repo.here.head
    added = markers.added(_commit_index(session), head, None) if head and paths else {}
    found = {path: line for path, line in added.items() if path in paths}
    if not found:
        return []
    places = text.listed([f"{path}:{line}" for path, line in found.items()])
    hint = Hint("finish resolving them. To see them:", markers.search_command(found))
    return [Refusal(f"commit refused: conflict markers at {places}", [hint], reason="markers")]


def _no_plan(session: Session, paths: Sequence[str]) -> list[Refusal]:
    repo, agent = session.repo, session.agent
    owed = "plan" in file_kinds.required(session.config, repo.here.branch)
    exempt = repo.is_trunk(repo.here.branch) or repo.here.operation()
    if not owed or exempt or all(map(file_kinds.is_paper, paths)):
        return []
    # Signatures are for others' eyes, and for the landing.
    if paperwork.from_records(agent, records.read(repo, [agent])[agent], None).plan:
        return []
    git = _commit_index(session)
    files = git.fields("ls-files", "-z", "--", f":(top,icase){file_kinds.PAPERS}plans/")
    found = paperwork.from_files(git, agent, files, "", repo.front)
    if found.plan:
        return []
    lines = [
        f"commit refused: on {repo.here.branch} a plan comes before code, and {agent} has none"
    ]
    touches = (f"--touches={spell(Scope(path), repo.prefix)}" for path in paths[:3])
    command = text.command("git", "plan", "-m", own_intent(session), *touches)
    hint = Hint("say what you are after, in your own words; then commit again:", command)
    return [Refusal("\n  ".join([*lines, *found.faults]), [hint], reason="no-plan")]
