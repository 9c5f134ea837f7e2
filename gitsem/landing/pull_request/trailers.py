"""Writing a branch's overrides into its commits, since only those reach CI and the host."""

from collections.abc import Sequence

from gitsem.accord import overrides
from gitsem.errors import Refusal
from gitsem.git import log, settings
from gitsem.git.log import Commit
from gitsem.git.refs import Overtaken, RefUpdate, update_refs
from gitsem.git.replay import Committer, with_trailers
from gitsem.git.run import Git, Oid
from gitsem.history.arrival import first_parents
from gitsem.landing.model import Request
from gitsem.store.landing_note import Landing, OverrideSource
from gitsem.store.session import Session


def lasting(commits: Sequence[Commit]) -> list[Commit]:
    """Those that outlast GitHub's "Rebase and merge", which drops merges and empty commits."""
    return [commit for commit in commits if commit.paths and len(commit.parents) == 1]


def add_missing(
    session: Session, request: Request, ready: Oid, target: Oid, noted: Sequence[Landing]
) -> Oid:
    """`ready`, with the missing trailers in its newest commit that changes a file."""
    repo = session.repo
    commits = log.commits(repo.git, [ready, f"^{target}"])
    if not (missing := _missing(commits, noted)):
        return ready
    owner = session.member(request.worktree)
    signer = owner.worktree.git if owner and owner.worktree.present() else repo.git
    tip = _amended(signer, first_parents({x.id: x for x in commits}, ready), missing)
    # With the same tree, the files and the index of the branch's worktree stay right.
    if ready == request.source and repo.tip(request.branch):
        update = RefUpdate(f"refs/heads/{request.branch}", tip, request.source)
        try:
            update_refs(repo.git, [update], "commit (amend): declare an override")
        except Overtaken:
            message = f"{request.branch} has moved since it was checked"
            raise Refusal(message, reason="conflict") from None
    return tip


def _missing(commits: Sequence[Commit], noted: Sequence[Landing]) -> list[str]:
    """The trailers that no lasting commit has."""
    due = [
        overrides.trailer(override.to, override.covers, override.text, is_kept=override.is_kept)
        for landing in noted
        for override in landing.overrides
        if override.source is OverrideSource.PLAN
    ]
    due += [line for commit in commits for line in overrides.trailer_lines(commit.message)]
    said = "\n".join(commit.message for commit in lasting(commits))
    return [line for line in dict.fromkeys(due) if line not in said]


def _amended(git: Git, line: Sequence[Commit], missing: Sequence[str]) -> Oid:
    """A copy of the line in which one commit has the trailers. Returns its tip."""
    carrier = (lasting(line) or line)[-1]
    message = with_trailers(git, carrier.message, missing)
    signs = settings.is_on(git, "commit.gpgsign")
    # CI tells what is concurrent by author dates, so the date stays.
    date = f"@{git.objects.commit(carrier.id).date}"
    dated = git.using({"GIT_AUTHOR_DATE": date}, ["i18n.commitEncoding=UTF-8"])
    committer = Committer(dated, sign=signs)
    tip = committer.commit(git.tree(carrier.id), carrier.parents, like=carrier.id, message=message)
    for later in line[line.index(carrier) + 1 :]:
        tip = committer.commit(git.tree(later.id), [tip, *later.parents[1:]], like=later.id)
    return tip
