"""Making commits in a user's name, and rebasing with no worktree."""

import os
from collections.abc import Sequence
from functools import cached_property

from gitsem.git import diff, naming
from gitsem.git.log import Commit
from gitsem.git.merge import Merge, Settler, commit_tree, merge
from gitsem.git.run import OWN_IDENTITY, Git, Oid


class Committer:
    """Commits as the user, signing if they do. Where git has no identity, gitsem stands in."""

    def __init__(self, git: Git, *, sign: bool) -> None:
        self._plain, self._sign = git, sign

    @cached_property
    def _git(self) -> Git:
        known = self._plain.succeeds("var", "GIT_COMMITTER_IDENT")
        return self._plain if known else self._plain.using(OWN_IDENTITY)

    def commit(
        self, tree: Oid, parents: Sequence[Oid], like: Oid | None, message: str | None = None
    ) -> Oid:
        """By the author of `like`; with no message, with its message and date as well."""
        git, words = self._git, os.fsencode(f"{message}\n")
        if like:
            model = git.objects.commit(like)
            author = {"GIT_AUTHOR_NAME": model.author or "unknown", "GIT_AUTHOR_EMAIL": model.email}
            git = git.using(author)
            if message is None:
                setting = f"i18n.commitEncoding={model.encoding}"
                git, words = (
                    git.using({"GIT_AUTHOR_DATE": f"@{model.date}"}, [setting]),
                    model.message,
                )
        options = [word for parent in parents for word in ("-p", parent)]
        if self._sign:
            options.append("-S")
        return Oid(git.text("commit-tree", tree, *options, stdin=words))


def is_linear(commits: Sequence[Commit]) -> bool:
    return all(len(commit.parents) == 1 for commit in commits)


def left_behind(git: Git, commits: Sequence[Commit], onto: Oid) -> Oid | None:
    """The commit on which a line of commits stands, unless `onto` has it. A rebase drops it."""
    if commits and is_linear(commits) and not git.contains(onto, commits[-1].parents[0]):
        return commits[-1].parents[0]
    return None


def by_hand(git: Git, onto: str, *, rebases: bool, after: Oid | None) -> list[str]:
    """The arguments with which git takes that branch in. `after` is what is left behind."""
    ref = naming.unambiguous(git, onto)
    if not rebases:
        return ["merge", "--no-edit", ref]
    return ["rebase", "--onto", ref, after] if after else ["rebase", ref]


def rebase(
    git: Git,
    committer: Committer,
    commits: Sequence[Commit],
    onto: Oid,
    whole: Merge,
    settler: Settler | None = None,
) -> dict[Oid, Oid] | None:
    """Where each of these commits (linear, newest first) ends up; None if the rebase stops.

    `whole` is their merge with `onto`. If that is clean, the rebase must arrive at the same tree,
    apart from the order in which a settler has put additions.
    """
    tip, tree, placed = onto, git.tree(onto), {}
    had_conflicts = not whole.clean or bool(settler and settler.settled)
    on_target = _already_applied(git, onto, commits[0].id) if had_conflicts else set()
    for commit in reversed(commits):
        if commit.id not in on_target:
            picked = whole
            if len(commits) > 1:
                picked = merge(git, commit_tree(git, tree, commit.parents), commit.id)
                picked = settler.apply(git, picked) if settler else picked
            if not picked.clean:
                return None
            if picked.tree != tree or not commit.paths:  # a commit that began empty stays
                tree, tip = picked.tree, committer.commit(picked.tree, [tip], commit.id)
        placed[commit.id] = tip
    if whole.clean and tree != whole.tree:
        differing = diff.changed_paths(git, tree, whole.tree)
        settled = settler.settled if settler else []
        if not all(x in settled and _has_same_lines(git, x, tree, whole.tree) for x in differing):
            return None
    return placed


def _already_applied(git: Git, onto: Oid, tip: Oid) -> set[str]:
    """The commits of `tip` whose patches `onto` has. A conflict may be no more than that."""
    marked = git.text("rev-list", "--cherry-mark", "--right-only", f"{onto}...{tip}").split()
    return {line[1:] for line in marked if line.startswith("=")}


def _has_same_lines(git: Git, path: str, one: Oid, other: Oid) -> bool:
    """In any order, and whichever of them has no comma for being the last."""
    versions = (blob or b"" for blob in git.blobs([f"{one}:{path}", f"{other}:{path}"]))
    first, second = (sorted(x.rstrip(b",") for x in blob.splitlines()) for blob in versions)
    return first == second


def with_trailers(git: Git, message: str, trailers: Sequence[str]) -> str:
    options = ("--no-divider", "--if-exists=add", *(f"--trailer={x}" for x in trailers))
    return git.text("interpret-trailers", *options, stdin=os.fsencode(f"{message.strip()}\n"))
