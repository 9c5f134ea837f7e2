"""Questions about many branches, each answered for all of them by one walk."""

import os
from collections import Counter
from collections.abc import Collection

from gitsem.git import log
from gitsem.git.run import Git, Oid
from gitsem.git.worktrees import Worktree

# How a reflog's entry begins if the commit was made in that place, and not merely visited.
_MADE_HERE = ("commit", "cherry-pick", "revert", "am", "rebase (continue)", "rebase (pick)")


def head_ref(worktree: Worktree) -> str:
    """The name that its HEAD has in every worktree."""
    if worktree.is_linked:
        return f"worktrees/{os.path.basename(worktree.git_dir)}/HEAD"
    return "main-worktree/HEAD"


def last_made(git: Git, refs: Collection[str]) -> dict[str, Oid | None]:
    """The last commit that was made on each ref, by its reflog."""
    found: dict[str, Oid | None] = dict.fromkeys(refs)
    options = ("--walk-reflogs", "--format=%gD %H %gs", "--ignore-missing", "--stdin")
    request = os.fsencode("".join(f"{ref}\n" for ref in refs))
    for entry in git.fields(*log.LOG, *options, stdin=request, ok=(0, 128)):
        selector, commit, how = entry.split(" ", 2)
        ref = selector.rpartition("@{")[0]
        if how.startswith(_MADE_HERE) and not found.get(ref):
            found[ref] = Oid(commit)
    return found


def behind(git: Git, target: Oid, heads: Collection[Oid]) -> dict[Oid, int]:
    """How many of the target's commits each head lacks. One that is missing lacks them all."""
    missing = {head for head in heads if not git.resolve(head)}
    found = dict.fromkeys(missing, len(log.ids(git, [target]))) if missing else {}
    tips = [target, *(set(heads) - missing - {target})]
    if len(tips) == 1:
        return found
    floor = git.common_ancestor(tips)
    reached_by = {tip: frozenset([tip]) for tip in tips}
    commits_by_tips: Counter[frozenset[Oid]] = Counter()
    for commit, parents in log.graph(git, [*tips, *([f"^{floor}"] if floor else [])]).items():
        having = reached_by.pop(commit)
        commits_by_tips[having] += 1
        for parent in parents:
            reached_by[parent] = reached_by[parent] | having if parent in reached_by else having
    on_target = {having: count for having, count in commits_by_tips.items() if target in having}
    for tip in tips:
        found[tip] = sum(count for having, count in on_target.items() if tip not in having)
    return found
