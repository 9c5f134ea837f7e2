"""Reading the past: what has landed, who made a commit, and where a piece of work began."""
