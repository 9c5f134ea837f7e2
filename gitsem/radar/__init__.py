"""Conflicts between worktrees, found before anything is committed."""
