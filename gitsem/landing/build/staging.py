"""Keeping the staging branch on top of the target."""

import contextlib

from gitsem import text
from gitsem.errors import Hint, Refusal
from gitsem.git import checkout, drivers, naming
from gitsem.git.merge import merge
from gitsem.git.refs import Overtaken
from gitsem.git.repo import Repo, Target
from gitsem.git.run import Oid
from gitsem.landing.target_view import Scene


def fast_forward(repo: Repo) -> None:
    """Staging follows a target that moved by itself, if it has nothing of its own."""
    staging, target = repo.destination, repo.target
    if (
        not staging.remote
        and staging.tip != target.tip
        and repo.git.contains(target.tip, staging.tip)
    ):
        with contextlib.suppress(checkout.Blocked, Overtaken):
            checkout.move_branch(repo, staging.name, staging.tip, target.tip, "gitsem: follow")
        repo.refresh()


def reconciling(repo: Repo, *, new_branch: bool) -> list[Hint]:
    """Only a branch that has merged the two can land while they conflict."""
    staging, target = repo.destination.name, repo.target.name
    start = (
        ("switch", "-c", f"merge-{repo.target.tip[:7]}") if new_branch else ("merge", "--no-edit")
    )
    hints = [
        Hint(
            f"{'in a worktree of your own, start from' if new_branch else 'take in'} {staging}:",
            text.command("git", *start, naming.unambiguous(repo.git, staging)),
        ),
        Hint(
            "merge the target, resolve, and commit:",
            text.command("git", "merge", "--no-edit", naming.unambiguous(repo.git, target)),
        ),
    ]
    return hints + [Hint("land that:", "git land")] * new_branch


def with_target(scene: Scene, staging: Target) -> Oid:
    """Staging with the target merged in. It is published with the next landing that passes."""
    target = scene.session.repo.target
    if scene.git.contains(staging.tip, target.tip):
        return staging.tip
    if scene.git.contains(target.tip, staging.tip):
        return target.tip
    merged = merge(scene.merging, staging.tip, target.tip)
    fork = scene.git.merge_base(staging.tip, target.tip) or staging.tip
    dropped = drivers.dropped_changes(
        scene.merging, base=fork, onto=staging.tip, side=target.tip, merged=merged.tree
    )
    if dropped or not merged.clean:
        paths = text.listed([*merged.paths, *dropped])
        raise Refusal(
            f"{staging.name} conflicts with {target.name} in {paths}",
            reconciling(scene.session.repo, new_branch=False),
            reason="conflict",
        )
    message = f"Merge branch '{target.name}' into {staging.name}"
    return scene.committer.commit(merged.tree, [staging.tip, target.tip], None, message)
