"""What runs when git, a server or a coding agent calls one of gitsem's hooks."""
