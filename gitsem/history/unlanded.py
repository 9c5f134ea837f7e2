"""What a branch has that the target lacks, even as a rebased copy."""

from gitsem.git.run import Git, Oid
from gitsem.store import landings


def unlanded_paths(git: Git, tip: Oid, target: Oid) -> set[str]:
    """The paths changed by commits of `tip` that `target` has neither as they are nor rebased."""
    landed_sources = "".join(f"^{x.source}\n" for x in landings.among(git, f"{tip}..{target}"))
    lacked = ("rev-list", "--ignore-missing", "--no-merges", "--cherry-pick", "--right-only")
    commits = git.raw(*lacked, f"{target}...{tip}", "--stdin", stdin=landed_sources.encode())
    listing = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-only", "--no-renames")
    return set(git.fields(*listing, stdin=commits))
