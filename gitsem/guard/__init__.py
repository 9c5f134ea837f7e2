"""The write guard: the hook that a coding agent calls before it changes a file.

hook.py is the entry. It asks fast_path.py, and only if that cannot prove the write harmless,
slow_path.py. Neither writes to the database, which a sandbox may forbid.
"""
