"""What `git land` does only for pull requests: before proposing one, and when checking one."""

from collections.abc import Mapping

from gitsem import config, text
from gitsem.accord.review import ReviewItem
from gitsem.errors import ConfigError, Hint, Refusal, UsageError
from gitsem.git import transport
from gitsem.git.repo import Target
from gitsem.git.run import Oid
from gitsem.git.shallow import is_shallow
from gitsem.landing.model import Request
from gitsem.store.session import Session


def by_pull_request(session: Session) -> bool:
    """Whether work lands by pull request. Raises if the configuration and the target disagree."""
    wanted, target = session.config.land_via == "pr", session.repo.target
    if wanted and not target.remote:
        raise ConfigError(
            f'land.via is "pr", and {target.name} has no upstream to propose to',
            [
                Hint(
                    "fetch it, or name it with `git sem init --target REMOTE/BRANCH`:",
                    "git fetch --all",
                )
            ],
        )
    if target.remote not in ("", session.repo.shared) and not wanted:
        raise ConfigError(
            f'only a fetch moves {target.name}, and its {config.FILE} does not have via = "pr"',
            [
                Hint("set that up, and get the file merged:", "git sem init --via pr"),
                Hint("or land on the local branch:", "git sem init --via ref"),
            ],
        )
    upstream = None if wanted or target.remote else session.repo.upstream
    ahead = upstream and not session.repo.git.contains(target.tip, upstream.tip)
    if upstream and ahead and session.config_at(upstream.tip, upstream.name).land_via == "pr":
        follow = text.command("git", "config", "gitsem.target", upstream.name)
        raise ConfigError(
            f"{upstream.name} now lands by pull request, and {target.name} is behind it",
            [Hint("go by the host's branch, then land again:", follow)],
        )
    return wanted


def require_branches(named: Mapping[str, Oid]) -> None:
    for name, tip in named.items():
        if name == tip:
            create = text.command("git", "switch", "-c", f"work-{tip[:8]}", tip)
            raise UsageError("a pull request needs a branch", [Hint("make one:", create)])


def fetch(session: Session) -> None:
    """Fetch the target, so that the checks are against it as it is now."""
    target = session.repo.target
    spec = f"+refs/heads/{target.branch}:{target.ref}"
    try:
        transport.fetch(session.repo, target.remote, [spec], seconds=600)
    except transport.Offline as error:
        if "cannot lock ref" not in error.said:  # another agent has just fetched the same
            hint = Hint("see whether it answers:", text.command("git", "fetch", target.remote))
            fault = f"cannot fetch {target.name}: {error.said}"
            raise Refusal(fault, [hint], reason="offline") from None
    session.refresh()


def base_of(session: Session, typed: str) -> Oid:
    repo = session.repo
    if (base := repo.here.git.resolve(typed)) is None:
        every = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
        hints = (
            [Hint("this is a shallow clone; fetch the rest:", every)] if is_shallow(repo) else []
        )
        raise UsageError(f"--base: there is no commit {text.quoted(typed)}", hints)
    if repo.target_if_any is None:  # a CI job's checkout has no branches
        repo.retarget(Target(base[:12], base))
        session.reread_config()
    return base


def annotations(request: Request) -> list[str]:
    """The request's problems, as workflow commands of GitHub Actions."""
    lines = []
    for problem in request.result.problems:
        hints = [" ".join(filter(None, hint)) for hint in problem.hints]
        message = _escaped("\n".join([*problem.lines, *hints]))
        places = problem.places or [(path, 1) for path in problem.paths]
        for where in [f"file={_property(p)},line={line}," for p, line in places[:10]] or [""]:
            lines.append(f"::error {where}title=gitsem {problem.reason}::{message}")
    for item in request.result.review:
        lines.append(f"::warning title=gitsem review::{_escaped(summary(item))}")
    return lines


def summary(item: ReviewItem) -> str:
    against = f" against {item.against}" if item.against else ""
    return f"{item.kind}{against}: {text.quoted(item.text)}"


def _escaped(words: str) -> str:
    return words.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(words: str) -> str:
    return _escaped(words).replace(":", "%3A").replace(",", "%2C")
