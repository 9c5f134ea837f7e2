"""For `git sem init --remote`: making a clone one of several."""

from gitsem import text
from gitsem.errors import Hint, UsageError
from gitsem.git import naming, refs, transport
from gitsem.git.refs import RefUpdate
from gitsem.remote import sync
from gitsem.store.session import Session

_SECONDS = 600


def prepare(session: Session, remote: str, typed_target: str | None) -> None:
    """Point this process at the remote, and prove that the remote takes what gitsem pushes."""
    repo = session.repo
    if remote not in repo.remotes:
        hint = Hint("see the remotes:", "git remote -v")
        raise UsageError(f"--remote: there is no remote {text.quoted(remote)}", [hint])
    repo.settings.pop("gitsem.remote", None)
    everything = f"+refs/heads/*:refs/remotes/{remote}/*"
    transport.fetch(repo, remote, [everything], _SECONDS)
    session.refresh()
    stated = typed_target and repo.as_target(typed_target)
    known = stated or (None if typed_target else repo.upstream or repo.target)
    branch = known.branch if known else str(typed_target)
    by_request = known and known.remote and session.config.land_via == "pr"  # maybe from a fork
    target = known if by_request else repo.as_target(f"refs/remotes/{remote}/{branch}")
    if target is None:
        push = text.command("git", "push", "-u", remote, naming.on_remote(repo.git, branch))
        hint = Hint("put it there:", push)
        raise UsageError(f"{remote} has no branch {text.shown(branch)}", [hint])
    repo.settings["gitsem.remote"] = remote
    repo.retarget(target)
    if staging := repo.settings.get("gitsem.staging"):
        create_staging(session, staging)
    session.refresh()
    session.record_worktrees()
    sync.send(session)


def create_staging(session: Session, branch: str) -> None:
    repo, ref = session.repo, f"refs/heads/{branch}"
    tracking = f"refs/remotes/{repo.shared}/{branch}"
    transport.fetch(repo, repo.shared, [f"+{ref}*:{tracking}*"], _SECONDS)  # * may match nothing
    if not repo.git.resolve(tracking):
        tip = repo.tip(branch) or repo.target.tip
        transport.push(repo, repo.shared, [RefUpdate(ref, tip, None)], _SECONDS)
        refs.overwrite(repo.git, {tracking: tip})
