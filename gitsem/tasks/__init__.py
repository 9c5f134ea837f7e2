"""Tasks: handing them out, giving each a worktree, telling how it stands, and cleaning up."""
