"""Keeping the staging branch on top of the target."""

import contextlib

from gitsem import text
from gitsem.errors import Hint
from gitsem.git import naming
from gitsem.git.refs import Overtaken
from gitsem.git.repo import Repo
from gitsem.git.run import Oid
from gitsem.git.working_tree import checkout
from gitsem.landing.build.merger import Merger
from gitsem.landing.model import Problem, Reason
from gitsem.landing.target_view import TargetView


def fast_forward(repo: Repo) -> None:
    """Let staging follow a target that moved by itself, if it has nothing of its own."""
    staging, target = repo.destination, repo.target
    if staging.remote or staging.tip == target.tip:
        return
    if repo.git.contains(target.tip, staging.tip):
        with contextlib.suppress(checkout.Blocked, Overtaken):
            checkout.move_branch(repo, staging.name, staging.tip, target.tip, "gitsem: follow")
        repo.refresh()


def with_target(view: TargetView, merger: Merger) -> Oid | Problem:
    """Staging with the target merged in. It is published with the next landing that passes."""
    repo, git = view.session.repo, view.git
    staging, target = view.onto, repo.target
    fork = git.merge_base(staging.tip, target.tip)
    if fork == target.tip:
        return staging.tip
    if fork == staging.tip:
        return target.tip
    merged = merger.merge(staging.tip, target.tip)
    dropped = merger.dropped_by_drivers(
        merged, base=fork or staging.tip, onto=staging.tip, side=target.tip
    )
    if dropped or not merged.clean:
        paths = text.listed([*merged.paths, *dropped])
        take_in = text.command("git", "merge", "--no-edit", naming.unambiguous(git, staging.name))
        return Problem(
            Reason.CONFLICT,
            [f"{staging.name} conflicts with {target.name} in {paths}"],
            hints=[Hint(f"take in {staging.name}:", take_in), _merge_the_target(repo)],
        )
    message = f"Merge branch '{target.name}' into {staging.name}"
    parents = [staging.tip, target.tip]
    return merger.committer.commit(merged.tree, parents, like=None, message=message)


def reconcile_on_a_new_branch(repo: Repo) -> list[Hint]:
    """While staging and the target conflict, only a branch that has merged the two can land."""
    staging = repo.destination.name
    branch, start = f"merge-{repo.target.tip[:7]}", naming.unambiguous(repo.git, staging)
    switch = text.command("git", "switch", "-c", branch, start)
    return [
        Hint(f"in a worktree of your own, start from {staging}:", switch),
        _merge_the_target(repo),
        Hint("land that:", "git land"),
    ]


def _merge_the_target(repo: Repo) -> Hint:
    target = naming.unambiguous(repo.git, repo.target.name)
    command = text.command("git", "merge", "--no-edit", target)
    return Hint("merge the target, resolve, and commit:", command)
