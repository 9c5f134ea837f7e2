"""Changing the files and the index of a user's worktree without losing anything in them."""
