"""Landing by pull request: proposing a branch, and noticing that a host has merged it."""
