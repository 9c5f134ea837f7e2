"""The gate: the project's own tests, run on a commit in a scratch worktree."""
