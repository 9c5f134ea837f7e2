"""The write guard: the hook that a coding agent calls before it changes a file."""
