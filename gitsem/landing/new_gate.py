"""git land --new-gate: landing a repair of the gate command, which the old command would stop."""

from gitsem import config, text
from gitsem.config import Config
from gitsem.errors import Hint, Refusal, UsageError
from gitsem.gate.run import Gate
from gitsem.git.run import Git, Oid
from gitsem.landing.model import Request


def settings_for(git: Git, in_force: Config, branch: str, source: Oid) -> Config:
    """The configuration in force, with the branch's table [gate]."""
    name = f"{config.FILE} on {branch}"
    [content] = git.blobs([f"{source}:{config.FILE}"])
    proposed = config.load(content or b"", name)
    table = {key: value for key, value in proposed._asdict().items() if key.startswith("gate_")}
    settings = in_force._replace(**table)
    if not settings.gate_run or settings == in_force:
        hint = Hint(
            "a branch that repairs the code needs no option:", text.command("git", "land", branch)
        )
        raise UsageError(f"--new-gate: {name} has no new [gate]", [hint])
    return settings


def require_red(old_gate: Gate, target: Oid, request: Request) -> None:
    """The old gate is run again, since only its failure excuses it."""
    if old_gate.run_baseline(target, since=request.created).passed:
        again = text.command("git", "land", request.branch)
        message = f"--new-gate is for a target that fails its gate, and this one passes: {again}"
        raise Refusal(message, reason="not-red")
