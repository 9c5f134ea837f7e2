"""Setting gitsem up in a project, in git and in coding agents, and taking it out again."""
