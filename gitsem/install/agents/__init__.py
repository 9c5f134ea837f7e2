"""Putting gitsem's hooks and tools into coding agents' settings."""
