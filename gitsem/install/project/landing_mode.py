"""For `git sem init`: whether the team lands here, or by pull request."""

import os
import shutil

from gitsem import config, identity, resources, text
from gitsem.errors import Hint, UsageError
from gitsem.install.project import config_file
from gitsem.store.session import Session

# Both succeed if somebody has opened the request by hand.
_GITHUB = (
    'gh pr view "$GITSEM_BRANCH" --json state 2>/dev/null | grep -q OPEN || '
    'gh pr create --head "$GITSEM_BRANCH" --base "$GITSEM_TARGET" '
    '--title "$GITSEM_TITLE" --body-file "$GITSEM_DESCRIPTION"'
)
_GITLAB = (
    'glab mr view "$GITSEM_BRANCH" --output json 2>/dev/null | grep -q \'"state": *"opened"\' || '
    'glab mr create --yes --source-branch "$GITSEM_BRANCH" --target-branch "$GITSEM_TARGET" '
    '--title "$GITSEM_TITLE" --description "$(cat "$GITSEM_DESCRIPTION")"'
)
_REVISIONS = {
    _GITHUB: (
        'gh pr edit "$GITSEM_BRANCH" --title "$GITSEM_TITLE" --body-file "$GITSEM_DESCRIPTION"'
    ),
    _GITLAB: (
        'glab mr update "$GITSEM_BRANCH" --title "$GITSEM_TITLE" '
        '--description "$(cat "$GITSEM_DESCRIPTION")"'
    ),
}


def _usual_command(session: Session, remote: str) -> str:
    return _GITLAB if "gitlab" in session.repo.settings[f"remote.{remote}.url"].lower() else _GITHUB


def host_commands(session: Session, remote: str) -> tuple[str, str]:
    """land.propose and land.revise. The host's own program stands in, if it is installed."""
    usual = _usual_command(session, remote)
    propose = session.config.land_propose or (usual if shutil.which(usual.split()[0]) else "")
    return propose, session.config.land_revise or _REVISIONS.get(propose, "")


def choose(session: Session, via: str | None, *, may_ask: bool) -> tuple[str | None, list[str]]:
    """Decide how work lands, and point the target to match.

    Returns the value for `land.via`, or None to leave it as it is, and remarks for the user.
    """
    repo, remarks = session.repo, list[str]()
    target, upstream = repo.target_if_any, repo.upstream
    first_time = not os.path.exists(session.config_path)
    if repo.shared and target and target.remote == repo.shared:
        if via != "pr":
            return via, []
    elif target and target.remote:
        via = via or "pr"
    elif upstream and first_time and via is None:
        question = f"Does your team merge into {upstream.name} by pull request?"
        if may_ask and identity.is_at_a_terminal():
            via = "pr" if identity.ask(question) else None
        else:
            remarks = [f"hint: {question} Then run:", "hint:   git sem init --via pr"]
    if via == "pr":
        if not upstream:
            hint = Hint("name it with --target REMOTE/BRANCH, after a fetch:", "git fetch --all")
            raise UsageError("pull requests need a target on a remote, and there is none", [hint])
        repo.retarget(upstream)
        workflow = resources.hook_file("github-workflow.yml")
        copy = text.command("cp", workflow, ".github/workflows/gitsem.yml")
        remarks = [
            "hint: to check everybody's pull requests in GitHub Actions:",
            f"hint:   mkdir -p .github/workflows && {copy}",
        ]
    elif via and target and target.remote:
        if not (local := repo.as_target(target.branch)):
            raise UsageError(f"there is no local branch {target.branch} to land on")
        repo.retarget(local)
    return via, remarks


def written(session: Session, content: bytes, via: str | None) -> bytes:
    source = session.config_path
    settings = config.load(content, source)
    changes: dict[str, object] = {"via": via} if via not in (None, settings.land_via) else {}
    if via == "pr" and not settings.land_propose:
        changes["propose"] = _usual_command(session, session.repo.target.remote)
    return config_file.edited(content, "land", changes) if changes else content
